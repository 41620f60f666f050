"""Reading a result's inspection, together with what replay has missed since."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from itertools import accumulate
from typing import Any

from digital_asset_store.catalogue import Catalogue
from digital_asset_store.inspecting.building import FORMAT, folded
from digital_asset_store.inspecting.reading import is_excused, is_lacking
from digital_asset_store.misses import Miss, misses_of
from digital_asset_store.results import Result
from harvestry_common.earlier.digest_file import read_only
from harvestry_common.errors import Conflict
from harvestry_common.files import check_format
from harvestry_common.url_keys import url_key
from wsdl.inspecting import (
    EXAMPLES,
    PAGES_AT_A_TIME,
    FoundBy,
    Gap,
    Gaps,
    InspectedPage,
    InspectedPages,
    Sample,
    Survey,
    Suspicion,
)

_MOST_BYTES = 800_000
"""Of gaps in one answer, which must fit in a message even if XML makes it five times as long."""

_AGAIN = "Choose “Assess again” under Quality."
_MISSES = """
    PRAGMA temp_store = MEMORY;
    CREATE TEMP TABLE missed (
        key TEXT, page_url TEXT, url TEXT, page INTEGER, is_requisite INTEGER, excused INTEGER,
        PRIMARY KEY (key, page_url)
    );
    CREATE INDEX temp.missed_by_page ON missed (page);
    CREATE TEMP TABLE worse (place INTEGER PRIMARY KEY, more INTEGER);
    CREATE TEMP VIEW asked AS
        SELECT key, min(url) AS url, max(page_url) AS page_url, count(*) AS pages,
            max(is_requisite) AS is_requisite, excused
        FROM missed GROUP BY key;
"""
_UNNAMED = "WHERE NOT EXISTS (SELECT 1 FROM gaps WHERE key = asked.key)"
_FOUND = "instr(words, :text)"


class Inspection:
    """Lists are stored in order. The few rows that misses move are sorted apart, and merged in."""

    def __init__(self, result: Result) -> None:
        self.lock = threading.Lock()
        self._seen: set[Miss] = set()
        self._lineage = result.lineage()
        address = read_only(result.inspection)
        self._db = sqlite3.connect(address, uri=True, check_same_thread=False, isolation_level=None)
        check_format(self._one("PRAGMA user_version"), FORMAT, result.inspection)
        self._db.executescript(_MISSES)

    def __del__(self) -> None:
        if hasattr(self, "_db"):
            self._db.close()

    def catch_up(self, catalogue: Catalogue) -> None:
        for miss in (each for result in self._lineage for each in misses_of(result)):
            if miss not in self._seen:
                self._note(miss, catalogue)
                self._seen.add(miss)

    def _note(self, miss: Miss, catalogue: Catalogue) -> None:
        record = catalogue.explain(miss.url)
        if not is_lacking(record):
            return
        key, (page, page_url) = url_key(miss.url), self._page_at(miss.page)
        named = "SELECT 1 FROM gaps JOIN lacks ON lacks.url = gaps.id WHERE key = ? AND lacks.page = ?"
        if self._one(named, key, page):
            return
        row = (key, page_url, miss.url, page, miss.is_requisite, is_excused(record))
        noting = (
            "INSERT INTO missed VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET is_requisite = 1 "
            "WHERE excluded.is_requisite AND NOT is_requisite"
        )
        if self._db.execute(noting, row).rowcount and miss.is_requisite:
            self._db.execute(
                "INSERT INTO worse SELECT place, 1 FROM ranking WHERE page = ? "
                "ON CONFLICT DO UPDATE SET more = more + 1",
                (page,),
            )

    def pages(self, text: str, offset: int) -> InspectedPages:
        values = {"text": folded(text.strip()), "count": PAGES_AT_A_TIME, "offset": offset}
        found = _FOUND if values["text"] else "true"
        worse = f"FROM worse CROSS JOIN ranking USING (place) WHERE {found}"
        rest = f"FROM ranking WHERE {found} AND place NOT IN (SELECT place FROM worse)"
        rows = self._merged(
            f"SELECT -harm - more, place, page, missing, more {worse}",
            f"SELECT -harm, place, page, missing, 0 {rest}",
            values,
        )
        if len(rows) < PAGES_AT_A_TIME and (rows or not offset):
            total = offset + len(rows)
        elif values["text"]:
            total = self._db.execute(f"SELECT count(*) FROM ranking WHERE {found}", values).fetchone()[0]
        else:
            total = self._length_of("ranking")
        return InspectedPages(
            total=total, gaps=self._gap_count(), pages=[self._page(*row[2:]) for row in rows]
        )

    def title_of(self, url: str) -> str:
        query = "SELECT substr(title, 1, 255) FROM pages WHERE id = ? AND status < 300"
        return self._one(query, self._page_at(url)[0]) or ""

    def _merged(self, moved: str, rest: str, values: dict[str, Any]) -> list[Any]:
        """One page of both, by their first two columns. `rest` is in that order if taken by `place`."""
        early = sorted(self._db.execute(moved, values))
        # No more than this many of the rest can be passed over without looking.
        skipped = max(values["offset"] - len(early), 0)
        bounds = {"count": values["offset"] - skipped + values["count"], "offset": skipped}
        late = self._db.execute(f"{rest} ORDER BY place LIMIT :count OFFSET :offset", values | bounds)
        start = values["offset"] - skipped
        return sorted([*early, *late])[start : start + values["count"]]

    def _page(self, number: int, missing: int, more: int) -> InspectedPage:
        url, timestamp, title, status, requisites, suspicion, evidence, is_seed = self._db.execute(
            "SELECT url, timestamp, title, status, requisites, suspicion, evidence, is_seed "
            "FROM pages WHERE id = ?",
            (number,),
        ).fetchone()
        return InspectedPage(
            url=url,
            timestamp=timestamp,
            title=title,
            status=status,
            requisites=requisites + more,
            missing=missing + more,
            suspicion=Suspicion(suspicion),
            evidence=evidence,
            is_seed=bool(is_seed),
        )

    def gaps(self, page: str, offset: int, count: int, catalogue: Catalogue) -> Gaps:
        values: dict[str, Any] = {"count": count, "offset": offset}
        also = "(SELECT count(*) FROM missed WHERE key = gaps.key)"
        named = f"SELECT -pages - {also}, place, gaps.url, 'markup', page_url, 1 FROM gaps"
        asked = "SELECT -pages, 1e15 - is_requisite, url, 'replay', page_url, is_requisite FROM asked"
        if page:
            values["page"], page = self._page_at(page)
            own = f"{named} WHERE id IN (SELECT url FROM lacks WHERE page = :page)"
            missed = f"{asked} WHERE key IN (SELECT key FROM missed WHERE page_url = :url)"
            every = sorted(self._db.execute(f"{own} UNION ALL {missed}", values | {"url": page}))
            total, rows = len(every), every[offset : offset + count]
        else:
            moved = f"{named} WHERE key IN (SELECT key FROM missed) UNION ALL {asked} {_UNNAMED}"
            rows = self._merged(moved, f"{named} WHERE key NOT IN (SELECT key FROM missed)", values)
            total = self._gap_count()
        gaps = [
            Gap(
                record=catalogue.explain(url),
                found_by=FoundBy(found_by),
                page=page or needer,
                pages=-wanted,
                is_requisite=bool(is_requisite),
            )
            for wanted, _, url, found_by, needer, is_requisite in rows
        ]
        sizes = accumulate(len(repr(gap).encode()) for gap in gaps)
        fitting = [gap for gap, size in zip(gaps, sizes, strict=True) if size <= _MOST_BYTES]
        return Gaps(total=total, gaps=fitting or gaps[:1])

    def _gap_count(self) -> int:
        return self._length_of("gaps") + int(self._one(f"SELECT count(*) FROM asked {_UNNAMED}"))

    def survey(self) -> Survey:
        samples = {
            name: Sample(count, json.loads(examples))
            for name, count, examples in self._db.execute("SELECT * FROM samples")
        }
        requisites = (
            "SELECT url FROM (SELECT url, excused, pages FROM gaps "
            "UNION ALL SELECT url, excused, pages FROM asked "
            "WHERE is_requisite AND NOT EXISTS (SELECT 1 FROM gaps WHERE key = asked.key)) "
            "WHERE excused = ? ORDER BY pages DESC, url"
        )
        suspects = (
            "SELECT url FROM pages WHERE suspicion != 'none' AND suspicion = ? "
            "ORDER BY is_seed DESC, length(url), url"
        )
        return Survey(
            pages=self._length_of("ranking"),
            missing=self._sample(requisites, False),
            excused=self._sample(requisites, True),
            soft_404s=self._sample(suspects, Suspicion.SOFT_404.value),
            blocked=self._sample(suspects, Suspicion.BLOCKED.value),
            **samples,
        )

    def _sample(self, query: str, value: object) -> Sample:
        urls = [url for (url,) in self._db.execute(f"{query} LIMIT {EXAMPLES}", (value,))]
        return Sample(self._one(f"SELECT count(*) FROM ({query.partition(' ORDER')[0]})", value), urls)

    def _page_at(self, url: str) -> tuple[int | None, str]:
        query = "SELECT id, url FROM pages WHERE key = ? ORDER BY url = ? DESC LIMIT 1"
        return self._db.execute(query, (url_key(url), url)).fetchone() or (None, url)

    def _length_of(self, table: str) -> int:
        return int(self._one(f"SELECT coalesce(max(place), 0) FROM {table}"))

    def _one(self, query: str, *values: object) -> Any:
        return (self._db.execute(query, values).fetchone() or (None,))[0]


@lru_cache(8)
def _opened(result: Result, _file: tuple[int, int]) -> Inspection:
    return Inspection(result)


def forget_inspections() -> None:
    """An open file keeps its space, even once it is deleted."""
    _opened.cache_clear()


@contextmanager
def inspection_of(result: Result) -> Iterator[tuple[Inspection, Catalogue]]:
    try:
        file = result.inspection.stat()
    except FileNotFoundError:
        raise Conflict(f"The pages have not been inspected yet. If that is not under way: {_AGAIN}") from None
    try:
        inspection = _opened(result, (file.st_ino, file.st_mtime_ns))
        with inspection.lock, closing(Catalogue(result.catalogue)) as catalogue:
            inspection.catch_up(catalogue)
            yield inspection, catalogue
    except sqlite3.DatabaseError as error:
        raise Conflict(f"The inspection of the pages is damaged ({error}). {_AGAIN}") from None
