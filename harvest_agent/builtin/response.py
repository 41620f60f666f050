"""An HTTP response as it was received, and what its header and body say."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from io import BytesIO
from string import punctuation
from urllib.parse import quote

from harvest_agent.builtin.codings import decoded
from harvestry_common.warc.writer import Exchange

HTML_TYPES = ("text/html", "application/xhtml+xml")

_LISTS = ("content-type", "content-encoding")
_QUOTED = re.compile(r'"[^"]*+"')
_MEDIA_TYPE = re.compile(r"(?:^|,)\s*+([\w.+-]++/[^\s;,(]++)")


def parse_fields(lines: list[bytes]) -> dict[str, str]:
    """By lower-case name; the first of each, but all that describe the body. Latin-1 keeps every byte."""
    fields: dict[str, str] = {}
    for line in lines:
        name, _, value = line.decode("latin-1").partition(":")
        name, value = name.strip().lower(), value.strip(" \t\r\n")
        if name not in fields:
            fields[name] = value
        elif name in _LISTS:
            fields[name] += f", {value}"
    return fields


@lru_cache(maxsize=64)
def _media_type(content_type: str) -> str:
    """As for browsers, the last counts, and one that is malformed is none."""
    types = _MEDIA_TYPE.findall(_QUOTED.sub("", content_type))
    return types[-1].lower() if types else ""


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    fields: dict[str, str]
    exchange: Exchange
    size: int
    """Of the body, as received."""
    owed: bool = False
    """The harvest's limit on bytes cut it short, so it is fetched again if that is raised."""
    why_cut: str = ""
    """If a bound on single files cut it short, the end of a sentence that says so."""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def media_type(self) -> str:
        return _media_type(self.fields.get("content-type", ""))

    @property
    def may_be_html(self) -> bool:
        """It says that it is, or names no type."""
        return self.media_type in (*HTML_TYPES, "")

    @property
    def location(self) -> str | None:
        return self.url_field("location") if 300 <= self.status < 400 else None

    def headers(self) -> list[tuple[str, str]]:
        """Each of them, repeats included, by lower-case name."""
        lines = (line for line in self.exchange.head.splitlines()[1:] if b":" in line)
        return [each for line in lines for each in parse_fields([line]).items()]

    def url_field(self, name: str) -> str | None:
        """A field that holds a URL, with bytes beyond ASCII escaped as browsers escape them."""
        value = self.fields.get(name)
        return _escaped(value) if value else None

    def url_fields(self, name: str) -> list[str]:
        """As `url_field`, for one that may be repeated."""
        fields = (parse_fields([line]) for line in self.exchange.head.splitlines())
        return [_escaped(each[name]) for each in fields if name in each]

    @property
    def retry_after(self) -> float:
        """The seconds for which the server asks to be left alone, or 0."""
        value = self.fields.get("retry-after", "")
        if value.isascii() and value.replace(".", "", 1).isdecimal():
            return float(value)
        try:
            time = parsedate_to_datetime(value)
        except (ValueError, OverflowError):
            return 0
        return (time.replace(tzinfo=time.tzinfo or UTC) - datetime.now(UTC)).total_seconds()

    def content(self, limit: int) -> bytes:
        """The body decoded, as far as `limit` bytes or the first damage."""
        content = BytesIO()
        for block in self.decoded_blocks():
            content.write(block[: limit - content.tell()])
            if content.tell() >= limit:
                break
        return content.getvalue()

    def decoded_blocks(self) -> Iterator[bytes]:
        """As far as the first damage. However much the body inflates, each block is small."""
        return decoded(self.exchange.payload_blocks(), self.fields.get("content-encoding", ""))


def _escaped(value: str) -> str:
    return quote(value, safe=f"{punctuation} ", encoding="latin-1")
