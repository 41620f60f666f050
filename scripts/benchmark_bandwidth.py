#!/usr/bin/env python3
"""Hold three harvests on two agents to 5 MB/s, measured at the sites. docs/benchmarks.md gives the method."""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from measuring import MB, Verdicts

# The tests know how to start the services, serve sites and use the pages.
sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.curator import Curator
from tests.metered_site import MeteredSite, rates
from tests.system.services import Services
from tests.waiting import eventually

CAP, HIGHER_CAP = 5 * MB, 10 * MB
TOLERANCE = 0.1
STRETCH, GLANCE = 10, 2
MOST_DELAY = 5
PHASE = 15


@dataclass
class Trial:
    services: Services
    curator: Curator
    stack: ExitStack
    sent: list[tuple[float, int]] = field(default_factory=list)
    sites: list[MeteredSite] = field(default_factory=list)
    verdicts: Verdicts = field(default_factory=Verdicts)

    def harvest(self, files: int, size: int, **settings: str) -> int:
        """Each has a host of its own, or they would take turns."""
        site = self.stack.enter_context(MeteredSite(f"127.0.0.{len(self.sites) + 2}", self.sent))
        self.sites.append(site)
        harvest = self.curator.start_harvest(site.blobs(files, size), **settings)
        eventually(lambda: any(path.endswith(".bin") for path in site.requested_paths))
        return harvest

    def window(self, name: str, limit: int, starts: str = "00:00", ends: str = "24:00") -> None:
        window = {"days": range(7), "starts": starts, "ends": ends, "limit": limit}
        self.curator.press(f"/bandwidth/windows/{name}", **window)

    def judge(self, label: str, start: float, cap: int) -> None:
        """Every stretch from `start` until now."""
        found = rates(self.sent, start, time.time(), STRETCH)
        low, high = min(found), max(found)
        figure = f"{low / MB:.2f} to {high / MB:.2f} MB/s ({low / cap - 1:+.1%} to {high / cap - 1:+.1%})"
        self.verdicts.report(label, figure, met=_within([low, high], cap), target=f"{cap / MB:g} MB/s ± 10%")

    @contextmanager
    def phase(self, label: str, since: float) -> Iterator[None]:
        """Judged with the stretches that reach back into the phase before it."""
        start = time.time()
        yield
        time.sleep(PHASE)
        self.judge(label, max(since, start - STRETCH), CAP)

    def follow(self, label: str, change: float, cap: int) -> None:
        """It has followed from the moment at which the next glance, and every later stretch, is at `cap`."""
        time.sleep(change + MOST_DELAY + PHASE - time.time())
        end = time.time()
        glances, stretches = (rates(self.sent, change, end, seconds) for seconds in (GLANCE, STRETCH))
        settled = (step for step in range(len(stretches)) if _within([glances[step], *stretches[step:]], cap))
        delay = next(settled, float("inf")) / 10
        figure = f"followed to {cap / MB:g} MB/s in {delay:.1f} s"
        self.verdicts.report(label, figure, met=delay <= MOST_DELAY, target=f"{MOST_DELAY} s")
        self.judge("", change + min(delay, MOST_DELAY), cap)


def _within(found: list[float], cap: int) -> bool:
    return all(abs(each / cap - 1) <= TOLERANCE for each in found)


def hold_the_cap(trial: Trial) -> None:
    print(f"The lowest and the highest rate over any {STRETCH} s, under a cap of {CAP / MB:g} MB/s")
    trial.curator.press("/bandwidth/rules", time_zone="UTC", minimum="10 kB/s", max_percent=80)
    trial.window("new", CAP)
    trial.harvest(15_000, 100_000)
    since = trial.sent[0][0]
    with trial.phase("starting", since):
        time.sleep(3)
        films = trial.harvest(100, 30 * MB)
        time.sleep(3)
        third = trial.harvest(2000, MB)
    assert sorted(len(trial.services.harvest_processes(agent)) for agent in ("one", "two")) == [1, 2]
    with trial.phase("three", since):
        pass
    with trial.phase("one has 60%", since):
        trial.curator.press(f"/harvests/{films}/bandwidth", percent=60)
    with trial.phase("it pauses", since):
        trial.curator.press(f"/harvests/{films}/pause")
    with trial.phase("it resumes", since):
        trial.curator.press(f"/harvests/{films}/bandwidth", percent="")
        trial.curator.press(f"/harvests/{films}/resume")
    with trial.phase("ends", since):
        trial.curator.press(f"/harvests/{third}/stop")
        trial.curator.wait_for(trial.harvest(50, 200_000), "Harvested")
    with trial.phase("one is slow", since):
        slow = trial.harvest(1000, 300_000, politeness="aggressive")
    with trial.phase("three again", since):
        trial.curator.press(f"/harvests/{slow}/stop")
        trial.harvest(2000, MB)
    trial.judge("all of it", since, CAP)


def change_the_window(trial: Trial) -> None:
    print("A change of window")
    for cap in (HIGHER_CAP, CAP, HIGHER_CAP):
        change = time.time()
        trial.window("1", cap)
        trial.follow("edited", change, cap)
    turn = (datetime.now(UTC) + timedelta(seconds=60 + PHASE)).replace(second=0, microsecond=0)
    before, at, after = (f"{turn + timedelta(hours=hours):%H:%M}" for hours in (-1, 0, 1))
    trial.window("1", HIGHER_CAP, before, at)
    trial.window("new", CAP, at, after)
    time.sleep(1)
    trial.services.kill("core")
    killed = time.time()
    time.sleep(turn.timestamp() - killed)
    trial.judge("core killed", killed - STRETCH, HIGHER_CAP)
    trial.follow("by the clock", turn.timestamp(), CAP)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", action="store_true", help="also print the megabytes of each second")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="harvestry-benchmark-") as folder, ExitStack() as stack:
        services = Services(Path(folder))
        stack.callback(lambda: [services.kill(name) for name in list(services.running)])
        for agent in ("one", "two"):
            del services.settings[agent]["heartbeat_seconds"]
        services.start("core", "store", "one", "two")
        trial = Trial(services, services.curator(), stack)
        eventually(lambda: trial.curator.get("/agents").text.count("In touch") >= 2)
        hold_the_cap(trial)
        change_the_window(trial)
        if options.trace:
            print(*(f"{each / MB:.1f}" for each in rates(trial.sent, trial.sent[0][0], time.time(), 1, 1)))
    return trial.verdicts.missed


if __name__ == "__main__":
    sys.exit(main())
