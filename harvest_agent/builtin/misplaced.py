"""Pages that came in place of a picture or script.

Most are error pages that say 200, so their requisites are not fetched. But one may be a real page, as when
a missing picture redirects to it. Its requisites are therefore kept until something links to it.
"""

import sqlite3
from collections.abc import Iterable
from dataclasses import replace

from harvest_agent.builtin.documents import Kind, kind_of
from harvest_agent.builtin.frontier import EMBED, FRAME, LINK, REDIRECT, Candidate
from harvest_agent.builtin.outside import Found, packed, unpacked
from harvest_agent.builtin.response import Response

_MOST_KEPT = 20_000


def leads_on_as_page(candidate: Candidate, response: Response) -> bool:
    return bool(response.location) or (response.ok and kind_of(as_page(candidate), response) is Kind.HTML)


def as_page(candidate: Candidate) -> Candidate:
    to_page, link, _ = candidate.hops.rpartition(LINK)
    return replace(candidate, hops=to_page + link + FRAME)


def requisites_among(found: Iterable[tuple[str, list[str]]]) -> Found:
    requisites: Found = []
    room = _MOST_KEPT
    for hop, urls in found:
        if urls and room > 0 and hop.endswith((EMBED, FRAME, REDIRECT)):
            requisites.append((hop, urls[:room]))
            room -= len(urls)
    return requisites


class Misplaced:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def keep(self, url: str, requisites: Found) -> None:
        self._db.execute("REPLACE INTO misplaced VALUES (?, ?)", (url, packed(requisites)))

    def requisites_of(self, url: str) -> Found:
        row = self._db.execute("SELECT requisites FROM misplaced WHERE url = ?", (url,)).fetchone()
        return unpacked(row[0]) if row else []
