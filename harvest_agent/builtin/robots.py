"""Each origin's robots.txt (RFC 9309), kept with the crawl so that resuming does not ask again."""

import time
from dataclasses import dataclass
from functools import lru_cache

from protego import Protego

from harvest_agent.builtin.state import State

PRODUCT = "Harvestry"
MAX_REDIRECTS = 5
MAX_BYTES = 500 * 1024
LIFETIME_SECONDS = 24 * 3600


@dataclass(frozen=True, slots=True)
class Rules:
    text: str
    parsed: Protego
    fetched: float

    @property
    def stale(self) -> bool:
        return time.time() - self.fetched > LIFETIME_SECONDS

    @property
    def crawl_delay(self) -> float:
        return self.parsed.crawl_delay(PRODUCT) or 0

    def allow(self, url: str) -> bool:
        return self.parsed.can_fetch(url, PRODUCT)


class Robots:
    def __init__(self, state: State) -> None:
        self._db = state.db
        self.rules_of = lru_cache(maxsize=1024)(self._load)

    def _load(self, origin: str) -> Rules | None:
        row = self._db.execute("SELECT rules, fetched FROM robots WHERE origin = ?", (origin,)).fetchone()
        return Rules(row[0], Protego.parse(row[0]), row[1]) if row else None

    def learn(self, origin: str, text: str) -> None:
        self._db.execute("REPLACE INTO robots VALUES (?, ?, ?)", (origin, text, time.time()))
        self.rules_of.cache_clear()
