"""Run as `python -m scripts.soak`, from the project's folder."""

import argparse
import math
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psycopg

from harvestry_common.memory import TRIM_SECONDS
from scripts.measuring import MB, Verdicts
from scripts.soak import faults
from scripts.soak.creep import Creep
from scripts.soak.curating import Curating
from scripts.soak.holdings import Holdings
from scripts.soak.hosts import isolate, reap_orphans
from scripts.soak.installation import NAMES, Installation
from scripts.soak.records import Records
from scripts.soak.sites import Web
from tests.curator import PASSWORD

UNDER_WAY = 20
"""Harvests between their schedule and their deposit, so that a fault meets some at every stage."""
HARVESTS_OF_A_TARGET = 4
STUCK_SECONDS = 300
RESTS = (0.15, 0.7)
"""Besides the end, when everything is let finish and the processes are measured."""
WARM_AFTER = 20
"""Harvests. Until then, processes are still loading code and filling caches."""


class Soak:
    def __init__(
        self, installation: Installation, harvests: int, planned: list[faults.Fault], web: Web
    ) -> None:
        self.harvests, self.archived = harvests, 0
        self.installation = installation
        self.installation.start()
        self.hosts = self.installation.hosts
        self.curating = Curating(self.installation.url("front"), self.installation.authority, web.seeds)
        self.records = Records(self.installation.database_url)
        self.holdings = Holdings(self.installation, self.records, web)
        self.trouble = faults.Trouble(planned, self.hosts)
        self.creep = Creep(self.hosts[name] for name in NAMES[2:])
        self.deaths: list[str] = []
        self._began = self._moved = self._scheduled = time.monotonic()

    def run_to(self, harvests: int) -> bool:
        """Until that many are archived, and nothing is left to do. False if the work stands still."""
        while time.monotonic() - self._moved < STUCK_SECONDS:
            time.sleep(0.25)
            self._restart_the_dead()
            self.holdings.observe()
            progress = (self.curating.asked + self.archived) / (2 * self.harvests)
            if fault := self.trouble.advance(progress):
                self._say(str(fault))
            elif self._may_schedule(harvests) and not self.trouble.is_due(progress):
                self._scheduled = time.monotonic()
                self.curating.schedule_another()
            with suppress(psycopg.OperationalError):
                if (archived := self.records.archived()) > self.archived:
                    self.archived, self._moved = archived, time.monotonic()
                calm = not (self.trouble.under_way or self.trouble.is_due(harvests / self.harvests))
                if archived >= harvests and calm and not self.records.unfinished():
                    self._say("at rest")
                    time.sleep(TRIM_SECONDS + 1)
                    self.creep.measure(harvests)
                    return True
        return False

    def _may_schedule(self, harvests: int) -> bool:
        has_room = self.curating.asked < min(harvests, self.archived + UNDER_WAY)
        return has_room and time.monotonic() - self._scheduled > 2

    def _restart_the_dead(self) -> None:
        """As systemd would. PostgreSQL may stop on a full disk; none of Harvestry's services should."""
        reap_orphans(list(self.hosts.values()))
        for name, host in self.hosts.items():
            if host.process and not host.is_running and name not in self.trouble.under_way:
                self._say(f"{name} ended by itself")
                if name != "database":
                    self.deaths.append(f"{name} ended by itself: {host.log.read_text()[-300:]}")
                host.start()

    def _say(self, news: str) -> None:
        counts = f"{self.curating.asked:3} scheduled, {self.archived:3} archived"
        print(f"{time.strftime('%X')}  {counts}  {news}", file=sys.stderr, flush=True)

    def judge(self) -> bool:
        verdicts = Verdicts()

        def report(label: str, figure: str, wrong: Sequence[str]) -> None:
            verdicts.report(label, figure, met=not wrong, target=f"none of these {len(wrong)}")
            print(*(f"{'':17}{each}\n" for each in wrong[:40]), sep="", end="")

        self.holdings.observe()
        done, files = self.trouble.done, self.holdings.acknowledged
        kinds = ", ".join(f"{kind} {count}" for kind, count in done.items())
        report("faults", f"{done.total()}: {kinds}", [f"{each} never came" for each in self.trouble.coming])
        minutes = (time.monotonic() - self._began) / 60
        stuck = self.records.unfinished() + self.deaths + self.curating.refusals
        if absent := self.harvests - len(self.records.rows("SELECT 1 FROM harvests")):
            stuck.append(f"{absent} harvests were never made")
        report("archived", f"{self.archived} of {self.harvests} harvests, in {minutes:.1f} minutes", stuck)
        size = sum(size for size, _ in files.values()) / MB
        report("acknowledged", f"{len(files):,} files, {size:.0f} MB", list(self.holdings.losses()))
        report("deposited", "once each", list(self.holdings.repeats(self.curating.schedules)))
        # A run that stood still has missed its last rest, and earlier ones would show warming up as creep.
        if len(counts := self.creep.processes) > 2 and not stuck:
            growths = list(self.creep.growths())
            for growth in growths:
                verdicts.report("at rest", str(growth), met=not growth.has_crept, target="no creep")
            wrong = [f"{each} was not watched" for each in set(NAMES[2:]) - {each.name for each in growths}]
            wrong += ["one more process than before"] * (counts[-1] - max(counts[:-1]))
            report("processes", " then ".join(map(str, counts)), wrong)
        return not verdicts.missed


def main() -> None:
    parser = argparse.ArgumentParser(description=sys.modules["scripts.soak"].__doc__)
    parser.add_argument("--harvests", type=int, default=200)
    parser.add_argument("--faults", type=int, default=110)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--longest", type=float, default=60, metavar="SECONDS", help="of any fault")
    parser.add_argument("--logs", type=Path, metavar="DIR", help="keep each host's log here")
    options = parser.parse_args()
    isolate()
    os.environ["HARVESTRY_ADMIN_PASSWORD"] = PASSWORD
    # /run is this namespace's own, and goes with it.
    folder = Path(tempfile.mkdtemp(dir="/run"))
    logs = (options.logs or folder).absolute()
    logs.mkdir(parents=True, exist_ok=True)
    web = Web(math.ceil(options.harvests / HARVESTS_OF_A_TARGET), options.seed)
    with web.server:
        planned = faults.plan(options.faults, options.seed, options.longest)
        soak = Soak(Installation(folder, logs), options.harvests, planned, web)
        rests = [each for share in RESTS if (each := int(share * options.harvests)) >= WARM_AFTER]
        all(map(soak.run_to, [*rests, options.harvests]))
        sys.exit(0 if soak.judge() else 1)


if __name__ == "__main__":
    main()
