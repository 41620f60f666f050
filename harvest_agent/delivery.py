"""Indexing a job's files and sending them to the store. A file is removed only after its acknowledgement."""

import logging
import re
import shutil
from dataclasses import replace
from pathlib import Path

from harvest_agent import harvest_process
from harvest_agent.job import STARTER, Job
from harvestry_common import wording
from harvestry_common.errors import Conflict, NoSpace
from wsdl import transfers
from wsdl.asset_store import ASSET_STORE, AssetStore, Purged, StoredFile
from wsdl.client import connect
from wsdl.coordinator import Coordinator
from wsdl.jobs import JobEnding, Wanted

LOST_NAMED = 10

log = logging.getLogger(__name__)


class Delivery:
    def __init__(self, job: Job, core: Coordinator, authority: Path | None) -> None:
        self._job = job
        self._core = core
        self._authority = authority
        self._described: dict[str, StoredFile] = {}

    def advance(self) -> None:
        """Do what can be done now. Whatever raises is tried again in a later turn."""
        job = self._job
        # Read before looking at the folder, so that no file closes unseen between the look and the seal.
        ended = job.record.ending is not None
        if job.record.sealed is None:
            if job.record.wanted is Wanted.ABORT:
                if ended:
                    job.update(ending=JobEnding.ABORTED, sealed=job.record.destination.result)
            else:
                try:
                    for warc in sorted(job.folder.out.glob("*.warc.gz")):
                        self._send_warc(warc)
                    if ended:
                        self._send_the_rest()
                except Purged:
                    # The core has given the result up for good, so there is nowhere to deliver to.
                    job.update(wanted=Wanted.ABORT)
        if job.record.sealed:
            job.delivery_trouble = ""
            self._core.complete_job(job.report())
            # Before the record is written, which may need the space.
            shutil.rmtree(job.folder.out, ignore_errors=True)
            job.update(acknowledged=True, plan=replace(job.record.plan, logins=[]))
            log.info("The job is over, and the core has been told. Its result is %s.", job.record.sealed)

    def _send_warc(self, warc: Path) -> None:
        self._send(warc, "warcs")
        cdxj = self._job.folder.path / f"{warc.name}.cdxj"
        if not cdxj.exists() and self._job.wait_for(STARTER.start(harvest_process.index, warc, cdxj)) is None:
            raise InterruptedError
        # If indexing failed, the store indexes what it can read and its check names the fault.
        if cdxj.exists():
            self._send(cdxj, "indexes")
        warc.unlink()
        cdxj.unlink(missing_ok=True)

    def _send_the_rest(self) -> None:
        job = self._job
        kept = {
            path: "logs" if path.suffix == ".log" else "reports"
            for path in sorted(job.folder.out.glob("[!.]*"))
            if path.is_file()
        }
        for path, folder in kept.items():
            self._send(path, folder)
        try:
            summary = self._store().seal_result(job.record.destination.result, job.record.delivered)
        except Conflict:
            if not self._note_losses({_name_for(*each) for each in kept.items()}):
                raise
        else:
            job.update(sealed=summary.result)

    def _note_losses(self, at_hand: set[str]) -> bool:
        """Strike off what the store has lost. The next turn sends again what it can, and seals the rest."""
        job, record = self._job, self._job.record
        missing = [file for file in record.delivered if not self._is_stored(file)]
        changes: dict[str, object] = {"delivered": [each for each in record.delivered if each not in missing]}
        if gone := [file.name for file in missing if file.name not in at_hand]:
            more = f" and {len(gone) - LOST_NAMED:,} more" if len(gone) > LOST_NAMED else ""
            changes["ending"] = JobEnding.CRASHED
            changes["explanation"] = (
                f"The store lost {wording.counted(len(gone), 'file')} that it had acknowledged and the agent "
                f"no longer has: {', '.join(gone[:LOST_NAMED])}{more}. The rest is kept. Have the store's "
                f"disk checked, and harvest again. {record.explanation}"
            )
        job.update(**changes)
        return bool(missing)

    def _is_stored(self, file: StoredFile) -> bool:
        try:
            return self._store().offer_file(self._job.record.destination.result, file).stored
        except (Conflict, NoSpace):
            return False

    def _send(self, path: Path, folder: str) -> None:
        job = self._job
        name = _name_for(path, folder)
        if any(file.name == name for file in job.record.delivered):
            return
        if name not in self._described:
            self._described[name] = transfers.describe(path, name)
        transfers.upload(self._store(), job.record.destination.result, self._described[name], path)
        log.info("Delivered %s (%s).", name, wording.size(self._described[name].size))
        job.update(delivered=[*job.record.delivered, self._described.pop(name)])
        job.delivery_trouble = ""

    def _store(self) -> AssetStore:
        destination = self._job.record.destination
        return connect(
            ASSET_STORE, destination.store_url, "ticket", destination.ticket, authority=self._authority
        )


def _name_for(path: Path, folder: str) -> str:
    return f"{folder}/{re.sub('^[^A-Za-z0-9]|[^A-Za-z0-9._-]', '0', path.name)[-200:]}"
