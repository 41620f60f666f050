"""CDXJ, the index format of pywb and WACZ: a sorted line of `KEY TIMESTAMP {JSON}` for each record."""

import heapq
import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from json.encoder import encode_basestring_ascii as quoted
from pathlib import Path
from typing import IO, NamedTuple

from harvestry_common.errors import Malformed
from harvestry_common.url_keys import url_key
from harvestry_common.warc.digests import digest_of
from harvestry_common.warc.http import media_type, payload_of, read_http_head
from harvestry_common.warc.reader import Fault, Progress, scan
from harvestry_common.warc.records import Record
from harvestry_common.warc.streams import Damage

REVISIT = "warc/revisit"
RUN_BYTES = 24 * 1024 * 1024
MOST_OPEN_RUNS = 64

_TIMESTAMP = re.compile(r"[0-9]{14}")


class Entry(NamedTuple):
    key: str
    timestamp: str
    url: str
    mime: str
    status: int | None
    digest: str
    length: int
    offset: int


def write_index(
    paths: Sequence[Path], out: IO[bytes], progress: Progress | None = None, *, run_bytes: int = RUN_BYTES
) -> int:
    """Write the sorted index of these files, and return its number of lines.

    Damage raises Malformed once every readable record has its line. Lines beyond `run_bytes` are sorted
    through temporary files.
    """
    first_faults: list[str] = []
    count = 0

    def lines() -> Iterator[bytes]:
        nonlocal count
        for path in paths:
            filename, damaged = quoted(path.name), False
            for entry in entries_in(path, progress):
                if isinstance(entry, Entry):
                    count += 1
                    yield line_of(entry, filename)
                elif not damaged:
                    damaged = True
                    first_faults.append(entry.describe(path))

    out.writelines(_sorted(lines(), run_bytes))
    if first_faults:
        out.flush()
        raise Malformed(" ".join(first_faults))
    return count


def entries_in(path: Path, progress: Progress | None = None) -> Iterator[Entry | Fault]:
    """An archive's entries in file order."""
    for item in scan(path, _describe, progress, requests=False):
        if isinstance(item, Fault):
            yield item
        elif item.finding:
            yield Entry(*item.finding, item.length, item.offset)


def read_index(path: Path) -> Iterator[Entry]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                yield _entry_in(line)
            except (ValueError, KeyError, AttributeError, TypeError, OverflowError, RecursionError):
                raise Malformed(f"{path}, line {number}: this is not a line of CDXJ.") from None


def _entry_in(line: bytes) -> Entry:
    key, timestamp, block = line.decode().split(" ", 2)
    fields = json.loads(block)
    url, mime, digest = fields["url"], fields.get("mime", ""), fields.get("digest", "")
    status, length, offset = fields.get("status"), int(fields["length"]), int(fields["offset"])
    if not (_TIMESTAMP.match(timestamp) and type(url) is type(mime) is type(digest) is str):
        raise ValueError
    if length < 0 or offset < 0:
        raise ValueError
    status = None if status in (None, "-") else int(status)
    return Entry(key, timestamp[:14], url, mime, status, digest, length, offset)


def _describe(record: Record) -> tuple[str, str, str, str, int | None, str] | None:
    kind = record.type
    if kind not in ("response", "revisit", "resource", "metadata"):
        return None
    content_type = record.field("content-type")
    if kind in ("resource", "metadata") and content_type == "application/warc-fields":
        return None
    if not (url := record.url):
        if kind == "metadata":
            return None
        raise Damage("the record has no WARC-Target-URI")
    if not (timestamp := record.timestamp):
        raise Damage("the record has no valid WARC-Date")
    head = read_http_head(record)
    mime = REVISIT if kind == "revisit" else media_type(head.get("content-type") if head else content_type)
    digest = record.field("warc-payload-digest")
    if not digest and kind != "revisit":
        digest = str(digest_of(payload_of(head, record.block)))
    return url_key(url), timestamp, url, mime, head.status if head else None, digest


def line_of(entry: Entry, filename: str) -> bytes:
    """`filename` is a JSON string, with its quotes."""
    # Spelled out because json.dumps would take as long as the rest of the work on a record.
    key, timestamp, url, mime, status, digest, length, offset = entry
    mime_field = f', "mime": {quoted(mime)}' if mime else ""
    status_field = f', "status": "{status}"' if status else ""
    digest_field = f', "digest": {quoted(digest)}' if digest else ""
    return (
        f'{key} {timestamp} {{"url": {quoted(url)}{mime_field}{status_field}{digest_field}, '
        f'"length": "{length}", "offset": "{offset}", "filename": {filename}}}\n'
    ).encode()


def _sorted(lines: Iterable[bytes], run_bytes: int) -> Iterator[bytes]:
    with ExitStack() as stack:
        # Runs of a size are merged into one of the next size, which keeps few files open.
        levels: list[list[IO[bytes]]] = []

        def spill(run: Iterable[bytes], level: int) -> None:
            file = stack.enter_context(tempfile.TemporaryFile())
            file.writelines(run)
            file.seek(0)
            if level == len(levels):
                levels.append([])
            levels[level].append(file)
            if len(levels[level]) == MOST_OPEN_RUNS:
                spill(heapq.merge(*levels[level]), level + 1)
                while levels[level]:
                    levels[level].pop().close()

        held: list[bytes] = []
        size = 0
        for line in lines:
            held.append(line)
            size += len(line)
            if size >= run_bytes:
                spill(sorted(held), 0)
                held, size = [], 0
        yield from heapq.merge(sorted(held), *(file for level in levels for file in level))
