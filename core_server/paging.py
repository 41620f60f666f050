"""Lists, a page or a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeVar

from sqlalchemy import func, literal, select
from sqlalchemy.orm import Session

T = TypeVar("T")

PAGE_SIZE = 50
# Counting a million rows would take longer than all the rest of a page.
MOST_COUNTED = 10_000


@dataclass(frozen=True)
class Page(Generic[T]):
    rows: Sequence[T]
    number: int
    total: int
    size: int = PAGE_SIZE

    @property
    def has_uncounted(self) -> bool:
        return self.total >= MOST_COUNTED

    @property
    def last(self) -> int:
        return max(-(-self.total // self.size), 1)


def page_of(session: Session, query: Any, number: int, size: int = PAGE_SIZE) -> Page[Any]:
    """A number past the end gives the last page."""
    if number <= 1:
        rows = session.scalars(query.limit(size)).all()
        return Page(rows, 1, len(rows) if len(rows) < size else _count(session, query), size)
    total = _count(session, query)
    number = min(number, Page((), 1, total, size).last)
    return Page(session.scalars(query.limit(size).offset((number - 1) * size)).all(), number, total, size)


def page_from(rows: Sequence[T], number: int, size: int = PAGE_SIZE) -> Page[T]:
    """As `page_of`, for rows that are all at hand."""
    number = min(max(number, 1), Page((), 1, len(rows), size).last)
    return Page(rows[(number - 1) * size : number * size], number, len(rows), size)


def page_of_search(
    session: Session, query: Any, details: Sequence[Any], number: int, size: int = PAGE_SIZE
) -> Page[Any]:
    """For a query that must scan a table: it finds the page and the count in one pass, instead of two."""
    model = query.column_descriptions[0]["entity"]
    number = min(max(number, 1), MOST_COUNTED // size)
    keys = query.with_only_columns(model.id, func.count().over(), maintain_column_froms=True)
    found = session.execute(keys.limit(size).offset((number - 1) * size)).all()
    if not found:
        return (
            Page((), 1, 0, size) if number == 1 else page_of(session, query.options(*details), number, size)
        )
    ids = [key for key, _ in found]
    rows = {row.id: row for row in session.scalars(select(model).where(model.id.in_(ids)).options(*details))}
    return Page([rows[key] for key in ids if key in rows], number, min(found[0][1], MOST_COUNTED), size)


def batches(values: Iterable[T], size: int = 1000) -> Iterator[list[T]]:
    """The usual size is few enough for an IN on any database."""
    source = iter(values)
    while batch := list(islice(source, size)):
        yield batch


def _count(session: Session, query: Any) -> int:
    countable = (
        query.with_only_columns(literal(1), maintain_column_froms=True).order_by(None).limit(MOST_COUNTED)
    )
    return session.scalar(select(func.count()).select_from(countable.subquery())) or 0
