"""Which harvest a thread is working for. Its log lines, its SOAP calls and its child processes carry that."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import ParamSpec, TypeVar
from uuid import UUID

P = ParamSpec("P")
T = TypeVar("T")

VARIABLE = "HARVESTRY_LOGGING_ABOUT"
NUMBERS = "harvest-numbers"

_UUID = re.compile("[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_harvest: ContextVar[int | None] = ContextVar("harvest", default=None)


def harvest_in(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch("[1-9][0-9]{0,8}", text) else None


def current_harvest() -> int | None:
    """In a process that was started for a harvest, it holds for every thread."""
    return _harvest.get() or harvest_in(os.environ.get(VARIABLE))


@contextmanager
def about_harvest(harvest: int | None) -> Iterator[None]:
    token = _harvest.set(harvest)
    try:
        yield
    except Exception as error:
        # Whoever logs it is outside this block.
        if harvest:
            vars(error).setdefault("about_harvest", harvest)
        raise
    finally:
        _harvest.reset(token)


def for_harvest(harvest: int | None, function: Callable[P, T]) -> Callable[P, T]:
    """For a new thread, which inherits nothing."""

    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        with about_harvest(harvest):
            return function(*args, **kwargs)

    return call


def note_harvest_of(folder: Path, result: UUID) -> None:
    """So that what a service later says of the result on its own account names the current harvest too."""
    if (harvest := current_harvest()) and harvest_named_in(folder, str(result)) != harvest:
        with suppress(OSError):
            (folder / NUMBERS).mkdir(exist_ok=True)
            with (folder / NUMBERS / result.hex[:2]).open("a") as notes:
                notes.write(f"{result} {harvest}\n")


def harvest_named_in(folder: Path, message: str) -> int | None:
    """That of the first result in the message that is noted."""
    for result in _UUID.findall(message)[:3]:
        with suppress(OSError):
            notes = (folder / NUMBERS / result[:2]).read_text(errors="replace")
            _, found, rest = notes.rpartition(f"{result} ")
            if found and (harvest := harvest_in(rest[: max(rest.find("\n"), 0)])):
                return harvest
    return None
