"""One job's state, shared by the threads that crawl it, deliver it and report on it."""

import shutil
import threading
from dataclasses import replace
from itertools import accumulate
from typing import Any

from harvest_agent.harvester import Directions
from harvest_agent.job_folder import JobFolder, JobRecord
from harvestry_common.files import minding_space
from harvestry_common.findings import Findings
from harvestry_common.forking import Starter
from harvestry_common.processes import Stoppable, stop_all
from harvestry_common.profile import Profile, from_assignments
from wsdl.jobs import Digests, JobReport, Order, Phase, Wanted

STARTER = Starter("the agent's processes", "harvest_agent.harvest_process", "harvest_agent.builtin.run")

DISK_FULL = "The agent's disk is full. Free some space on it."
FULL_BELOW_BYTES = 2**20
MAX_TEXT = 4000
MAX_TEXT_OF_MOVES = 80_000


class Job:
    def __init__(self, folder: JobFolder, record: JobRecord, closing: threading.Event) -> None:
        self.folder = folder
        self.record = record
        self.closing = closing
        self.crawling = False
        self.share = 0
        """Of the bandwidth, in bytes a second."""
        self.crawl_trouble = ""
        self.delivery_trouble = ""
        self._lock = threading.RLock()
        self._profile: tuple[int, Profile] | None = None

    @property
    def disk_is_full(self) -> bool:
        return shutil.disk_usage(self.folder.path.parent).free < FULL_BELOW_BYTES

    def update(self, **changes: Any) -> None:
        """On disk first: what the agent acts on, it also remembers."""
        with self._lock, minding_space(DISK_FULL):
            record = replace(self.record, **changes)
            if record != self.record:
                self.folder.write_record(record)
                self.record = record

    def obey(self, order: Order) -> None:
        with self._lock:
            self.update(excluded_since=sorted({*self.record.excluded_since, *order.excluded_since}))
            if (renewed := order.renewed) and renewed.number > self.record.logins_renewed:
                self.update(
                    plan=replace(self.record.plan, logins=renewed.logins), logins_renewed=renewed.number
                )
            if order.sequence > self.record.sequence:
                amended = order.amended or self.record.amended
                # Only a restored core, which has forgotten the abort, would wish for something else.
                wanted = Wanted.ABORT if self.record.wanted is Wanted.ABORT else order.wanted
                self.update(sequence=order.sequence, wanted=wanted, amended=amended, login_lapse="")
            if order.sequence == self.record.sequence:
                if self.record.digests is Digests.PREPARING:
                    self.update(digests=order.digests)
                # The store may have moved, or changed its secret, since the job began.
                self.update(destination=order.destination, amended=order.amended or self.record.amended)

    def note_lapse(self, lapse: str, of_logins: int) -> None:
        """Unless the logins have been replaced meanwhile."""
        with self._lock:
            if self.record.logins_renewed == of_logins:
                self.update(login_lapse=lapse)

    def amended(self, directions: Directions) -> Directions:
        """With the settings as curators have amended them, if they have."""
        if not (amended := self.record.amended):
            return directions
        if not self._profile or self._profile[0] != amended.number:
            profile = from_assignments((each.name, each.value) for each in amended.settings)
            self._profile = (amended.number, profile)
        return replace(directions, amendment=amended.number, profile=self._profile[1])

    def wait_for(self, child: Stoppable) -> int | None:
        """The child's exit code, or None if the agent is closing."""
        while child.exit_code is None:
            if self.closing.wait(0.02):
                stop_all([child])
                return None
        return child.exit_code

    @property
    def wants_bandwidth(self) -> bool:
        return self.record.wanted is Wanted.RUN and self.record.ending is None and not self.record.login_lapse

    def bandwidth_use(self) -> int | None:
        """In bytes a second. None while its share holds it back."""
        if not self.crawling:
            return 0
        progress = self.folder.read_progress()
        return None if progress.held_back else progress.bytes_per_second

    def report(self) -> JobReport:
        record = self.record
        progress = record.totals or self.folder.read_progress()
        if record.sealed:
            phase = Phase.DONE
        elif record.ending:
            phase = Phase.DELIVERING
        else:
            phase = Phase.PAUSED if record.wanted is Wanted.PAUSE and not self.crawling else Phase.CRAWLING
        crawl_waiting = ""
        if phase is Phase.CRAWLING:
            # On a full disk, the harvester cannot leave word that it is waiting.
            crawl_waiting = DISK_FULL if self.disk_is_full else self.crawl_trouble or progress.waiting
        return JobReport(
            attempt=record.attempt,
            result=record.sealed or record.destination.result,
            name=record.plan.name,
            sequence=record.sequence,
            phase=phase,
            done=progress.done,
            downloaded=progress.downloaded,
            captured=progress.captured,
            failed=progress.failed,
            left_out=progress.left_out,
            queued=progress.queued,
            bytes=progress.bytes,
            revisits=progress.revisits,
            saved=progress.saved,
            findings=_brief(progress.findings),
            digests_trouble=record.digests_trouble[:MAX_TEXT],
            seconds=progress.seconds,
            bytes_per_second=progress.bytes_per_second if self.crawling else 0,
            share=self.share if phase is Phase.CRAWLING else 0,
            held_back=progress.held_back and self.crawling,
            waiting=f"{crawl_waiting} {self.delivery_trouble}".strip()[:MAX_TEXT],
            exclusions_held=len(record.excluded_since),
            login_trouble=progress.login_trouble[:MAX_TEXT],
            login_lapse=record.login_lapse[:MAX_TEXT],
            amendment=progress.amendment,
            ending=record.ending,
            explanation=record.explanation[:MAX_TEXT],
        )


def _brief(findings: Findings) -> Findings:
    """Sites choose where their seeds lead, and a heartbeat that is too large is refused for all jobs."""
    lengths = accumulate(len(move.seed) + len(move.destination) for move in findings.moves)
    fitting = sum(length <= MAX_TEXT_OF_MOVES for length in lengths)
    more = findings.more_moves + len(findings.moves) - fitting
    return replace(findings, moves=findings.moves[:fitting], more_moves=more)
