"""What follows from each fetch: its line in the log, its share of the totals, and the URLs it leads to."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from harvest_agent.builtin import failures, mirrors, robots
from harvest_agent.builtin.admission import Admission
from harvest_agent.builtin.counts import count_lines
from harvest_agent.builtin.dispatch import Dispatcher
from harvest_agent.builtin.earlier import Earlier
from harvest_agent.builtin.exclusions import Exclusions
from harvest_agent.builtin.failures import Failure
from harvest_agent.builtin.feeds import Feeds
from harvest_agent.builtin.fetch import Attempt
from harvest_agent.builtin.finding import Finder
from harvest_agent.builtin.frontier import PREREQUISITE, REDIRECT, Candidate, Fate, Frontier
from harvest_agent.builtin.left_out import LeftOut
from harvest_agent.builtin.logs import Log, crawl_line
from harvest_agent.builtin.marks import QUOTA_CHANGES, Marks, Parking
from harvest_agent.builtin.misplaced import as_page, leads_on_as_page, requisites_among
from harvest_agent.builtin.patching import PatchScope, offer_named, without_links
from harvest_agent.builtin.quotas import Quotas
from harvest_agent.builtin.remarks import Remarks
from harvest_agent.builtin.response import Response
from harvest_agent.builtin.seeds import Seeds
from harvest_agent.builtin.snapshot import SnapshotScope
from harvest_agent.builtin.state import CRAWL_LOG, State
from harvest_agent.builtin.traps.cutting import Cutter
from harvestry_common.files import sync_file
from harvestry_common.findings import MOST_MOVES, Findings, RuleCount
from harvestry_common.left_out_rules import QUOTAS
from harvestry_common.patches import PatchPlan
from harvestry_common.rulebook import RULES
from harvestry_common.urls import host_of
from harvestry_common.warc.writer import Written, finish

_REFUSED_IN_TURN = ("robots", "address", "logout", *QUOTAS)


class Ledger:
    """Nothing here counts until `checkpoint`, and then all of it does."""

    _frontier_class = Frontier

    def __init__(
        self, state: State, exclusions: Exclusions, earlier: Earlier, patch: PatchPlan | None
    ) -> None:
        self._is_patch = patch is not None
        self._state = state
        self._tally = state.tally
        self._frontier = self._frontier_class(state)
        self._robots = robots.Robots(state)
        self._crawl_log = Log(state.folder / CRAWL_LOG)
        self._left_out = LeftOut(state)
        self._unsynced: dict[Path, Written] = {}
        self._parking = Parking(state.db)
        self._quotas = Quotas(state, Marks(state.db))
        self.exclusions = exclusions
        self.earlier = earlier
        self.feeds = Feeds(state, self._frontier, earlier) if state.profile.mode == "feed" else None
        self.remarks = Remarks(state)
        self.seeds = Seeds(state, exclusions)
        if patch:
            self.seeds.scope = PatchScope(state.profile, state.seeds, exclusions, patch)
        elif state.domains:
            self.seeds.scope = SnapshotScope(state, self.seeds.roots(), exclusions)
        self._finder = Finder(state, self._frontier, self._robots, self.remarks, self.seeds)
        for number, url in enumerate(() if patch else state.seeds):
            if self._frontier.fate_of(url) is None:
                self._frontier.add(Candidate(url, seed=number))
        self.dispatcher = Dispatcher(state.profile, self._frontier, self._robots, exclusions, self._quotas)
        self._admission = Admission(state, self._frontier, self.seeds, self._left_out, self.dispatcher.wake)
        self._cutter = (
            Cutter(state, self._frontier, self._admission) if state.profile.traps == "cut" else None
        )
        if patch:
            offer_named(patch, state.seeds, self._admission, self._frontier)

    def enter_response(self, attempt: Attempt, response: Response, written: Written) -> None:
        """Call in the order in which the records were written."""
        candidate, tally = attempt.candidate, self._tally
        tally.warcs += written.path.name not in tally.lengths
        tally.lengths[written.path.name] = written.end
        self._unsynced[written.path] = written
        tally.downloaded += 1
        if written.saved:
            tally.revisits += 1
            tally.saved += written.saved
        if response.why_cut or response.exchange.fields:
            self.remarks.note_response(response)
        tally.bytes += len(response.exchange.head) + response.size
        note = ""
        if candidate.robots_of:
            self._read_robots(candidate, response)
        else:
            # A wrong guess is no broken link, and takes no real document's place under a limit.
            if response.status < 400 or not candidate.is_guess:
                tally.documents += 1
                tally.captured += response.ok
                tally.failed += response.status >= 400
            # What the limit on bytes cut short is still owed, should the limit be raised.
            if not response.owed:
                self._frontier.done(candidate)
            self._quotas.charge(candidate, exists=response.status < 400)
            self.seeds.note_answer(candidate)
            note = self._follow(candidate, response)
            self._take_stock(host_of(candidate.url))
        if written.saved:
            note = f"{note},duplicate:digest".lstrip(",")
        seed = self._state.seeds[candidate.seed]
        line = crawl_line(candidate, response.status, seed, attempt, written.payload_digest, note)
        self._crawl_log.lines.append(line)

    def enter_failure(self, candidate: Candidate, failure: Failure, attempt: Attempt | None = None) -> None:
        if not candidate.robots_of:
            self._frontier.done(candidate)
            self._quotas.charge(candidate, exists=False)
            self.seeds.note_answer(candidate)
            self.seeds.note_trouble(candidate, failure)
            if self.feeds:
                self.feeds.debts.note_failure(candidate, failure)
            if failure.rule in RULES:
                # So that it is judged again if it is met after the rule has been lifted.
                self._frontier.seal(candidate.url, Fate.LEFT_OUT)
                self._admission.forget(candidate.url)
            elif failure.rule in QUOTAS and candidate.id >= 0:
                # A page's call is more than its URL, and only the page can make it again.
                self._parking.park(QUOTA_CHANGES, [candidate])
            if failure.rule:
                self._left_out.add(candidate, f"{failure.rule}: {failure}")
            elif not candidate.is_guess:
                self._tally.unanswered += 1
                self._tally.failed += 1
            self._take_stock(host_of(candidate.url))
        elif failure.rule in RULES:
            # One that may not be asked for counts as there being none.
            self._learn_robots(candidate.robots_of, "")
        else:
            self._do_without_robots(candidate, robots.explain_failure(candidate, failure))
            if failure.rule:
                return
        seed = self._state.seeds[candidate.seed]
        self._crawl_log.lines.append(crawl_line(candidate, failure.status, seed, attempt))

    def _follow(self, candidate: Candidate, response: Response) -> str:
        """Offer the response's links to the scope, and return a note for the log."""
        found: Iterable[tuple[str, Iterable[str]]] = self._finder.links_in(candidate, response)
        is_mirror = False
        if self._state.domains and candidate.is_seed:
            found, is_mirror = mirrors.without_mirrored(candidate, found, Marks(self._state.db))
        self._offer(candidate, response, found)
        note = mirrors.NOTE if is_mirror else self._finder.note
        if candidate.is_requisite and leads_on_as_page(candidate, response):
            page = as_page(candidate)
            self._admission.offer_if_page(page, requisites_among(self._finder.links_in(page, response)))
        return note

    def _offer(
        self, candidate: Candidate, response: Response, found: Iterable[tuple[str, Iterable[str]]]
    ) -> None:
        passed_over: list[tuple[str, str]] = []
        if self._is_patch:
            found = without_links(found)
        if self.feeds:
            found, passed_over = self.feeds.sift(candidate, response, list(found))
        if not response.ok:
            found = list(found)
            if not any(hop == REDIRECT and urls for hop, urls in found):
                self.seeds.note_trouble(candidate, failures.http_status(response.status))
        if self._admission.outside:
            found = self._admission.outside.keeping(candidate, found)
        if self._cutter and not self.feeds:
            self._cutter.offer(candidate, response, found)
        else:
            for hop, urls in found:
                self._admission.offer(candidate, hop, urls)
        for url, reason in passed_over:
            if self._frontier.fate_of(url) is None:
                self._admission.leave_out(Candidate(url, via=candidate.url), reason)

    def told(self) -> list[str]:
        """What the curator should know once the crawl has ended."""
        return self.remarks.told()

    def _take_stock(self, host: str | None = None) -> None:
        """A URL has left the queue, which may be what other URLs were waiting for."""
        self._admission.reconsider()
        if self._cutter:
            self._cutter.settle(host)

    def take_up_debts(self) -> bool:
        """Once the queue is empty: offer more of what earlier feed harvests owed, if there is any."""
        if not self.feeds or (debts := self.feeds.debts.next_batch()) is None:
            return False
        for each in debts:
            self._admission.offer_again(each)
        return True

    def follow_scope(self) -> None:
        """Drop what `exclude` newly keeps out, and queue what it or `max_hops` no longer does."""
        profile, excluded = self._state.profile, self._admission.excluded
        excluded.begin(profile.exclude)
        for dropped in excluded.to_drop(profile.exclude, profile.include):
            for candidate, reason in dropped:
                self._frontier.done(candidate)
                self._admission.leave_out(candidate, reason)
                excluded.add(candidate)
            if dropped:
                self.checkpoint()
        taken_before = self._tally.taken_after_all
        for freed in excluded.to_readmit(profile.exclude):
            for each in freed:
                self._admission.readmit(each)
            self.checkpoint()
        self._admission.follow_depth()
        if self._tally.taken_after_all > taken_before:
            self._strike_those_taken()
        excluded.settle(profile.exclude)
        self._take_stock()

    def follow_quotas(self) -> None:
        """Queue again what was over a quota, if the quotas have changed. Call before any fetch."""
        if self._quotas.have_changed() and self._parking.holds(QUOTA_CHANGES):
            self._left_out.keep_only(lambda _, rule: rule not in QUOTAS)
            self._tally.left_out -= self._tally.taken_after_all
            for candidate in self._parking.release(QUOTA_CHANGES):
                self._frontier.enqueue(candidate)
                self.dispatcher.wake(host_of(candidate.url))
            self.checkpoint()

    def _read_robots(self, candidate: Candidate, response: Response) -> None:
        origin = candidate.robots_of
        if candidate.hops.endswith(PREREQUISITE) and self._frontier.fate_of(candidate.url) is None:
            self._frontier.seal(candidate.url, Fate.TAKEN)
        answer = robots.read_answer(candidate, response, self.seeds.scope)
        if isinstance(answer, Failure):
            self._do_without_robots(candidate, answer)
        elif isinstance(answer, Candidate):
            self.dispatcher.robots_settled(origin, answer)
        else:
            self._learn_robots(origin, answer)

    def _learn_robots(self, origin: str, text: str) -> None:
        self._robots.learn(origin, text)
        self.dispatcher.robots_settled(origin)

    def _do_without_robots(self, candidate: Candidate, failure: Failure) -> None:
        origin = candidate.robots_of
        if earlier := self._robots.rules_of(origin):
            self._robots.learn(origin, earlier.text)
        else:
            self.dispatcher.bar(origin, failure)
        self.dispatcher.robots_settled(origin)

    def checkpoint(self) -> None:
        """Sync the records, then the logs, and only then commit their URLs as done."""
        for path in self._unsynced:
            sync_file(path)
        count_lines(self._state.db, self._crawl_log.lines)
        self._tally.lengths[CRAWL_LOG] = self._crawl_log.sync()
        self._left_out.sync()
        rules, cuts = self._left_out.counts()
        moves = list(islice(self.seeds.moves.values(), MOST_MOVES))
        more = len(self.seeds.moves) - len(moves)
        self._tally.findings = Findings(rules=rules, cuts=cuts, moves=moves, more_moves=more)
        self._state.commit()
        for path, written in self._unsynced.items():
            if written.last:
                finish(path, written.end)
                del self._tally.lengths[path.name]
        self._unsynced.clear()

    def close_left_out_log(self, rule: str) -> None:
        """Strike the URLs that were taken after all, and add those still queued, under this rule."""
        tally = self._tally
        if self._cutter:
            self._cutter.give_up()
        if tally.taken_after_all:
            self._strike_those_taken()
        else:
            self.checkpoint()
        if tally.queued:
            reason = f"{rule}: was still queued when the crawl ended"
            self._left_out.append_uncommitted(self._frontier.waiting(), reason)
            rules = sorted(
                [*tally.findings.rules, RuleCount(rule, tally.queued)], key=lambda each: -each.urls
            )
            tally.findings = replace(tally.findings, rules=rules)

    def _strike_those_taken(self) -> None:
        self._left_out.keep_only(self._still_left_out)
        self._tally.taken_after_all = 0
        self.checkpoint()

    def _still_left_out(self, url: str, rule: str) -> bool:
        return rule in _REFUSED_IN_TURN or not self._frontier.is_taken(url)
