"""Indexing a job's files and sending them to the store. A file is removed only after its acknowledgement."""

import re
import shutil
from pathlib import Path

from harvest_agent import harvest_process
from harvest_agent.job import Job
from harvestry_common.processes import Child
from wsdl import transfers
from wsdl.asset_store import ASSET_STORE, AssetStore, StoredFile
from wsdl.client import connect
from wsdl.coordinator import Coordinator
from wsdl.jobs import JobEnding, Wanted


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
                for warc in sorted(job.folder.out.glob("*.warc.gz")):
                    self._send_warc(warc)
                if ended:
                    self._send_the_rest()
        if job.record.sealed:
            job.delivery_trouble = ""
            self._core.complete_job(job.report())
            # Before the record is written, which may need the space.
            shutil.rmtree(job.folder.out, ignore_errors=True)
            job.update(acknowledged=True)

    def _send_warc(self, warc: Path) -> None:
        self._send(warc, "warcs")
        cdxj = self._job.folder.path / f"{warc.name}.cdxj"
        if not cdxj.exists() and self._job.wait_for(Child(harvest_process.index, warc, cdxj)) is None:
            raise InterruptedError
        # If indexing failed, the store indexes what it can read and its check names the fault.
        if cdxj.exists():
            self._send(cdxj, "indexes")
        warc.unlink()
        cdxj.unlink(missing_ok=True)

    def _send_the_rest(self) -> None:
        job = self._job
        for path in sorted(job.folder.out.glob("[!.]*")):
            if path.is_file():
                self._send(path, "logs" if path.suffix == ".log" else "reports")
        summary = self._store().seal_result(job.record.destination.result, job.record.delivered)
        job.update(sealed=summary.result)

    def _send(self, path: Path, folder: str) -> None:
        job = self._job
        name = f"{folder}/{re.sub('^[^A-Za-z0-9]|[^A-Za-z0-9._-]', '0', path.name)[-200:]}"
        if any(file.name == name for file in job.record.delivered):
            return
        if name not in self._described:
            self._described[name] = transfers.describe(path, name)
        transfers.upload(self._store(), job.record.destination.result, self._described[name], path)
        job.update(delivered=[*job.record.delivered, self._described.pop(name)])
        job.delivery_trouble = ""

    def _store(self) -> AssetStore:
        destination = self._job.record.destination
        return connect(
            ASSET_STORE, destination.store_url, "ticket", destination.ticket, authority=self._authority
        )
