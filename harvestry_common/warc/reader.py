"""Walking through an ARC or WARC file, and opening one record by its offset.

warcio would do for sound files, but it passes over a cut-off gzip member in silence, cannot go on
after damage, and reads at a third of the speed.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Generic, TypeVar

from harvestry_common.errors import Malformed
from harvestry_common.warc.records import Record, read_record
from harvestry_common.warc.streams import GZIP_MAGIC, Damage, GzipStream, Stream, find

T = TypeVar("T")

Progress = Callable[[int], object]
"""Told how many more bytes of the input have been dealt with."""

_MEMBER_START = re.compile(re.escape(GZIP_MAGIC))
_PLAIN_START = re.compile(
    rb"WARC/\d\.\d\d?\r?\n|\n(?=(?:https?|ftp|dns):[^\n]{1,2048} \d{14} [^\n]{1,256} \d{1,18}\r?\n)"
)
_CLOSING = b"\r\n\r\n"
_LONGEST_START = 4096
_PROGRESS_STEP = 1024 * 1024
# After damage, reading goes back to look for records inside what seemed to be one. False starts that each
# reach far would take time with the square of the file's size, so only so much is read again.
_MOST_READINGS = 8
_SPARE_BYTES = 8 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Fault:
    offset: int
    message: str

    def describe(self, path: Path) -> str:
        return f"{path}, offset {self.offset}: {self.message}."


@dataclass(slots=True)
class Scanned(Generic[T]):
    """A whole record: where it lies in the file, and what was found in it."""

    offset: int
    length: int
    """Of the gzip member, or of the plain record without the line ends that close it."""
    finding: T
    unclosed: bool
    """Readable, but without the closing line ends, in a plain file where nothing else shows it is whole."""


def scan(
    path: Path, examine: Callable[[Record], T], progress: Progress | None = None, *, requests: bool = True
) -> Iterator[Scanned[T] | Fault]:
    """Examine each record in turn. After a fault, go on from the next record that can be found.

    Without `requests`, request records may be passed over. They are half of most files' records.
    """
    with path.open("rb") as file:
        reported = 0
        for item in _scan(file, examine, requests):
            if progress and item.offset - reported >= _PROGRESS_STEP:
                progress(item.offset - reported)
                reported = item.offset
            yield item
        if progress:
            progress(path.stat().st_size - reported)


@contextmanager
def record_at(path: Path, offset: int) -> Iterator[Record]:
    """Damage met in the header, or while the block is read, raises Malformed."""
    with path.open("rb", buffering=0) as file:
        stream = _stream_at(file, offset)
        try:
            if stream.start_record() is None:
                raise Damage("the file ends before this record")
            yield read_record(stream)
        except Damage as damage:
            raise Malformed(Fault(offset, str(damage)).describe(Path(path.name))) from None


def _stream_at(file: IO[bytes], offset: int) -> Stream:
    file.seek(offset)
    gzipped = file.read(len(GZIP_MAGIC)) == GZIP_MAGIC
    file.seek(offset)
    return GzipStream(file) if gzipped else Stream(file)


def _scan(file: IO[bytes], examine: Callable[[Record], T], requests: bool) -> Iterator[Scanned[T] | Fault]:
    # First, because records that a ZIP file holds uncompressed would be found by searching.
    if packing := _packing_of(file):
        yield Fault(0, f"this is not a WARC or ARC file: it is {packing}")
        return
    # The store's checked files have no descriptor.
    size = file.seek(0, os.SEEK_END)
    stream = _stream_at(file, 0)
    gzipped = isinstance(stream, GzipStream)
    empty, searching, damaged = True, False, False
    allowance = _MOST_READINGS * size + _SPARE_BYTES
    while (offset := stream.start_record()) is not None:
        try:
            if not (ahead := stream.peek(_LONGEST_START)):
                continue
            if not requests and isinstance(stream, GzipStream) and stream.inflated and _is_request(ahead):
                empty = searching = False
                continue
            record = read_record(stream)
            empty = searching = False
            if damaged and not gzipped:
                record.block.require_within(size - stream.tell())
            finding = examine(record)
            record.block.skip(record.block.remaining)
            end = stream.tell()
            if isinstance(stream, GzipStream) and stream.ends_with(_CLOSING):
                yield Scanned(offset, end - offset, finding, unclosed=False)
                continue
            closed = _pass_closing(stream, record)
            following = stream.peek(5)
            if gzipped and following:
                if closed and _starts_record(stream):
                    yield Fault(offset, GZIPPED_WHOLE)
                    return
                raise Damage(_WRONG_LENGTH)
            length = (stream.tell() if gzipped else end) - offset
            overrun = bool(not closed and following and not _starts_record(stream))
            yield Scanned(offset, length, finding, unclosed=not (closed or gzipped or overrun))
            if overrun:
                raise Damage(_WRONG_LENGTH)
        except Damage as damage:
            if empty and not searching and not gzipped and not _looks_like_archive(file):
                yield Fault(0, "this is not a WARC or ARC file")
                return
            # What looked like the start of a record while searching, and was not, is no new fault.
            if not searching:
                yield Fault(offset, str(damage))
            searching = damaged = True
            start, reach = offset + 1, max(stream.tell() - offset - 1, 0)
            allowance -= reach
            if reach and allowance < 0:
                yield Fault(offset, f"there is so much damage that the next {reach} bytes are not searched")
                start += reach
            resume = find(file, _MEMBER_START if gzipped else _PLAIN_START, start, _LONGEST_START)
            if resume is None:
                return
            stream.seek(resume)
    if empty and not searching:
        yield Fault(0, "the file is empty")


_WRONG_LENGTH = "the record does not end where its stated length says"
GZIPPED_WHOLE = (
    "several records share one gzip member, so they cannot be found by offset. "
    "Unpack the file with gunzip, or repair it with `warcio recompress`"
)
_PACKINGS = {
    b"PK\x03\x04": "a WACZ or ZIP file. Unpack it with unzip, and name the WARC files in it",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first",
    b"\x5d\x2a\x4d\x18": "compressed with zstd and a dictionary of its own. Unpack it first",
    b"\xfd7zXZ": "compressed with xz. Unpack it first",
    b"BZh": "compressed with bzip2. Unpack it first",
}


def _packing_of(file: IO[bytes]) -> str | None:
    file.seek(0)
    start = file.read(8)
    return next((packing for magic, packing in _PACKINGS.items() if start.startswith(magic)), None)


def _pass_closing(stream: Stream, record: Record) -> bool:
    line_ends = stream.skip_line_ends()
    if record.version == "ARC":
        # Writers disagree on whether the length of the version block includes its blank line.
        return bool(line_ends) or record.type == "warcinfo"
    return line_ends.startswith(_CLOSING)


def _is_request(member: bytes) -> bool:
    """Whether a gzip member that starts so is one request record, written in the usual way."""
    return (
        len(member) < _LONGEST_START
        and member.startswith(b"\r\nWARC-Type: request\r\n", len("WARC/1.0"))
        and member.count(b"WARC/") == 1
    )


def _starts_record(stream: Stream) -> bool:
    ahead = stream.peek(_LONGEST_START)
    return bool(_PLAIN_START.match(ahead) or _PLAIN_START.match(b"\n" + ahead))


def _looks_like_archive(file: IO[bytes]) -> bool:
    file.seek(0)
    start = file.read(_LONGEST_START)
    return b"WARC-Record-ID:" in start or start.startswith((b"WARC/", b"filedesc:"))
