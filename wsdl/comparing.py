"""The part of `asset_store` that says how one result differs from another."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol
from uuid import UUID

DIFFERENCES_AT_A_TIME = 50
MOST_FOUND = 10_000


class Change(StrEnum):
    CHANGED = "changed"
    NEW = "new"
    GONE = "gone"


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Counts of the URLs that answered with a status below 400 in either result."""

    ready: bool = True
    """False while the store is working it out. Ask again."""
    matching: int = 0
    changed: int = 0
    new: int = 0
    gone: int = 0


@dataclass(frozen=True, kw_only=True)
class Difference:
    """A status of 0 means that the result has no capture of the URL."""

    url: str
    media_type: str
    status: int
    other_status: int


@dataclass(frozen=True, kw_only=True)
class Differences:
    total: int
    """A search counts up to 10,000."""
    differences: list[Difference] = field(default_factory=list)


class Comparing(Protocol):
    def compare_results(self, result: UUID, other: UUID) -> Comparison:
        """How an indexed result differs from another. The first call starts the work."""

    def list_differences(
        self, result: UUID, other: UUID, change: Change, text: str, offset: int
    ) -> Differences:
        """Up to 50 URLs of a ready comparison that hold the text, pages first."""
