"""Bringing the queue into line with `exclude`, when a crawl goes on with other expressions than it had."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator

from harvest_agent.builtin.frontier import Candidate
from harvestry_common.expressions import matcher

RULE = "exclude"

# Each batch is a transaction of its own: a long one would keep the crawl from recycling its journal.
BATCH = 5000
START = ("", -1, 0)

Place = tuple[str, int, int]
Row = tuple[str, int, int, str, str, str, int]
"""A place in the queue, then the URL, its hops, what led to it, and its seed."""


def queue_batches(
    db: sqlite3.Connection, host: str = "", after: Place = START, size: int = BATCH
) -> Iterator[list[Row]]:
    later = "host = :only AND (rank, id) > (:rank, :id)" if host else "(host, rank, id) > (:host, :rank, :id)"
    query = (
        f"SELECT host, rank, id, url, hops, via, seed FROM queue WHERE {later} "
        "ORDER BY host, rank, id LIMIT :size"
    )
    while True:
        place = dict(zip(("host", "rank", "id"), after, strict=True))
        if not (batch := db.execute(query, {**place, "only": host, "size": size}).fetchall()):
            return
        yield batch
        after = batch[-1][:3]


def sparing(include: Iterable[str]) -> Callable[[str, str], bool]:
    """Whether a URL with these hops is fetched whatever `exclude` says."""
    included = [matcher(each) for each in include]
    return lambda url, hops: not hops or any(matches(url) for matches in included)


class Excluded:
    """The URLs that `exclude` keeps out, with all that is needed to queue them if it is lifted."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        noted = db.execute("SELECT value FROM facts WHERE name = 'excluding'").fetchone()
        # The two differ only while the queue is being changed, or after a crash in the middle of that.
        self._swept, self._used = map(set, json.loads(noted[0]) if noted else ((), ()))

    def begin(self, exclude: tuple[str, ...]) -> None:
        self._note(self._swept & set(exclude), self._used | set(exclude))

    def settle(self, exclude: tuple[str, ...]) -> None:
        self._note(set(exclude), set(exclude))

    def _note(self, swept: set[str], used: set[str]) -> None:
        """Nothing in the queue matches a `swept` expression. Whatever is kept out matches a `used` one."""
        self._swept, self._used = swept, used
        self._db.execute("REPLACE INTO facts VALUES ('excluding', ?)", (json.dumps([[*swept], [*used]]),))

    def add(self, candidate: Candidate) -> None:
        row = (candidate.url, candidate.hops, candidate.via, candidate.seed)
        self._db.execute("INSERT INTO excluded VALUES (?, ?, ?, ?)", row)

    def to_drop(
        self, exclude: Iterable[str], include: Iterable[str]
    ) -> Iterator[list[tuple[Candidate, str]]]:
        """Batches of the queued URLs that the new expressions match, each with its reason."""
        added = [(matcher(each), f"{RULE}: matches {each}") for each in exclude if each not in self._swept]
        is_spared = sparing(include)
        for batch in queue_batches(self._db) if added else ():
            yield [
                (Candidate(url, hops, via, seed, number), reason)
                for _, _, number, url, hops, via, seed in batch
                if (reason := next((why for matches, why in added if matches(url)), ""))
                and not is_spared(url, hops)
            ]

    def to_readmit(self, exclude: tuple[str, ...]) -> Iterator[list[Candidate]]:
        """Batches of those that no expression matches any more. They are forgotten as they are given."""
        if self._used <= set(exclude):
            return
        standing, last = [matcher(each) for each in exclude], 0
        query = "SELECT rowid, url, hops, via, seed FROM excluded WHERE rowid > ? ORDER BY rowid LIMIT ?"
        while batch := self._db.execute(query, (last, BATCH)).fetchall():
            last = batch[-1][0]
            free = [row for row in batch if not any(matches(row[1]) for matches in standing)]
            self._db.executemany("DELETE FROM excluded WHERE rowid = ?", (row[:1] for row in free))
            yield [Candidate(*row[1:]) for row in free]
