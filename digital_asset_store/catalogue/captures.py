"""Filling a catalogue's tables of captures: its own, and the originals that it borrows."""

import logging
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from digital_asset_store.catalogue.layer import IS_PAGE, path_from, path_to
from digital_asset_store.catalogue.places import host_in
from harvestry_common.cdxj import REVISIT, Entry, entries_in, read_index
from harvestry_common.earlier.digest_file import read_only
from harvestry_common.errors import Malformed
from harvestry_common.warc.digests import comparable
from harvestry_common.warc.reader import Progress, record_at

log = logging.getLogger(__name__)

_TABLES = """
    CREATE TABLE archives (id INTEGER PRIMARY KEY, path BLOB NOT NULL);
    CREATE TABLE captures (
        key TEXT NOT NULL, timestamp TEXT NOT NULL, url TEXT NOT NULL,
        mime TEXT NOT NULL, status INTEGER, digest TEXT NOT NULL, revisit INTEGER NOT NULL,
        archive INTEGER NOT NULL REFERENCES archives, offset INTEGER NOT NULL, length INTEGER NOT NULL
    );
    CREATE TABLE borrowed AS SELECT * FROM captures;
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
    CREATE INDEX pages_by_length ON captures (length(key), key, timestamp) WHERE {IS_PAGE};
"""


def add_captures(
    db: sqlite3.Connection,
    path: Path,
    archives: Sequence[Path],
    indexes: Mapping[str, Path],
    progress: Progress | None,
    lenders: Iterable[Path],
) -> None:
    db.executescript(_TABLES)
    for archive in archives:
        _add_captures(db, _add_archive(db, path, archive), archive, indexes.get(archive.name), progress)
    db.execute("CREATE TEMP TABLE wanted AS SELECT DISTINCT digest FROM captures WHERE revisit")
    for lender in lenders:
        _borrow(db, path, lender)
    db.executescript(_FINISH)


def _add_archive(db: sqlite3.Connection, path: Path, archive: Path) -> int:
    return db.execute("INSERT INTO archives (path) VALUES (?)", (path_to(archive, path),)).lastrowid or 0


def _borrow(db: sqlite3.Connection, path: Path, lender: Path) -> None:
    db.commit()
    db.execute("ATTACH ? AS lender", (read_only(lender),))
    numbers = {
        theirs: _add_archive(db, path, path_from(lender, relative))
        for theirs, relative in db.execute(
            "SELECT id, path FROM lender.archives WHERE id IN (SELECT archive FROM lender.captures)"
        ).fetchall()
    }
    db.create_function("renumbered", 1, numbers.get)
    db.execute(
        "INSERT INTO borrowed SELECT key, timestamp, url, mime, status, digest, revisit, "
        "renumbered(archive), offset, length FROM lender.captures "
        "WHERE NOT revisit AND digest IN (SELECT digest FROM wanted) ORDER BY archive, offset"
    )
    db.commit()
    db.execute("DETACH lender")


def _add_captures(
    db: sqlite3.Connection, number: int, archive: Path, index: Path | None, progress: Progress | None
) -> None:
    insert = "INSERT INTO captures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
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
        if not host_in(url):
            continue
        revisit = mime == REVISIT
        if status is None and not revisit:
            # CDXJ does not tell a resource from a metadata record about the same URL.
            with record_at(archive, offset) as record:
                if record.type == "metadata":
                    continue
            status = 200
        yield key, timestamp, url, mime.lower(), status, comparable(digest), revisit, number, offset, length
