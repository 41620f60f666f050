"""The HTTP message inside a record, read as forgivingly as browsers read it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from harvestry_common.warc.records import BLANK_LINE, LONGEST_HEADER, Block, Record, unfolded

_STATUS_LINE = re.compile(rb"(\s*)(?:HTTP/[\d.]+|ICY)[ \t]+(\d{3})", re.IGNORECASE)
_CHUNK_SIZE = re.compile(rb"([0-9A-Fa-f]{1,16})[ \t]{0,64}(?:;[^\n]{0,1000})?\r?\n")
_NEXT_CHUNK_SIZE = re.compile(rb"(?:\r?\n)?" + _CHUNK_SIZE.pattern)
_LONGEST_CHUNK_LINE = 1100
_LOOK_AHEAD = 64 * 1024


@dataclass(slots=True)
class HttpHead:
    raw: bytes
    """All the bytes of the block that come before the payload."""
    status: int | None
    """None for a request."""
    text: str
    """The first line and the headers, a character for each byte."""

    def get(self, name: str) -> str:
        """The first value of the header with this lower-case name. Quicker than `headers` for a few."""
        start = self.text.lower().find(f"\n{name}:")
        if start < 0:
            return ""
        return self.text[start + len(name) + 2 :].partition("\n")[0].strip(" \t\r")

    def headers(self) -> list[tuple[str, str]]:
        lines = (line.partition(":") for line in self.text.split("\n")[1:])
        return [(name.strip(), value.strip(" \t\r")) for name, colon, value in lines if colon]


def read_http_head(record: Record) -> HttpHead | None:
    """Leave the block at its payload. None when the whole block is payload, as in DNS or HTTP/0.9."""
    kind, block = record.type, record.block
    if kind == "request" and record.url.lower().startswith("http"):
        raw = _take_head(block)
        return HttpHead(raw, None, _text(raw))
    if kind not in ("response", "revisit"):
        return None
    head = None
    # Interim responses, such as 100 Continue and 103 Early Hints, come before the real one.
    for _ in range(10):
        if not (line := _STATUS_LINE.match(block.peek(64))):
            break
        # Empty lines before the status line do not end the head.
        block.skip(len(line[1]))
        raw = line[1] + _take_head(block)
        status = int(line[2])
        head = HttpHead(head.raw + raw if head else raw, status, _text(raw))
        if not 100 <= status < 200:
            break
    return head


def _take_head(block: Block) -> bytes:
    raw = block.peek_through(BLANK_LINE, LONGEST_HEADER) or block.peek(LONGEST_HEADER)
    block.skip(len(raw))
    return raw


def _text(raw: bytes) -> str:
    return unfolded(raw.decode("latin-1").lstrip())


def is_chunked(head: HttpHead | None, block: Block) -> bool:
    """Some crawlers remove the framing and keep the header, so the bytes have the last word."""
    if head is None or "chunked" not in head.get("transfer-encoding").lower():
        return False
    start = block.peek(_LOOK_AHEAD)
    if not (line := _CHUNK_SIZE.match(start)):
        return False
    end = line.end() + int(line[1], 16)
    if end >= len(start):
        return line[0].endswith(b"\r\n")
    return start[end] in b"\r\n" or end == line.end()


def unchunked(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Remove chunked framing. A body that is cut off yields what there is; broken framing passes through."""
    source = iter(pieces)
    buffer, at = b"", 0
    while True:
        while len(buffer) - at < _LONGEST_CHUNK_LINE and (more := next(source, None)) is not None:
            buffer, at = buffer[at:] + more, 0
        if not (line := _NEXT_CHUNK_SIZE.match(buffer, at)):
            if b"\n" in buffer[at + 2 :] or len(buffer) - at >= _LONGEST_CHUNK_LINE:
                yield buffer[at:]
                yield from source
            return
        at, left = line.end(), int(line[1], 16)
        if not left:
            return
        while left:
            if at == len(buffer):
                if (more := next(source, None)) is None:
                    return
                buffer, at = more, 0
            piece = buffer[at : at + left]
            at += len(piece)
            left -= len(piece)
            yield piece


def payload_of(head: HttpHead | None, block: Block) -> Iterator[bytes]:
    """The rest of the block without transfer framing. Any content encoding stays."""
    return unchunked(block) if is_chunked(head, block) else iter(block)


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().partition(" ")[0]
