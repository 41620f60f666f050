"""The inspection job. Its SQLite file can always be made again from the result."""

import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from urllib.parse import unquote

from digital_asset_store.catalogue import PAGE_TYPES, Capture, Catalogue
from digital_asset_store.inspecting.addresses import Census
from digital_asset_store.inspecting.reading import (
    Reader,
    Reading,
    fingerprint,
    is_excused,
    is_lacking,
    leads_on,
)
from digital_asset_store.results import Result
from harvestry_common import wording
from harvestry_common.sqlite_files import drafting, is_sound
from harvestry_common.url_keys import url_key
from wsdl.asset_store import JobStatus, StoreJob
from wsdl.inspecting import Suspicion

FORMAT = 1

_TABLES = f"""
    PRAGMA user_version = {FORMAT};
    CREATE TABLE pages (
        id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE, key TEXT NOT NULL, timestamp TEXT NOT NULL,
        digest TEXT NOT NULL, title TEXT NOT NULL, status INTEGER NOT NULL, requisites INTEGER NOT NULL,
        suspicion TEXT NOT NULL, evidence TEXT NOT NULL, is_seed INTEGER NOT NULL
    );
    CREATE INDEX pages_by_key ON pages (key);
    CREATE INDEX suspects ON pages (suspicion) WHERE suspicion != 'none';
    -- The URLs that pages lack or rest on, and what the catalogue said of each.
    CREATE TABLE urls (id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE, fingerprint TEXT, excused INTEGER);
    CREATE TABLE lacks (page INTEGER, url INTEGER, PRIMARY KEY (page, url)) WITHOUT ROWID;
    CREATE TABLE rests (page INTEGER, url INTEGER, PRIMARY KEY (page, url)) WITHOUT ROWID;
"""
_WORKING = """
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    DROP TABLE IF EXISTS ranking;
    DROP TABLE IF EXISTS gaps;
    DROP TABLE IF EXISTS samples;
    CREATE TABLE samples (name TEXT PRIMARY KEY, count INTEGER NOT NULL, examples TEXT NOT NULL);
    CREATE TEMP TABLE kept (page INTEGER PRIMARY KEY);
    CREATE TEMP TABLE changed (url INTEGER PRIMARY KEY, only_filled INTEGER);
"""
_FORGET_THE_CHANGED = """
    DELETE FROM pages WHERE id IN (
        SELECT page FROM rests WHERE url IN (SELECT url FROM changed)
        UNION SELECT page FROM lacks WHERE url IN (SELECT url FROM changed WHERE NOT only_filled)
    );
    DELETE FROM lacks WHERE url IN (SELECT url FROM changed) OR page NOT IN (SELECT id FROM pages);
    DELETE FROM rests WHERE page NOT IN (SELECT id FROM pages);
    DELETE FROM urls WHERE id IN (SELECT url FROM changed);
"""
# Both lists are stored in the order in which they are shown, so that any page of them is a short read.
_FINISH = """
    DELETE FROM pages WHERE id NOT IN kept;
    DELETE FROM lacks WHERE page NOT IN kept;
    DELETE FROM rests WHERE page NOT IN kept;
    CREATE TABLE ranking (
        place INTEGER PRIMARY KEY, page INTEGER UNIQUE, harm INTEGER, missing INTEGER, words TEXT
    );
    INSERT INTO ranking (page, harm, missing, words)
        SELECT id, missing + CASE suspicion WHEN 'none' THEN 0 WHEN 'blocked' THEN 2e6 ELSE 1e6 END AS harm,
            missing, searched(url, title)
        FROM (SELECT *, (SELECT count(*) FROM lacks WHERE page = pages.id) AS missing FROM pages)
        ORDER BY harm DESC, is_seed DESC, length(url), url;
    CREATE TABLE gaps (
        place INTEGER PRIMARY KEY, id INTEGER UNIQUE, url TEXT, key TEXT, page_url TEXT, pages INTEGER,
        excused INTEGER
    );
    INSERT INTO gaps (id, url, key, page_url, pages, excused)
        SELECT id, urls.url, url_key(urls.url), (SELECT url FROM pages WHERE id = page), pages, excused
        FROM (SELECT url, min(page) AS page, count(*) AS pages FROM lacks GROUP BY url) AS wanted
        JOIN urls ON id = wanted.url ORDER BY pages DESC, urls.url;
    CREATE INDEX gaps_by_key ON gaps (key);
"""
# An error page is listed only if it is a seed or a wall, and no other status is worth reading for that.
_MAY_BE_WALLS = (401, 403, 405, 406, 429, 451, 503)


def inspect(result: Result) -> StoreJob:
    path, parent = result.inspection, result.manifest().parent
    with drafting(path, f"There is no room for the inspection in {path.parent}. Free some space.") as draft:
        inherited = parent is not None and _copy_if_sound(result.other(parent).inspection, draft)
        with closing(Catalogue(result.catalogue)) as catalogue, closing(sqlite3.connect(draft)) as db:
            message = _Builder(db, catalogue).build(inherited=inherited)
    # A purge does not wait for this job.
    if result.purged:
        path.unlink(missing_ok=True)
    return StoreJob(JobStatus.DONE, message)


def folded(text: str) -> str:
    """An address is found whether it is typed with its letters or with their escapes."""
    return unquote(text).casefold()


def _copy_if_sound(source: Path, copy: Path) -> bool:
    with suppress(FileNotFoundError):
        shutil.copyfile(source, copy)
        if is_sound(copy, FORMAT):
            return True
    copy.unlink(missing_ok=True)
    return False


class _Builder:
    def __init__(self, db: sqlite3.Connection, catalogue: Catalogue) -> None:
        self._db, self._catalogue, self._reader = db, catalogue, Reader(catalogue)
        db.create_function("searched", 2, lambda url, title: folded(f"{url} {title}"))
        db.create_function("url_key", 1, url_key)

    def build(self, *, inherited: bool) -> str:
        db, census, reused = self._db, Census(self._catalogue), 0
        db.executescript(_WORKING)
        if inherited:
            self._forget_the_changed()
        else:
            db.executescript(_TABLES)
        for capture in self._best_captures():
            census.count(capture)
            status = capture.status or 200
            if capture.mime in PAGE_TYPES and (200 <= status < 300 or status in _MAY_BE_WALLS):
                if inherited and self._keep(capture):
                    reused += 1
                else:
                    self._add(capture, self._reader.read(capture))
        db.executescript(_FINISH)
        for name, sample in census.samples().items():
            db.execute("INSERT INTO samples VALUES (?, ?, ?)", (name, sample.count, json.dumps(sample.urls)))
        db.commit()
        pages, gaps = db.execute("SELECT count(*), (SELECT count(*) FROM gaps) FROM ranking").fetchone()
        told = f"{wording.counted(pages, 'page')}, whose markup names {wording.counted(gaps, 'missing URL')}."
        return f"{told} The repair left {reused:,} of the pages as they were." if reused else told

    def _best_captures(self) -> Iterator[Capture]:
        """Of each URL: the last that succeeded, or else the last."""
        for _, captures in groupby(self._catalogue.in_key_order(), attrgetter("key")):
            best: dict[str, Capture] = {}
            for capture in captures:
                held = best.get(capture.url)
                if held is None or _merit(capture) >= _merit(held):
                    best[capture.url] = capture
            yield from best.values()

    def _forget_the_changed(self) -> None:
        for number, url, before in self._db.execute("SELECT id, url, fingerprint FROM urls"):
            record = self._reader.explain(url)
            if fingerprint(record) != before:
                only_filled = not (is_lacking(record) or leads_on(record))
                self._db.execute("INSERT INTO changed VALUES (?, ?)", (number, only_filled))
        self._db.executescript(_FORGET_THE_CHANGED)

    def _keep(self, page: Capture) -> bool:
        same = "INSERT INTO kept SELECT id FROM pages WHERE url = ? AND timestamp = ? AND digest = ?"
        if self._db.execute(same, (page.url, page.timestamp, page.digest)).rowcount:
            return True
        # Its id stays taken until the end, so that no other page inherits what it lacked.
        self._db.execute("UPDATE pages SET url = id WHERE url = ?", (page.url,))
        return False

    def _add(self, page: Capture, reading: Reading) -> None:
        status = page.status or 200
        if status >= 300 and reading.suspicion is Suspicion.NONE and not reading.is_seed:
            return
        row = (
            page.url,
            page.key,
            page.timestamp,
            page.digest,
            reading.title,
            status,
            len(reading.requisites),
        )
        number = self._db.execute(
            "INSERT INTO pages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*row, reading.suspicion.value, reading.evidence, reading.is_seed),
        ).lastrowid
        self._db.execute("INSERT INTO kept VALUES (?)", (number,))
        for table, urls in (("lacks", reading.gaps), ("rests", reading.sources)):
            rows = [(number, self._number_of(url)) for url in urls]
            self._db.executemany(f"INSERT INTO {table} VALUES (?, ?)", rows)

    def _number_of(self, url: str) -> int | None:
        if found := self._db.execute("SELECT id FROM urls WHERE url = ?", (url,)).fetchone():
            return int(found[0])
        record = self._reader.explain(url)
        row = (url, fingerprint(record), is_excused(record))
        return self._db.execute("INSERT INTO urls VALUES (NULL, ?, ?, ?)", row).lastrowid


def _merit(capture: Capture) -> tuple[bool, str]:
    return (capture.status or 200) < 300, capture.timestamp
