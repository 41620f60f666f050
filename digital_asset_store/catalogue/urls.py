"""Filling a catalogue's table of URLs: one row for each that its captures or its logs name."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from digital_asset_store.catalogue.columns import Columns, Row
from digital_asset_store.catalogue.logs import fetches_in, refusals_in
from digital_asset_store.catalogue.places import place_of, place_of_key
from wsdl.exploring import UrlOutcome

_TABLES = """
    CREATE TABLE urls (
        id INTEGER PRIMARY KEY, place TEXT NOT NULL, url TEXT NOT NULL, outcome TEXT NOT NULL,
        status INTEGER NOT NULL, mime TEXT NOT NULL, size INTEGER NOT NULL, capture INTEGER,
        via TEXT NOT NULL, hops TEXT NOT NULL, seed TEXT NOT NULL, rule TEXT NOT NULL, reason TEXT NOT NULL
    );
    CREATE TEMP TABLE fetches (url, status, size, hops, via, seed);
    CREATE TEMP TABLE refusals (place, url, via, rule, reason);
"""
_CAPTURE, _FETCH, _REFUSAL = range(3)
# left-out.log names no seed, so a URL in it takes that of the page that led to it.
_MENTIONS = f"""
    SELECT place_of_key(key), url, {_CAPTURE}, rowid, coalesce(status, 200), mime, length, timestamp
    FROM captures
    UNION ALL
    SELECT place_of(url), url, {_FETCH}, status, size, hops, via, seed FROM fetches
    UNION ALL
    SELECT place, url, {_REFUSAL}, via, rule, reason,
        CASE via WHEN '' THEN url ELSE (SELECT seed FROM fetches WHERE url = refusals.via) END, NULL
    FROM refusals
    ORDER BY 1, 2
"""
# Heritrix's codes for a URL that it chose not to fetch. It writes no left-out.log.
_RULES = {-9998: "robots", -5000: "scope", -5001: "exclude", -5003: "max_domain_documents", -4001: "max_hops"}


def add_urls(db: sqlite3.Connection, logs: Sequence[Path], amend: Callable[[Row], Row] | None) -> None:
    db.executescript(_TABLES)
    db.executemany("INSERT INTO fetches VALUES (?, ?, ?, ?, ?, ?)", fetches_in(logs))
    db.executemany("INSERT INTO refusals VALUES (?, ?, ?, ?, ?)", refusals_in(logs))
    db.execute("CREATE INDEX temp.fetches_by_url ON fetches (url)")
    db.create_function("place_of", 1, place_of)
    db.create_function("place_of_key", 1, place_of_key)
    columns = Columns(db)

    def rows() -> Iterator[tuple[object, ...]]:
        for number, ((place, url), group) in enumerate(groupby(db.execute(_MENTIONS), itemgetter(0, 1))):
            mentions: list[list[Any]] = [[], [], []]
            for mention in group:
                mentions[mention[2]].append(mention[3:])
            row = _row_of(place, url, *mentions)
            row = amend(row) if amend else row
            columns.add(row, mentions[_CAPTURE])
            yield number, *row

    db.executemany("INSERT INTO urls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows())
    db.execute("CREATE INDEX urls_by_place ON urls (place)")
    columns.write()


def _row_of(place: str, url: str, captures: list[Any], fetches: list[Any], refusals: list[Any]) -> Row:
    status, size, hops, via, seed = max(fetches, key=_merit_of_fetch) if fetches else (0, None, "", "", "")
    if captures:
        capture, answer, mime, length, _ = max(captures, key=_merit_of_capture)
        size = size if size is not None and status == answer else length
        return Row(place, url, _outcome_of(answer), answer, mime, size, capture, via, hops, seed, "", "")
    rule, reason = _RULES.get(status, ""), ""
    if refusals:
        referrer, rule, reason, source, _ = refusals[-1]
        via, seed = via or referrer, seed or source or ""
    outcome = UrlOutcome.LEFT_OUT if rule else UrlOutcome.FAILED
    return Row(place, url, outcome, status, "", 0, None, via, hops, seed, rule, reason)


def _outcome_of(status: int) -> UrlOutcome:
    if status >= 400:
        return UrlOutcome.ERROR
    return UrlOutcome.REDIRECTED if status >= 300 and status != 304 else UrlOutcome.CAPTURED


def _merit_of_capture(capture: tuple[int, int, str, int, str]) -> tuple[object, ...]:
    number, status, _, _, timestamp = capture
    return status < 400, status < 300, status != 206, timestamp, number


def _merit_of_fetch(fetch: tuple[Any, ...]) -> tuple[bool, ...]:
    status = fetch[0]
    return status > 0, status < 400, status < 300
