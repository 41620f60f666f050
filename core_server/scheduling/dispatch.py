"""Claiming queued harvests for agents."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, or_, select, update
from sqlalchemy.orm import Session

from core_server.agents.availability import lack_of_room, served_by
from core_server.agents.channels import Kind, kind_of, kinds
from core_server.agents.halts import halt_on_starting
from core_server.agents.models import Agent
from core_server.audit.services import audit
from core_server.columns import now
from core_server.database import Database, fetch
from core_server.deduplication.choosing import order_digests
from core_server.harvests.control import crawls_by_agent, requeue
from core_server.harvests.freezing import freeze, planned_settings
from core_server.harvests.gate import refusal_in_queue
from core_server.harvests.lifecycle import LIFECYCLE, Action, State
from core_server.harvests.models import Attempt, Harvest, Result
from core_server.harvests.transitions import lock_harvest
from core_server.scheduling.capacity import free_agents, vacancy_for
from core_server.scheduling.deferring import RECHECK, SCHEDULER, Rechecks, defer
from core_server.scheduling.patches import give_out_patches
from core_server.scheduling.sharing import admission
from core_server.setbacks import Setbacks
from core_server.site_logins.sealing import needs_browser
from harvestry_common.log_context import about_harvest

DUE_PER_TURN = 100

_ANY_QUEUED = select(Harvest.id).where(Harvest.state == State.QUEUED).order_by(Harvest.due_at).limit(1)
_UNSTARTED = (~Attempt.closed, ~Attempt.superseded, ~Attempt.handed_over, Attempt.phase.is_(None))
_ANY_UNSTARTED = select(Attempt.id).where(*_UNSTARTED).limit(1)
_SETBACKS = Setbacks("scheduling", "The harvest {} could not be given to an agent")


def dispatch(
    database: Database, silence: timedelta, *, since: datetime | None = None, rechecks: Rechecks | None = None
) -> bool:
    """`since` is when this core started: before that, as in an outage, it could hear no agent.

    Returns whether it gave out a patch, of which no audit entry would tell the other duties.
    """
    if since is None or max(since, database.troubled_at) < now() - silence:
        _take_back_unstarted(database, silence)
    # Patches are short, and a reviewer is waiting for each.
    gave_patch = give_out_patches(database, silence)
    if database.glance(_ANY_QUEUED):
        _give_out(database, silence)
        if (rechecks or Rechecks()).take_turn(database):
            _give_out(database, silence)
    return gave_patch


def _give_out(database: Database, silence: timedelta) -> None:
    for kind in Kind:
        _give_out_kind(database, silence, kind)


def _next_due(session: Session, sound: ColumnElement[bool], silence: timedelta, kind: Kind) -> list[int]:
    """Each channel is asked apart, so that no queue, however long, hides another."""
    if not (free := free_agents(session, silence, kind)):
        return []
    ready = or_(Harvest.not_before.is_(None), Harvest.not_before <= now())
    due = select(*Harvest.queue_order(), Harvest.bandwidth_percent).where(
        Harvest.state == State.QUEUED, ~Harvest.deferred, ready, Harvest.not_held(), sound
    )
    first: list[tuple[Any, ...]] = []
    for channel, its_kind in kinds(session).items():
        if its_kind is kind and (serving := [each for each in free if channel in each.channels]):
            # An agency that waits for its agents holds up no other. The sum keeps to the queue's index.
            query = due.where(Harvest.channel == channel, served_by(serving, Harvest.agency_id + 0))
            first += map(tuple, session.execute(query.order_by(*Harvest.queue_order()).limit(DUE_PER_TURN)))
    if not first:
        return []
    room = admission(session, kind)
    return [harvest_id for *_, harvest_id, percent in sorted(first) if not room.refusal(percent)]


def _give_out_kind(database: Database, silence: timedelta, kind: Kind) -> None:
    with database.reading() as session:
        harvest_ids = _next_due(session, _SETBACKS.spares(database, Harvest.id), silence, kind)
    for harvest_id in harvest_ids:
        with about_harvest(harvest_id), _SETBACKS.minding(database, harvest_id):
            if not _offer(database, silence, kind, harvest_id):
                return


def _offer(database: Database, silence: timedelta, kind: Kind, harvest_id: int) -> bool:
    """Returns False if no agent is free any more."""
    with database.reading() as session:
        harvest = session.get(Harvest, harvest_id)
        if not (free := free_agents(session, silence, kind)):
            return False
        if not harvest or not any(
            harvest.channel in each.channels and each.allows(harvest.agency_id) for each in free
        ):
            return True
        harvester, browser = planned_settings(harvest)["harvester"], needs_browser(session, harvest.target)
        agent = vacancy_for(
            session, harvester, harvest.agency, silence, harvest.channel, browser=browser
        ).agent
    with database.writing() as session:
        if agent:
            claim(session, harvest_id, agent.id)
        else:
            # No free agent has its harvester. It steps aside, so as not to block those behind it.
            session.execute(
                update(Harvest).where(Harvest.id == harvest_id).values(not_before=now() + RECHECK)
            )
    return True


def claim(session: Session, harvest_id: int, agent_id: int) -> Attempt | None:
    """Of any number of schedulers that try at once, one gets the harvest, and no agent gets too many."""
    agent = fetch(session, Agent, agent_id, lock=True)
    withdrawn = agent.drained_at or agent.forgotten or halt_on_starting(session)
    wants = select(Harvest.channel, Harvest.bandwidth_percent).where(Harvest.id == harvest_id)
    channel, percent = session.execute(wants).first() or ("", 0)
    if withdrawn or channel not in agent.channels:
        return None
    kind = kind_of(session, channel)
    if lack_of_room(agent, crawls_by_agent(session, kind).get(agent.id, 0), kind):
        return None
    if admission(session, kind, lock=True).refusal(percent):
        return None
    running = LIFECYCLE[Action.START].target
    still_queued = update(Harvest).where(
        Harvest.id == harvest_id,
        Harvest.channel == channel,
        Harvest.state == State.QUEUED,
        Harvest.not_held(),
        served_by([agent], Harvest.agency_id),
    )
    if session.connection().execute(still_queued.values(state=running)).rowcount == 0:
        return None

    harvest = lock_harvest(session, harvest_id)
    if refusal := refusal_in_queue(session, harvest):
        defer(session, harvest, refusal)
        return None
    freeze(session, harvest)
    harvest.explanation, harvest.deferred, harvest.not_before = "", False, None
    number = len(harvest.attempts) + 1
    provenance = "Original harvest" if number == 1 else f"Attempt {number} at the harvest"
    result = Result(number=len(harvest.results) + 1, provenance=provenance)
    attempt = Attempt(number=number, agent=agent, results=[result])
    harvest.attempts.append(attempt)
    harvest.results.append(result)
    order_digests(session, attempt)
    changes = {"state": (State.QUEUED, running)}
    audit(session, SCHEDULER, Action.START, harvest, f"Gave the harvest to the agent {agent.name}.", changes)
    return attempt


def _take_back_unstarted(database: Database, silence: timedelta) -> None:
    """An agent that fell silent before it was sent a job holds nothing worth waiting for."""
    if not database.glance(_ANY_UNSTARTED):
        return
    unstarted = (
        select(Attempt.harvest_id)
        .join(Attempt.agent)
        .join(Attempt.harvest)
        .where(*_UNSTARTED, Harvest.state == State.RUNNING)
        .where(Agent.heard_at < now() - silence, Attempt.started_at < now() - silence)
    )
    with database.reading() as session:
        harvest_ids = session.scalars(unstarted.where(_SETBACKS.spares(database, Harvest.id))).all()
    for harvest_id in harvest_ids:
        with (
            about_harvest(harvest_id),
            _SETBACKS.minding(database, harvest_id),
            database.writing() as session,
        ):
            harvest = lock_harvest(session, harvest_id)
            if session.scalar(unstarted.where(Harvest.id == harvest_id)):
                requeue(session, SCHEDULER, harvest, "fell silent before starting it")
