"""What follows from each fetch in a crawl that renders, and from each rendering."""

from collections.abc import Callable, Iterable, Iterator

from harvest_agent.browser import needs, trials
from harvest_agent.browser.backlog import Backlog, Page, Stage
from harvest_agent.browser.frontier import RenderingFrontier
from harvest_agent.browser.messages import Rendered
from harvest_agent.browser.routes import UNKNOWN_TO_THE_SERVER, Routes, links_of
from harvest_agent.browser.shelf import HELD_BACK, Shelf, made_up
from harvest_agent.builtin import mirrors
from harvest_agent.builtin.documents import Kind, kind_of
from harvest_agent.builtin.earlier import Earlier
from harvest_agent.builtin.exclusions import Exclusions
from harvest_agent.builtin.failures import Failure
from harvest_agent.builtin.fetch import Attempt
from harvest_agent.builtin.frontier import FRAME, LINK, REDIRECT, Candidate, Fate
from harvest_agent.builtin.ledger import Ledger
from harvest_agent.builtin.misplaced import as_page
from harvest_agent.builtin.response import Response
from harvest_agent.builtin.state import State
from harvestry_common.left_out_rules import QUOTAS
from harvestry_common.patches import PatchPlan
from harvestry_common.rulebook import RULES
from harvestry_common.urls import host_of, origin_of, resolve
from harvestry_common.warc.writer import Written

_CALLED = "called"
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n"


class RenderingLedger(Ledger):
    _frontier_class = RenderingFrontier

    def __init__(
        self, state: State, exclusions: Exclusions, earlier: Earlier, patch: PatchPlan | None
    ) -> None:
        super().__init__(state, exclusions, earlier, patch)
        assert isinstance(self._frontier, RenderingFrontier)
        self.frontier = self._frontier
        self.backlog = Backlog(state)
        self.shelf = Shelf(state)
        self._routes = Routes(state, self.backlog, self.shelf, self._frontier, self._admission, self.seeds)
        self.trials = trials.Trials(state, self.backlog, self.shelf, self._frontier)
        self.frontier.puts_off_guesses = self.backlog.is_used
        self.settled: Callable[[Candidate, Response | None, bool], None] = lambda *entered: None
        """Is told of each URL that has been entered, and whether a rule that may be lifted held it back."""
        self._called = {each.url for each in self._parking.look(_CALLED)}

    def enter_response(self, attempt: Attempt, response: Response, written: Written) -> None:
        super().enter_response(attempt, response, written)
        if not attempt.candidate.robots_of and not response.owed:
            self._settle(attempt.candidate, response)

    def enter_failure(self, candidate: Candidate, failure: Failure, attempt: Attempt | None = None) -> None:
        super().enter_failure(candidate, failure, attempt)
        if not candidate.robots_of:
            self._settle(candidate, None, held_back=failure.rule in (*QUOTAS, *RULES))

    def _settle(self, candidate: Candidate, response: Response | None, *, held_back: bool = False) -> None:
        self.settled(candidate, response, held_back)
        if candidate.is_requisite and self._state.profile.browser_pages != "all":
            self.trials.read(candidate.url, response)
            self.frontier.puts_off_guesses |= self.backlog.is_used

    def _follow(self, candidate: Candidate, response: Response) -> str:
        note = super()._follow(candidate, response)
        if candidate.id <= 0 or response.owed or note == mirrors.NOTE:
            return note
        if reason := self._consider(candidate, response):
            self.frontier.puts_off_guesses = True
            return f"{note},render={reason}".lstrip(",")
        return note

    def _consider(self, candidate: Candidate, response: Response) -> str:
        """Why it is to be rendered, if it is."""
        if response.status in UNKNOWN_TO_THE_SERVER:
            return "route" if self._routes.take_up(candidate.url) else ""
        if not response.ok or not response.may_be_html:
            return ""
        if candidate.hops.rstrip(REDIRECT).endswith(FRAME) and self.backlog.has(candidate.via):
            # It is rendered within its page.
            return ""
        page = as_page(candidate) if candidate.is_requisite else candidate
        if kind_of(page, response) is not Kind.HTML:
            return ""
        if self._state.profile.browser_pages == "all":
            reason = "all"
        elif not (reason := needs.why_needed(markup := response.content(needs.LONGEST))):
            if candidate.is_requisite or not self.trials.consider(page, markup):
                return ""
            reason = trials.REASON
        if candidate.is_requisite:
            self.backlog.add(Page(page, reason), Stage.UNLINKED)
            return ""
        return reason if self.backlog.add(Page(page, reason)) else ""

    def admit(self, page: Candidate, hop: str, url: str) -> bool:
        """Judge a URL that an open page asks for, and say whether it is taken."""
        self._admission.offer(page, hop, [url])
        return self._frontier.is_taken(url)

    def may_yet_come(self, candidate: Candidate, key: str) -> bool:
        """Whether what refused it is something that a curator can lift."""
        if HELD_BACK in (self.shelf.status_of(candidate.url), self.shelf.status_of(key)):
            return True
        verdict = self.seeds.scope.decide(candidate)
        return not verdict.accepted and verdict.rule in ("exclude", *RULES)

    def follow_scope(self) -> None:
        super().follow_scope()
        self.backlog.reopen(
            lambda each: self.seeds.scope.decide(each).accepted and not self._quotas.refusal(each)
        )

    def note_call(self, candidate: Candidate) -> None:
        """It was fetched with a call's headers. A link to it may give a page, and must fetch it again."""
        if self._frontier.fate_of(candidate.url) is Fate.TAKEN:
            self._frontier.enqueue(as_page(candidate))
            self.dispatcher.wake(host_of(candidate.url))
        else:
            self._called.add(candidate.url)
            self._parking.park(_CALLED, [candidate])

    def _offer(
        self, candidate: Candidate, response: Response, found: Iterable[tuple[str, Iterable[str]]]
    ) -> None:
        super()._offer(candidate, response, self._freeing_calls(candidate, found) if self._called else found)

    def _freeing_calls(
        self, source: Candidate, found: Iterable[tuple[str, Iterable[str]]]
    ) -> Iterator[tuple[str, Iterable[str]]]:
        for hop, each in found:
            urls = list(each)
            for url in self._called.intersection(urls) if hop == LINK else ():
                verdict = self.seeds.scope.decide(Candidate(url, source.hops + LINK, source.url, source.seed))
                if verdict.accepted and self._frontier.fate_of(url) is Fate.REQUISITE:
                    self._frontier.forget(url)
            yield hop, urls

    def admit_unqueued(self, candidate: Candidate) -> bool:
        verdict = self.seeds.scope.decide(candidate)
        if not verdict.accepted:
            self.hold_back(candidate, str(verdict))
        return verdict.accepted

    def hold_back(self, candidate: Candidate, reason: str) -> None:
        """Once for each URL. It is judged afresh if it is met in another way."""
        if self._frontier.fate_of(candidate.url) is None:
            self._admission.leave_out(candidate, reason)

    def enter_rendering(self, page: Page, rendered: Rendered, requests: int, seconds: float) -> None:
        source, queued = page.source, self._tally.queued
        # The last look at the page is the whole of it. Those before have only links that may since have gone.
        own = [each.markup for each in reversed(rendered.documents) if each.is_page]
        routes = (url for each in rendered.routes if (url := resolve(each, each)))
        unlinked = [*page.leads_to, *(url for url in routes if origin_of(url) == origin_of(source.url))]
        if own or unlinked:
            self._follow_markup(source, "".join(own), () if self.feeds else unlinked)
        for each in rendered.documents:
            if not each.is_page:
                url = resolve(each.url, each.url) or source.url
                self._follow_markup(Candidate(url, source.hops + FRAME, source.url, source.seed), each.markup)
        if not self.feeds:
            self._routes.follow(page, rendered.routes)
        self.trials.note(page, brought_news=page.brought_news or self._tally.queued > queued)
        self.backlog.done(page, rendered, requests, seconds)
        self._take_stock(host_of(source.url))

    def _follow_markup(self, source: Candidate, markup: str, unlinked: Iterable[str] = ()) -> None:
        """Where a page goes without a link is offered with its links, so that the same traps are cut."""
        response = made_up(source.url, 200, _HEAD, markup.encode(errors="replace"))
        found = links_of(source, response)
        known = {source.url, *(url for hop, urls in found if hop == LINK for url in urls)}
        more = [url for url in dict.fromkeys(unlinked) if url not in known]
        self._offer(source, response, [*found, (LINK, more)] if more else found)

    def take_up_debts(self) -> bool:
        linked = self.backlog.take_up_linked(lambda url: self._frontier.fate_of(url) is Fate.TAKEN)
        return linked or super().take_up_debts()

    def checkpoint(self) -> None:
        self.backlog.sync()
        super().checkpoint()

    def told(self) -> list[str]:
        return [*super().told(), *self.backlog.told()]
