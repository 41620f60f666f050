"""What follows from each fetch: its line in the log, its share of the totals, and the URLs it leads to."""

import os
from collections.abc import Iterable
from pathlib import Path

from harvest_agent.builtin import failures, robots
from harvest_agent.builtin.amending import RULE, Excluded
from harvest_agent.builtin.counts import count_lines
from harvest_agent.builtin.dispatch import Dispatcher
from harvest_agent.builtin.earlier import Earlier
from harvest_agent.builtin.exclusions import Exclusions
from harvest_agent.builtin.failures import Failure
from harvest_agent.builtin.feeds import Feeds
from harvest_agent.builtin.fetch import Attempt
from harvest_agent.builtin.finding import Finder
from harvest_agent.builtin.frontier import PREREQUISITE, REDIRECT, Candidate, Fate, Frontier
from harvest_agent.builtin.logs import Log, crawl_line, left_out_line
from harvest_agent.builtin.remarks import Remarks
from harvest_agent.builtin.response import Response
from harvest_agent.builtin.seeds import Seeds
from harvest_agent.builtin.state import CRAWL_LOG, LEFT_OUT_LOG, State
from harvestry_common.rulebook import RULES
from harvestry_common.urls import MAX_URL_LENGTH, host_of
from harvestry_common.warc.writer import Written, finish


class Ledger:
    """Nothing here counts until `checkpoint`, and then all of it does."""

    def __init__(self, state: State, exclusions: Exclusions, earlier: Earlier) -> None:
        self._state = state
        self._tally = state.tally
        self._frontier = Frontier(state)
        self._robots = robots.Robots(state)
        self._crawl_log = Log(state.folder / CRAWL_LOG)
        self._left_out_log = Log(state.folder / LEFT_OUT_LOG)
        self._unsynced: dict[Path, Written] = {}
        self._excluded = Excluded(state.db)
        self.exclusions = exclusions
        self.earlier = earlier
        self.feeds = Feeds(state, self._frontier, earlier) if state.profile.mode == "feed" else None
        self.remarks = Remarks(state.db)
        self.seeds = Seeds(state, exclusions)
        self._finder = Finder(state, self._frontier, self._robots, self.remarks, self.seeds)
        for number, url in enumerate(state.seeds):
            if self._frontier.fate_of(url) is None:
                self._frontier.add(Candidate(url, seed=number))
        self.dispatcher = Dispatcher(state.profile, self._frontier, self._robots, exclusions)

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
            tally.documents += 1
            tally.captured += response.ok
            tally.failed += response.status >= 400 and not candidate.is_guess
            # What the limit on bytes cut short is still owed, should the limit be raised.
            if not response.owed:
                self._frontier.done(candidate)
            note = self._follow(candidate, response)
        if written.saved:
            note = f"{note},duplicate:digest".lstrip(",")
        seed = self._state.seeds[candidate.seed]
        line = crawl_line(candidate, response.status, seed, attempt, written.payload_digest, note)
        self._crawl_log.lines.append(line)

    def enter_failure(self, candidate: Candidate, failure: Failure, attempt: Attempt | None = None) -> None:
        if not candidate.robots_of:
            self._frontier.done(candidate)
            self.seeds.note_trouble(candidate, failure)
            if self.feeds:
                self.feeds.debts.note_failure(candidate, failure)
            if failure.rule in RULES:
                # So that it is judged again if it is met after the rule has been lifted.
                self._frontier.seal(candidate.url, Fate.LEFT_OUT)
            if failure.rule:
                self._leave_out(candidate, f"{failure.rule}: {failure}")
            elif not candidate.is_guess:
                self._tally.unanswered += 1
                self._tally.failed += 1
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
        passed_over: list[tuple[str, str]] = []
        found: Iterable[tuple[str, Iterable[str]]] = self._finder.links_in(candidate, response)
        if self.feeds:
            found, passed_over = self.feeds.sift(candidate, response, list(found))
        if not response.ok:
            found = list(found)
            if not any(hop == REDIRECT and urls for hop, urls in found):
                self.seeds.note_trouble(candidate, failures.http_status(response.status))
        for hop, urls in found:
            self._offer(candidate, hop, urls)
        for url, reason in passed_over:
            if self._frontier.fate_of(url) is None:
                self._frontier.seal(url, Fate.LEFT_OUT)
                self._leave_out(Candidate(url, via=candidate.url), reason)
        return self._finder.note

    def take_up_debts(self) -> bool:
        """Once the queue is empty: offer more of what earlier feed harvests owed, if there is any."""
        if not self.feeds or (debts := self.feeds.debts.next_batch()) is None:
            return False
        for each in debts:
            self._offer(Candidate(each.via, each.hops[:-1], seed=each.seed), each.hops[-1], [each.url])
        return True

    def _offer(self, source: Candidate, hop: str, urls: Iterable[str]) -> None:
        hops = source.hops + hop
        from_seed = hop == REDIRECT and source.is_seed
        for url in urls:
            # A URL that was left out is judged again: as a link it may be out, and as an image in.
            if (fate := self._frontier.fate_of(url)) is Fate.TAKEN and not from_seed:
                continue
            candidate = Candidate(url, hops, source.url, source.seed)
            verdict = self.seeds.scope.decide(candidate)
            if from_seed:
                self.seeds.follow(candidate, verdict)
            if verdict.accepted and fate is not Fate.TAKEN:
                if fate is Fate.LEFT_OUT:
                    self._tally.left_out -= 1
                    self._tally.taken_after_all += 1
                self._frontier.add(candidate)
                self.dispatcher.wake(host_of(url))
            elif fate is None:
                self._frontier.seal(url, Fate.LEFT_OUT)
                self._leave_out(candidate, verdict)
                if verdict.rule == RULE:
                    self._excluded.add(candidate)

    def follow_exclude(self) -> None:
        """Drop what the profile newly excludes, and queue what it no longer does. Call before any fetch."""
        profile = self._state.profile
        self._excluded.begin(profile.exclude)
        for dropped in self._excluded.to_drop(profile.exclude, profile.include):
            for candidate, reason in dropped:
                self._frontier.done(candidate)
                self._frontier.seal(candidate.url, Fate.LEFT_OUT)
                self._leave_out(candidate, reason)
                self._excluded.add(candidate)
            if dropped:
                self.checkpoint()
        taken_before = self._tally.taken_after_all
        for freed in self._excluded.to_readmit(profile.exclude):
            for each in freed:
                self._offer(Candidate(each.via, each.hops[:-1], seed=each.seed), each.hops[-1], [each.url])
            self.checkpoint()
        if self._tally.taken_after_all > taken_before:
            self._strike_those_taken()
        self._excluded.settle(profile.exclude)

    def _leave_out(self, candidate: Candidate, reason: object) -> None:
        self._tally.left_out += 1
        self._left_out_log.lines.append(
            left_out_line(candidate.url[: 2 * MAX_URL_LENGTH], candidate.via, reason)
        )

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
            with path.open("rb") as warc:
                os.fsync(warc.fileno())
        count_lines(self._state.db, self._crawl_log.lines)
        for log in (self._crawl_log, self._left_out_log):
            self._tally.lengths[log.path.name] = log.sync()
        self._state.commit()
        for path, written in self._unsynced.items():
            if written.last:
                finish(path, written.end)
                del self._tally.lengths[path.name]
        self._unsynced.clear()

    def close_left_out_log(self, unfetched: str) -> None:
        """Strike the URLs that were taken after all, and add those still queued, for the reason given."""
        if self._tally.taken_after_all:
            self._strike_those_taken()
        # These lie past the committed length, so a crawl that goes on after all drops them again.
        self._left_out_log.append(left_out_line(url, via, unfetched) for url, via in self._frontier.waiting())

    def _strike_those_taken(self) -> None:
        self._left_out_log.keep_only(self._still_left_out)
        self._tally.taken_after_all = 0
        self.checkpoint()

    def _still_left_out(self, line: str) -> bool:
        url, _, reason = line.rpartition("\t")
        url = url.partition("\t")[0]
        refused_in_turn = reason.startswith(("robots:", "address:", "logout:"))
        return refused_in_turn or self._frontier.fate_of(url) is not Fate.TAKEN
