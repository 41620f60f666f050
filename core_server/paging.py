"""Lists, a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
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
    countable = (
        query.with_only_columns(literal(1), maintain_column_froms=True)
        .order_by(None)
        .limit(MOST_COUNTED)
        .subquery()
    )
    total = session.scalar(select(func.count()).select_from(countable)) or 0
    number = min(max(number, 1), Page((), 1, total, size).last)
    return Page(session.scalars(query.limit(size).offset((number - 1) * size)).all(), number, total, size)
