"""Replay's own URLs, `MOUNT/TIMESTAMP[MODE]/URL`, and the times that they name."""

import calendar
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote

import ada_url

_ROUTE = re.compile(r"/([0-9]{1,14})(mp_|id_|info_|code_|)/(.+)", re.DOTALL)
_SCHEME = re.compile(r"(https?|ftp)(?::|%3A)/{1,2}", re.IGNORECASE)
_PRINTABLE = "".join(map(chr, range(0x21, 0x7F)))


class Mode(StrEnum):
    FRAMED = ""
    REWRITTEN = "mp_"
    IDENTITY = "id_"
    INFO = "info_"
    """What the banner shows, as JSON."""
    CODE = "code_"
    """Where the shim posts the code that a page makes, to have it rewritten."""


class Address(NamedTuple):
    mount: str
    """Empty, or `/grant/GRANT`."""
    timestamp: str
    mode: Mode
    url: str
    """As asked for, which may be without a scheme."""

    @property
    def prefix(self) -> str:
        return f"{self.mount}/{self.timestamp}{self.mode}/"

    @property
    def has_scheme(self) -> bool:
        return bool(_SCHEME.match(self.url))

    @property
    def wanted(self) -> str:
        """The URL in full, even if it was typed without a scheme or a proxy merged its slashes."""
        if scheme := _SCHEME.match(self.url):
            rest = self.url[scheme.end() :]
            url = f"{scheme[1].lower()}://{rest}"
            # In our path, a browser escapes a host such as `hoß.example` that it would have sent as Punycode.
            return as_browsers_write(url) if "%" in rest.partition("/")[0] else url
        return f"http://{self.url.lstrip('/')}"

    def __str__(self) -> str:
        return self.prefix + self.url


def parse_address(mount: str, path: str) -> Address | None:
    route = _ROUTE.fullmatch(path)
    return Address(mount, route[1], Mode(route[2]), route[3]) if route else None


def printable(wire: str) -> str:
    """Percent-encode what cannot stand in a URL, in text that has a character for each byte."""
    return quote(wire, _PRINTABLE, "latin-1")


@lru_cache(maxsize=1024)
def as_browsers_write(url: str) -> str:
    with suppress(ValueError):
        parsed = ada_url.URL(url)
        parsed.username = parsed.password = ""
        url = parsed.href
    return quote(url.partition("#")[0], _PRINTABLE)


def spelling(url: str) -> str:
    """Equal for URLs that differ only in how they are escaped."""
    return unquote(as_browsers_write(url), "latin-1")


def moment(timestamp: str) -> datetime:
    """The time of fourteen digits. A part out of range counts as the nearest in range."""
    year = max(int(timestamp[:4]), 1)
    month = min(max(int(timestamp[4:6]), 1), 12)
    day = min(max(int(timestamp[6:8]), 1), calendar.monthrange(year, month)[1])
    hour, minute, second = int(timestamp[8:10]), int(timestamp[10:12]), int(timestamp[12:14])
    return datetime(year, month, day, min(hour, 23), min(minute, 59), min(second, 59), tzinfo=UTC)


class Period(NamedTuple):
    """What a timestamp names: `2014` is the whole of that year."""

    start: datetime
    end: datetime

    @classmethod
    def of(cls, timestamp: str) -> "Period":
        return cls(moment(timestamp.ljust(14, "0")), moment(timestamp.ljust(14, "9")))

    def distance_to(self, time: datetime) -> timedelta:
        return max(self.start - time, time - self.end, timedelta(0))
