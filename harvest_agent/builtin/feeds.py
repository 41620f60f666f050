"""Feed mode: the front pages, and of what feeds and sitemaps list, only what is new or changed."""

import logging
import math
import time
from collections.abc import Iterable
from typing import NamedTuple

from harvest_agent.builtin.debts import Debts
from harvest_agent.builtin.earlier import Earlier
from harvest_agent.builtin.frontier import EMBED, LINK, LISTING, Candidate, Frontier
from harvest_agent.builtin.response import Response
from harvest_agent.builtin.state import State
from harvestry_common import wording
from harvestry_common.earlier.digest_file import DigestFile
from harvestry_common.earlier.feed_log import FEED_LOG, Dated, Ending
from harvestry_common.files import replacing
from harvestry_common.links.listings import MAX_LISTING_BYTES, Entry, listing_entries
from harvestry_common.urls import resolve

_DAY = 86400
# A date without a time is read as midnight in UTC, and the site's own day may end 12 hours after that day.
_LONGEST_DAY = 1.5 * _DAY

_UNLISTED = "feed: is only linked from a page, and is not new in any feed or sitemap"
_UNCHANGED = "unchanged: has not changed since an earlier harvest took it"
_OLDER = "unchanged: continues a feed that has nothing new"

_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS listed (url TEXT PRIMARY KEY, via TEXT, modified REAL, taken REAL)",
    "CREATE INDEX IF NOT EXISTS untaken ON listed (via) WHERE taken IS NULL",
    "CREATE TABLE IF NOT EXISTS listings (url TEXT PRIMARY KEY, unchanged INTEGER NOT NULL)",
)
_LIST = """
INSERT INTO listed VALUES (?, ?, ?, NULL) ON CONFLICT (url) DO UPDATE SET via = coalesce(via, excluded.via),
modified = coalesce(max(modified, excluded.modified), modified, excluded.modified)
"""
_TAKE = "INSERT INTO listed (url, taken) VALUES (?, ?) ON CONFLICT (url) DO UPDATE SET taken = excluded.taken"
# A sitemap is read again for as long as something that it lists has not been taken.
_SETTLED = """
SELECT url, modified, taken FROM listed AS this WHERE modified IS NOT NULL AND taken IS NOT NULL
AND NOT EXISTS (SELECT 1 FROM listed WHERE via = this.url AND taken IS NULL)
"""

logger = logging.getLogger(__name__)

Outlinks = list[tuple[str, Iterable[str]]]


class Sifted(NamedTuple):
    taken: Outlinks
    passed_over: list[tuple[str, str]]
    """Each URL with the reason."""


class Feeds:
    def __init__(self, state: State, frontier: Frontier, earlier: Earlier) -> None:
        self._state = state
        self._db = state.db
        self._earlier = earlier
        self.debts = Debts(state, frontier, earlier)
        for statement in _SCHEMA:
            self._db.execute(statement)

    def sift(self, candidate: Candidate, response: Response, found: Outlinks) -> Sifted:
        """Which of a response's links to follow."""
        self.debts.note_response(candidate, response)
        entries = _entries_in(response) if candidate.is_listing or candidate.is_seed else []
        is_page = response.status < 400 and candidate.hops.endswith(LINK)
        if (entries or is_page) and not response.exchange.truncated:
            self._db.execute(_TAKE, (candidate.url, time.time()))
        sifted = self._sift_entries(candidate.url, entries) if entries else Sifted([], [])
        for hop, urls in found:
            if hop.endswith(LINK):
                sifted.passed_over.extend((url, _UNLISTED) for url in urls)
            else:
                sifted.taken.append((hop, urls))
        return sifted

    def _sift_entries(self, listing: str, entries: list[Entry]) -> Sifted:
        pages: list[str] = []
        listings: list[str] = []
        media: list[str] = []
        passed_over: list[tuple[str, str]] = []
        unchanged, anything_new = 0, False
        # Newest first, should a limit end the crawl.
        for entry in sorted(entries, key=lambda each: -(_seconds(each) or -math.inf)):
            if url := entry.url and resolve(listing, entry.url):
                if not self._is_due(url, entry):
                    passed_over.append((url, _UNCHANGED))
                    unchanged += not entry.is_listing
                    continue
                self._db.execute(_LIST, (url, listing, _seconds(entry)))
                if entry.is_listing:
                    listings.append(url)
                    continue
                anything_new = True
                # A backlog waits until the news has been taken.
                if self.debts.is_owed(url):
                    continue
                pages.append(url)
            media += [each for link in entry.media if (each := resolve(listing, link))]
        if unchanged and not anything_new:
            passed_over += [(url, _OLDER) for url in listings]
            listings = []
        self._db.execute("REPLACE INTO listings VALUES (?, ?)", (listing, unchanged))
        return Sifted([(LISTING, listings), (LINK, pages), (EMBED, media)], passed_over)

    def _is_due(self, url: str, entry: Entry) -> bool:
        modified = _seconds(entry)
        last = self._earlier.ask(DigestFile.dated, url) if modified is not None else None
        if last and modified is not None:
            day_ends = modified + _LONGEST_DAY
            unsure = modified % _DAY == 0 and last.taken < day_ends
            # Its date cannot tell of a second change that day, so a page is taken once more when it is over.
            return modified > last.modified or (unsure and (entry.is_listing or time.time() >= day_ends))
        if entry.is_listing or (captured := self._earlier.ask(DigestFile.captured_at, url)) is None:
            return True
        return modified is not None and modified > captured

    def close(self) -> str:
        """Write feed.log, and return a remark for the curator."""
        owed = 0
        with replacing(self._state.folder / FEED_LOG) as log:
            for debt in self.debts.outstanding():
                log.write(debt.line().encode())
                owed += 1
            log.writelines(Dated(*row).line().encode() for row in self._db.execute(_SETTLED))
            log.write(Ending(time.time(), continues=self._earlier.is_usable).line().encode())
        left = f" The next harvest is to take {wording.counted(owed, 'URL')} that this one could not."
        return self._remark() + (left if owed else "")

    def _remark(self) -> str:
        listings, unchanged = self._db.execute("SELECT count(*), total(unchanged) FROM listings").fetchone()
        if not listings:
            return (
                "No feed or sitemap was found. Add the address of one as a seed, or harvest the whole site."
            )
        due, taken = self._db.execute(
            "SELECT count(*), count(taken) FROM listed "
            "WHERE via IS NOT NULL AND url NOT IN (SELECT url FROM listings)"
        ).fetchone()
        remark = f"Feeds and sitemaps listed {due:,} new or changed, and {unchanged:,.0f} unchanged."
        if due and not taken:
            remark += " None of the new was captured: crawl.log and left-out.log say why."
        return remark


def _entries_in(response: Response) -> list[Entry]:
    try:
        return listing_entries(response.content(MAX_LISTING_BYTES)) if response.ok else []
    except OSError:
        raise
    except Exception as error:
        # The document is safe in the WARC, and one odd feed must not end the crawl.
        logger.warning("The entries of %s could not be read: %r", response.exchange.url, error)
        return []


def _seconds(entry: Entry) -> float | None:
    return entry.modified.timestamp() if entry.modified else None
