"""Whose turn it is: hosts rest between requests, robots.txt comes first, and failures are tried again."""

import heapq
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice

from harvest_agent.builtin import failures, retries
from harvest_agent.builtin.exclusions import Exclusions
from harvest_agent.builtin.failures import Failure
from harvest_agent.builtin.fetch import Attempt
from harvest_agent.builtin.frontier import PREREQUISITE, Candidate, Frontier
from harvest_agent.builtin.politeness import politeness_for
from harvest_agent.builtin.quotas import Quotas
from harvest_agent.builtin.response import Response
from harvest_agent.builtin.robots import Robots
from harvest_agent.harvester import Turns
from harvestry_common.profile import Profile
from harvestry_common.urls import host_of, origin_of

OUTAGE_SECONDS = 600
"""How long a server that has answered before may be unreachable, and how long it is then left alone."""
LONG_WAIT_SECONDS = 30
"""A wait for a turn that is worth explaining."""

_HOSTS_SHOWN = 2000
_GUESS_WAIT_SECONDS = 0.05


@dataclass(slots=True)
class _Host:
    name: str
    ready_at: float = 0.0
    connections: int = 0
    scheduled: bool = False
    awaiting_robots: bool = False
    held: list[Candidate] = field(default_factory=list)
    """Taken from the frontier. The last is next in line."""


class Dispatcher:
    def __init__(
        self, profile: Profile, frontier: Frontier, robots: Robots, exclusions: Exclusions, quotas: Quotas
    ) -> None:
        self._quotas = quotas or None
        self._exclusions = exclusions
        self._politeness = politeness_for(profile)
        self._obey_robots = profile.robots == "obey"
        self._retries = profile.retries
        self._frontier = frontier
        self._robots = robots
        self._hosts: dict[str, _Host] = {}
        self._turns: list[tuple[float, str]] = []
        self._answered: set[str] = set()
        self._overrun: set[str] = set()
        self._down_since: dict[str, float] = {}
        self._barred: dict[str, tuple[Failure, float]] = {}
        self._setback = ("", 0.0)
        self._lender: Turns | None = None
        self._last_lent = 0.0
        for name in frontier.hosts():
            self.wake(name)

    @contextmanager
    def taking(self, turns: Turns | None) -> Iterator[None]:
        """Inside the block, each request also waits for its turn among the agent's other harvests."""
        self._lender, self._last_lent = turns, time.monotonic()
        try:
            yield
        finally:
            if turns:
                turns.leave()

    @property
    def next_turn(self) -> float:
        return self._turns[0][0] if self._turns else math.inf

    @property
    def setback(self) -> str:
        """Why a host is resting for longer than politeness asks, if one is."""
        reason, until = self._setback
        return reason if time.monotonic() < until else ""

    def rests(self) -> Iterator[tuple[str, float, str]]:
        """The resting hosts among those met first, each with the seconds until its turn and the reason."""
        now = time.monotonic()
        for host in islice(self._hosts.values(), _HOSTS_SHOWN):
            if (seconds := host.ready_at - now) < 1:
                continue
            if host.held and host.held[-1].tries:
                yield host.name, seconds, "A request failed, and will be tried again."
            elif self._exclusions.rest_for(host.name):
                yield host.name, seconds, "It is on the slow-down list."
            else:
                yield host.name, seconds, "It is resting between requests."

    def wake(self, name: str) -> None:
        """The host may have something to fetch."""
        host = self._hosts.get(name) or self._hosts.setdefault(name, _Host(name))
        if not host.scheduled:
            host.scheduled = True
            # Behind those already due, so that a host which needs no rest cannot keep the others out.
            heapq.heappush(self._turns, (max(host.ready_at, time.monotonic()), name))

    def next(self) -> tuple[Candidate, Failure | None] | None:
        """A URL to fetch now, or one with the reason why it will not be fetched."""
        while self.next_turn <= (now := time.monotonic()):
            host = self._hosts[heapq.heappop(self._turns)[1]]
            host.scheduled = False
            if host.ready_at > now:
                self.wake(host.name)
            elif host.connections < self._connections_for(host) and not host.awaiting_robots:
                candidate = host.held.pop() if host.held else self._frontier.take(host.name)
                if candidate:
                    self.wake(host.name)
                    if turn := self._admit(host, candidate, now):
                        return turn
                elif not host.connections:
                    # Rested and idle, so there is nothing to remember.
                    del self._hosts[host.name]
        return None

    def _connections_for(self, host: _Host) -> int:
        singly = host.name in self._overrun or self._exclusions.rest_for(host.name)
        return 1 if singly else self._politeness.connections

    def _admit(
        self, host: _Host, candidate: Candidate, now: float
    ) -> tuple[Candidate, Failure | None] | None:
        # Every request passes here, whatever put its URL in the queue.
        if refused := self._exclusions.failure_of(candidate.url):
            return candidate, refused
        if not candidate.robots_of:
            if self._quotas and (refused := self._quotas.refusal(candidate)):
                if not self._quotas.may_lift(candidate):
                    return candidate, refused
                host.held.append(candidate)
                host.ready_at = now + _GUESS_WAIT_SECONDS
                return None
            origin = origin_of(candidate.url)
            if origin in self._barred and now < self._barred[origin][1]:
                return candidate, self._barred[origin][0]
            if self._obey_robots:
                rules = self._robots.rules_of(origin)
                if not rules or rules.stale:
                    host.held.append(candidate)
                    hops = candidate.hops + PREREQUISITE
                    first = Candidate(
                        f"{origin}/robots.txt", hops, candidate.url, candidate.seed, robots_of=origin
                    )
                    return self._admit(host, first, now)
                if not rules.allow(candidate.url):
                    return candidate, failures.forbidden_by_robots(rules.line_against(candidate.url))
        if self._lender and not self._borrow_turn(self._lender, host, now):
            host.held.append(candidate)
            return None
        if self._quotas:
            self._quotas.note(candidate)
        host.awaiting_robots = bool(candidate.robots_of)
        host.connections += 1
        candidate.tries += 1
        return candidate, None

    def _borrow_turn(self, lender: Turns, host: _Host, now: float) -> bool:
        rest = max(self._politeness.min_delay, self._exclusions.rest_for(host.name))
        wait = lender.ask(host.name, self._connections_for(host), rest)
        if not wait:
            self._last_lent = now
            return True
        host.ready_at = time.monotonic() + wait
        if host.ready_at - self._last_lent > LONG_WAIT_SECONDS:
            reason = f"Waiting for its turn at {host.name}, which this agent's harvests share."
            self._setback = (reason, host.ready_at + 1)
        return False

    def release(self, attempt: Attempt) -> bool:
        """Give the host its rest after a fetch. True if the URL will be tried again."""
        candidate, result = attempt.candidate, attempt.result
        host = self._hosts[host_of(candidate.robots_of or candidate.url)]
        origin, now = origin_of(candidate.url), time.monotonic()
        pause = 0.0
        if isinstance(result, Response) or not result.of_server:
            rules = self._robots.rules_of(origin) if self._obey_robots else None
            size = result.size if isinstance(result, Response) else 0
            pause = self._politeness.pause_after(
                attempt.seconds, size, rules.crawl_delay if rules else 0, attempt.throttled
            )
        if isinstance(result, Response):
            if self._quotas:
                self._quotas.note(candidate, len(result.exchange.head) + result.size)
            self._answered.add(origin)
            self._down_since.pop(origin, None)
            if result.status == 429:
                # Several requests at once after each rest would use up each other's tries.
                self._overrun.add(host.name)
            if asked := retries.rest_asked_for(result):
                pause = max(pause, asked)
                self._setback = (f"Waiting, as {host.name} asked with HTTP {result.status}.", now + pause)
        trouble = self._passing_trouble(attempt, origin) if candidate.tries <= self._retries else None
        if trouble:
            pause = max(pause, retries.back_off(result, candidate.tries))
            self._setback = (f"Waiting to try {host.name} again: {trouble}.", now + pause)
            host.held.append(candidate)
            host.awaiting_robots &= not candidate.robots_of
        elif isinstance(result, Failure) and result.of_server:
            down_for = now - self._down_since.setdefault(origin, now)
            if not self._has_answered(origin) or down_for > OUTAGE_SECONDS:
                self.bar(origin, result)
        if (slowed := self._exclusions.rest_for(host.name)) > pause:
            pause = slowed
            if slowed >= LONG_WAIT_SECONDS:
                self._setback = (f"Waiting, as {host.name} is on the slow-down list.", now + pause)
        host.connections -= 1
        if self._lender:
            self._lender.give_back(host.name, pause)
        host.ready_at = max(host.ready_at, now + pause)
        self.wake(host.name)
        return bool(trouble)

    def _has_answered(self, origin: str) -> bool:
        return origin in self._answered or self._robots.rules_of(origin) is not None

    def _passing_trouble(self, attempt: Attempt, origin: str) -> str | None:
        result = attempt.result
        if isinstance(result, Failure):
            # Waiting out a second time-out is worth it only for a server that is known to be alive.
            slow = result in (failures.TIMED_OUT, failures.CONNECT_TIMED_OUT) and self._has_answered(origin)
            return result.cause if result.worth_retrying or slow else None
        if result.status in retries.PASSING_STATUSES or (
            attempt.candidate.robots_of and result.status >= 500
        ):
            return failures.http_status(result.status).cause
        return "the response broke off" if result.exchange.truncated == "disconnect" else None

    def bar(self, origin: str, failure: Failure) -> None:
        """For a while, the origin's URLs share this failure without being tried."""
        self._barred[origin] = (failure, time.monotonic() + OUTAGE_SECONDS)

    def robots_settled(self, origin: str, redirect: Candidate | None = None) -> None:
        host = self._hosts[host_of(origin)]
        host.awaiting_robots = False
        if redirect:
            host.held.append(redirect)
        elif self._obey_robots and (rules := self._robots.rules_of(origin)):
            # Crawl-delay was not known when the host's rest was set.
            delay = min(rules.crawl_delay, self._politeness.max_crawl_delay)
            host.ready_at = max(host.ready_at, time.monotonic() + delay)
            if self._lender:
                self._lender.prolong(host.name, delay)
        self.wake(host.name)
