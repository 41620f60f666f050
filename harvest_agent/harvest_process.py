"""What runs in a harvest's own process, so that its crash touches neither the agent nor other harvests."""

import fcntl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from harvest_agent.harvester import Crawl, Directions, Ending, Progress, Wish, open_harvester
from harvest_agent.heeding import EXPLANATION, Heeding
from harvest_agent.job_folder import JobFolder
from harvest_agent.turns import Borrower
from harvestry_common.cdxj import write_index
from harvestry_common.errors import HarvestryError
from harvestry_common.files import make_folder, replacing
from harvestry_common.processes import stop_event


@dataclass
class _Control:
    folder: JobFolder
    wished: Wish
    suspend: threading.Event
    _directions: tuple[object, Directions] | None = None
    heeding: Heeding = field(default_factory=Heeding)

    def _stamp(self) -> object:
        status = self.folder.directions_path.stat()
        return (status.st_ino, status.st_mtime_ns, status.st_size)

    def directions(self) -> Directions:
        self.heeding.asked()
        stamp = self._stamp()
        if not self._directions or self._directions[0] != stamp:
            self._directions = (stamp, self.folder.read_directions(self._directions and self._directions[1]))
        return self._directions[1]

    def wish(self) -> Wish:
        if self.heeding.failed and self.wished is Wish.RUN:
            return Wish.STOP
        return Wish.SUSPEND if self.wished is Wish.RUN and self.suspend.is_set() else self.wished

    def report(self, progress: Progress) -> None:
        if not self._directions or self._directions[0] != self._stamp():
            self.heeding.behind(progress)
        # On a full disk the harvester waits, and says so when it can.
        with suppress(OSError):
            self.folder.write_progress(progress)


@contextmanager
def _owning(folder: JobFolder) -> Iterator[None]:
    make_folder(folder.out)
    with (folder.path / "harvest.lock").open("ab") as lock:
        # Blocks while the process of an agent that was killed is still closing its files.
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            yield
        except Exception as error:
            with suppress(OSError):
                folder.crash_note.write_text(str(error) if isinstance(error, HarvestryError) else repr(error))
            raise


def harvest(folder: JobFolder, crawl: Crawl, *, trust_seeds: bool, wish: Wish, turns: int) -> None:
    with _owning(folder):
        crawl = replace(crawl, turns=Borrower(turns))
        control = _Control(folder, wish, stop_event())
        if trust_seeds:
            from harvest_agent.builtin.guard import seed_networks

            crawl = replace(crawl, allow_networks=(*crawl.allow_networks, *seed_networks(crawl.seeds)))
        outcome = open_harvester(crawl.profile.harvester).harvest(crawl, folder.out, control)
        if control.heeding.failed and outcome.ending is Ending.STOPPED:
            outcome = replace(outcome, explanation=EXPLANATION)
        control.report(outcome.progress)
        if outcome.ending is not Ending.SUSPENDED:
            folder.write_outcome(outcome)


def salvage(folder: JobFolder, harvester: str) -> None:
    with _owning(folder):
        open_harvester(harvester).salvage(folder.out)


def index(warc: Path, cdxj: Path) -> None:
    with replacing(cdxj) as out:
        write_index([warc], out)
