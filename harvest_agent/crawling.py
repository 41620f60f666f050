"""Keeping a job's harvest process in step with what the core wants, and starting it again after a crash."""

import logging
from collections.abc import Callable
from dataclasses import replace

from harvest_agent import harvest_process
from harvest_agent.earlier import digest_file_for
from harvest_agent.harvester import Chromium, Crawl, Directions, Wish
from harvest_agent.job import DISK_FULL, STARTER, Job
from harvest_agent.settings import AgentSettings
from harvest_agent.turns import Lender
from harvestry_common import wording
from harvestry_common.errors import HarvestryError, Invalid
from harvestry_common.files import minding_space
from harvestry_common.processes import NOT_STARTED, describe_exit, stop_all
from harvestry_common.profile import from_assignments
from harvestry_common.site_logins import unseal
from harvestry_common.url_patterns import Pattern
from wsdl.jobs import Digests, JobEnding, JobPlan, Wanted
from wsdl.probes import ProbePlan
from wsdl.rendering import RenderPlan

CRASHES_ALLOWED = 3

_SECRET_CHANGED = "the agent's secret changed after the harvest began. Harvest again."
_WISHES = {Wanted.RUN: Wish.RUN, Wanted.PAUSE: Wish.SUSPEND, Wanted.STOP: Wish.STOP}

log = logging.getLogger(__name__)


def crawl_for(
    name: str, seeds: list[str], plan: JobPlan | ProbePlan | RenderPlan, settings: AgentSettings
) -> Crawl:
    """Refuses a setting or an exclusion that it cannot read, rather than crawl without it."""
    return Crawl(
        name=name,
        seeds=tuple(seeds),
        profile=from_assignments((setting.name, setting.value) for setting in plan.settings),
        exclusions=tuple(str(Pattern.parse(each)) for each in plan.exclusions),
        identity=plan.identity,
        allow_networks=tuple(settings.allow_networks),
        hosts={host.lower(): str(address) for host, address in settings.hosts.items()},
        proxy=settings.outbound_proxy(),
        logins=tuple(unseal(settings.secrets, each, otherwise=_SECRET_CHANGED) for each in plan.logins),
        min_free_bytes=settings.min_free,
        heritrix=settings.heritrix_setup(),
        browser=Chromium(
            program=settings.browser, sandbox=settings.browser_sandbox, memory=settings.browser_memory
        ),
        warc_bytes=settings.warc_size,
    )


class Crawling:
    def __init__(
        self, job: Job, settings: AgentSettings, directions: Callable[[], Directions], lender: Lender
    ) -> None:
        self._job = job
        self._lender = lender
        self._directions = directions
        self._directed: Directions | None = None
        self._settings = settings
        self._offered = 0
        self._crashes = 0
        self._furthest = 0

    def advance(self) -> None:
        """One turn: wait while paused, run the process once, or record how the crawl ended."""
        job = self._job
        wanted = job.record.wanted
        if wanted is Wanted.ABORT:
            self._end(JobEnding.ABORTED, "Aborted: what it had collected was discarded.")
        elif outcome := job.folder.read_outcome():
            job.update(
                ending=JobEnding(outcome.ending), explanation=outcome.explanation, totals=outcome.progress
            )
            self._log_ending()
        elif wanted is Wanted.PAUSE and not self._has_amendment_to_take_in():
            job.closing.wait(0.1)
        elif wanted is Wanted.RUN and (job.record.digests is Digests.PREPARING or job.record.login_lapse):
            job.closing.wait(0.05)
        else:
            try:
                record = job.record
                plan = record.plan
                crawl = crawl_for(plan.name, plan.seeds, plan, self._settings)
            except Invalid as error:
                self._end(JobEnding.CRASHED, f"This agent cannot run the harvest. {error}")
            else:
                earlier = digest_file_for(job, self._settings.tls_authority)
                if job.record.wanted is wanted:
                    crawl = replace(crawl, domains=tuple(plan.domains), template=plan.template)
                    self._run(
                        replace(crawl, earlier=earlier, patch=plan.patch), wanted, record.logins_renewed
                    )

    def _has_amendment_to_take_in(self) -> bool:
        """A paused crawl gets one go at each. If that comes to nothing, it takes it in when it resumes."""
        amended = self._job.record.amended
        if not amended or amended.number == self._offered:
            return False
        self._offered = amended.number
        return self._job.folder.read_progress().amendment != amended.number

    def _run(self, crawl: Crawl, wanted: Wanted, logins: int) -> None:
        job = self._job
        job.folder.crash_note.unlink(missing_ok=True)
        self._direct(wanted)
        with self._lender.line() as turns:
            child = STARTER.start(
                harvest_process.harvest,
                job.folder,
                crawl,
                trust_seeds=job.record.plan.trust_seeds,
                wish=_WISHES[wanted],
                turns=turns,
            )
        if wanted is Wanted.RUN:
            log.info("The harvester %s is crawling.", crawl.profile.harvester)
        job.crawling, job.crawl_trouble = wanted is not Wanted.PAUSE, ""
        try:
            while (code := child.exit_code) is None:
                if job.closing.wait(0.05) or job.record.wanted is not wanted:
                    return
                if job.record.logins_renewed != logins and (crawl.logins or job.record.plan.logins):
                    # It was paused and resumed faster than this loop could see.
                    return
                self._direct(wanted)
        finally:
            stop_all([child])
            job.crawling = False
        if wanted is Wanted.RUN and code == 0 and (lapse := job.folder.read_progress().login_lapse):
            job.note_lapse(lapse, logins)
        elif wanted is not Wanted.PAUSE and job.folder.read_outcome() is None and not job.closing.is_set():
            self._crashed(code, crawl)

    def _direct(self, wanted: Wanted) -> None:
        """A crawl that cannot be given its new directions must not go on under the old. But it may stop."""
        folder = self._job.folder
        try:
            if (directions := self._job.amended(self._directions())) != self._directed:
                with minding_space(DISK_FULL):
                    folder.write_directions(directions, self._directed)
                self._directed = directions
        except (HarvestryError, OSError):
            if wanted is not Wanted.STOP or not folder.directions_path.exists():
                raise

    def _crashed(self, code: int, crawl: Crawl) -> None:
        job = self._job
        if job.disk_is_full or code == NOT_STARTED:
            job.crawl_trouble = DISK_FULL if job.disk_is_full else f"The harvester {describe_exit(code)}."
            job.closing.wait(2)
            return
        progress = job.folder.read_progress()
        reached = progress.downloaded + progress.failed
        self._crashes = 1 if reached > self._furthest else self._crashes + 1
        self._furthest = max(self._furthest, reached)
        note = job.folder.crash_note
        cause = (
            f"it stopped with: {note.read_text()}" if note.exists() else f"its process {describe_exit(code)}"
        )
        log.warning("The harvester crashed: %s.", cause.rstrip("."))
        if self._crashes < CRASHES_ALLOWED:
            job.crawl_trouble = f"The harvester crashed ({cause}), and is starting again."
            job.closing.wait(0.5)
        elif self._salvage(crawl):
            self._end(
                JobEnding.CRASHED,
                f"The harvester crashed {CRASHES_ALLOWED} times without getting further; the last time, "
                f"{cause.rstrip('.')}. What it had captured is kept. The agent's log has the details.",
            )

    def _salvage(self, crawl: Crawl) -> bool:
        """Returns False if the agent is closing."""
        job = self._job
        while True:
            code = job.wait_for(STARTER.start(harvest_process.salvage, job.folder, crawl.profile.harvester))
            if code != NOT_STARTED:
                return code is not None
            job.crawl_trouble = f"The process that saves its captures {describe_exit(code)}."
            if job.closing.wait(2):
                return False

    def _end(self, ending: JobEnding, explanation: str) -> None:
        self._job.update(ending=ending, explanation=explanation, totals=self._job.folder.read_progress())
        self._log_ending()

    def _log_ending(self) -> None:
        report = self._job.report()
        level = logging.WARNING if report.ending is JobEnding.CRASHED else logging.INFO
        figures = f"{report.downloaded:,} downloaded, {report.failed:,} failed, {wording.size(report.bytes)}"
        log.log(level, "The crawl has ended (%s): %s. %s", report.ending, figures, report.explanation)
