"""Taking an agent out of service: for a while by draining it, or for good by forgetting it."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server import text
from core_server.agents.models import REASON_LENGTH, Agent
from core_server.agents.services import get_agent, over_harvests
from core_server.audit.services import audit
from core_server.authority import Actor
from core_server.columns import now
from core_server.harvests.control import requeue
from core_server.harvests.coordination import recover_jobs
from core_server.harvests.lifecycle import ON_AN_AGENT, State
from core_server.harvests.models import Attempt, Harvest
from core_server.harvests.patch_jobs import open_patch_jobs
from core_server.harvests.transitions import lock_harvest
from harvestry_common import wording
from harvestry_common.errors import Conflict


def harvests_on(session: Session, agent: Agent) -> Sequence[Harvest]:
    """Those that still need it: crawling, paused, or not yet delivered."""
    needing = select(Attempt.harvest_id).where(
        Attempt.agent_id == agent.id, ~Attempt.closed, ~Attempt.abandoned, ~Attempt.superseded
    )
    query = select(Harvest).where(Harvest.id.in_(needing), Harvest.state.in_(ON_AN_AGENT))
    return session.scalars(query.order_by(Harvest.id)).all()


def is_empty(session: Session, agent: Agent, silence: timedelta) -> bool:
    """A harvest that was moved or aborted no longer needs it, but it may still be delivering that job."""
    return not harvests_on(session, agent) and (agent.jobs == 0 or agent.is_silent(silence))


def drain_progress(session: Session, agent: Agent, silence: timedelta) -> str:
    if is_empty(session, agent, silence):
        return (
            "It is empty, and has stopped." if agent.is_silent(silence) else "It is empty, and safe to stop."
        )
    harvests = harvests_on(session, agent)
    if not harvests:
        patching = any(not job.ending and not job.superseded for job in open_patch_jobs(session, agent))
        return "It is still fetching a patch." if patching else "It is still delivering files."
    paused = sum(each.state is State.PAUSED for each in harvests)
    advice = f" ({paused:,} paused). A paused one stays until it is resumed or stopped" if paused else ""
    return f"It still has {wording.counted(len(harvests), 'harvest')}{advice}."


def drain(session: Session, actor: Actor, agent_id: int, reason: str = "") -> None:
    agent = get_agent(session, actor, agent_id, lock=True)
    if agent.drained_at:
        raise Conflict(f"That is done already. {agent.drain_notice()}")
    agent.drain_reason = text.line(reason, field="reason", called="the reason", limit=REASON_LENGTH)
    agent.drained_at, agent.drained_by, agent.emptied = now(), actor.name, False
    audit(session, actor, "drain", agent, f"Drained the agent. {agent.drain_reason}".strip())


def put_in_service(session: Session, actor: Actor, agent_id: int) -> None:
    agent = get_agent(session, actor, agent_id, lock=True)
    if agent.drained_at:
        agent.drained_at = None
        audit(session, actor, "put_in_service", agent, "Put the agent back in service.")


def is_movable(harvest: Harvest) -> bool:
    """What a curator has paused, stopped or held must not start crawling again by itself."""
    with_all = harvest.state is State.PAUSED and bool(harvest.attempt and harvest.attempt.paused_with_all)
    return (harvest.state is State.RUNNING or with_all) and not harvest.hold


def move_harvests(session: Session, actor: Actor, agent_id: int) -> int:
    """Each starts again on another agent. Returns how many there were."""
    agent = get_agent(session, actor, agent_id, lock=True)
    if not agent.drained_at:
        raise Conflict(f"Drain {agent.name} first, or it would be given the same harvests again.")
    moved = 0
    for harvest_id in [each.id for each in harvests_on(session, agent)]:
        if is_movable(harvest := lock_harvest(session, harvest_id)):
            requeue(session, over_harvests(actor), harvest, "is being drained")
            moved += 1
    return moved


def forget(session: Session, actor: Actor, agent_id: int, silence: timedelta, reason: str = "") -> None:
    """Its row stays, as its harvests name it. If it ever calls again, it is listed again."""
    agent = get_agent(session, actor, agent_id, lock=True)
    if not agent.is_silent(silence):
        raise Conflict(f"{agent.name} is in touch, and would register again. Drain it and stop it first.")
    reason = text.line(reason, field="reason", called="the reason", limit=REASON_LENGTH)
    agent.forgotten, agent.drained_at = True, None
    audit(session, actor, "forget", agent, f"Forgot the agent. {reason}".strip())
    recover_jobs(session, over_harvests(actor), agent, "is gone")
