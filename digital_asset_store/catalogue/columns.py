"""Writing a layer's columns, and the text that its URLs are searched in."""

import hashlib
import json
import sqlite3
from array import array
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from digital_asset_store.catalogue.places import host_in, steps_to
from wsdl.exploring import UrlOutcome

FACETS = ("outcome", "status", "media_type", "host", "seed", "rule")
FAILURES = (UrlOutcome.ERROR, UrlOutcome.FAILED)

_OF_URLS = (*FACETS, "size", "via", "via_host", "is_fault", "depth", "shared_depth")
_OF_CAPTURES = ("capture_url", "capture_status", "capture_type", "capture_length")
_URLS_IN_A_BLOCK = 2000
_LONGEST_NAME = 255
_TABLES = """
    CREATE TABLE columns (name TEXT PRIMARY KEY, type TEXT NOT NULL, content BLOB NOT NULL);
    CREATE TABLE facets (name TEXT PRIMARY KEY, names TEXT NOT NULL);
    CREATE TABLE texts (first INTEGER PRIMARY KEY, lines BLOB NOT NULL);
    CREATE TABLE edition (urls INTEGER NOT NULL, fingerprint TEXT NOT NULL);
"""


class Row(NamedTuple):
    place: str
    url: str
    outcome: UrlOutcome
    status: int
    mime: str
    size: int
    capture: int | None
    via: str
    hops: str
    seed: str
    rule: str
    reason: str


def searchable(text: str) -> bytes:
    return unquote(text).casefold().replace("\n", " ").encode(errors="replace")


def mark_of(url: str) -> int:
    """Stands for a URL in the column `via`."""
    return int.from_bytes(hashlib.sha1(url.encode(errors="replace"), usedforsecurity=False).digest()[:8]) >> 1


class _Numbers(dict[str, int]):
    def __missing__(self, name: str) -> int:
        self[name] = len(self)
        return self[name]


class Columns:
    def __init__(self, db: sqlite3.Connection) -> None:
        db.executescript(_TABLES)
        self._db = db
        self._numbers = {facet: _Numbers({"": 0}) for facet in FACETS}
        self._urls, self._captures = array("q"), array("q")
        self._count = 0
        self._steps: list[str] = []
        self._lines: list[bytes] = []
        self._fingerprint = hashlib.sha256()

    def add(self, row: Row, captures: Sequence[tuple[int, int, str, int, str]]) -> None:
        """Call in the order of places."""
        outcomes, statuses, types, hosts, seeds, rules = self._numbers.values()
        steps, shared = steps_to(row.place), 0
        for step, earlier in zip(steps, self._steps, strict=False):
            if step != earlier:
                break
            shared += 1
        self._steps = steps
        # As in the crawl's own counts, a wrong guess or a missing robots.txt is no failure.
        is_fault = row.outcome in FAILURES and not row.hops.endswith(("X", "P"))
        self._urls.extend(
            (
                outcomes[row.outcome],
                statuses[str(row.status or "")],
                types[row.mime[:_LONGEST_NAME]],
                hosts[host_in(row.url)[:_LONGEST_NAME]],
                seeds[row.seed],
                rules[row.rule],
                row.size,
                mark_of(row.via),
                hosts[host_in(row.via)[:_LONGEST_NAME]],
                is_fault,
                len(steps),
                shared,
            )
        )
        for number, status, mime, length, _ in captures:
            self._captures.extend((number, self._count, abs(status), types[mime[:_LONGEST_NAME]], length))
        self._count += 1
        self._lines.append(searchable(row.url))
        if len(self._lines) == _URLS_IN_A_BLOCK:
            self._write_text()

    def write(self) -> None:
        if self._lines:
            self._write_text()
        urls = np.frombuffer(self._urls, np.int64).reshape(-1, len(_OF_URLS))
        captures = np.frombuffer(self._captures, np.int64).reshape(-1, 1 + len(_OF_CAPTURES))
        captures = captures[captures[:, 0].argsort(), 1:]
        for name, column in zip((*_OF_URLS, *_OF_CAPTURES), (*urls.T, *captures.T), strict=True):
            kind = np.min_scalar_type(column.max(initial=0)).newbyteorder("<")
            content = column.astype(kind).tobytes()
            self._fingerprint.update(content)
            self._db.execute("INSERT INTO columns VALUES (?, ?, ?)", (name, kind.str, content))
        for facet, numbers in self._numbers.items():
            self._db.execute("INSERT INTO facets VALUES (?, ?)", (facet, json.dumps(list(numbers))))
        self._db.execute("INSERT INTO edition VALUES (?, ?)", (self._count, self._fingerprint.hexdigest()))

    def _write_text(self) -> None:
        text = b"\n".join(self._lines)
        self._fingerprint.update(text)
        self._db.execute("INSERT INTO texts VALUES (?, ?)", (self._count - len(self._lines), text))
        self._lines.clear()
