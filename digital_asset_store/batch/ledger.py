"""A run's folder: which files it has, what became of each, their parts, and at last the output."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

from harvestry_common.errors import NoSpace, NotFound
from harvestry_common.files import check_format
from harvestry_common.sqlite_files import drafting
from wsdl.batch import Argument, BatchFailure, BatchOrder, BatchProgress, BatchStage

FORMAT = 1
NO_SPACE = "The store's disk is full. Free some space on it."

_TABLES = f"""
    PRAGMA user_version = {FORMAT};
    CREATE TABLE run (
        job TEXT NOT NULL, stage TEXT NOT NULL, message TEXT NOT NULL DEFAULT '', last_result TEXT,
        round INTEGER NOT NULL DEFAULT 0, shape TEXT NOT NULL DEFAULT '', suffix TEXT NOT NULL DEFAULT '',
        rows INTEGER NOT NULL DEFAULT 0, output_bytes INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE files (
        number INTEGER PRIMARY KEY, place TEXT NOT NULL, name TEXT NOT NULL, label TEXT NOT NULL,
        size INTEGER NOT NULL, sha256 TEXT NOT NULL, pruned_by TEXT NOT NULL,
        fate INTEGER NOT NULL DEFAULT 0, message TEXT NOT NULL DEFAULT '', offset INTEGER,
        UNIQUE (place, name)
    );
    CREATE INDEX files_by_fate ON files (fate, number, size);
    PRAGMA journal_mode = WAL;
"""
_FILE = "place, name, label, size, sha256, pruned_by"


class Fate(IntEnum):
    PENDING = 0
    DONE = 1
    DAMAGED = 2
    """It failed, but has rows."""
    FAILED = 3


class File(NamedTuple):
    place: str
    """A result's id, or for a loose file its position among those given."""
    name: str
    label: str
    size: int
    sha256: str = ""
    pruned_by: str = ""
    """The id of the derived result whose prunes apply to it."""
    number: int = 0

    @property
    def base_name(self) -> str:
        return self.name.rpartition("/")[2]


@dataclass(frozen=True)
class Outcome:
    fate: Fate
    message: str = ""
    offset: int | None = None


@dataclass(frozen=True)
class Ledger:
    """The store's threads and the run's process all write to it."""

    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "run.sqlite"

    @property
    def output(self) -> Path:
        return self.folder / "output"

    @property
    def parts(self) -> Path:
        return self.folder / "parts"

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    def part(self, number: int) -> Path:
        return self.parts / str(number // 1000) / f"{number}.gz"

    def create(self, order: BatchOrder) -> None:
        with drafting(self.path, NO_SPACE) as draft, closing(sqlite3.connect(draft)) as db:
            db.executescript(_TABLES)
            with db:
                row = json.dumps(asdict(order)), BatchStage.LISTING
                db.execute("INSERT INTO run (job, stage) VALUES (?, ?)", row)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        if not self.path.exists():
            raise NotFound("The store no longer has this run. Run the job again.")
        try:
            address = f"{self.path.absolute().as_uri()}?mode=rw"
            with closing(sqlite3.connect(address, uri=True, timeout=15)) as db, db:
                check_format(db.execute("PRAGMA user_version").fetchone()[0], FORMAT, self.path)
                yield db
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE):
                raise NoSpace(NO_SPACE) from None
            raise

    def _all(self, sql: str, *values: object) -> list[Any]:
        with self._open() as db:
            return db.execute(sql, values).fetchall()

    def order(self) -> BatchOrder:
        stored = json.loads(self._all("SELECT job FROM run")[0][0])
        return BatchOrder(**stored | {"arguments": [Argument(**each) for each in stored["arguments"]]})

    def stage(self) -> BatchStage:
        return BatchStage(self._all("SELECT stage FROM run")[0][0])

    def note(self, stage: BatchStage, message: str = "") -> None:
        self._all("UPDATE run SET stage = ?, message = ?", stage, message)

    def add(self, files: Iterable[File], last_result: UUID | None = None) -> None:
        rows = [each[:-1] for each in files]
        with self._open() as db:
            db.executemany(f"INSERT OR IGNORE INTO files ({_FILE}) VALUES (?, ?, ?, ?, ?, ?)", rows)
            db.execute("UPDATE run SET last_result = ?", (last_result and str(last_result),))

    def begin_round(self, number: int) -> None:
        with self._open() as db:
            [(latest, stage, failed)] = db.execute(
                "SELECT round, stage, EXISTS (SELECT 1 FROM files WHERE fate > ?) FROM run", (Fate.DONE,)
            )
            if number > latest and (failed or stage != BatchStage.FINISHED):
                db.execute("UPDATE run SET round = ?, stage = ?, message = ''", (number, BatchStage.WAITING))
                db.execute("UPDATE files SET fate = ? WHERE fate > ?", (Fate.PENDING, Fate.DONE))

    def expect(self, shape: str, suffix: str) -> None:
        """Rows made before a plug-in changed its columns cannot be joined to those made after."""
        with self._open() as db:
            if db.execute("SELECT shape FROM run").fetchone()[0] not in ("", shape):
                db.execute("UPDATE files SET fate = ?", (Fate.PENDING,))
            db.execute("UPDATE run SET shape = ?, suffix = ?", (shape, suffix))

    def pending(self, after: int, count: int) -> list[File]:
        query = f"SELECT {_FILE}, number FROM files WHERE fate = ? AND number > ? ORDER BY number LIMIT ?"
        return [File(*row) for row in self._all(query, Fate.PENDING, after, count)]

    def settle(self, outcomes: Iterable[tuple[int, Outcome]]) -> None:
        rows = [(each.fate, each.message, each.offset, number) for number, each in outcomes]
        with self._open() as db:
            db.executemany("UPDATE files SET fate = ?, message = ?, offset = ? WHERE number = ?", rows)

    def with_parts(self) -> list[int]:
        query = "SELECT number FROM files WHERE fate IN (?, ?) ORDER BY number"
        return [number for (number,) in self._all(query, Fate.DONE, Fate.DAMAGED)]

    def finish(self, rows: int, size: int) -> None:
        query = "UPDATE run SET stage = ?, message = '', rows = ?, output_bytes = ?"
        self._all(query, BatchStage.FINISHED, rows, size)

    def failures(self, offset: int, count: int) -> list[BatchFailure]:
        query = (
            "SELECT label, name, message, offset FROM files WHERE fate > ? ORDER BY number LIMIT ? OFFSET ?"
        )
        return [
            BatchFailure(label, name.rpartition("/")[2], message, at)
            for label, name, message, at in self._all(query, Fate.DONE, count, offset)
        ]

    def progress(self) -> BatchProgress:
        with self._open() as db:
            db.execute("BEGIN")
            [(stage, message, last, suffix, rows, size)] = db.execute(
                "SELECT stage, message, last_result, suffix, rows, output_bytes FROM run"
            )
            totals = db.execute("SELECT fate, count(*), sum(size) FROM files GROUP BY fate").fetchall()
        return BatchProgress(
            stage=BatchStage(stage),
            message=message,
            last_result=UUID(last) if last else None,
            files=sum(count for _, count, _ in totals),
            bytes=sum(size for _, _, size in totals),
            files_done=sum(count for fate, count, _ in totals if fate > Fate.PENDING),
            bytes_done=sum(size for fate, _, size in totals if fate > Fate.PENDING),
            files_failed=sum(count for fate, count, _ in totals if fate > Fate.DONE),
            rows=rows,
            output_bytes=size,
            suffix=suffix,
        )
