"""The store's runs. Each has a process of its own, apart from the places that other jobs take turns for."""

import logging
import os
import shutil
import signal
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from uuid import UUID

from digital_asset_store.batch.disk import Disk
from digital_asset_store.batch.ledger import NO_SPACE, File, Ledger
from digital_asset_store.batch.running import LocalPool, Pool, carry_on
from digital_asset_store.batch.settings import BatchSettings
from digital_asset_store.catalogue import Catalogue
from digital_asset_store.failover.paths import SalvagedPath
from digital_asset_store.failover.standby import stand_by, standing_by
from digital_asset_store.replicas import Replica
from digital_asset_store.results import Result
from harvestry_common.errors import Busy, HarvestryError, NotFound, Unavailable
from harvestry_common.files import lock, minding_space
from harvestry_common.leavings import is_older
from harvestry_common.processes import Child, describe_exit, stop_all
from wsdl.batch import BatchProgress, BatchStage

MOST_RUNNING = 2
MOST_CRASHES = 3
MOST_TRANSFERS = 6
REST_SECONDS = 10.0
FORGOTTEN_AFTER = 90 * 86400

log = logging.getLogger(__name__)

_ENDED = (BatchStage.FINISHED, BatchStage.FAILED)


@dataclass(frozen=True)
class Terms:
    store: Path
    run: UUID
    floor: int
    ticket: str

    @property
    def ledger(self) -> Ledger:
        return ledger_of(self.store, self.run)


def ledger_of(store: Path, run: UUID) -> Ledger:
    return Ledger(store / "batches" / str(run))


def stored_path(store: Path, file: File) -> Path:
    result = Result(store, UUID(file.place))
    if result.purged:
        raise NotFound("It has been purged since it was chosen.")
    if not file.sha256:
        raise NotFound("The store cannot list this result's files. Restore it, and make a new run.")
    return SalvagedPath(result.path(file.name))


def pruned_in(store: Path, file: File) -> frozenset[str]:
    if not file.pruned_by:
        return frozenset()
    with closing(Catalogue(Result(store, UUID(file.pruned_by)).indexed_catalogue())) as catalogue:
        return catalogue.pruned_in(stored_path(store, file))


class Batches:
    """It starts a run only when it is asked about it, so after a restart the core's next call resumes it."""

    def __init__(
        self, settings: BatchSettings | None = None, url: str = "", authority: Path | None = None
    ) -> None:
        self._setup = settings or BatchSettings(), url, authority
        self._running: dict[UUID, tuple[Child, int]] = {}
        self._resting: dict[UUID, float] = {}
        self._crashes: Counter[UUID] = Counter()
        self._lock = threading.Lock()
        # Workers get a few of the store's connections, and leave the rest to agents and archives.
        self.transfers = threading.Semaphore(MOST_TRANSFERS)

    def advance(self, terms: Terms, round: int) -> BatchProgress:
        run, ledger = terms.run, terms.ledger
        with self._lock:
            if run in self._running and (code := self._running[run][0].exit_code) is not None:
                self._after(run, ledger, code)
            if run not in self._running:
                ledger.begin_round(round)
            progress = ledger.progress()
            if run in self._running:
                # It may be ending an earlier round, or still be tidying.
                return replace(progress, stage=BatchStage.JOINING) if progress.stage in _ENDED else progress
            if progress.stage in _ENDED:
                return progress
            if time.monotonic() < self._resting.get(run, 0):
                return replace(progress, stage=BatchStage.WAITING, message=progress.message or NO_SPACE)
            if sum(child.exit_code is None for child, _ in self._running.values()) >= MOST_RUNNING:
                message = f"The store is working on {MOST_RUNNING} other runs, the most at one time."
                return replace(progress, stage=BatchStage.WAITING, message=message)
            child = Child(perform, terms, standing_by(terms.store), *self._setup)
            self._running[run] = child, progress.files_done
            return progress

    def _after(self, run: UUID, ledger: Ledger, code: int) -> None:
        done_before = self._running.pop(run)[1]
        progress = ledger.progress()
        if not code or progress.stage in _ENDED:
            self._crashes.pop(run, None)
            if progress.stage not in _ENDED:
                self._resting[run] = time.monotonic() + REST_SECONDS
            return
        self._crashes[run] = 1 if progress.files_done > done_before else self._crashes[run] + 1
        if self._crashes[run] >= MOST_CRASHES:
            del self._crashes[run]
            message = (
                f"The run's process {describe_exit(code)}, again and again. The store's log may say why."
            )
            ledger.note(BatchStage.FAILED, message)

    def is_running(self, run: UUID) -> bool:
        running = self._running.get(run)
        return running is not None and running[0].exit_code is None

    def stop(self, run: UUID) -> None:
        with self._lock:
            self._resting.pop(run, None)
            self._crashes.pop(run, None)
            running = self._running.pop(run, None)
        if running:
            stop_all([running[0]], 8)

    def close(self) -> None:
        with self._lock:
            stop_all(child for child, _ in self._running.values())


def remove_forgotten(store: Path) -> None:
    """The core deletes runs long before this. These are what a restored database has lost sight of."""
    for folder in (store / "batches").glob("*"):
        if is_older(folder, FORGOTTEN_AFTER):
            shutil.rmtree(folder, ignore_errors=True)


def perform(
    terms: Terms, replicas: list[Replica], settings: BatchSettings, url: str, authority: Path | None
) -> None:
    os.nice(10)
    stand_by(terms.store, replicas)
    # As an exception, so that the workers are ended too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    ledger, locate = terms.ledger, partial(stored_path, terms.store)
    disk = Disk(ledger.scratch, terms.floor)

    def open_pool() -> Pool:
        if not settings.dask_scheduler:
            return LocalPool(ledger, disk, locate, settings.processes)
        from digital_asset_store.batch.cluster import ClusterPool
        from digital_asset_store.batch.remote import Access

        access = Access(terms.run, url, terms.ticket, authority.read_bytes() if authority else b"")
        return ClusterPool(settings.dask_scheduler, ledger.order().job, access, locate)

    try:
        with (
            minding_space(NO_SPACE),
            lock(ledger.folder / "lock", "Its processes from before the store's restart are still ending."),
        ):
            carry_on(ledger, disk, open_pool, settings.time_limit, partial(pruned_in, terms.store))
    except KeyboardInterrupt:
        raise SystemExit(1) from None
    except Unavailable as reason:
        if not isinstance(reason, Busy):
            shutil.rmtree(ledger.scratch, ignore_errors=True)
        with suppress(Unavailable):
            ledger.note(BatchStage.WAITING, str(reason))
    except (HarvestryError, OSError) as error:
        ledger.note(BatchStage.FAILED, str(error))
