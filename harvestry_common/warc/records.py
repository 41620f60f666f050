"""One record of a WARC or ARC file. An ARC record is presented with the fields of its WARC equivalent."""

import re
import string
from collections.abc import Iterator

from harvestry_common.warc.streams import INFLATE_SIZE, Damage, Stream

LONGEST_HEADER = 1024 * 1024
LONGEST_ARC_LINE = 64 * 1024
BLANK_LINE = re.compile(rb"\n\r?\n")

_LINE_END = re.compile(rb"\n")
_VERSION_LINE = re.compile(rb"WARC/\d\.\d\d? *\r?\n")
_FOLD = re.compile(r"\r?\n[ \t]+")
_LENGTH = re.compile(r"[0-9]{1,18}")
_ARC_DATE = re.compile(r"[0-9]{12}(?:[0-9]{2}){0,2}")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_DATE = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d))?)?)?)?(?![\d-])", re.ASCII)
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_ESCAPED_BYTES = {0xDC00 + byte: f"%{byte:02X}" for byte in range(0x80, 0x100)}


class Block:
    """A record's content. It can be read once, and only until the reader moves on."""

    __slots__ = ("_stream", "length", "remaining")

    def __init__(self, stream: Stream, length: int) -> None:
        self._stream = stream
        self.length = self.remaining = length

    def peek(self, size: int) -> bytes:
        return self._stream.peek(min(size, self.remaining))

    def peek_through(self, ending: re.Pattern[bytes], limit: int) -> bytes | None:
        return self._stream.peek_through(ending, min(limit, self.remaining))

    def skip(self, size: int) -> None:
        skipped = self._stream.skip(size)
        self.remaining -= skipped
        if skipped < size:
            raise self._cut_short()

    def __iter__(self) -> Iterator[bytes]:
        while self.remaining:
            piece = self._stream.take(min(self.remaining, INFLATE_SIZE))
            if not piece:
                raise self._cut_short()
            self.remaining -= len(piece)
            yield piece

    def require_within(self, available: int) -> None:
        """Finds without reading that the block is cut off."""
        if available < self.remaining:
            self.remaining -= available
            raise self._cut_short()

    def _cut_short(self) -> Damage:
        found = self.length - self.remaining
        return Damage(f"the record is cut off after {found} of its {self.length} bytes")


class Record:
    """Fields are looked up when asked for: parsing them all would double the cost of indexing."""

    __slots__ = ("_lowered", "block", "header", "type")

    def __init__(self, header: str, stream: Stream) -> None:
        self.header = header
        self._lowered = header.lower() if header.isascii() else header.translate(_ASCII_LOWER)
        self.type = self.field("warc-type").lower()
        length = self.field("content-length")
        if not _LENGTH.fullmatch(length):
            raise Damage("the record's Content-Length is missing or not a number")
        self.block = Block(stream, int(length))

    def field(self, name: str) -> str:
        """The value of the field with this lower-case name, or an empty string."""
        start = self._lowered.rfind(f"\n{name}:")
        if start < 0:
            return ""
        start += len(name) + 2
        return self.header[start : self.header.index("\n", start)].strip()

    @property
    def version(self) -> str:
        """Such as `WARC/1.1`, or `ARC`."""
        return self.header[: self.header.index("\n")].rstrip()

    @property
    def url(self) -> str:
        return self.url_in("warc-target-uri")

    @property
    def timestamp(self) -> str | None:
        return self.timestamp_in("warc-date")

    def url_in(self, field: str) -> str:
        url = self.field(field)
        # wget follows the grammar of WARC/1.0, which asked for angle brackets by mistake.
        if url[:1] == "<" and url[-1] == ">":
            url = url[1:-1]
        return url.replace(" ", "%20")

    def timestamp_in(self, field: str) -> str | None:
        """Fourteen digits. WARC/1.1 allows dates both finer and coarser than that."""
        if not (date := _DATE.match(self.field(field))):
            return None
        digits = "".join(date.groups(""))
        return digits + "00000101000000"[len(digits) :]


def read_record(stream: Stream) -> Record:
    """Read the header that comes next, leaving the stream at the start of the block."""
    return _read_warc_header(stream) if stream.peek(5) == b"WARC/" else _read_arc_header(stream)


def _text(header: bytes) -> str:
    # Bytes that are not UTF-8 occur in URLs, where percent-encoding keeps their meaning.
    text = header.decode("utf-8", "surrogateescape")
    return text if text.isascii() else text.translate(_ESCAPED_BYTES)


def _read_warc_header(stream: Stream) -> Record:
    header = stream.peek_through(BLANK_LINE, LONGEST_HEADER)
    if header is None:
        # So that the stream shows how far was read.
        stream.skip(LONGEST_HEADER)
        raise Damage("the record's header is cut off or has no end")
    stream.skip(len(header))
    if not _VERSION_LINE.match(header):
        raise Damage("the record's first line is not a WARC version")
    return Record(unfolded(_text(header)), stream)


def unfolded(header: str) -> str:
    return _FOLD.sub(" ", header) if "\n " in header or "\n\t" in header else header


def _read_arc_header(stream: Stream) -> Record:
    line = stream.peek_through(_LINE_END, LONGEST_ARC_LINE) or b""
    words = _text(line).rstrip().split(" ")
    # Spaces turn up in URLs and media types, and version 2 has five more fields, so go by the date.
    places = (at for at in (len(words) - 3, *range(2, len(words) - 3)) if at >= 2)
    at = next((at for at in places if _ARC_DATE.fullmatch(words[at])), None)
    if at is None or not _SCHEME.match(words[0]) or not _LENGTH.fullmatch(words[-1]):
        raise Damage("no WARC or ARC record starts here")
    stream.skip(len(line))
    url, date = " ".join(words[: at - 1]), words[at].ljust(14, "0")
    fields = {
        "warc-type": "warcinfo" if url.startswith("filedesc:") else "response",
        "warc-target-uri": url,
        "warc-ip-address": words[at - 1],
        "warc-date": f"{date[:4]}-{date[4:6]}-{date[6:8]}T{date[8:10]}:{date[10:12]}:{date[12:14]}Z",
        "content-type": words[at + 1],
        "content-length": words[-1],
    }
    record = Record("ARC\n" + "".join(f"{name}: {value}\n" for name, value in fields.items()), stream)
    record.block = Block(stream, _arc_block_length(stream, record.block.length))
    return record


def _arc_block_length(stream: Stream, stated: int) -> int:
    """A copy in text mode drops the carriage returns of HTTP headers, yet leaves a last record whole."""
    if stated > LONGEST_ARC_LINE or len(block := stream.peek(stated)) == stated:
        return stated
    head = block.partition(b"\n\n")[0]
    converted = head.startswith(b"HTTP/") and b"\r" not in head and block.endswith(b"\n")
    return len(block) if converted and stated - len(block) <= head.count(b"\n") + 2 else stated
