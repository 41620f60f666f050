"""The source of a live page's requests: the built-in fetcher, under the rules that bind a crawl."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from harvest_agent.builtin import failures, robots
from harvest_agent.builtin.exclusions import Exclusions
from harvest_agent.builtin.failures import Failure
from harvest_agent.builtin.fetch import Fetcher, user_agent_for
from harvest_agent.builtin.frontier import EMBED, PREREQUISITE, Candidate
from harvest_agent.builtin.logged_in import LoggedInFetcher
from harvest_agent.builtin.politeness import politeness_for
from harvest_agent.builtin.response import Response
from harvest_agent.builtin.scope import Scope
from harvest_agent.builtin.transfer import Allowance
from harvest_agent.harvester import Crawl, Directions
from harvest_agent.rendering.bridge import MOST_BYTES, MOST_FILE_BYTES, Answer, Refusal, Request
from harvest_agent.rendering.fetching import AwaitedFetcher
from harvestry_common.urls import folder_of, host_of, origin_of, resolve


class Live:
    """For one page. Make it in the event loop, and close it."""

    def __init__(self, crawl: Crawl, spool: Path, directions: Callable[[], Directions]) -> None:
        largest = min(crawl.profile.max_file_size or MOST_FILE_BYTES, MOST_FILE_BYTES)
        profile = crawl.profile.model_copy(update={"retries": 0, "max_file_size": largest})
        self._obeys_robots = profile.robots == "obey"
        self._politeness = politeness_for(profile)
        self._directions = directions
        self._exclusions = Exclusions(crawl.exclusions, directions())
        self._scope = Scope(profile, map(folder_of, crawl.seeds), self._exclusions)
        basics = (replace(crawl, profile=profile), user_agent_for(crawl), Allowance(MOST_BYTES), spool)
        self._fetcher = AwaitedFetcher(
            LoggedInFetcher(*basics, self._exclusions.failure_of, lambda *news: None)
            if crawl.logins
            else Fetcher(*basics)
        )
        self._connections = asyncio.Semaphore(profile.connections)
        self._turns: defaultdict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(self._politeness.connections)
        )
        self._singly: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._last_ended: dict[str, float] = {}
        self._rules: dict[str, robots.Rules | Failure] = {}
        self._reading_rules: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def close(self) -> None:
        self._fetcher.close()

    async def answer(self, request: Request) -> Answer | Refusal:
        # As in a crawl, nothing is ever submitted to the site, and nobody's visits are counted up.
        if request.method != "GET" or request.kind in ("Ping", "EventSource"):
            return Refusal("it sends something to the site, which a harvest never does.")
        if not (url := resolve(request.url, request.url)):
            return Refusal("its address is not one that a harvest takes.")
        candidate = Candidate(url, "" if request.is_page else EMBED, request.headers.get("referer", ""))
        result = await self._refusal(candidate) or await self._fetch(candidate)
        if isinstance(result, Failure):
            return Refusal(f"{result.cause}.")
        with result.exchange.body:
            # Cookies stay in the fetcher's jar, where no script can read what stands for a password.
            headers = [each for each in result.headers() if each[0] != "set-cookie"]
            return Answer(result.status, headers, result.content(MOST_FILE_BYTES))

    async def _refusal(self, candidate: Candidate) -> Failure | None:
        self._exclusions.follow(self._directions())
        if not (verdict := self._scope.decide(candidate)).accepted:
            return Failure(0, f"the address {verdict.reason}", "", rule=verdict.rule)
        if not self._obeys_robots:
            return None
        origin = origin_of(candidate.url)
        async with self._reading_rules[origin]:
            if origin not in self._rules:
                self._rules[origin] = await self._read_robots(origin, candidate)
        if isinstance(rules := self._rules[origin], Failure):
            return rules
        return None if rules.allow(candidate.url) else failures.FORBIDDEN_BY_ROBOTS

    async def _read_robots(self, origin: str, wanted: Candidate) -> robots.Rules | Failure:
        answer: Candidate | Failure | str = Candidate(
            f"{origin}/robots.txt", wanted.hops + PREREQUISITE, wanted.url, robots_of=origin
        )
        while isinstance(answer, Candidate):
            candidate = answer
            if self._exclusions.covering(candidate.url):
                answer = ""
            elif isinstance(result := await self._fetch(candidate), Failure):
                answer = robots.explain_failure(candidate, result)
            else:
                with result.exchange.body:
                    answer = robots.read_answer(candidate, result, self._scope)
        return robots.Rules.of(answer, time.time()) if isinstance(answer, str) else answer

    def _rest_before(self, url: str) -> float:
        """What the slow-down list or robots.txt asks. A crawl's own pauses would leave a page no time."""
        rules = self._rules.get(origin_of(url))
        delay = rules.crawl_delay if isinstance(rules, robots.Rules) else 0
        return max(self._exclusions.rest_for(host_of(url)), min(delay, self._politeness.max_crawl_delay))

    async def _fetch(self, candidate: Candidate) -> Response | Failure:
        host = host_of(candidate.url)
        async with self._turns[host]:
            if not self._rest_before(candidate.url):
                return await self._transfer(candidate)
            async with self._singly[host]:
                rested_at = self._last_ended.get(host, -1e9) + self._rest_before(candidate.url)
                await asyncio.sleep(rested_at - time.monotonic())
                return await self._transfer(candidate)

    async def _transfer(self, candidate: Candidate) -> Response | Failure:
        async with self._connections:
            self._exclusions.follow(self._directions())
            if refused := self._exclusions.failure_of(candidate.url):
                return refused
            result = await self._fetcher.fetch(candidate)
        self._last_ended[host_of(candidate.url)] = time.monotonic()
        return result
