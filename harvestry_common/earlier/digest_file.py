"""The digest file. It is SQLite, so a lookup takes the same memory however many digests there are."""

import sqlite3
import threading
from hashlib import blake2b
from pathlib import Path
from typing import Any

from harvestry_common.earlier.feed_log import Dated, Owed
from harvestry_common.errors import Malformed
from harvestry_common.files import check_format
from harvestry_common.warc.revisits import Original

FORMAT = 1

SCHEMA = f"""
    PRAGMA user_version = {FORMAT};
    CREATE TABLE originals (
        digest TEXT PRIMARY KEY, url TEXT NOT NULL, date TEXT NOT NULL, record TEXT NOT NULL,
        source INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE sources (number INTEGER PRIMARY KEY, name TEXT NOT NULL);
    CREATE TABLE captures (fingerprint INTEGER PRIMARY KEY, time REAL NOT NULL);
    CREATE TABLE feed_logs (time REAL NOT NULL, continues INTEGER NOT NULL);
    CREATE TABLE dates (fingerprint INTEGER PRIMARY KEY, modified REAL NOT NULL, taken REAL NOT NULL);
    CREATE TABLE owed (
        url TEXT NOT NULL UNIQUE, hops TEXT NOT NULL, via TEXT NOT NULL, seed TEXT NOT NULL,
        failures INTEGER NOT NULL
    );
"""


def fingerprint(url: str) -> int:
    # With 64 bits, a crawl of ten million URLs has one chance in 370,000 of confusing two.
    return int.from_bytes(blake2b(url.encode(), digest_size=8).digest(), signed=True)


def read_only(path: Path) -> str:
    """The address of a file that is replaced, never changed, so that SQLite need not lock it."""
    return f"{path.resolve().as_uri()}?mode=ro&immutable=1"


class DigestFile:
    """Opened for reading. Threads may share it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        try:
            self._db = sqlite3.connect(read_only(path), uri=True, check_same_thread=False)
        except sqlite3.Error as error:
            raise self._damaged(error) from None
        try:
            check_format(self._query("PRAGMA user_version")[0][0], FORMAT, path)
            self.has_originals = bool(self._query("SELECT 1 FROM originals LIMIT 1"))
            self.sources: list[str] = [name for (name,) in self._query("SELECT name FROM sources")]
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def original(self, digest: str) -> Original | None:
        rows = self._query("SELECT url, date, record FROM originals WHERE digest = ?", digest)
        return Original(*rows[0]) if rows else None

    def source_of(self, digest: str) -> str | None:
        """The name of the harvest that holds the original."""
        rows = self._query(
            "SELECT name FROM originals JOIN sources ON number = source WHERE digest = ?", digest
        )
        return str(rows[0][0]) if rows else None

    def captured_at(self, url: str) -> float | None:
        """When the URL last gave a whole answer that was no error."""
        rows = self._query("SELECT time FROM captures WHERE fingerprint = ?", fingerprint(url))
        return float(rows[0][0]) if rows else None

    def dated(self, url: str) -> Dated | None:
        rows = self._query("SELECT modified, taken FROM dates WHERE fingerprint = ?", fingerprint(url))
        return Dated(url, *rows[0]) if rows else None

    def owed(self, after: int, count: int) -> list[tuple[int, Owed]]:
        """With the number to go on after."""
        rows = self._query("SELECT rowid, * FROM owed WHERE rowid > ? ORDER BY rowid LIMIT ?", after, count)
        return [(number, Owed(*rest)) for number, *rest in rows]

    def failures_of(self, url: str) -> int | None:
        """None if it is not owed."""
        rows = self._query("SELECT failures FROM owed WHERE url = ?", url)
        return int(rows[0][0]) if rows else None

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            try:
                return self._db.execute(sql, values).fetchall()
            except sqlite3.DatabaseError as error:
                raise self._damaged(error) from None

    def _damaged(self, error: Exception) -> Malformed:
        return Malformed(f"The digest file {self._path.name} cannot be read ({error}).")
