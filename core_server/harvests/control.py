"""What a curator can do to a harvest before it is reviewed. The agent learns of it through its orders."""

from collections import Counter
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.agents.channels import Kind, is_of_kind, kind_of
from core_server.agents.halts import halt_on_fetching
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.columns import now
from core_server.database import fetch
from core_server.harvests.excluding import pass_on_exclusions
from core_server.harvests.finding import harvest_steps
from core_server.harvests.gate import refusal_to_resume
from core_server.harvests.lifecycle import BARRED_BY_A_HOLD, LIFECYCLE, Action, State
from core_server.harvests.models import Attempt, Harvest, ResultState
from core_server.harvests.patch_models import PatchJob
from core_server.harvests.receiving import begin_receiving
from core_server.harvests.transitions import harvest_open_to, lock_harvest, take
from core_server.workflow import steps
from core_server.workflow.models import OPEN, SETTLED, Step, StepStatus
from harvestry_common.errors import Conflict, NotFound
from wsdl.jobs import Wanted

ORDERS = {
    Action.PAUSE: (Wanted.PAUSE, "Paused the harvest."),
    Action.RESUME: (Wanted.RUN, "Resumed the harvest."),
    Action.STOP: (Wanted.STOP, "Stopped the harvest, keeping what it had collected."),
    Action.ABORT: (Wanted.ABORT, "Aborted the harvest."),
}


def actions_open(actor: Actor, harvest: Harvest, silence: timedelta) -> set[Action]:
    actions = {
        action
        for action, transition in LIFECYCLE.items()
        if harvest.state in transition.sources
        and transition.privilege
        and actor.may(transition.privilege, over=harvest)
    }
    if not is_stranded(harvest, silence):
        actions.discard(Action.MOVE)
        if not (harvest.state is State.STOPPING and _is_held_up(harvest)):
            actions.discard(Action.GIVE_UP)
    if harvest.attempt and harvest.attempt.paused_with_all:
        actions.discard(Action.RESUME)
    if not harvest.reviewable or harvest.is_test:
        actions.discard(Action.ENDORSE)
    if Action.WITHDRAW in actions and deposit_has_begun(harvest):
        actions.discard(Action.WITHDRAW)
    if harvest.in_snapshot or harvest.is_import:
        actions.discard(Action.RETRY)
    if harvest.hold:
        actions.difference_update(BARRED_BY_A_HOLD)
    return actions


def deposit_has_begun(harvest: Harvest) -> bool:
    """The store has been asked to hand the package over, and may yet do so."""
    session = Session.object_session(harvest)
    assert session
    deposits = steps.steps_of(session, [result.id for result in harvest.results], "deposit")
    return any(each.status in OPEN and each.parameters.get("begun") for each in deposits)


def is_stranded(harvest: Harvest, silence: timedelta) -> bool:
    """Its agent has fallen silent without delivering."""
    attempt = harvest.attempt
    return bool(
        attempt
        and not (attempt.closed or attempt.abandoned)
        and attempt.agent
        and attempt.agent.is_silent(silence)
        and attempt.result.files is None
    )


def _is_held_up(harvest: Harvest) -> bool:
    """Its agent cannot deliver, or one of its steps has failed."""
    attempt = harvest.attempt
    return bool(attempt and ((attempt.waiting and not attempt.abandoned) or _failed_steps(attempt)))


def _failed_steps(attempt: Attempt) -> list[Step]:
    session = Session.object_session(attempt)
    assert session
    return [
        each for each in steps.steps_of(session, [attempt.result.id]) if each.status is StepStatus.EXCEPTION
    ]


def steer(session: Session, actor: Actor, harvest_id: int, action: Action) -> None:
    """Pause, resume, stop or abort."""
    wanted, message = ORDERS[action]
    harvest = harvest_open_to(session, actor, harvest_id, action)
    if action is Action.RESUME:
        _check_may_resume(session, harvest)
        pass_on_exclusions(session, harvest)
    take(session, actor, harvest, action, message)
    harvest.explanation = ""
    if attempt := harvest.attempt:
        attempt.want(wanted)
        if action is Action.ABORT:
            attempt.result.state, attempt.ended_at = ResultState.ABORTED, now()


def _check_may_resume(session: Session, harvest: Harvest) -> None:
    if halt := halt_on_fetching(session):
        raise Conflict(f"{halt.notice(harvest.agency.zone)} None can be resumed until they all are.")
    if refusal := refusal_to_resume(session, harvest):
        raise Conflict(refusal)
    assert harvest.attempt and harvest.attempt.agent
    agent, kind = harvest.attempt.agent, kind_of(session, harvest.channel)
    if crawls_by_agent(session, kind).get(agent.id, 0) >= agent.most_of(kind):
        raise Conflict(f"The agent {agent.name} is running all that it may. Resume this when one has ended.")


def crawls_by_agent(session: Session, kind: Kind = Kind.SELECTIVE) -> dict[int, int]:
    """A paused harvest has no process, and takes no slot. A patch takes a selective one."""
    crawling = (~Attempt.closed, ~Attempt.superseded, Attempt.ending.is_(None), Attempt.wanted == Wanted.RUN)
    of_kind = select(Attempt.agent_id).join(Attempt.harvest).where(is_of_kind(Harvest.channel, kind))
    if kind is Kind.SNAPSHOT:
        return Counter(filter(None, session.scalars(of_kind.where(*crawling))))
    patching = select(PatchJob.agent_id).where(
        *PatchJob.under_way(Wanted.RUN), PatchJob.agent_id.is_not(None)
    )
    return Counter(filter(None, session.scalars(of_kind.where(*crawling).union_all(patching))))


def give_up(session: Session, actor: Actor, harvest_id: int, silence: timedelta) -> None:
    """Stop waiting, and go on with what the store has. If that cannot be read, the harvest fails."""
    harvest = harvest_open_to(session, actor, harvest_id, Action.GIVE_UP)
    if Action.GIVE_UP not in actions_open(actor, harvest, silence):
        raise Conflict("Nothing is holding the harvest up any more, so it goes on as it was.")
    assert harvest.attempt
    if failed := _failed_steps(harvest.attempt):
        harvest.explanation = f"The step “{failed[0].name}” failed. {failed[0].message}"
        for step in steps.steps_of(session, [harvest.attempt.result.id]):
            if step.status not in SETTLED:
                step.end(StepStatus.SKIPPED, step.message)
        harvest.attempt.abandoned, harvest.attempt.result.state = True, ResultState.EMPTY
        take(session, actor, harvest, Action.FAIL, f"Gave up on the harvest. {harvest.explanation}")
    else:
        abandon(session, actor, harvest)


def abandon(session: Session, actor: Actor, harvest: Harvest) -> None:
    attempt = harvest.attempt
    assert attempt
    explanation = f"It ended with what the agent {attempt.agent_name} had delivered."
    take(session, actor, harvest, Action.GIVE_UP, f"Stopped waiting for the agent. {explanation}")
    attempt.abandoned, attempt.explanation, attempt.ended_at = True, explanation, attempt.ended_at or now()
    _keep_what_came(session, attempt)


def move(session: Session, actor: Actor, harvest_id: int, silence: timedelta) -> None:
    harvest = harvest_open_to(session, actor, harvest_id, Action.MOVE)
    if not is_stranded(harvest, silence):
        raise Conflict("The agent is in touch again, or has delivered, so the harvest stays where it is.")
    requeue(session, actor, harvest, "is silent")


def requeue(session: Session, actor: Actor, harvest: Harvest, because_it: str) -> None:
    """Give up on the current attempt. If its agent returns, it is told to stop and deliver what it has."""
    attempt = harvest.attempt
    assert attempt
    message = f"Put the harvest back in the queue, as the agent {attempt.agent_name} {because_it}."
    take(session, actor, harvest, Action.MOVE, message)
    attempt.superseded = attempt.abandoned = True
    _keep_what_came(session, attempt)


def _keep_what_came(session: Session, attempt: Attempt) -> None:
    attempt.want(Wanted.STOP)
    attempt.result.provenance = (
        f"Partial harvest: what {attempt.agent_name} had delivered when it was given up"
    )
    begin_receiving(session, attempt.result)


def retry(session: Session, actor: Actor, harvest_id: int) -> None:
    harvest = harvest_open_to(session, actor, harvest_id, Action.RETRY)
    if harvest.in_snapshot:
        # Only its snapshot knows whether a later step has taken its domains.
        raise Conflict(f"Harvest {harvest_id} is a snapshot's job. Resubmit it on the snapshot's Jobs tab.")
    if harvest.is_import:
        raise Conflict(f"Harvest {harvest_id} was imported, so no agent can crawl it again. Import it anew.")
    take(session, actor, harvest, Action.RETRY, "Queued the harvest again.")
    harvest.explanation = harvest.recommendation = ""
    for attempt in harvest.attempts:
        attempt.superseded = True


def retry_step(session: Session, actor: Actor, harvest_id: int, step_id: int) -> None:
    harvest = lock_harvest(session, harvest_id)
    actor.require(Privilege.MANAGE_HARVESTS, over=harvest)
    step = fetch(session, Step, step_id)
    if step not in harvest_steps(session, harvest):
        raise NotFound(f"Harvest {harvest_id} has no step {step_id}.")
    steps.retry(step)
    audit(session, actor, "retry_step", harvest, f"Retried the step “{step.name}”.")
