"""Telling an endless calendar from an archive: an archive's pages differ by more than their dates.

A dated page's links to other dates are followed if it lies within a margin of a date with content, that is,
of a page unlike those of other months. Pages are compared only when their host has nothing else in the
queue, so that the order in which responses came makes no difference.
"""

import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from urllib.parse import unquote

from harvest_agent.builtin.frontier import Candidate
from harvest_agent.builtin.marks import Marks
from harvest_agent.builtin.response import Response
from harvest_agent.builtin.traps.dates import MONTHS, Dated, Span, day_number, read_date
from harvest_agent.builtin.traps.gist import gist_of
from harvestry_common.urls import host_of, resolve

_MONTH, _YEAR = Span.MONTH.value, Span.YEAR.value
PAST_MARGINS = {Span.DAY: 6 * _MONTH, Span.MONTH: 3 * _YEAR, Span.YEAR: 20 * _YEAR}
FUTURE_MARGINS = {Span.DAY: 2 * _MONTH, Span.MONTH: _YEAR, Span.YEAR: 2 * _YEAR}
# Recurring events, and a quotation of the day, make every page of a calendar unlike the rest.
FIRST_CREDIBLE_YEAR, CREDIBLE_YEARS_AHEAD = 1600, 5

_PLAINLY_EMPTY = 8
_ISSUE_TYPES = ("application/pdf", "image/", "audio/", "video/")
_NAMES = [*MONTHS, "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_DATE_WORDS = {name[:length] for name in _NAMES for length in (3, 4, 9)}
_FIGURES = re.compile(r"(\d{1,10})(?:st|nd|rd|th)?")


@dataclass(frozen=True, slots=True)
class Sighting:
    onward: dict[str, Dated]
    """The page's links to dates."""
    near_content: bool
    novel: bool
    """No page of another month has been like it, so far."""
    plainly_empty: bool


class Calendars:
    def __init__(self, db: sqlite3.Connection, marks: Marks) -> None:
        self._db = db
        self._marks = marks
        now = datetime.now(UTC)
        # The day on which the crawl began, so that a resumed one judges alike.
        self._today = marks.count("today") or marks.add("today", day_number(now.year, now.month, now.day))
        self.unjudged = {host for (host,) in db.execute("SELECT host FROM dated_pages WHERE NOT judged")}
        """The hosts that have pages to judge."""

    def see(
        self, candidate: Candidate, page: Dated, response: Response, links: list[str], requisites: list[str]
    ) -> Sighting:
        url, via = candidate.url, candidate.via
        dates = {link: read_date(link) for link in links}
        own = unquote(url.split("/", 3)[3])
        # A link that logs in or shares carries the page's own address, and is no content.
        content = [
            date.shape if date else link
            for link, date in dates.items()
            if date or own not in unquote(link.partition("?")[2])
        ]
        gist = gist_of(response, [page.family, *content, *requisites], partial(_is_of_the_date, page.number))
        self._db.execute(
            "INSERT INTO dated_gists VALUES (?1, ?2, ?2, 1) "
            "ON CONFLICT DO UPDATE SET first = min(first, ?2), last = max(last, ?2), pages = pages + 1",
            (gist, page.day),
        )
        query = "SELECT last - first, pages FROM dated_gists WHERE gist = ?"
        spread, pages = self._db.execute(query, (gist,)).fetchone()
        margin = (FUTURE_MARGINS if page.day > self._today else PAST_MARGINS)[page.span]
        credible = not page.surely_a_date or (
            day_number(FIRST_CREDIBLE_YEAR) <= page.day <= self._today + CREDIBLE_YEARS_AHEAD * _YEAR
        )
        source = read_date(via) if via else None
        host = host_of(url)
        self._db.execute(
            "REPLACE INTO dated_pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, 0)",
            (url, host, page.family, (source or page).family, page.day, margin, gist, credible),
        )
        self.unjudged.add(host)
        return Sighting(
            onward={link: date for link, date in dates.items() if date},
            near_content=self._near_content(page.family, page.day, margin),
            novel=credible and spread <= _MONTH,
            plainly_empty=spread > 0 and pages >= _PLAINLY_EMPTY,
        )

    def see_issue(self, candidate: Candidate, day: Dated, response: Response) -> None:
        """A past day that gives a file or redirects to one, as in a gazette, may have content too."""
        is_file = response.ok and response.media_type.startswith(_ISSUE_TYPES)
        # A calendar may offer to print any day.
        is_past = day.span is Span.DAY and day.day <= self._today and not day.surely_a_date
        if is_past and (is_file or response.location):
            target = response.location and resolve(candidate.url, response.location)
            self.see(candidate, day, response, [target] if target else [], [])

    def wait(self, url: str) -> None:
        """The page has links that wait for `judge`."""
        self._db.execute("UPDATE dated_pages SET waiting = 1 WHERE url = ?", (url,))

    def _near_content(self, family: str, day: int, margin: int) -> bool:
        query = "SELECT 1 FROM dated_content WHERE family = ? AND day BETWEEN ? AND ?"
        return bool(self._db.execute(query, (family, day - margin, day + margin)).fetchone())

    def judge(self, host: str) -> Iterator[tuple[str, bool]]:
        """Waiting pages, and whether to follow their links. One that is refused may come again."""
        self.unjudged.discard(host)
        grown = self._find_content(host)
        pages = "SELECT url, family, day, margin FROM dated_pages WHERE waiting AND"
        waiting = self._db.execute(f"{pages} host = ? AND NOT judged", (host,)).fetchall()
        furthest = max(PAST_MARGINS.values())
        for family, (first, last) in grown.items():
            waiting += self._db.execute(
                f"{pages} judged AND family = ?1 AND day BETWEEN ?2 - ?4 AND ?3 + ?4 "
                "AND day + margin >= ?2 AND day - margin <= ?3",
                (family, first, last, furthest),
            )
        self._db.execute("UPDATE dated_pages SET judged = 1 WHERE host = ? AND NOT judged", (host,))
        for url, family, day, margin in sorted(waiting):
            if follow := self._near_content(family, day, margin):
                self._db.execute("UPDATE dated_pages SET waiting = 0 WHERE url = ?", (url,))
            yield url, follow

    def _find_content(self, host: str) -> dict[str, tuple[int, int]]:
        """The families that have gained content, with its first and last day."""
        grown: dict[str, tuple[int, int]] = {}
        is_new: dict[str, bool] = {}
        for family, via_family, day, has_content in self._db.execute(
            "SELECT family, via_family, day, credible AND last - first <= ? "
            "FROM dated_pages JOIN dated_gists USING (gist) WHERE host = ? AND NOT judged",
            (_MONTH, host),
        ):
            if family not in is_new:
                is_new[family] = self._marks.add(f"calendar {family}") == 1
            # The pages by which a calendar was entered get a margin, whatever they hold. A day with content
            # speaks for the month that led to it, which may show nothing but a grid.
            for each in {family, via_family} if has_content else {family} if is_new[family] else ():
                self._db.execute("INSERT OR IGNORE INTO dated_content VALUES (?, ?)", (each, day))
                first, last = grown.get(each, (day, day))
                grown[each] = (min(first, day), max(last, day))
        return grown

    def give_up(self) -> list[str]:
        """The pages whose links still wait for a first judgement, as the crawl ends early."""
        pages = [
            url for (url,) in self._db.execute("SELECT url FROM dated_pages WHERE waiting AND NOT judged")
        ]
        self._db.execute("UPDATE dated_pages SET waiting = 0 WHERE waiting AND NOT judged")
        return pages


def _is_of_the_date(year: int, word: str) -> bool:
    """Months in other languages stay. They come round again in a year, and are seen through then."""
    if word in _DATE_WORDS:
        return True
    if not (figures := _FIGURES.fullmatch(word)):
        return any(str(near) in word for near in (year - 1, year, year + 1)) and word[0].isdecimal()
    digits = figures[1]
    return int(digits) <= 31 or any(abs(int(each) - abs(year)) <= 100 for each in (digits, digits[:4]))
