"""feed.log: what one feed harvest hands on to the next. A line's fields are divided by tabs."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

FEED_LOG = "feed.log"


class Opening(NamedTuple):
    time: float
    continues: bool
    """The harvest knew what earlier ones owed, so its own list replaces theirs."""

    def line(self) -> str:
        return f"ended\t{_text(self.time)}\t{'continues' if self.continues else 'afresh'}\n"


class Listing(NamedTuple):
    """A child sitemap, each entry of which has been taken, left out or noted as owed."""

    url: str
    modified: float
    """What its index gave as its date."""
    read: float

    def line(self) -> str:
        return f"listing\t{self.url}\t{_text(self.modified)}\t{_text(self.read)}\n"


class Owed(NamedTuple):
    url: str
    hops: str
    via: str
    seed: str
    failures: int
    """The harvests in which it has been tried in vain."""

    def line(self) -> str:
        return f"owed\t{self.url}\t{self.hops}\t{self.via}\t{self.seed}\t{self.failures}\n"


def read_feed_log(path: Path) -> Iterator[Opening | Listing | Owed]:
    """A line that cannot be read is passed over."""
    with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
        for line in file:
            try:
                match line.rstrip("\n").split("\t"):
                    case "ended", time, manner:
                        yield Opening(_time(time), manner == "continues")
                    case "listing", url, modified, read:
                        yield Listing(url, _time(modified), _time(read))
                    case "owed", url, hops, via, seed, failures:
                        yield Owed(url, hops, via, seed, int(failures))
            except ValueError:
                continue


def _text(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat()


def _time(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
