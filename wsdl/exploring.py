"""The part of `asset_store` that says which URLs a result holds, and what became of the others."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol
from uuid import UUID

from wsdl.mtom import Attachment

URLS_PER_PAGE = 100
URLS_EXPLAINED = 1000


class UrlOutcome(StrEnum):
    CAPTURED = "captured"
    REDIRECTED = "redirected"
    ERROR = "error"
    """The server answered with a status of 400 or more."""
    FAILED = "failed"
    """It gave no response."""
    LEFT_OUT = "left_out"
    PRUNED = "pruned"
    UNSEEN = "unseen"


@dataclass(frozen=True, kw_only=True)
class UrlRecord:
    """What became of one URL in a result. Of several captures, the best counts."""

    url: str
    outcome: UrlOutcome
    status: int = 0
    """HTTP's, or crawl.log's negative code."""
    media_type: str = ""
    size: int = 0
    timestamp: str = ""
    digest: str = ""
    via: str = ""
    hops: str = ""
    seed: str = ""
    rule: str = ""
    """That left it out."""
    reason: str = ""
    """In a sentence, why it was not captured."""
    added: bool = False
    """A repair brought it."""


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The URLs that meet every condition that is given. It is also a prune rule."""

    url: str = ""
    subtree: str = ""
    """A folder's URL, which stands for all below it, under http and https alike."""
    host: str = ""
    media_type: str = ""
    """Whole, or such as `image/*`."""
    status: str = ""
    """Whole, or such as `4xx`."""
    text: str = ""
    """Anywhere in the URL, in any letter case."""
    seed: str = ""
    outcome: UrlOutcome | None = None


@dataclass(frozen=True, kw_only=True)
class UrlPage:
    urls: list[UrlRecord] = field(default_factory=list)
    more: str = ""
    """Give it as `after` to go on. Empty at the end."""


@dataclass(frozen=True, kw_only=True)
class UrlTotals:
    urls: int = 0
    succeeded: int = 0
    failed: int = 0
    bytes: int = 0


@dataclass(frozen=True, kw_only=True)
class SeedRecord:
    seed: UrlRecord
    destination: UrlRecord
    """Where its redirects end. The seed again, if it has none."""
    totals: UrlTotals
    """Of all that was reached from it."""
    unfinished: int = 0
    """Its URLs that a limit or a quota kept out."""


@dataclass(frozen=True)
class Payload:
    media_type: str
    content: Attachment


class Exploring(Protocol):
    def explain_urls(self, result: UUID, urls: list[str]) -> list[UrlRecord]:
        """A record for each of up to 1,000 URLs, in the same order."""

    def list_urls(self, result: UUID, selection: Selection, after: str) -> UrlPage:
        """Up to 100 URLs of an indexed result."""

    def count_urls(self, result: UUID, selection: Selection) -> UrlTotals:
        """The totals of what list_urls would give."""

    def describe_seeds(self, result: UUID, seeds: list[str]) -> list[SeedRecord]:
        """A record for each of up to 1,000 seeds, in the same order."""

    def fetch_payload(self, result: UUID, url: str) -> Payload:
        """The body of a URL's capture, without chunking or content encoding."""
