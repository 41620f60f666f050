"""Comparing two results: one pass over both catalogues, whose differences are kept in a SQLite file."""

import os
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from uuid import UUID, uuid5

from digital_asset_store.calls import Call
from digital_asset_store.catalogue import PAGE_TYPES, Capture, Catalogue
from digital_asset_store.jobs import error_of
from digital_asset_store.results import Result
from harvestry_common.earlier.digest_file import read_only
from harvestry_common.errors import Conflict, NotFound, Unavailable
from harvestry_common.files import check_format
from harvestry_common.sqlite_files import drafting
from wsdl.asset_store import JobStatus, StoreJob
from wsdl.comparing import DIFFERENCES_AT_A_TIME, MOST_FOUND, Change, Comparison, Difference, Differences

FORMAT = 1
MOST_AT_ONCE = 10_000
"""Captures of both results. More are compared by a job."""

_NO_SPACE = "The store's disk has no room for the comparison. Free some space on it."

Captures = list[Capture]


class ComparingCalls(Call):
    def compare_results(self, result: UUID, other: UUID) -> Comparison:
        ours, theirs = self._kept(result), self._kept(other)
        path = ours.comparison_with(other)
        # It is kept for as long as it is asked for.
        with suppress(OSError):
            os.utime(path)
        if not path.exists():
            if _captures_of(ours) + _captures_of(theirs) > MOST_AT_ONCE:
                self._see_to_job(ours, theirs)
                return Comparison(ready=False)
            write_comparison(ours, theirs)
        with _reading(path) as db:
            return Comparison(**dict(db.execute("SELECT name, urls FROM counts")))

    def list_differences(
        self, result: UUID, other: UUID, change: Change, text: str, offset: int
    ) -> Differences:
        path = self._kept(result).comparison_with(self._kept(other).id)
        if not path.exists():
            raise Conflict(
                "These results have not been compared yet. Call compare_results until it is ready."
            )
        offset = max(offset, 0)
        with _reading(path) as db:
            # A list's rows are numbered from 1 without gaps.
            numbers: range | list[int]
            if text:
                pattern = "%{}%".format(re.sub(r"[\\%_]", r"\\\g<0>", text[:2000]))
                search = f"SELECT rowid FROM {change} WHERE url LIKE ? ESCAPE '\\' LIMIT {MOST_FOUND}"
                numbers = [number for (number,) in db.execute(search, (pattern,))]
            else:
                numbers = range(1, (db.execute(f"SELECT max(rowid) FROM {change}").fetchone()[0] or 0) + 1)
            wanted = ", ".join(map(str, numbers[offset : offset + DIFFERENCES_AT_A_TIME]))
            rows = db.execute(f"SELECT * FROM {change} WHERE rowid IN ({wanted}) ORDER BY rowid").fetchall()
        return Differences(
            total=len(numbers),
            differences=[
                Difference(url=url, media_type=media_type, status=status, other_status=other_status)
                for url, media_type, status, other_status in rows
            ],
        )

    def _see_to_job(self, ours: Result, theirs: Result) -> None:
        """A failure is told once. The next call starts afresh."""
        jobs, key = self.store.jobs, uuid5(ours.id, f"compare with {theirs.id}")
        with suppress(NotFound):
            job = jobs.get(key)
            if job.status is JobStatus.RUNNING or ours.comparison_with(theirs.id).exists():
                return
            jobs.forget(key)
            if job.status is not JobStatus.DONE:
                raise error_of(job)
        jobs.start(key, ours.id, partial(write_comparison, ours, theirs))


def _captures_of(result: Result) -> int:
    if not result.catalogue.exists():
        raise Unavailable(f"The result {result.id} has no catalogue yet. Try again when it is indexed.")
    with closing(Catalogue(result.catalogue)) as catalogue:
        return catalogue.totals.captures


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(read_only(path), uri=True)) as db:
            # A file that was cut to nothing would read as an empty database.
            db.execute("SELECT 1 FROM counts")
            check_format(db.execute("PRAGMA user_version").fetchone()[0], FORMAT, path)
            yield db
    except sqlite3.DatabaseError:
        path.unlink(missing_ok=True)
        raise Unavailable("The comparison was damaged, and will be made afresh. Try again.") from None


def write_comparison(ours: Result, theirs: Result) -> StoreJob:
    path = ours.comparison_with(theirs.id)
    with (
        drafting(path, _NO_SPACE) as draft,
        closing(sqlite3.connect(draft)) as db,
        closing(Catalogue(ours.catalogue)) as now,
        closing(Catalogue(theirs.catalogue)) as then,
    ):
        _fill(db, now, then)
    # A purge that came meanwhile could not see the file.
    if ours.purged or theirs.purged:
        path.unlink(missing_ok=True)
    return StoreJob(JobStatus.DONE)


def _fill(db: sqlite3.Connection, now: Catalogue, then: Catalogue) -> None:
    db.executescript(f"""
        PRAGMA journal_mode = OFF;
        PRAGMA synchronous = OFF;
        PRAGMA user_version = {FORMAT};
        CREATE TABLE counts (name TEXT, urls INTEGER);
    """)
    columns = "(url TEXT, media_type TEXT, status INTEGER, other_status INTEGER)"
    for each in Change:
        db.execute(f"CREATE TABLE {each} {columns}")
        db.execute(f"CREATE TEMP TABLE later_{each} {columns}")
    counts = Counter[str]()
    for ours, theirs in _side_by_side(now, then):
        mine, other = _best(ours), _best(theirs)
        if not (change := _change(mine, other)):
            continue
        counts[change] += 1
        if change != "matching":
            named = (other if change is Change.GONE else mine)[0]
            table = change if named.mime in PAGE_TYPES else f"later_{change}"
            row = named.url, named.mime, _status(mine), _status(other)
            db.execute(f"INSERT INTO {table} VALUES (?, ?, ?, ?)", row)
    for each in Change:
        db.execute(f"INSERT INTO {each} SELECT * FROM later_{each} ORDER BY rowid")
    db.executemany("INSERT INTO counts VALUES (?, ?)", ((str(name), urls) for name, urls in counts.items()))
    db.commit()


def _side_by_side(now: Catalogue, then: Catalogue) -> Iterator[tuple[Captures, Captures]]:
    """Each key's captures in the one and in the other."""
    ours, theirs = (
        ((key, list(captures)) for key, captures in groupby(each.in_key_order(), attrgetter("key")))
        for each in (now, then)
    )
    mine, other = next(ours, None), next(theirs, None)
    while mine or other:
        if mine and other and mine[0] == other[0]:
            yield mine[1], other[1]
            mine, other = next(ours, None), next(theirs, None)
        elif mine and (not other or mine[0] < other[0]):
            yield mine[1], []
            mine = next(ours, None)
        elif other:
            yield [], other[1]
            other = next(theirs, None)


def _best(captures: Captures) -> Captures:
    """A page counts before the redirect that led to it, and before a failure that was retried."""
    if len(captures) < 2:
        return captures
    best = min(_status([each]) // 100 for each in captures)
    return [each for each in captures if _status([each]) // 100 == best]


def _status(captures: Captures) -> int:
    return (captures[0].status or 200) if captures else 0


def _change(ours: Captures, theirs: Captures) -> str | None:
    status, other_status = _status(ours), _status(theirs)
    has, had = 0 < status < 400, 0 < other_status < 400
    if not (has and had):
        return Change.NEW if has else Change.GONE if had else None
    if 304 in (status, other_status):
        return "matching"
    same = status == other_status and {each.digest for each in ours} & {each.digest for each in theirs}
    return "matching" if same else Change.CHANGED
