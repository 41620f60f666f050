"""Holding back the links by which a page may lead on for ever, until the page has been seen whole."""

from collections.abc import Iterable

from harvest_agent.builtin.admission import Admission
from harvest_agent.builtin.frontier import GUESSED, LINK, Candidate, Frontier
from harvest_agent.builtin.marks import Marks, Parking
from harvest_agent.builtin.response import Response
from harvest_agent.builtin.scope import Verdict
from harvest_agent.builtin.state import State
from harvest_agent.builtin.traps.calendars import Calendars
from harvest_agent.builtin.traps.dates import Dated, read_date
from harvest_agent.builtin.traps.paths import lies_below, links_of_an_echo
from harvest_agent.builtin.traps.sessions import Sessions, may_hold_id

_MOST_HELD = 20_000
"""A page with more links than this is an index of something, and no trap."""
_NEW_IN_AN_ARCHIVE = 3

_CALENDAR = Verdict(False, "calendar", "is a date far beyond the last that had anything to show")
_COPY = Verdict(False, "session_id", "is linked from a copy of a page under yet another session id")
_ECHO = Verdict(False, "repeating_path", "is linked from a page that only repeats the one above it")


class Cutter:
    def __init__(self, state: State, frontier: Frontier, admission: Admission) -> None:
        self._tally = state.tally
        self._max_hops = state.profile.max_hops
        self._frontier = frontier
        self._admission = admission
        self._marks = Marks(state.db)
        self._parking = Parking(state.db)
        self._sessions = Sessions(self._marks)
        self._calendars = Calendars(state.db, self._marks)

    def offer(self, page: Candidate, response: Response, found: Iterable[tuple[str, Iterable[str]]]) -> None:
        url, offer = page.url, self._admission.offer
        date, has_id, is_below = read_date(url), may_hold_id(url), lies_below(url, page.via)
        suspect = (date or has_id or is_below) and response.ok and response.may_be_html
        if date and not suspect and not page.is_requisite:
            self._calendars.see_issue(page, date, response)
        links: list[str] = []
        requisites: list[str] = []
        for hop, urls in found:
            if suspect and not hop.startswith(GUESSED):
                urls = list(urls)
                (links if hop == LINK else requisites).extend(urls)
                if len(links) + len(requisites) > _MOST_HELD:
                    suspect = False
                    offer(page, LINK, links)
                if hop == LINK:
                    continue
            offer(page, hop, urls)
        if not suspect:
            return
        if is_below:
            links = self._cut(
                page, links, links_of_an_echo(url, page.via, response, links, self._marks), _ECHO
            )
        if has_id:
            links = self._cut(page, links, self._sessions.links_of_a_copy(url, response, links), _COPY)
        if date:
            self._offer_of_a_date(page, date, response, links, requisites)
        else:
            offer(page, LINK, links)

    def _cut(self, page: Candidate, links: list[str], trapped: set[str], verdict: Verdict) -> list[str]:
        """The links that are left."""
        if not trapped:
            return links
        self._admission.offer(page, LINK, [each for each in links if each in trapped], verdict)
        return [each for each in links if each not in trapped]

    def _offer_of_a_date(
        self, page: Candidate, date: Dated, response: Response, links: list[str], requisites: list[str]
    ) -> None:
        seen = self._calendars.see(page, date, response, links, requisites)
        queued = self._tally.queued
        self._admission.offer(page, LINK, [each for each in links if each not in seen.onward])
        is_archive = seen.novel and self._tally.queued - queued >= _NEW_IN_AN_ARCHIVE
        onward = [each for each in seen.onward if not self._frontier.is_taken(each)]
        if 0 < self._max_hops <= page.hops.count(LINK):
            # The link depth ends it either way, but raising that is no remedy for a trap.
            self._admission.offer(page, LINK, onward, _CALENDAR if seen.plainly_empty else None)
        elif seen.near_content or is_archive:
            self._admission.offer(page, LINK, onward)
        elif onward:
            self._calendars.wait(page.url)
            hops = page.hops + LINK
            self._parking.park(page.url, (Candidate(each, hops, page.url, page.seed) for each in onward))

    def settle(self, host: str | None = None) -> None:
        """Judge the dated pages of this host, or of each, if it has nothing left in the queue."""
        unjudged = self._calendars.unjudged
        for each in sorted(unjudged) if host is None else (host,):
            if each in unjudged and not self._frontier.has_queued(each):
                for url, follow in self._calendars.judge(each):
                    for link in self._parking.release(url) if follow else self._parking.look(url):
                        self._admission.offer_again(link, None if follow else _CALENDAR)

    def give_up(self) -> None:
        """The crawl ends early. What waited is queued, to be reported as such, or fetched if it goes on."""
        for url in self._calendars.give_up():
            for link in self._parking.release(url):
                self._admission.offer_again(link)
