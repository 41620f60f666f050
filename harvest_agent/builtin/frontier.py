"""The URLs met so far and those still to fetch, kept on disk so that memory does not grow with the crawl."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from harvest_agent.builtin.state import State
from harvestry_common.earlier.digest_file import fingerprint
from harvestry_common.urls import host_of

LINK, EMBED, REDIRECT, PREREQUISITE = "L", "E", "R", "P"
FRAME = "F"
"""An embed that may be a page. crawl.log shows it as any other embed."""
LISTING = "M"
"""To a sitemap or feed, taken wherever it lies. The hop from there to each of its pages is a link."""
GUESSED = "?"
"""No hop itself, but says of the next that its URL may well not exist. crawl.log shows the two as X."""
IMPORTED = "+"
"""No hop itself, but says of the next that a module imports it. crawl.log leaves it out."""

REMEMBERED, LONGEST_REMEMBERED = 30_000, 300


def leads_to_requisite(hops: str) -> bool:
    """To something other than a page."""
    return hops.rstrip(REDIRECT).endswith((EMBED, LISTING))


@dataclass(slots=True)
class Candidate:
    url: str
    hops: str = ""
    """A letter for each step from the seed."""
    via: str = ""
    seed: int = 0
    id: int = 0
    tries: int = 0
    robots_of: str = ""
    """The origin whose robots.txt this is. Such a candidate is never in the queue."""

    @property
    def is_seed(self) -> bool:
        """A seed, or where one redirects to."""
        return not self.hops.strip(REDIRECT)

    @property
    def is_guess(self) -> bool:
        """A guess, or where one redirects to."""
        return self.hops.rstrip(REDIRECT)[-2:-1] == GUESSED

    @property
    def is_listing(self) -> bool:
        return self.hops.rstrip(REDIRECT).endswith(LISTING)

    @property
    def is_requisite(self) -> bool:
        return leads_to_requisite(self.hops)

    @property
    def rank(self) -> int:
        # Requisites go first, so that the pages of a crawl that is cut short are whole.
        return int(self.hops.endswith(LINK))


class Fate(IntEnum):
    TAKEN = 0
    LEFT_OUT = 1
    REQUISITE = 2
    """Taken, but so far not as a page."""


@dataclass(slots=True)
class _HandedOut:
    last_ids: list[int]
    """By rank."""
    undone: int = 0


class Frontier:
    def __init__(self, state: State) -> None:
        self._db = state.db
        self._tally = state.tally
        self._last_id: int = self._db.execute("SELECT coalesce(max(id), 0) FROM queue").fetchone()[0]
        # A URL stays in the queue until it is done, so what has been handed out is known only here.
        self._handed_out: dict[str, _HandedOut] = {}
        # Most links lead to the same few pages.
        self._recent: dict[str, Fate] = {}

    def fate_of(self, url: str) -> Fate | None:
        if (fate := self._recent.get(url)) is not None:
            return fate
        row = self._db.execute("SELECT fate FROM seen WHERE fingerprint = ?", (fingerprint(url),)).fetchone()
        return self._remember(url, Fate(row[0])) if row else None

    def is_taken(self, url: str) -> bool:
        return self.fate_of(url) in (Fate.TAKEN, Fate.REQUISITE)

    def seal(self, url: str, fate: Fate) -> None:
        self._db.execute("REPLACE INTO seen VALUES (?, ?)", (fingerprint(url), int(fate)))
        self._remember(url, fate)

    def forget(self, url: str) -> None:
        self._db.execute("DELETE FROM seen WHERE fingerprint = ?", (fingerprint(url),))
        self._recent.pop(url, None)

    def _remember(self, url: str, fate: Fate) -> Fate:
        if len(self._recent) >= REMEMBERED:
            self._recent.clear()
        if len(url) <= LONGEST_REMEMBERED:
            self._recent[url] = fate
        return fate

    def add(self, candidate: Candidate) -> None:
        self.seal(candidate.url, Fate.REQUISITE if candidate.is_requisite else Fate.TAKEN)
        self.enqueue(candidate)

    def enqueue(self, candidate: Candidate) -> None:
        url = candidate.url
        self._last_id += 1
        self._db.execute(
            "INSERT INTO queue VALUES (?, ?, ?, ?, ?, ?, ?)",
            (host_of(url), candidate.rank, self._last_id, url, candidate.hops, candidate.via, candidate.seed),
        )
        self._tally.queued += 1

    def take(self, host: str) -> Candidate | None:
        handed_out = self._handed_out.get(host) or _HandedOut([0, 0])
        for rank, last in enumerate(handed_out.last_ids):
            row = self._db.execute(
                "SELECT url, hops, via, seed, id FROM queue "
                "WHERE host = ? AND rank = ? AND id > ? ORDER BY id LIMIT 1",
                (host, rank, last),
            ).fetchone()
            if row:
                candidate = Candidate(*row)
                handed_out.last_ids[rank] = candidate.id
                handed_out.undone += 1
                self._handed_out[host] = handed_out
                return candidate
        return None

    def done(self, candidate: Candidate) -> None:
        host = host_of(candidate.url)
        self._db.execute(
            "DELETE FROM queue WHERE host = ? AND rank = ? AND id = ?", (host, candidate.rank, candidate.id)
        )
        self._tally.queued -= 1
        if handed_out := self._handed_out.get(host):
            handed_out.undone -= 1
            # All that lay before the last ids has left the queue, so the host can be forgotten.
            if not handed_out.undone:
                del self._handed_out[host]

    def has_queued(self, host: str) -> bool:
        """A URL that is being fetched is still in the queue."""
        return bool(self._db.execute("SELECT 1 FROM queue WHERE host = ? LIMIT 1", (host,)).fetchone())

    def hosts(self) -> list[str]:
        return [host for (host,) in self._db.execute("SELECT DISTINCT host FROM queue")]

    def waiting(self) -> Iterator[tuple[str, str]]:
        """Each queued URL, and the one that led to it."""
        return self._db.execute("SELECT url, via FROM queue")
