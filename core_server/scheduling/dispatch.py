"""Claiming due harvests for agents, and calling agents with their orders."""

from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from core_server.agents.models import Agent
from core_server.audit.services import audit
from core_server.authority import Actor
from core_server.columns import now
from core_server.core import Core
from core_server.database import Database, fetch
from core_server.harvests.control import requeue
from core_server.harvests.coordination import order_for
from core_server.harvests.lifecycle import LIFECYCLE, Action, State
from core_server.harvests.models import Attempt, Harvest, Result
from core_server.harvests.starting import gate_refusal, permissions_in_force
from core_server.harvests.transitions import lock_harvest
from core_server.scheduling.capacity import crawls_by_agent, vacancy_for
from harvestry_common.errors import HarvestryError

SCHEDULER = Actor.system("Scheduler")
GATE_RECHECK = timedelta(seconds=30)
DUE_PER_TURN = 100


def dispatch(database: Database, silence: timedelta) -> None:
    _take_back_unstarted(database, silence)
    with database.reading() as session:
        due = select(Harvest.id, Harvest.settings).where(
            Harvest.state == State.QUEUED, Harvest.due_at <= now()
        )
        harvests = session.execute(due.order_by(Harvest.due_at, Harvest.id).limit(DUE_PER_TURN)).all()
    lacking = set()
    for harvest_id, settings in harvests:
        if (harvester := settings["harvester"]) in lacking:
            continue
        with database.reading() as session:
            agent = vacancy_for(session, harvester, silence).agent
        if agent is None:
            lacking.add(harvester)
        else:
            with database.writing() as session:
                claim(session, harvest_id, agent.id)


def claim(session: Session, harvest_id: int, agent_id: int) -> Attempt | None:
    """Of any number of schedulers that try at once, one gets the harvest, and no agent gets too many."""
    agent = fetch(session, Agent, agent_id, lock=True)
    if crawls_by_agent(session).get(agent.id, 0) >= agent.slots:
        return None
    still_queued = update(Harvest).where(Harvest.id == harvest_id, Harvest.state == State.QUEUED)
    if refusal := gate_refusal(fetch(session, Harvest, harvest_id).target):
        session.execute(still_queued.values(explanation=refusal, due_at=now() + GATE_RECHECK))
        return None
    running = LIFECYCLE[Action.START].target
    if session.connection().execute(still_queued.values(state=running, explanation="")).rowcount == 0:
        return None

    harvest = lock_harvest(session, harvest_id)
    harvest.permissions = permissions_in_force(harvest.target)
    result = Result(number=len(harvest.results) + 1, provenance="Original harvest")
    attempt = Attempt(number=len(harvest.attempts) + 1, agent=agent, results=[result])
    harvest.attempts.append(attempt)
    harvest.results.append(result)
    changes = {"state": (State.QUEUED, running)}
    audit(session, SCHEDULER, Action.START, harvest, f"Gave the harvest to the agent {agent.name}.", changes)
    return attempt


def _take_back_unstarted(database: Database, silence: timedelta) -> None:
    """An agent that fell silent before it took up a job holds nothing worth waiting for."""
    unstarted = (
        select(Attempt.harvest_id)
        .join(Attempt.agent)
        .join(Attempt.harvest)
        .where(~Attempt.closed, ~Attempt.superseded, Attempt.phase.is_(None), Harvest.state == State.RUNNING)
        .where(Agent.heard_at < now() - silence, Attempt.started_at < now() - silence)
    )
    with database.reading() as session:
        harvest_ids = session.scalars(unstarted).all()
    for harvest_id in harvest_ids:
        with database.writing() as session:
            harvest = lock_harvest(session, harvest_id)
            if session.scalar(unstarted.where(Harvest.id == harvest_id)):
                requeue(session, SCHEDULER, harvest, "fell silent before starting it")


class Messenger:
    """Calls an agent once with each new order, for speed. A heartbeat's reply heals a lost call."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._sent: set[tuple[UUID, int]] = set()

    def deliver_orders(self) -> None:
        core = self._core
        with core.database.reading() as session:
            unseen = select(Attempt).where(~Attempt.closed, ~Attempt.superseded)
            attempts = session.scalars(unseen.where(Attempt.sequence > Attempt.sequence_seen)).all()
            calls = [
                (
                    each.agent.name,
                    each.agent.url,
                    order_for(each, core.settings, with_plan=each.phase is None),
                )
                for each in attempts
                if (each.id, each.sequence) not in self._sent
                and not each.agent.is_silent(core.settings.silence)
            ]
            self._sent = {(each.id, each.sequence) for each in attempts}
        for name, url, order in calls:
            with suppress(HarvestryError):
                core.agent(name, url).give_order(order)
