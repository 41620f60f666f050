"""What a harvester shows of a crawl that is running or paused. The agent passes it on as it is."""

from dataclasses import dataclass, field
from enum import StrEnum

from harvestry_common.errors import Conflict

ROWS_PER_PAGE = 50


class NotWatchable(Conflict):
    """The job's harvester cannot show its queue and counts."""

    code = "not_watchable"


@dataclass(frozen=True)
class Transfer:
    url: str
    seconds: float
    bytes: int


@dataclass(frozen=True, kw_only=True)
class Activity:
    """The rates are of the last half minute. A crawl that is not running has none."""

    fetching: list[Transfer] = field(default_factory=list)
    """The longest under way first."""
    urls_per_second: float = 0.0
    bytes_per_second: float = 0.0


class CountedBy(StrEnum):
    HOST = "host"
    MEDIA_TYPE = "media_type"
    STATUS = "status"


@dataclass(frozen=True, kw_only=True)
class Count:
    """Of the lines in crawl.log, so robots.txt is among them."""

    name: str
    urls: int
    bytes: int = 0
    """Of the bodies, as received."""
    queued: int = 0
    resting: str = ""
    """Why a host with URLs in the queue is not being asked for one just now."""


@dataclass(frozen=True, kw_only=True)
class CountPage:
    counts: list[Count] = field(default_factory=list)
    """The largest first."""
    total: int = 0
    """How many rows all the pages have."""


@dataclass(frozen=True, kw_only=True)
class QueueQuery:
    text: str = ""
    is_expression: bool = False
    is_address: bool = False
    """The text is a whole URL, to be found with either scheme, `www.` or a last slash."""
    host: str = ""
    after: str = ""
    """An earlier page's `more`."""


@dataclass(frozen=True)
class QueuedUrl:
    url: str
    via: str
    hops: str


@dataclass(frozen=True, kw_only=True)
class QueuePage:
    urls: list[QueuedUrl] = field(default_factory=list)
    """Host by host, each in its turn."""
    more: str = ""
    """Where to go on from, unless this is the end. A page is short if its time ran out."""


@dataclass(frozen=True, kw_only=True)
class Matches:
    count: int = 0
    samples: list[str] = field(default_factory=list)
    share: float = 1.0
    """How much was searched before the time ran out, from 0 to 1."""

    @property
    def estimate(self) -> int:
        return round(self.count / self.share) if self.share else self.count


@dataclass(frozen=True, kw_only=True)
class ExclusionEffect:
    dropped: Matches
    """Queued URLs that would be left out."""
    captured: Matches
    """URLs that match, but are captured already and stay."""
    spared: int = 0
    """Queued URLs that match, but are seeds or are taken by `include`."""
