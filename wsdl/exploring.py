"""The part of `asset_store` that says which URLs a result holds, and what became of the others."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol
from uuid import UUID

from wsdl.mtom import Attachment

URLS_PER_PAGE = 100
URLS_EXPLAINED = 1000
HOPS_SHOWN = 100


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
    """Of the body as it was received or, where no log says that, of its record."""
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
    """As it is spelled if the result met that, and otherwise in any spelling with the same key."""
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
    """Without one, all but those that were left out or pruned."""


@dataclass(frozen=True, kw_only=True)
class UrlPage:
    urls: list[UrlRecord] = field(default_factory=list)
    more: str = ""
    """Give it as `after` to go on. Empty at the end."""


@dataclass(frozen=True, kw_only=True)
class UrlTotals:
    urls: int = 0
    succeeded: int = 0
    """Captured or redirected."""
    failed: int = 0
    """With an error or no response, apart from robots.txt and the crawler's guesses."""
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
    content_type: str
    """As the server gave it, with any character set."""
    size: int
    content: Attachment


@dataclass(frozen=True, kw_only=True)
class UrlCapture:
    url: str
    timestamp: str
    status: int
    media_type: str
    digest: str
    is_revisit: bool
    file: str
    offset: int
    length: int


@dataclass(frozen=True, kw_only=True)
class UrlDetails:
    record: UrlRecord
    path: list[UrlRecord] = field(default_factory=list)
    """The URLs that led to it, from its seed on. Of a longer path, the last 100."""
    captures: list[UrlCapture] = field(default_factory=list)
    """The newest 100, in all its spellings."""
    location: str = ""
    """Where it redirects to."""


class Facet(StrEnum):
    OUTCOME = "outcome"
    STATUS = "status"
    MEDIA_TYPE = "media_type"
    HOST = "host"


@dataclass(frozen=True)
class Share:
    name: str
    totals: UrlTotals


@dataclass(frozen=True, kw_only=True)
class Shares:
    total: int
    shares: list[Share] = field(default_factory=list)


@dataclass(frozen=True)
class Branch:
    """A site, a folder or a file in the folder tree."""

    name: str
    subtree: str
    totals: UrlTotals
    url: str
    """Given if it is one URL, with nothing below it."""


@dataclass(frozen=True, kw_only=True)
class Branches:
    branches: list[Branch] = field(default_factory=list)
    more: str = ""


@dataclass(frozen=True)
class Discovery:
    record: UrlRecord
    led_to: int


@dataclass(frozen=True, kw_only=True)
class Discoveries:
    total: int
    urls: list[Discovery] = field(default_factory=list)
    more: str = ""


@dataclass(frozen=True)
class HostLink:
    """The URLs of one host that were first found on another."""

    source: str
    target: str
    tried: int
    left_out: int


@dataclass(frozen=True, kw_only=True)
class HostLinks:
    total: int
    links: list[HostLink] = field(default_factory=list)


class Exploring(Protocol):
    def explain_urls(self, result: UUID, urls: list[str]) -> list[UrlRecord]:
        """A record for each of up to 1,000 URLs, in the same order."""

    def describe_url(self, result: UUID, url: str) -> UrlDetails:
        """One URL's record, with its captures and the path that led to it."""

    def list_urls(self, result: UUID, selection: Selection, after: str) -> UrlPage:
        """Up to 100 URLs of an indexed result."""

    def count_urls(self, result: UUID, selection: Selection) -> UrlTotals:
        """The totals of what list_urls would give."""

    def list_shares(self, result: UUID, selection: Selection, facet: Facet, offset: int) -> Shares:
        """Up to 100 totals, the largest first. Those by outcome ignore the selection's, and cover all."""

    def list_branches(self, result: UUID, selection: Selection, after: str) -> Branches:
        """Up to 100 of the things directly in the selection's subtree or, if it has none, of the sites."""

    def list_discoveries(self, result: UUID, via: str, after: str) -> Discoveries:
        """Up to 100 URLs, whatever their outcome, that were first found at `via`. If it is empty, seeds."""

    def list_host_links(self, result: UUID, host: str, offset: int) -> HostLinks:
        """Up to 100 links between hosts, the strongest first. If a host is given, those from or to it."""

    def describe_seeds(self, result: UUID, seeds: list[str]) -> list[SeedRecord]:
        """A record for each of up to 1,000 seeds, in the same order."""

    def fetch_payload(self, result: UUID, url: str, timestamp: str | None = None) -> Payload:
        """The body of a URL's best capture, or that nearest a time, without chunking or content encoding."""
