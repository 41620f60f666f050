"""The agent's reachability checks. They take no slot, and a restart forgets them: the core asks again."""

import logging
import threading
import time
from collections import defaultdict, deque
from contextlib import closing
from uuid import UUID

from harvest_agent.builtin.probe import Prober
from harvest_agent.crawling import crawl_for
from harvest_agent.harvester import Directions
from harvest_agent.lists import Lists
from harvest_agent.settings import AgentSettings
from harvestry_common.errors import Busy, NotFound
from harvestry_common.urls import host_of, parse_seed
from wsdl.probes import Finding, Hop, ProbePlan, ProbeReport, Reach

MAX_RUNNING = 12
HOSTS_AT_ONCE = 4
FORGET_SECONDS = 120.0
"""A probe that nobody has asked about for this long is dropped, even if it is not done."""

log = logging.getLogger(__name__)


class _Probe:
    def __init__(self, plan: ProbePlan, settings: AgentSettings, stop: threading.Event, lists: Lists) -> None:
        self._lists = lists
        self._urls = {seed: parse_seed(seed) for seed in plan.seeds}
        self._crawl = crawl_for("probe", list(self._urls.values()), plan, settings)
        self._spool = settings.folder
        self._stop = stop
        self._found: dict[str, Finding] = {}
        self._asked = time.monotonic()
        by_host = defaultdict(list)
        for url in dict.fromkeys(self._urls.values()):
            by_host[host_of(url)].append(url)
        self._hosts = deque(by_host.values())
        for _ in range(min(HOSTS_AT_ONCE, len(by_host))):
            threading.Thread(target=self._work, daemon=True).start()

    @property
    def forgotten(self) -> bool:
        return time.monotonic() - self._asked > FORGET_SECONDS

    @property
    def done(self) -> bool:
        return all(url in self._found for url in self._urls.values())

    def report(self) -> ProbeReport:
        self._asked = time.monotonic()
        found = [self._found[url] for url in self._urls.values() if url in self._found]
        seeds = len(self._urls)
        return ProbeReport(seeds=seeds, checked=len(found), findings=found if len(found) == seeds else [])

    def _work(self) -> None:
        while True:
            try:
                urls = self._hosts.popleft()
            except IndexError:
                return
            try:
                self._probe_host(urls)
            except Exception as error:
                log.exception("The check of %s failed.", host_of(urls[0]))
                explanation = f"The agent could not check it ({error!r}). Its log has more."
                for url in urls:
                    failed = Finding(reach=Reach.FAILED, hops=[Hop(url)], explanation=explanation)
                    self._found.setdefault(url, failed)

    def _probe_host(self, urls: list[str]) -> None:
        with closing(
            Prober(self._crawl, self._spool, lambda: Directions(restrictions=self._lists.current))
        ) as prober:
            for url in urls:
                if self._stop.wait(prober.rest) or self.forgotten:
                    self._hosts.clear()
                    return
                self._found[url] = prober.probe(url)


class Probes:
    def __init__(self, settings: AgentSettings, stop: threading.Event, lists: Lists) -> None:
        self._lists = lists
        self._settings = settings
        self._stop = stop
        self._probes: dict[UUID, _Probe] = {}
        self._lock = threading.Lock()

    def start(self, key: UUID, plan: ProbePlan) -> ProbeReport:
        self._lists.bring_to(plan.restrictions)
        with self._lock:
            self._forget()
            if key not in self._probes:
                if sum(not probe.done for probe in self._probes.values()) >= MAX_RUNNING:
                    raise Busy("It is busy with other checks.")
                self._probes[key] = _Probe(plan, self._settings, self._stop, self._lists)
            return self._probes[key].report()

    def get(self, key: UUID) -> ProbeReport:
        with self._lock:
            self._forget()
            if key not in self._probes:
                raise NotFound(f"The agent knows no probe {key}. Start it again.")
            return self._probes[key].report()

    def _forget(self) -> None:
        self._probes = {key: probe for key, probe in self._probes.items() if not probe.forgotten}
