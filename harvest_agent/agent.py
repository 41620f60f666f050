"""The agent's jobs. Each has a thread that minds its crawl and one that delivers, so none blocks another."""

import logging
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from uuid import UUID, uuid4

from harvest_agent.bandwidth import Bandwidth
from harvest_agent.crawling import Crawling
from harvest_agent.declaring import survey_harvesters
from harvest_agent.delivery import Delivery
from harvest_agent.harvester import Directions
from harvest_agent.job import DISK_FULL, Job
from harvest_agent.job_folder import FORMAT, JobFolder, JobRecord
from harvest_agent.lists import Lists
from harvest_agent.monitor import Readings, open_monitor
from harvest_agent.probes import Probes
from harvest_agent.rendering.renders import Renders
from harvest_agent.reserve import Reserve
from harvest_agent.settings import AgentSettings
from harvest_agent.throughput import Throughput
from harvest_agent.turns import Lender
from harvestry_common import wording
from harvestry_common.errors import HarvestryError, Malformed, NotFound, Unavailable
from harvestry_common.files import make_folder, minding_space, read_versioned, write_versioned
from harvestry_common.leavings import remove_drafts
from harvestry_common.log_context import about_harvest, for_harvest
from harvestry_common.processes import STOP_SECONDS
from wsdl.coordinator import Coordinator, Lack
from wsdl.jobs import AgentStatus, JobReport, Order

REMEMBER_SECONDS = 30 * 86400
SWEEP_SECONDS = 3600
LONGEST_PAUSE_SECONDS = 10.0

log = logging.getLogger(__name__)


class Agent:
    def __init__(self, settings: AgentSettings, core: Coordinator) -> None:
        self.settings = settings
        self.closing = threading.Event()
        self.heard = threading.Event()
        """Set once the core has answered a heartbeat."""
        self.lists = Lists(settings.folder, core)
        self.probes = Probes(settings, self.closing, self.lists)
        self.renders = Renders(settings, self.lists)
        self.bandwidth = Bandwidth(settings, self._bandwidth_uses)
        self._core = core
        self._reserve = Reserve(settings.folder / "reserve")
        self._folder = settings.folder / "jobs"
        self._jobs: dict[UUID, Job] = {}
        self._crawl_threads: list[threading.Thread] = []
        self._throughput = Throughput()
        self._lender = Lender()
        self._readings = Readings(open_monitor(settings))
        self._lock = threading.Lock()
        make_folder(self._folder)
        marker = settings.folder / "agent.json"
        if not marker.exists():
            write_versioned(marker, FORMAT, {"identity": str(uuid4())})
        self.identity = UUID(read_versioned(marker, FORMAT)["identity"])
        self._reserve.refill()

    @cached_property
    def harvesters(self) -> tuple[list[str], list[Lack]]:
        return survey_harvesters(self.settings)

    def resume_jobs(self) -> None:
        for path in sorted(self._folder.glob("*/job.json")):
            folder = JobFolder(path.parent, self._reserve)
            try:
                record = folder.read_record()
            except (Malformed, OSError) as error:
                log.error(
                    "The job in %s cannot be read, and waits for the core's plan: %s", folder.path, error
                )
                continue
            if not record.acknowledged:
                self._take_up(folder, record)
        self.sweep()

    def keep_sweeping(self) -> None:
        while not self.closing.wait(SWEEP_SECONDS):
            self.sweep()

    def sweep(self) -> None:
        """Removes the jobs that ended long ago, and the drafts of killed processes."""
        remove_drafts(self.settings.folder, deep=False)
        for path in self._folder.glob("*"):
            # With the lock, as a late order may bring the job back.
            with self._lock, suppress(HarvestryError, OSError):
                if JobFolder(path, self._reserve).is_spent(REMEMBER_SECONDS):
                    shutil.rmtree(path)
            remove_drafts(path, deep=False)
            remove_drafts(path / "out", deep=False)

    def obey(self, order: Order) -> JobReport:
        if order.plan:
            self.lists.bring_to(order.plan.restrictions)
        with about_harvest(order.destination.harvest), self._lock, minding_space(DISK_FULL):
            if self.closing.is_set():
                raise Unavailable("The agent is shutting down.")
            job = self._jobs.get(order.attempt)
            if job is None or job.record.acknowledged:
                job = self._open(order)
            job.obey(order)
            return job.report()

    def job(self, attempt: UUID) -> Job:
        if job := self._jobs.get(attempt):
            return job
        raise NotFound(f"The agent {self.settings.name} is not working on the job {attempt}.")

    def status(self) -> AgentStatus:
        with self._lock:
            jobs = list(self._jobs.values())
            self._jobs = {job.record.attempt: job for job in jobs if not job.record.acknowledged}
            bytes_per_second, urls_per_second = self._throughput.rates([job.report() for job in jobs])
            reports = [job.report() for job in self._jobs.values()]
        self._reserve.refill()
        free = shutil.disk_usage(self._folder).free
        waiting = self.lists.trouble
        if free < self.settings.min_free:
            floor = wording.size(self.settings.min_free)
            waiting = f"Its disk has {wording.size(free)} free, and it needs {floor} to crawl."
            log.warning("The agent's crawls wait. %s", waiting)
        return AgentStatus(
            free_bytes=free,
            least_free_bytes=self.settings.min_free,
            bytes_per_second=bytes_per_second,
            urls_per_second=urls_per_second,
            waiting=waiting,
            jobs=reports,
            bandwidth_table=self.bandwidth.version,
            machine=self._readings.latest(),
        )

    def close(self) -> None:
        """Crawls are suspended. An upload under way is just dropped, as it resumes from its offset."""
        with self._lock:
            self.closing.set()
        self.renders.close()
        for thread in self._crawl_threads:
            thread.join(STOP_SECONDS + 1)

    def _open(self, order: Order) -> Job:
        folder = JobFolder(self._folder / str(order.attempt), self._reserve)
        if known := self._record_in(folder, order):
            # Done already: the order is late, or the core was restored from a backup. Tell it again.
            record = replace(known, acknowledged=False)
        elif order.plan:
            record = JobRecord(
                attempt=order.attempt,
                plan=order.plan,
                destination=order.destination,
                sequence=order.sequence,
                wanted=order.wanted,
                excluded_since=order.excluded_since,
                amended=order.amended,
                digests=order.digests,
            )
        else:
            raise NotFound(f"The agent does not have the job {order.attempt}. Send its plan with the order.")
        folder.write_record(record)
        return self._take_up(folder, record)

    def _record_in(self, folder: JobFolder, order: Order) -> JobRecord | None:
        """A plan can stand in for a damaged record: the crawl has its own state, and the store its files."""
        try:
            return folder.read_record()
        except FileNotFoundError:
            return None
        except (Malformed, OSError):
            if order.plan:
                aside = folder.set_record_aside()
                log.warning("%s goes on. Its damaged record is kept as %s.", order.plan.name, aside)
            return None

    def _take_up(self, folder: JobFolder, record: JobRecord) -> Job:
        job = self._jobs[record.attempt] = Job(folder, record, self.closing)
        self._throughput.start_from(job.report())
        crawling = Crawling(job, self.settings, lambda: self._directions_for(job), self._lender)
        delivery = Delivery(job, self._core, self.settings.tls_authority)

        def crawl() -> None:
            while job.record.ending is None and not self.closing.is_set():
                if trouble := self._attempt(crawling.advance, record):
                    job.crawl_trouble = trouble
                    self.closing.wait(2)

        def deliver() -> None:
            pause = 0.0
            while not job.record.acknowledged and not self.closing.wait(pause):
                job.delivery_trouble = self._attempt(delivery.advance, record)
                pause = min(max(pause * 2, 0.5), LONGEST_PAUSE_SECONDS) if job.delivery_trouble else 0.1

        harvest = record.destination.harvest
        log.info("Took up the job %s.", record.attempt, extra={"harvest": harvest})
        thread = threading.Thread(target=for_harvest(harvest, crawl), daemon=True)
        self._crawl_threads = [each for each in self._crawl_threads if each.is_alive()] + [thread]
        thread.start()
        threading.Thread(target=for_harvest(harvest, deliver), daemon=True).start()
        return job

    def _bandwidth_uses(self) -> dict[UUID, int | None]:
        jobs = self._jobs.copy()
        return {attempt: job.bandwidth_use() for attempt, job in jobs.items() if job.wants_bandwidth}

    def _directions_for(self, job: Job) -> Directions:
        record = job.record
        job.share = self.bandwidth.share_of(record.attempt)
        return Directions(
            restrictions=self.lists.for_crawling() if record.plan.restrictions else self.lists.current,
            exclusions=tuple(record.excluded_since),
            bytes_per_second=job.share,
        )

    def _attempt(self, turn: Callable[[], None], record: JobRecord) -> str:
        """Nothing may end a job's thread. Returns what went wrong, which the harvest's page shows."""
        try:
            turn()
        except Exception as error:
            expected = isinstance(error, HarvestryError | OSError)
            trouble = str(error) if expected else f"The agent met an unexpected error: {error!r}."
            if not self.closing.is_set():
                log.warning("The job %s is waiting. %s", record.attempt, trouble, exc_info=not expected)
            return trouble
        return ""
