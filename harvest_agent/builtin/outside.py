"""How many links each page lies outside the scope.

A page counts by its shortest way, whichever way is found first. So a page's links are kept, and are
followed again if it turns out to be nearer.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator

from harvest_agent.builtin.frontier import FRAME, LINK, REDIRECT, Candidate
from harvest_agent.builtin.scope import Scope

Found = list[tuple[str, list[str]]]
"""Each kind of hop, with the URLs that it reaches."""

_TO_PAGES = (LINK, REDIRECT, FRAME)
_MOST_KEPT = 20_000


def packed(found: Found) -> bytes:
    return zlib.compress(json.dumps(found).encode(), 1)


def unpacked(content: bytes) -> Found:
    return [(hop, urls) for hop, urls in json.loads(zlib.decompress(content))]


class Outside:
    def __init__(self, db: sqlite3.Connection, scope: Scope, most: int) -> None:
        self._db = db
        self._scope = scope
        self._most = most

    def distance_after(self, source: Candidate, hop: str) -> int | None:
        """Of a page that this hop leads to, if that is near enough."""
        # A sitemap lists the whole host, which is not what a curator means by a link out of a folder.
        if hop not in _TO_PAGES or source.is_listing:
            return None
        if source.is_seed or self._scope.contains(source.url):
            distance = 0
        elif row := self._db.execute("SELECT distance FROM outside WHERE url = ?", (source.url,)).fetchone():
            distance = row[0]
        else:
            return None
        # A frame is part of its page, and a redirect is the same page at another address.
        distance = {LINK: distance + 1, REDIRECT: max(distance, 1), FRAME: distance}[hop]
        return distance if distance <= self._most else None

    def reach(self, url: str, distance: int) -> Found:
        """The page's links, if it has been fetched and is nearer than was known."""
        if self._scope.contains(url):
            return []
        row = self._db.execute("SELECT distance, links FROM outside WHERE url = ?", (url,)).fetchone()
        if row and row[0] <= distance:
            return []
        self._db.execute(
            "INSERT INTO outside VALUES (?1, ?2, NULL) ON CONFLICT DO UPDATE SET distance = ?2",
            (url, distance),
        )
        return unpacked(row[1]) if row and row[1] else []

    def keeping(
        self, source: Candidate, found: Iterable[tuple[str, Iterable[str]]]
    ) -> Iterator[tuple[str, Iterable[str]]]:
        """Passes on what was found, and keeps it if the source is a page outside."""
        if source.is_seed or source.is_listing or self._scope.contains(source.url):
            yield from found
            return
        links: Found = []
        room = _MOST_KEPT
        for hop, urls in found:
            if hop in _TO_PAGES and room > 0:
                links.append((hop, urls := list(urls)))
                room -= len(urls)
            yield hop, urls
        if links:
            self._db.execute(
                "INSERT INTO outside VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET links = ?3",
                (source.url, self._most + 1, packed(links)),
            )
