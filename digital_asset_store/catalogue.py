"""The catalogue of one result's captures: a SQLite file that can always be rebuilt from the archives."""

import logging
import os
import re
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from harvestry_common.cdxj import REVISIT, Entry, entries_in, read_index
from harvestry_common.errors import Malformed, NoSpace, NotFound, Unavailable
from harvestry_common.files import check_format, rename_durably
from harvestry_common.warc.digests import comparable
from harvestry_common.warc.reader import Progress, record_at

log = logging.getLogger(__name__)

FORMAT = 1

_WEB_HOST = re.compile(r"(?:https?|ftp)://(?:[^/?#]*@)?(\[[^\]/]*\]|[^/?#:]+)", re.IGNORECASE)
_IS_PAGE = "status BETWEEN 200 AND 299 AND mime IN ('text/html', 'application/xhtml+xml')"

_TABLES = f"""
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    PRAGMA user_version = {FORMAT};
    CREATE TABLE archives (id INTEGER PRIMARY KEY, path BLOB NOT NULL);
    CREATE TABLE captures (
        key TEXT NOT NULL, timestamp TEXT NOT NULL, url TEXT NOT NULL, host TEXT NOT NULL,
        mime TEXT NOT NULL, status INTEGER, digest TEXT NOT NULL, revisit INTEGER NOT NULL,
        archive INTEGER NOT NULL REFERENCES archives, offset INTEGER NOT NULL, length INTEGER NOT NULL
    );
    CREATE TABLE borrowed AS SELECT * FROM captures;
"""
_TALLIES = """
    SELECT 'host' AS kind, substr(host, 1, 255) AS name, count(*), sum(length) FROM captures GROUP BY 2
    UNION ALL
    SELECT 'media_type', substr(mime, 1, 255), count(*), sum(length) FROM captures GROUP BY 2
"""
# Indexes are made after the rows, which is several times quicker than keeping them up to date.
_FINISH = f"""
    CREATE INDEX captures_by_key ON captures (key, timestamp);
    CREATE INDEX originals_by_digest ON captures (digest) WHERE NOT revisit;
    CREATE INDEX borrowed_by_digest ON borrowed (digest, key, timestamp);
    UPDATE captures SET mime = coalesce(
        (SELECT mime FROM captures AS original WHERE digest = captures.digest AND NOT revisit),
        (SELECT mime FROM borrowed WHERE digest = captures.digest AND key = captures.key),
        (SELECT mime FROM borrowed WHERE digest = captures.digest),
        mime
    ) WHERE revisit;
    CREATE INDEX pages_by_length ON captures (length(key), key, timestamp) WHERE {_IS_PAGE};
    CREATE TABLE totals AS SELECT
        count(*) AS captures, count(*) FILTER (WHERE {_IS_PAGE}) AS pages, count(DISTINCT host) AS hosts
    FROM captures;
    CREATE TABLE tallies AS {_TALLIES};
"""
_COLUMNS = "key, timestamp, url, mime, status, digest, revisit, archive, offset, length"
_UNRESOLVED = """
    revisit AND NOT EXISTS (SELECT 1 FROM borrowed WHERE digest = captures.digest)
    AND NOT EXISTS (SELECT 1 FROM captures AS original WHERE digest = captures.digest AND NOT revisit)
"""
_ROWS_AT_A_TIME = 5000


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


def build_catalogue(
    path: Path,
    archives: Sequence[Path],
    indexes: Mapping[str, Path] = MappingProxyType({}),
    progress: Progress | None = None,
    lenders: Iterable[Path] = (),
) -> Totals:
    """Catalogue the captures of web URLs in `archives`, replacing any catalogue at `path`.

    `indexes` maps an archive's base name to a ready CDXJ. Other archives, and those whose index is
    damaged, are read here. A damaged archive contributes its readable records. Of the catalogues in
    `lenders`, only the originals of these archives' revisits are noted, and they count as no captures.
    """
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with closing(sqlite3.connect(temporary.resolve().as_uri(), uri=True)) as db:
            db.executescript(_TABLES)
            for archive in archives:
                _add_captures(
                    db, _add_archive(db, path, archive), archive, indexes.get(archive.name), progress
                )
            db.execute("CREATE TEMP TABLE wanted AS SELECT DISTINCT digest FROM captures WHERE revisit")
            for lender in lenders:
                _borrow(db, path, lender)
            db.executescript(_FINISH)
            totals = Totals(*db.execute("SELECT captures, pages, hosts FROM totals").fetchone())
        with temporary.open("rb") as file:
            os.fsync(file.fileno())
        rename_durably(temporary, path)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
            raise NoSpace(f"There is no room for the catalogue in {path.parent}. Free some space.") from None
        raise
    finally:
        temporary.unlink(missing_ok=True)
    return totals


def _add_archive(db: sqlite3.Connection, path: Path, archive: Path) -> int:
    relative = os.path.relpath(archive.parent.resolve() / archive.name, path.parent.resolve())
    return db.execute("INSERT INTO archives (path) VALUES (?)", (os.fsencode(relative),)).lastrowid or 0


def _borrow(db: sqlite3.Connection, path: Path, lender: Path) -> None:
    db.commit()
    db.execute("ATTACH ? AS lender", (f"{lender.resolve().as_uri()}?mode=ro&immutable=1",))
    numbers = {
        theirs: _add_archive(
            db, path, Path(os.path.normpath(lender.parent.resolve() / os.fsdecode(relative)))
        )
        for theirs, relative in db.execute(
            "SELECT id, path FROM lender.archives WHERE id IN (SELECT archive FROM lender.captures)"
        ).fetchall()
    }
    db.create_function("renumbered", 1, numbers.get)
    db.execute(
        "INSERT INTO borrowed SELECT key, timestamp, url, host, mime, status, digest, revisit, "
        "renumbered(archive), offset, length FROM lender.captures "
        "WHERE NOT revisit AND digest IN (SELECT digest FROM wanted) ORDER BY archive, offset"
    )
    db.commit()
    db.execute("DETACH lender")


def _add_captures(
    db: sqlite3.Connection, number: int, archive: Path, index: Path | None, progress: Progress | None
) -> None:
    insert = "INSERT INTO captures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    if index:
        try:
            db.executemany(insert, _rows(number, archive, read_index(index)))
            return
        except Malformed as error:
            log.warning("%s Indexing %s again.", error, archive.name)
            db.execute("DELETE FROM captures WHERE archive = ?", (number,))
    db.executemany(insert, _rows(number, archive, _readable_entries(archive, progress)))


def _readable_entries(archive: Path, progress: Progress | None) -> Iterator[Entry]:
    for entry in entries_in(archive, progress):
        if isinstance(entry, Entry):
            yield entry
        else:
            log.warning("%s", entry.describe(archive))


def _rows(number: int, archive: Path, entries: Iterator[Entry]) -> Iterator[tuple[object, ...]]:
    for key, timestamp, url, mime, status, digest, length, offset in entries:
        if not (web := _WEB_HOST.match(url)):
            continue
        revisit = mime == REVISIT
        if status is None and not revisit:
            # CDXJ does not tell a resource from a metadata record about the same URL.
            with record_at(archive, offset) as record:
                if record.type == "metadata":
                    continue
            status = 200
        host, digest = web[1].lower(), comparable(digest)
        yield key, timestamp, url, host, mime.lower(), status, digest, revisit, number, offset, length


class Catalogue:
    """A catalogue opened for reading. Threads may share it."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise NotFound(f"There is no catalogue at {path}.")
        path = path.parent.resolve() / path.name
        self._lock = threading.Lock()
        self._closed = False
        # A catalogue is replaced, never changed, so SQLite need not lock it.
        self._db = sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True, check_same_thread=False)
        try:
            check_format(self._query("PRAGMA user_version")[0][0], FORMAT, path)
            archives = self._query("SELECT id, path FROM archives")
            self.totals = Totals(*self._query("SELECT captures, pages, hosts FROM totals")[0])
        except BaseException:
            self.close()
            raise
        self._archives = {
            number: Path(os.path.normpath(path.parent / os.fsdecode(relative)))
            for number, relative in archives
        }

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._db.close()

    def around(self, key: str, timestamp: str, count: int, url: str | None = None) -> list[Capture]:
        """Up to `count` captures of `key` on each side of `timestamp`, oldest first; of `url` if given."""
        match = "key = :key AND (:url IS NULL OR url = :url)"
        values = {"key": key, "url": url, "timestamp": timestamp, "count": count}
        before = self._captures(
            f"{match} AND timestamp <= :timestamp ORDER BY timestamp DESC LIMIT :count", values
        )
        after = self._captures(f"{match} AND timestamp > :timestamp ORDER BY timestamp LIMIT :count", values)
        return before[::-1] + after

    def original_with(self, digest: str, key: str) -> Capture | None:
        """A capture that holds the payload with this digest: one of `key` if there is one."""
        # The plus keeps SQLite off the index of digests, where one value may have thousands of rows.
        found = self._captures("key = ? AND +digest = ? AND NOT revisit LIMIT 1", (key, digest))
        found = found or self._captures("digest = ? AND NOT revisit LIMIT 1", (digest,))
        return found[0] if found else self.borrowed_with(digest, key)

    def borrowed_with(self, digest: str, key: str, timestamp: str | None = None) -> Capture | None:
        """The same, among the originals that lie in other results."""
        wishes = ("digest = :digest", "key = :key", "timestamp = :timestamp")
        values = {"digest": digest, "key": key, "timestamp": timestamp}
        for count in (3, 2, 1):
            if found := self._captures(f"{' AND '.join(wishes[:count])} LIMIT 1", values, "borrowed"):
                return found[0]
        return None

    def in_file_order(self, *, borrowed: bool = False) -> Iterator[Capture]:
        return self._walk("borrowed" if borrowed else "captures", "true")

    def unresolved(self) -> Iterator[Capture]:
        """The revisits whose digests belong to no original."""
        return self._walk("captures", _UNRESOLVED)

    def ambiguous(self) -> Iterator[Capture]:
        """The revisits whose payloads lie in more than one borrowed record."""
        second = "SELECT 1 FROM borrowed WHERE digest = captures.digest LIMIT 1 OFFSET 1"
        return self._walk("captures", f"revisit AND ({second})")

    def _walk(self, table: str, condition: str) -> Iterator[Capture]:
        last = self._query(f"SELECT coalesce(max(rowid), 0) FROM {table}")[0][0]
        for start in range(0, last, _ROWS_AT_A_TIME):
            rows = f"rowid > ? AND rowid <= ? AND {condition} ORDER BY rowid"
            yield from self._captures(rows, (start, start + _ROWS_AT_A_TIME), table)

    def latest_in_full(self, key: str, timestamp: str, url: str) -> Capture | None:
        """The last successful capture up to `timestamp` that is no revisit, of `url` if there is one."""
        found = self._captures(
            "key = ? AND timestamp <= ? AND NOT revisit AND status BETWEEN 200 AND 299 "
            "ORDER BY url = ? DESC, timestamp DESC LIMIT 1",
            (key, timestamp, url),
        )
        return found[0] if found else None

    def starting_pages(self, count: int) -> list[Capture]:
        """The first capture of the pages with the shortest addresses, which tend to be front pages."""
        pages: dict[str, Capture] = {}
        order = "length(key), key, timestamp"
        for capture in self._captures(f"{_IS_PAGE} ORDER BY {order} LIMIT ?", (count * 50,)):
            pages.setdefault(capture.key, capture)
        return list(pages.values())[:count]

    def tallies(self, offset: int, count: int) -> list[tuple[str, str, int, int]]:
        """Rows of `host` or `media_type`, a name, its captures, and the bytes of their records."""
        # Early catalogues lack the table.
        kept = self._query("SELECT 1 FROM sqlite_master WHERE name = 'tallies'")
        source = "tallies" if kept else f"({_TALLIES})"
        return self._query(f"SELECT * FROM {source} ORDER BY kind, name LIMIT ? OFFSET ?", (count, offset))

    def _captures(
        self, condition: str, values: Sequence[object] | Mapping[str, object], table: str = "captures"
    ) -> list[Capture]:
        return [
            Capture(
                key, timestamp, url, mime, status, digest, bool(revisit), self._archives[archive], *extent
            )
            for key, timestamp, url, mime, status, digest, revisit, archive, *extent in self._query(
                f"SELECT {_COLUMNS} FROM {table} WHERE {condition}", values
            )
        ]

    def _query(self, sql: str, values: Sequence[object] | Mapping[str, object] = ()) -> list[Any]:
        with self._lock:
            if self._closed:
                raise Unavailable("This catalogue has just been closed. Try again.")
            try:
                return self._db.execute(sql, values).fetchall()
            except sqlite3.DatabaseError as error:
                raise Malformed(f"The catalogue is damaged ({error}). Index the result again.") from None
