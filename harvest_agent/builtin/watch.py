"""Looking at a crawl from the agent's process. It reads the last checkpoint, and the crawl does nothing."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from harvest_agent.builtin.amending import BATCH, START, Place, queue_batches, sparing
from harvest_agent.builtin.marks import QUOTA_CHANGES, Marks, depth_leaves
from harvest_agent.builtin.moment import read_moment
from harvest_agent.builtin.state import CRAWL_LOG, state_file
from harvestry_common import wording
from harvestry_common.crawl_views import (
    ROWS_PER_PAGE,
    Activity,
    Count,
    CountedBy,
    CountPage,
    ExclusionEffect,
    Matches,
    QueuedUrl,
    QueuePage,
    QueueQuery,
)
from harvestry_common.errors import Invalid, Unavailable
from harvestry_common.expressions import matcher
from harvestry_common.left_out_rules import QUOTAS
from harvestry_common.log_search import SAMPLES, SECONDS, captured_matches
from harvestry_common.url_search import needle_for

PREVIEW_SECONDS = 4.0
"""For the queue, and as much again for the log."""


class BuiltinWatch:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        address = f"{state_file(self._folder).absolute().as_uri()}?mode=ro"
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=1)) as db:
                yield db
        except sqlite3.DatabaseError as error:
            raise Unavailable(
                f"The crawl is starting or ending, or its disk is full, so it cannot be read ({error})."
            ) from None

    def activity(self) -> Activity:
        return read_moment(self._folder).activity

    def counts(self, by: CountedBy, text: str, offset: int) -> CountPage:
        with self._reading() as db:
            rows = db.execute(
                "SELECT name, urls, bytes, queued, count(*) OVER () FROM counts "
                "WHERE kind = ? AND urls + queued > 0 AND instr(name, ?) "
                "ORDER BY urls + queued DESC, name LIMIT ? OFFSET ?",
                (by, text.lower(), ROWS_PER_PAGE, offset),
            ).fetchall()
        rests = read_moment(self._folder).rests
        counts = [
            Count(name=name, urls=urls, bytes=size, queued=queued, resting=_said(rests.get(name), queued))
            for name, urls, size, queued, _ in rows
        ]
        return CountPage(counts=counts, total=rows[0][-1] if rows else 0)

    def queue(self, query: QueueQuery) -> QueuePage:
        needle = needle_for(query.text, is_expression=query.is_expression, is_address=query.is_address)
        found: list[QueuedUrl] = []
        deadline, last = time.monotonic() + SECONDS, _place_of(query.after)
        with self._reading() as db:
            for batch in queue_batches(db, query.host, last, BATCH if query.text else ROWS_PER_PAGE + 1):
                for row in batch:
                    if needle.is_in(row[3].encode()):
                        if len(found) == ROWS_PER_PAGE:
                            return QueuePage(urls=found, more=_written(last))
                        found.append(QueuedUrl(url=row[3], via=row[5], hops=row[4]))
                    last = row[:3]
                if time.monotonic() > deadline:
                    return QueuePage(urls=found, more=_written(last))
        return QueuePage(urls=found)

    def effect_of(self, expression: str, host: str) -> ExclusionEffect:
        matches = matcher(expression)
        deadline = time.monotonic() + PREVIEW_SECONDS
        searched, dropped, spared, share, samples = 0, 0, 0, 1.0, []
        with self._reading() as db:
            profile = db.execute("SELECT value FROM facts WHERE name = 'profile'").fetchone()
            is_spared = sparing(json.loads(profile[0])["include"] if profile else ())
            for batch in queue_batches(db, host):
                searched += len(batch)
                for _, _, _, url, hops, _, _ in (row for row in batch if matches(row[3])):
                    if is_spared(url, hops):
                        spared += 1
                    elif (dropped := dropped + 1) <= SAMPLES:
                        samples.append(url)
                if time.monotonic() > deadline:
                    share = min(searched / max(_queued(db, host), 1), 1)
                    break
        return ExclusionEffect(
            dropped=Matches(count=dropped, samples=samples, share=share),
            captured=captured_matches(self._folder / CRAWL_LOG, matches, host, PREVIEW_SECONDS),
            spared=spared,
        )

    def held_back(self, setting: str) -> Matches:
        if setting not in ("max_hops", *QUOTAS):
            raise Invalid(f"Name max_hops or {' or '.join(QUOTAS)}.")
        with self._reading() as db:
            until = QUOTA_CHANGES if setting in QUOTAS else depth_leaves(Marks(db).count("link depth"))
            (count,) = db.execute("SELECT count(*) FROM parked WHERE until = ?", (until,)).fetchone()
            urls = db.execute("SELECT url FROM parked WHERE until = ? LIMIT ?", (until, SAMPLES))
            return Matches(count=count, samples=[url for (url,) in urls])


def _queued(db: sqlite3.Connection, host: str) -> int:
    query = "SELECT total(queued) FROM counts WHERE kind = 'host' AND ? IN ('', name)"
    return int(db.execute(query, (host,)).fetchone()[0])


def _written(place: Place) -> str:
    return " ".join(map(str, place))


def _place_of(written: str) -> Place:
    match written.split():
        case []:
            return START
        case [host, rank, number] if all(each.isdecimal() and len(each) < 19 for each in (rank, number)):
            return host, int(rank), int(number)
    raise Invalid("That is not a place in the queue. Start again from its first page.")


def _said(rest: tuple[float, str] | None, queued: int) -> str:
    if not (rest and queued):
        return ""
    seconds, why = rest
    return f"{why} Its next turn is in {wording.duration(seconds)}." if seconds >= 1 else why
