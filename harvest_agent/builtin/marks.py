"""Two small stores for the rules that need a memory. Both are committed with the crawl's batch."""

import sqlite3
from collections.abc import Iterable, Iterator

from harvest_agent.builtin.frontier import Candidate

_BATCH = 1000

QUOTA_CHANGES = "quota"


def depth_leaves(max_hops: int) -> str:
    """What the URLs that lie beyond this link depth are parked until."""
    return f"max_hops {max_hops}"


class Marks:
    """Counters by name."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def count(self, name: str) -> int:
        row = self._db.execute("SELECT count FROM marks WHERE name = ?", (name,)).fetchone()
        return int(row[0]) if row else 0

    def add(self, name: str, amount: int = 1) -> int:
        count = self.count(name) + amount
        self._db.execute("REPLACE INTO marks VALUES (?, ?)", (name, count))
        return count


class Parking:
    """URLs that are not queued, but may be once something has changed. `until` names that."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def park(self, until: str, candidates: Iterable[Candidate]) -> None:
        rows = ((until, each.url, each.hops, each.via, each.seed) for each in candidates)
        self._db.executemany("INSERT INTO parked VALUES (?, ?, ?, ?, ?)", rows)

    def holds(self, until: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM parked WHERE until = ?", (until,)).fetchone())

    def look(self, until: str) -> Iterator[Candidate]:
        last = 0
        while rows := self._db.execute(
            "SELECT rowid, url, hops, via, seed FROM parked WHERE until = ? AND rowid > ? "
            "ORDER BY rowid LIMIT ?",
            (until, last, _BATCH),
        ).fetchall():
            last = rows[-1][0]
            yield from (Candidate(*row[1:]) for row in rows)

    def clear(self, until: str) -> None:
        self._db.execute("DELETE FROM parked WHERE until = ?", (until,))

    def release(self, until: str) -> Iterator[Candidate]:
        yield from self.look(until)
        self.clear(until)
