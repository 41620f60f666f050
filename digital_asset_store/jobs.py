"""Long operations, each in a process of its own. A restart forgets keys, so every job is repeatable."""

import logging
import os
import pickle
import shutil
import signal
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from uuid import UUID, uuid4

from digital_asset_store.failover.standby import stand_by, standing_by
from digital_asset_store.replicas import Replica
from digital_asset_store.stalls import Stall
from digital_asset_store.volumes import changeable_folders
from harvestry_common.errors import Busy, HarvestryError, NotFound, Unavailable
from harvestry_common.files import minding_space
from harvestry_common.forking import Forked, Starter
from harvestry_common.log_context import about_harvest, current_harvest, harvest_named_in
from harvestry_common.processes import NOT_STARTED, describe_exit, stop_all
from wsdl.asset_store import JobStatus, StoreJob

Work = Callable[[], StoreJob]

MAX_RUNNING = 4
MAX_IN_BACKGROUND = 2
KEEP_SECONDS = 3600

log = logging.getLogger(__name__)

_NO_SPACE = "The store's disk is full. Free some space on it."
_EXIT_NO_SPACE = 75
_HUNG = (
    "The job did nothing for hours, and was ended. Check that the store's volumes, its replicas and the "
    "archive all answer."
)

STARTER = Starter("the store's processes", "digital_asset_store.soap")  # and with it the code of every job


@dataclass
class _Job:
    subject: object
    child: Forked
    in_background: bool
    apart: bool
    name: str
    harvest: int | None
    answer: StoreJob | None = None
    ended: float = 0.0
    stall: Stall = field(default_factory=Stall)


class Jobs:
    def __init__(self, store: Path) -> None:
        self._store = store
        self._folder = store / "jobs"
        self._jobs: dict[UUID, _Job] = {}
        self._kept_from: set[object] = set()
        self._lock = threading.Lock()
        _clear_leavings(store)

    def start(
        self, key: UUID, subject: object, work: Work, *, in_background: bool = False, apart: bool = False
    ) -> StoreJob:
        """Only one job at a time works on a subject. A job that did not succeed is started afresh.

        Jobs in the background have places of their own, so they keep no repair or deposit waiting.
        A job that runs `apart` takes no place at all: only its subject limits it.
        """
        with self._lock:
            self._collect()
            if (known := self._jobs.get(key)) and (not known.answer or known.answer.status is JobStatus.DONE):
                return known.answer or StoreJob(JobStatus.RUNNING)
            running = [job for job in self._jobs.values() if job.answer is None]
            alike = sum(job.in_background == in_background and not job.apart for job in running)
            is_full = not apart and alike >= (MAX_IN_BACKGROUND if in_background else MAX_RUNNING)
            if is_full or self._is_taken(subject):
                return StoreJob(JobStatus.WAITING, "The store is busy with other jobs.")
            harvest = current_harvest() or harvest_named_in(self._store, str(subject))
            with about_harvest(harvest):
                child = STARTER.start(
                    _perform, work, self._folder / str(key), in_background, standing_by(self._store)
                )
            self._jobs[key] = _Job(subject, child, in_background, apart, _name_of(work), harvest)
            return StoreJob(JobStatus.RUNNING)

    def run(
        self, subject: object, work: Work, stop: threading.Event, *, in_background: bool = False
    ) -> StoreJob:
        """For the store's own threads: start a job, and wait until it ends or `stop` is set."""
        job = self.start(key := uuid4(), subject, work, in_background=in_background)
        while job.status is JobStatus.RUNNING and not stop.wait(0.05):
            job = self.get(key)
        return job

    def get(self, key: UUID) -> StoreJob:
        with self._lock:
            self._collect()
            if key not in self._jobs:
                raise NotFound(f"The store knows no job {key}. Start it again.")
            return self._jobs[key].answer or StoreJob(JobStatus.RUNNING)

    def forget(self, key: UUID) -> None:
        """Of a job that has ended, so that its key can start another."""
        with self._lock:
            if key in self._jobs and self._jobs[key].answer:
                del self._jobs[key]

    @contextmanager
    def kept_from(self, subjects: Collection[object]) -> Iterator[None]:
        """No job works on these during the block. One that does is left to end, as it may be a deposit."""
        with self._lock:
            self._collect()
            if any(map(self._is_taken, subjects)):
                raise Busy("The store is working on this result. Try again shortly.")
            self._kept_from.update(subjects)
        # Without the lock: the block may hang on a dead volume, and other subjects' jobs must go on.
        try:
            yield
        finally:
            with self._lock:
                self._kept_from.difference_update(subjects)

    def close(self) -> None:
        with self._lock:
            stop_all(job.child for job in self._jobs.values())

    def _is_taken(self, subject: object) -> bool:
        working = (job.subject for job in self._jobs.values() if job.answer is None)
        return subject in self._kept_from or subject in working

    def _collect(self) -> None:
        now = time.monotonic()
        for key, job in list(self._jobs.items()):
            if job.answer is None:
                path = self._folder / str(key)
                if answer := _answer_of(job, path):
                    job.answer, job.ended = answer, now
                    _log_end(job, answer)
                    path.unlink(missing_ok=True)
            elif now - job.ended > KEEP_SECONDS:
                del self._jobs[key]


def _answer_of(job: _Job, path: Path) -> StoreJob | None:
    if (code := job.child.exit_code) is None:
        if not ((pid := job.child.pid) and job.stall.has_lasted(pid)):
            return None
        # It is not waited for: the kernel may hold it as long as the disk is gone, but it runs no more.
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
        return StoreJob(JobStatus.FAILED, _HUNG)
    if code == 0 and path.exists():
        answer: StoreJob = pickle.loads(path.read_bytes())
        return answer
    if code == _EXIT_NO_SPACE:
        return StoreJob(JobStatus.WAITING, _NO_SPACE)
    status = JobStatus.WAITING if code == NOT_STARTED else JobStatus.FAILED
    return StoreJob(status, f"The job's process {describe_exit(code)}.")


def error_of(job: StoreJob) -> HarvestryError:
    """Of one that failed, or has to wait."""
    return (Unavailable if job.status is JobStatus.WAITING else HarvestryError)(job.message)


def _name_of(work: Work) -> str:
    return str(getattr(getattr(work, "func", work), "__name__", "")).strip("_")


def _log_end(job: _Job, answer: StoreJob) -> None:
    # Whoever happens to ask collects the ends of all jobs, whatever harvest it is working for.
    with about_harvest(job.harvest):
        if answer.status is not JobStatus.DONE:
            outcome = "failed" if answer.status is JobStatus.FAILED else "has to wait"
            log.warning("The job %s %s. %s", job.name, outcome, answer.message)
        elif job.harvest:
            log.info("The job %s is done. %s", job.name, answer.message)


def _clear_leavings(store: Path) -> None:
    """Jobs end with the store, and get no time to tidy."""
    for pattern in ("jobs/*", "catalogues/.*.tmp", "comparisons/.*.tmp", "digests/.*.tmp", "packages/.*.tmp"):
        for file in store.glob(pattern):
            file.unlink(missing_ok=True)
    for folder in (it for volume in changeable_folders(store) for it in volume.glob("packages/*")):
        if folder.is_dir():
            shutil.rmtree(folder, ignore_errors=True)


def _perform(work: Work, answer_path: Path, in_background: bool, replicas: list[Replica]) -> None:
    stand_by(answer_path.parents[1], replicas)
    if in_background:
        os.nice(10)
    try:
        with minding_space(_NO_SPACE):
            answer = work()
    except Unavailable as reason:
        answer = StoreJob(JobStatus.WAITING, str(reason))
    except (HarvestryError, OSError) as error:
        answer = StoreJob(JobStatus.FAILED, str(error))
    except Exception as error:
        log.exception("A job failed.")
        answer = StoreJob(
            JobStatus.FAILED, f"The store met an unexpected error ({error!r}). Its log has more."
        )
    try:
        answer_path.write_bytes(pickle.dumps(answer))
    except OSError:
        raise SystemExit(_EXIT_NO_SPACE) from None
