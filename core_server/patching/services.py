"""Patching with one click, following a patch, and stopping it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.agents.halts import halt_on_fetching
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.columns import now
from core_server.harvests.finding import result_numbered
from core_server.harvests.models import Result
from core_server.harvests.patch_models import PatchJob
from core_server.harvests.transitions import lock_harvest
from core_server.patching.permitting import standing_permissions
from core_server.repairs import changes, staging
from core_server.repairs.models import Change, ChangeKind, Repair
from core_server.scheduling.patches import vacancy_for_patch
from core_server.scheduling.situation import Situation
from core_server.workflow import steps
from core_server.workflow.models import SETTLED, Step, StepStatus
from harvestry_common import wording
from harvestry_common.errors import Conflict, NotFound
from harvestry_common.urls import resolve
from wsdl.jobs import Phase, Wanted

STEP = "patch"


def fetches_of(missed: Iterable[str]) -> list[Change]:
    """For URLs that a result names, which may be longer than a seed. What cannot be fetched is dropped."""
    urls = (url for each in missed if len(each) <= changes.LONGEST_URL and (url := resolve(each, each)))
    return [
        Change(kind=ChangeKind.FETCH, url=url, fingerprint=changes.fingerprint(url))
        for url in dict.fromkeys(urls)
    ]


def patch(
    session: Session, actor: Actor, harvest_id: int, number: int, fetches: Sequence[Change], note: str
) -> Result:
    """A repair of its own. A second click leads to the patch that the first began."""
    parent = staging.open_to_repair(session, actor, harvest_id, number)
    standing_permissions(session, parent)
    if not fetches:
        raise Conflict(f"Result {number} has no gaps that could be fetched.")
    wanted = {each.url for each in fetches}
    for result in patches_under_way(session, parent):
        if wanted <= {
            each.url for each in staging.repair_behind(session, result.id).of_kind(ChangeKind.FETCH)
        }:
            return result
    return staging.apply_apart(session, actor, harvest_id, number, fetches, note)


def patches_under_way(session: Session, parent: Result) -> Sequence[Result]:
    unsettled = (
        select(Result).join(Repair, Repair.result_id == Result.id).join(Step, Step.subject_id == Result.id)
    )
    return session.scalars(
        unsettled.where(Repair.parent_id == parent.id, Step.name == STEP, Step.status.not_in(SETTLED))
    ).all()


def step_of(session: Session, result: Result) -> Step:
    for step in steps.steps_of(session, [result.id], STEP):
        return step
    raise NotFound(f"Result {result.number} was not made by fetching anything again.")


def job_of(session: Session, result: Result) -> PatchJob | None:
    """The one that counts."""
    return session.scalar(select(PatchJob).where(PatchJob.result_id == result.id, ~PatchJob.superseded))


def stop(session: Session, actor: Actor, harvest_id: int, number: int) -> None:
    """The repair goes on with what was fetched. Stopped again, it no longer waits for the agent."""
    harvest = lock_harvest(session, harvest_id)
    actor.require(Privilege.ENDORSE_HARVEST, over=harvest)
    result = result_numbered(harvest, number)
    step, job = step_of(session, result), job_of(session, result)
    if step.status in SETTLED:
        raise Conflict("The patch has ended already.")
    reason = f"{actor.name} stopped the patch."
    if job and (job.waiting or job.closed) and job.stopped_because:
        job.abandon()
    elif job:
        job.stop(reason)
    step.parameters = step.parameters | {"stopped": reason}
    if step.status is StepStatus.EXCEPTION:
        steps.retry(step)
    steps.hurry(session, result.id, STEP)
    audit(session, actor, "stop_patch", harvest, f"Stopped the patch for result {number}.")


@dataclass(frozen=True)
class Progress:
    situation: Situation
    under_way: bool
    stopped: bool
    job: PatchJob | None


def progress_of(session: Session, actor: Actor, result: Result, silence: timedelta) -> Progress:
    actor.require(Privilege.VIEW_RECORDS, over=result.harvest)
    step, job = step_of(session, result), job_of(session, result)
    under_way = step.status not in SETTLED
    if step.status is StepStatus.EXCEPTION:
        situation = Situation(f"The patch failed. {step.message}", trouble=True, failed_step=step)
    elif under_way and job and not (job.closed or job.abandoned):
        situation = situation_of(session, job, silence)
    else:
        held_up = step.status is StepStatus.WAITING and bool(step.message)
        situation = Situation(step.message or "The patch is being planned.", trouble=held_up)
    return Progress(situation, under_way, "stopped" in step.parameters, job)


def situation_of(session: Session, job: PatchJob, silence: timedelta) -> Situation:
    """Of one that is queued or on its agent."""
    harvest, agent = job.harvest, job.agent
    if agent is None:
        reason = vacancy_for_patch(session, harvest, silence).reason
        return Situation(reason or "The patch is about to start.", trouble=bool(reason))
    if agent.is_silent(silence):
        return Situation(
            f"The agent {agent.name} has been silent for "
            f"{wording.duration((now() - agent.heard_at).total_seconds())}. The patch continues when it "
            "returns, or starts again once another agent is free.",
            trouble=True,
        )
    if job.wanted is Wanted.PAUSE and not job.ending:
        halt = halt_on_fetching(session)
        why = halt.notice(harvest.agency.zone) if halt else f"The harvest is held. {harvest.hold}"
        return Situation(f"{why} The patch goes on by itself afterwards.", trouble=True)
    if job.waiting:
        return Situation(job.waiting, trouble=True)
    if job.ending or job.wanted is Wanted.STOP:
        return Situation(f"The agent {agent.name} is delivering what it fetched.")
    if job.phase is not Phase.CRAWLING:
        return Situation(f"The agent {agent.name} is starting the patch.")
    pace = ", as fast as its share of the bandwidth allows" if job.held_back else ""
    return Situation(f"The agent {agent.name} is fetching{pace}: {job.done:,} tried, {job.queued:,} to go.")
