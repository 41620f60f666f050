"""The step `patch`: an agent fetches a repair's URLs into a sealed result, which `derive` then adds."""

from dataclasses import dataclass
from functools import partial
from uuid import UUID

from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.core import Core
from core_server.database import fetch
from core_server.harvests.models import Reliance, Result
from core_server.harvests.patch_jobs import drop_patch_job
from core_server.harvests.patch_models import PatchJob
from core_server.harvests.receiving import ROBOT
from core_server.harvests.transitions import lock_result
from core_server.patching.outcomes import Outcome, outcomes_of
from core_server.patching.planning import name_urls, plan_job
from core_server.patching.services import job_of, situation_of, step_of
from core_server.repairs.models import Change, ChangeKind
from core_server.repairs.staging import repair_behind
from core_server.scheduling.patches import vacancy_for_patch
from core_server.workflow.models import OPEN
from core_server.workflow.robots import Assignment, Completed, Underway
from core_server.workflow.store_jobs import follow_job
from harvestry_common import wording
from harvestry_common.errors import Conflict, Unavailable
from wsdl.jobs import JobEnding


@dataclass(frozen=True)
class Patching:
    core: Core

    def patch(self, assignment: Assignment) -> Completed | Underway:
        store, silence = self.core.store, self.core.settings.silence
        with self.core.database.reading() as session:
            if job := job_of(session, fetch(session, Result, assignment.subject)):
                situation = situation_of(session, job, silence)
                silent = bool(job.agent and job.agent.is_silent(silence))
                movable = silent and bool(vacancy_for_patch(session, job.harvest, silence).agent)
                job_id, files, stopped = job.id, job.files, bool(job.stopped_because)
                gone, delivered = job.abandoned, job.closed
        if not job:
            return self._begin(assignment)
        summary = store.describe_result(files)
        if summary.purged or (not summary.sealed and not stopped and (gone or movable)):
            return self._start_again(job_id)
        if summary.sealed:
            return self._finish(assignment, job_id)
        if stopped and (gone or silent or delivered):
            self._abandon(job_id)
            store.seal_partial_result(files)
            return self._finish(assignment, job_id)
        if delivered:
            raise Conflict(
                "The agent has delivered the patch, but the store does not have it sealed. Check that the "
                "core uses the same store, or stop the patch to go on without it."
            )
        if situation.trouble:
            raise Unavailable(situation.text)
        return Underway(situation.text)

    def discard(self, assignment: Assignment) -> Completed:
        with self.core.database.reading() as session:
            files = fetch(session, PatchJob, assignment.subject).files
        self.core.store.purge_result(files)
        return Completed("What the patch had delivered is purged.")

    def _begin(self, assignment: Assignment) -> Completed | Underway:
        database, subject = self.core.database, assignment.subject
        with database.reading() as session:
            repair = repair_behind(session, subject)
            parent, fetched = repair.parent_id, repair.fetched_id
            urls = [each.url for each in _open_fetches(session, subject)]
        if stopped := assignment.parameters.get("stopped"):
            outcomes = dict.fromkeys(urls, Outcome(False, f"Not tried. {stopped}"))
        else:
            named = name_urls(self.core.store, parent, urls)
            with database.reading() as session:
                planned = plan_job(session, fetch(session, Result, subject), named)
            outcomes = {url: Outcome(False, f"Not fetched. {why}") for url, why in planned.refused.items()}
            if planned.job:
                with database.writing() as session:
                    _queue(session, subject, planned.job, outcomes)
                return Underway("The patch is about to start.")
        self.core.store.seal_partial_result(fetched)
        message = f"Nothing was fetched. {stopped or 'None of its URLs may be.'}"
        return Completed(message, partial(_record, subject, fetched, outcomes, message))

    def _abandon(self, job_id: UUID) -> None:
        with self.core.database.writing() as session:
            job = fetch(session, PatchJob, job_id)
            lock_result(session, job.result_id)
            job.abandon()

    def _start_again(self, job_id: UUID) -> Underway:
        with self.core.database.writing() as session:
            job = fetch(session, PatchJob, job_id)
            lock_result(session, job.result_id)
            if not job.superseded:
                drop_patch_job(session, job)
        return Underway("Its agent was lost, so the patch starts again.")

    def _finish(self, assignment: Assignment, job_id: UUID) -> Completed | Underway:
        store, subject = self.core.store, assignment.subject
        with self.core.database.reading() as session:
            job = fetch(session, PatchJob, job_id)
            files, cut_short = job.files, _cut_short(job)
            # The agent seals a moment before it says how the job ended.
            if job.agent and not (
                job.ending or job.abandoned or job.agent.is_silent(self.core.settings.silence)
            ):
                return Underway(f"The agent {job.agent.name} is delivering what it fetched.")
            urls = [each.url for each in _open_fetches(session, subject)]
            asked = len(repair_behind(session, subject).of_kind(ChangeKind.FETCH))
        indexing = follow_job(
            store,
            assignment,
            start=lambda: store.start_indexing(assignment.job_key, files),
            doing="The store is reading what was fetched.",
        )
        if isinstance(indexing, Underway):
            return indexing
        outcomes = outcomes_of(store, files, urls, cut_short)
        got = sum(each.succeeded for each in outcomes.values())
        message = f"Fetched {got:,} of {wording.counted(asked, 'URL')}. {cut_short}".strip()
        return Completed(message, partial(_record, subject, files, outcomes, message))


def _cut_short(job: PatchJob) -> str:
    if job.ending is JobEnding.FINISHED:
        return ""
    return job.stopped_because or job.explanation


def _open_fetches(session: Session, result_id: UUID) -> list[Change]:
    fetches = repair_behind(session, result_id).of_kind(ChangeKind.FETCH)
    return [each for each in fetches if each.succeeded is None]


def _tell(session: Session, result_id: UUID, outcomes: dict[str, Outcome]) -> None:
    for change in _open_fetches(session, result_id):
        if outcome := outcomes.get(change.url):
            change.succeeded, change.outcome = outcome.succeeded, outcome.words


def _queue(session: Session, result_id: UUID, job: PatchJob, refused: dict[str, Outcome]) -> None:
    result = lock_result(session, result_id)
    step = step_of(session, result)
    # A curator, or a robot that outlived its lease, may have been here since it was planned.
    if step.status in OPEN and "stopped" not in step.parameters and not job_of(session, result):
        session.add(job)
        _tell(session, result_id, refused)
        # Withdrawing one of them then holds this harvest too.
        for permission_id in job.permissions:
            session.merge(Reliance(permission_id=permission_id, harvest_id=result.harvest_id))


def _record(
    result_id: UUID, files: UUID, outcomes: dict[str, Outcome], message: str, session: Session
) -> None:
    result = lock_result(session, result_id)
    repair_behind(session, result_id).fetched_id = files
    _tell(session, result_id, outcomes)
    audit(session, ROBOT, "patch", result.harvest, f"The patch for result {result.number} ended. {message}")
