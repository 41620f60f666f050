from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def batches(values: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """Each is few enough for an IN on any database."""
    source = iter(values)
    while batch := list(islice(source, size)):
        yield batch
