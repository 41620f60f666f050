"""The URLs that replay was asked for and lacked, kept per result. They are what its scripts reveal."""

import logging
import sqlite3
import threading
from contextlib import closing
from typing import NamedTuple

from digital_asset_store.results import Result
from harvestry_common.errors import FormatTooNew
from harvestry_common.files import check_format, make_folder
from harvestry_common.urls import MAX_URL_LENGTH

log = logging.getLogger(__name__)

FORMAT = 1
MOST_MISSES = 20_000
MOST_PER_PAGE = 1000
"""So that one script which makes up URLs leaves room for the other pages."""

_TABLE = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS misses (
        url TEXT NOT NULL, page TEXT NOT NULL, is_requisite INTEGER NOT NULL, UNIQUE (page, url)
    );
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""
_NOTE = """
    INSERT INTO misses SELECT :url, :page, :is_requisite
    WHERE (SELECT coalesce(max(rowid), 0) FROM misses) < :most
    AND (SELECT count(*) FROM misses WHERE page = :page) < :most_per_page
    ON CONFLICT DO UPDATE SET is_requisite = 1 WHERE excluded.is_requisite AND NOT is_requisite
"""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
# SQLite's own waiting sleeps, which would slow a page that lacks fifty pictures.
_writing = threading.Lock()


class Miss(NamedTuple):
    url: str
    page: str
    """The page or style sheet that asked for it. Empty if the address was typed."""
    is_requisite: bool


def note_miss(result: Result, miss: Miss) -> None:
    """It is on disk when this returns. Replay goes on if it cannot be noted."""
    if len(miss.url) > MAX_URL_LENGTH or len(miss.page) > MAX_URL_LENGTH:
        return
    with _writing:
        try:
            make_folder(result.misses.parent)
            with closing(sqlite3.connect(result.misses, isolation_level=None)) as db:
                if not _has_table(db, result):
                    db.executescript(_TABLE)
                db.execute(_NOTE, miss._asdict() | {"most": MOST_MISSES, "most_per_page": MOST_PER_PAGE})
        except (OSError, sqlite3.Error, FormatTooNew) as error:
            log.warning("A missing URL could not be noted in %s: %s", result.misses, error)
            if getattr(error, "sqlite_errorcode", None) in _DAMAGE:
                # Browsing the pages again brings back all that it held.
                result.misses.unlink(missing_ok=True)
        # A purged result keeps them only for a derived one, which keeps its manifest too.
        if result.purged and not result.sealed:
            result.misses.unlink(missing_ok=True)


def misses_of(result: Result) -> list[Miss]:
    """In the order first met. A URL comes once for each page that asked for it."""
    if not result.misses.exists():
        return []
    try:
        with closing(sqlite3.connect(f"{result.misses.resolve().as_uri()}?mode=rw", uri=True)) as db:
            if not _has_table(db, result):
                return []
            rows = db.execute("SELECT url, page, is_requisite FROM misses ORDER BY rowid").fetchall()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode not in _DAMAGE and result.misses.exists():
            raise
        log.warning("%s cannot be read: %s", result.misses, error)
        return []
    return [Miss(url, page, bool(is_requisite)) for url, page, is_requisite in rows]


def _has_table(db: sqlite3.Connection, result: Result) -> bool:
    version = db.execute("PRAGMA user_version").fetchone()[0]
    check_format(version, FORMAT, result.misses)
    return bool(version)
