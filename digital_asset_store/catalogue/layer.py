"""One catalogue file, as a result sees it.

A crawl's catalogue is one layer. A derived result's is its parent's layers and one of its own, with a
fate for each URL of each. Beside its tables, a layer keeps its URLs' facts as whole columns, in the order
of the table `urls`, since SQLite takes too long to total a million rows.
"""

import json
import os
import sqlite3
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from digital_asset_store.failover.paths import ArchivePath
from harvestry_common.earlier.digest_file import read_only
from harvestry_common.errors import Malformed, NotFound, Unavailable
from harvestry_common.files import check_format

FORMAT = 2

PAGE_TYPES = ("text/html", "application/xhtml+xml")
IS_PAGE = f"status BETWEEN 200 AND 299 AND mime IN {PAGE_TYPES}"

Values = Sequence[object] | Mapping[str, object]
Column = NDArray[Any]
Mask = NDArray[np.bool_]

_CAPTURE = "key, timestamp, url, mime, status, digest, revisit, archive, offset, length"


@dataclass(frozen=True)
class Totals:
    captures: int
    pages: int
    """Captures of HTML with a 2xx status."""
    hosts: int


class Capture(NamedTuple):
    key: str
    timestamp: str
    url: str
    mime: str
    """For a revisit, that of its original, where the catalogue has it."""
    status: int | None
    digest: str
    revisit: bool
    archive: Path
    offset: int
    length: int


class Fate(IntEnum):
    """Of a URL's rows in all the layers, one is CURRENT or PRUNED, and speaks for it."""

    CURRENT = 0
    PRUNED = 1
    SUPERSEDED = 2
    """Its captures are still shown."""
    MENDED = 3
    """Another layer has a success, so its failures are hidden."""
    GONE = 4
    """All its captures are hidden."""


def path_to(file: Path, catalogue: Path) -> bytes:
    """Relative, so that a store can be moved."""
    return os.fsencode(os.path.relpath(file.parent.resolve() / file.name, catalogue.parent.resolve()))


def path_from(catalogue: Path, relative: bytes) -> Path:
    return Path(os.path.normpath(catalogue.parent.resolve() / os.fsdecode(relative)))


class Layer:
    """Threads may share it."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise NotFound(f"There is no catalogue at {path}.")
        self.path = path.parent.resolve() / path.name
        self.is_added = False
        self._lock = threading.Lock()
        self._closed = False
        self._fates = b""
        self._shown = ""
        self._columns: dict[str, Column] = {}
        self._names: dict[str, list[str]] = {}
        self._db = sqlite3.connect(read_only(self.path), uri=True, check_same_thread=False)
        try:
            found = self.query("PRAGMA user_version")[0][0]
            check_format(found, FORMAT, path)
            if found < FORMAT:
                raise Malformed("The catalogue is in an earlier format. Index the result again.")
            self.size: int
            self.fingerprint: str
            [(self.size, self.fingerprint)] = self.query("SELECT urls, fingerprint FROM edition")
            archives = self.query("SELECT id, path FROM archives")
        except BaseException:
            self.close()
            raise
        self._archives = {number: ArchivePath(path_from(self.path, place)) for number, place in archives}

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._db.close()

    def see_through(self, fates: bytes, shown: bytes) -> None:
        """A byte for each URL, and one for each capture."""
        self._fates = fates
        if 0 in shown:
            self._db.create_function("shown", 1, (b"\0" + shown).__getitem__)
            self._shown = "shown(rowid) AND "

    def fate_of(self, number: int) -> Fate:
        return Fate(self._fates[number]) if self._fates else Fate.CURRENT

    @cached_property
    def fates(self) -> Column:
        return np.frombuffer(self._fates or bytes(self.size), np.uint8)

    def column(self, name: str) -> Column:
        if name not in self._columns:
            [(kind, content)] = self.query("SELECT type, content FROM columns WHERE name = ?", (name,))
            self._columns[name] = np.frombuffer(content, kind)
        return self._columns[name]

    def names(self, facet: str) -> list[str]:
        """What the numbers in a facet's column stand for. Number 0 is the empty name."""
        if facet not in self._names:
            [(names,)] = self.query("SELECT names FROM facets WHERE name = ?", (facet,))
            self._names[facet] = json.loads(names)
        return self._names[facet]

    def captures(self, condition: str, values: Values = (), *, even_hidden: bool = False) -> list[Capture]:
        return self._captures("captures", condition if even_hidden else self._shown + condition, values)

    def pruned_in(self, archive: Path) -> list[str]:
        # The result's id and the file's name, as the store's folder may be reached by several paths.
        ours = [number for number, path in self._archives.items() if path.parts[-3:] == archive.parts[-3:]]
        if not ours:
            return []
        hidden = np.isin(self.fates[self.column("capture_url")], (Fate.PRUNED, Fate.GONE))
        rows = json.dumps((np.flatnonzero(hidden) + 1).tolist())
        query = "SELECT url FROM captures WHERE rowid IN (SELECT value FROM json_each(?)) AND archive = ?"
        return [url for (url,) in self.query(query, (rows, ours[0]))]

    def borrowed(self, condition: str, values: Values = ()) -> list[Capture]:
        return self._captures("borrowed", condition, values)

    def _captures(self, table: str, condition: str, values: Values) -> list[Capture]:
        return [
            Capture(
                key, timestamp, url, mime, status, digest, bool(revisit), self._archives[archive], *extent
            )
            for key, timestamp, url, mime, status, digest, revisit, archive, *extent in self.query(
                f"SELECT {_CAPTURE} FROM {table} WHERE {condition}", values
            )
        ]

    def query(self, sql: str, values: Values = ()) -> list[Any]:
        with self._lock:
            if self._closed:
                raise Unavailable("This catalogue has just been closed. Try again.")
            try:
                return self._db.execute(sql, values).fetchall()
            except sqlite3.DatabaseError as error:
                raise Malformed(f"The catalogue is damaged ({error}). Index the result again.") from None
