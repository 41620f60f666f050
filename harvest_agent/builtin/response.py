"""An HTTP response as it was received, and what its header and body say."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from io import BytesIO
from string import punctuation
from urllib.parse import quote

import brotlicffi
from zlib_ng import zlib_ng

from harvestry_common.warc.writer import Exchange

_INFLATED_BLOCK = 128 * 1024


def parse_fields(lines: list[bytes]) -> dict[str, str]:
    """By lower-case name; the first of each. Latin-1 keeps every byte, whatever the server meant by it."""
    fields: dict[str, str] = {}
    for line in lines:
        name, _, value = line.decode("latin-1").partition(":")
        fields.setdefault(name.strip().lower(), value.strip(" \t\r\n"))
    return fields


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
        return self.fields.get("content-type", "").partition(";")[0].partition(",")[0].strip().lower()

    @property
    def location(self) -> str | None:
        return self.url_field("location") if 300 <= self.status < 400 else None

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
        coding = self.fields.get("content-encoding", "").lower()
        with suppress(zlib_ng.error, brotlicffi.error):  # type: ignore[arg-type]
            yield from _decoded(self.exchange.payload_blocks(), coding)


def _escaped(value: str) -> str:
    return quote(value, safe=f"{punctuation} ", encoding="latin-1")


def _decoded(blocks: Iterator[bytes], coding: str) -> Iterator[bytes]:
    if coding == "br":
        brotli = brotlicffi.Decompressor()
        for block in blocks:
            plain = brotli.decompress(block, output_buffer_limit=_INFLATED_BLOCK)
            while plain:
                yield plain
                plain = b"" if brotli.is_finished() else brotli.decompress(b"", _INFLATED_BLOCK)
    elif coding in ("gzip", "x-gzip", "deflate"):
        inflater = None
        for block in blocks:
            # Servers send "deflate" both with zlib's wrapper and without.
            bare = coding == "deflate" and block[0] & 0x0F != zlib_ng.DEFLATED
            inflater = inflater or zlib_ng.decompressobj(-15 if bare else 32 + 15)
            while not inflater.eof and (plain := inflater.decompress(block, _INFLATED_BLOCK)):
                yield plain
                block = inflater.unconsumed_tail
            if inflater.eof:
                return
    else:
        yield from blocks
