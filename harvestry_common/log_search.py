"""Searching crawl.log and left-out.log from the end, a block at a time, on an agent or in the store."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import IO

from harvestry_common.crawl_views import Matches
from harvestry_common.errors import Invalid
from harvestry_common.url_search import needle_for

MOST_LINES = 200
SAMPLES = 10
SECONDS = 1.5
"""Well within the time for which the core waits for an answer."""

_BLOCK = 512 * 1024
_LONGEST_FIELD = 4096
_CAPTURED = re.compile(rb"\n\S+ +2\d\d +\S+ (\S+) ")


class LogName(StrEnum):
    CRAWL = "crawl.log"
    LEFT_OUT = "left-out.log"


class StatusClass(StrEnum):
    ANY = "any"
    SUCCESS = "2xx"
    REDIRECT = "3xx"
    CLIENT_ERROR = "4xx"
    SERVER_ERROR = "5xx"
    NOT_FETCHED = "none"
    TROUBLE = "trouble"
    """4xx, 5xx or none."""


_STATUSES = {
    StatusClass.SUCCESS: rb"2\d\d",
    StatusClass.REDIRECT: rb"3\d\d",
    StatusClass.CLIENT_ERROR: rb"4\d\d",
    StatusClass.SERVER_ERROR: rb"5\d\d",
    StatusClass.NOT_FETCHED: rb"(?:-\d+|0)",
    StatusClass.TROUBLE: rb"(?:[45]\d\d|-\d+|0)",
}


@dataclass(frozen=True, kw_only=True)
class LogQuery:
    log: LogName = LogName.CRAWL
    text: str = ""
    """Sought in the URL, and in the media type and notes or the reason, not in the page that led there."""
    is_expression: bool = False
    is_address: bool = False
    """The text is a whole URL, to be found with either scheme, `www.` or a last slash."""
    status: StatusClass = StatusClass.ANY
    """For crawl.log."""
    before: int = 0
    """An earlier page's `older`, or 0 for the end of the log."""
    count: int = 50


@dataclass(frozen=True, kw_only=True)
class LogLine:
    url: str
    via: str
    notes: str
    """In left-out.log, the rule and the reason."""
    time: str = ""
    status: str = ""
    size: str = ""
    media_type: str = ""


@dataclass(frozen=True, kw_only=True)
class LogPage:
    lines: list[LogLine] = field(default_factory=list)
    """Newest first."""
    older: int = 0
    """How many bytes at the log's start are still to be searched. A page is short if its time ran out."""
    size: int = 0


def search_log(path: Path, query: LogQuery, seconds: float = SECONDS) -> LogPage:
    if not 1 <= query.count <= MOST_LINES or query.before < 0:
        raise Invalid(f"Ask for 1 to {MOST_LINES} lines, before an offset that is not negative.")
    needle = needle_for(query.text, is_expression=query.is_expression, is_address=query.is_address)
    of_crawl = query.log is LogName.CRAWL
    read = _crawl_line if of_crawl else _left_out_line
    status = re.compile(rb"\S+ +%b " % _STATUSES[query.status]) if query.status in _STATUSES else None
    has_status = status.match if status and of_crawl else None
    deadline = time.monotonic() + seconds
    found: list[LogLine] = []
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return LogPage()
    with file:
        size = file.seek(0, 2)
        for start, block in _blocks_from_the_end(file, min(query.before or size, size)):
            offset = start + len(block)
            for raw in reversed(block.split(b"\n")[:-1]) if needle.may_be_in(block) else ():
                end, offset = offset, offset - len(raw) - 1
                if (not has_status or has_status(raw)) and (line := read(raw, needle.is_in)):
                    if len(found) == query.count:
                        return LogPage(lines=found, older=end, size=size)
                    found.append(line)
            if time.monotonic() > deadline:
                return LogPage(lines=found, older=start, size=size)
    return LogPage(lines=found, size=size)


def captured_matches(path: Path, matches: Callable[[str], bool], host: str, seconds: float) -> Matches:
    """The URLs in crawl.log with a 2xx status that match. If `host` is given, only its URLs can."""
    deadline, count, samples = time.monotonic() + seconds, 0, []
    with suppress(FileNotFoundError), path.open("rb") as file:
        size = file.seek(0, 2)
        for start, block in _blocks_from_the_end(file, size):
            urls = _CAPTURED.findall(b"\n" + block) if host.encode() in block else []
            for url in filter(matches, map(_text, reversed(urls))):
                if not url.endswith("/robots.txt") and (count := count + 1) <= SAMPLES:
                    samples.append(url)
            if time.monotonic() > deadline:
                return Matches(count=count, samples=samples, share=1 - start / size)
    return Matches(count=count, samples=samples)


def _blocks_from_the_end(file: IO[bytes], end: int) -> Iterator[tuple[int, bytes]]:
    """Whole lines, with their offset. One still being written, or longer than a block, is passed over."""
    while end > 0:
        start = file.seek(max(end - _BLOCK, 0))
        block = file.read(end - start)
        first, last = block.find(b"\n") + 1 if start else 0, block.rfind(b"\n") + 1
        if start + first < end:
            start += first
        yield start, block[first:last]
        end = start


def _text(raw: bytes) -> str:
    return "" if raw == b"-" else raw[:_LONGEST_FIELD].decode(errors="replace")


def _crawl_line(raw: bytes, wanted: Callable[[bytes, bytes], bool]) -> LogLine | None:
    columns = raw.split(None, 12)
    if len(columns) < 12 or not wanted(columns[3], columns[6] + b" " + columns[11]):
        return None
    logged, status, size, url, _, via, media_type = map(_text, columns[:7])
    notes = _text(columns[11])
    return LogLine(
        url=url, via=via, notes=notes, time=logged, status=status, size=size, media_type=media_type
    )


def _left_out_line(raw: bytes, wanted: Callable[[bytes, bytes], bool]) -> LogLine | None:
    columns = raw.split(b"\t", 2)
    if len(columns) < 3 or not wanted(columns[0], columns[2]):
        return None
    url, via, reason = map(_text, columns)
    return LogLine(url=url, via=via, notes=reason)
