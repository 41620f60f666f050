"""What a curator can do to a harvest before it is reviewed. The agent learns of it through its orders."""

from datetime import timedelta

from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.columns import now
from core_server.database import fetch
from core_server.harvests.lifecycle import LIFECYCLE, Action
from core_server.harvests.models import Harvest, ResultState
from core_server.harvests.receiving import begin_receiving
from core_server.harvests.transitions import harvest_open_to, lock_harvest, take
from core_server.workflow import steps
from core_server.workflow.models import Step
from harvestry_common.errors import Conflict, NotFound
from wsdl.jobs import Wanted

ORDERS = {
    Action.PAUSE: (Wanted.PAUSE, "Paused the harvest."),
    Action.RESUME: (Wanted.RUN, "Resumed the harvest."),
    Action.STOP: (Wanted.STOP, "Stopped the harvest, keeping what it had collected."),
    Action.ABORT: (Wanted.ABORT, "Aborted the harvest, discarding what it had collected."),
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
    if not harvest.reviewable:
        actions.discard(Action.ENDORSE)
    return actions


def is_stranded(harvest: Harvest, silence: timedelta) -> bool:
    """Its agent has fallen silent without delivering."""
    attempt = harvest.attempt
    return bool(
        attempt and attempt.result.files is None and not attempt.closed and attempt.agent.is_silent(silence)
    )


def steer(session: Session, actor: Actor, harvest_id: int, action: Action) -> None:
    """Pause, resume, stop or abort."""
    wanted, message = ORDERS[action]
    harvest = harvest_open_to(session, actor, harvest_id, action)
    take(session, actor, harvest, action, message)
    harvest.explanation = ""
    if attempt := harvest.attempt:
        attempt.want(wanted)
        if action is Action.ABORT:
            attempt.result.state, attempt.ended_at = ResultState.ABORTED, now()


def move(session: Session, actor: Actor, harvest_id: int, silence: timedelta) -> None:
    harvest = harvest_open_to(session, actor, harvest_id, Action.MOVE)
    if not is_stranded(harvest, silence):
        raise Conflict("The agent is in touch again, or has delivered, so the harvest stays where it is.")
    requeue(session, actor, harvest, "is silent")


def requeue(session: Session, actor: Actor, harvest: Harvest, because_it: str) -> None:
    """Give up on the current attempt. If its agent returns, it is told to stop and deliver what it has."""
    attempt = harvest.attempt
    assert attempt
    message = f"Put the harvest back in the queue, as the agent {attempt.agent.name} {because_it}."
    take(session, actor, harvest, Action.MOVE, message)
    attempt.superseded, harvest.due_at = True, now()
    attempt.want(Wanted.STOP)
    attempt.result.provenance = (
        f"Partial harvest: what {attempt.agent.name} had delivered when it was given up"
    )
    begin_receiving(session, attempt.result)


def retry(session: Session, actor: Actor, harvest_id: int) -> None:
    harvest = harvest_open_to(session, actor, harvest_id, Action.RETRY)
    take(session, actor, harvest, Action.RETRY, "Queued the harvest again.")
    harvest.explanation, harvest.due_at = "", now()
    for attempt in harvest.attempts:
        attempt.superseded = True


def retry_step(session: Session, actor: Actor, harvest_id: int, step_id: int) -> None:
    harvest = lock_harvest(session, harvest_id)
    actor.require(Privilege.MANAGE_HARVESTS, over=harvest)
    step = fetch(session, Step, step_id)
    if step.subject_id not in {result.id for result in harvest.results}:
        raise NotFound(f"Harvest {harvest_id} has no step {step_id}.")
    steps.retry(step)
    audit(session, actor, "retry_step", harvest, f"Retried the step “{step.name}”.")
