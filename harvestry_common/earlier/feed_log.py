"""feed.log: what one feed harvest hands on to the next. A line's fields are divided by tabs."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from harvestry_common.urls import resolve

FEED_LOG = "feed.log"

_HOPS = re.compile(r"[!-~]{1,1000}")


class Ending(NamedTuple):
    time: float
    continues: bool
    """The harvest knew what earlier ones owed, so its own list replaces theirs."""

    def line(self) -> str:
        return f"ended\t{_text(self.time)}\t{'continues' if self.continues else 'afresh'}\n"


class Dated(NamedTuple):
    """A page that was taken, or a sitemap of which everything was."""

    url: str
    modified: float
    """The date under which it was listed."""
    taken: float

    def line(self) -> str:
        return f"taken\t{self.url}\t{_text(self.modified)}\t{_text(self.taken)}\n"


class Owed(NamedTuple):
    url: str
    hops: str
    via: str
    seed: str
    failures: int
    """The harvests in which it has been tried in vain."""

    def line(self) -> str:
        return f"owed\t{self.url}\t{self.hops}\t{self.via}\t{self.seed}\t{self.failures}\n"


def read_feed_log(path: Path) -> Iterator[Ending | Dated | Owed]:
    """A line that cannot be read is passed over."""
    with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
        for line in file:
            try:
                match line.rstrip("\n").split("\t"):
                    case "ended", time, manner:
                        yield Ending(_time(time), manner == "continues")
                    case "taken", url, modified, taken:
                        yield Dated(url, _time(modified), _time(taken))
                    case "owed", url, hops, via, seed, failures if _is_debt(url, hops, failures):
                        yield Owed(url, hops, via, seed, int(failures))
            except (ValueError, OverflowError):
                continue


def _is_debt(url: str, hops: str, failures: str) -> bool:
    return resolve(url, url) == url and bool(_HOPS.fullmatch(hops)) and len(failures) < 4


def _text(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat()


def _time(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
