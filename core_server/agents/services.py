import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from core_server.agents.history import GAUGES, RATES, add_heartbeat
from core_server.agents.models import MOST_SLOTS, Agent
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege, Scope
from core_server.columns import now
from core_server.database import fetch
from core_server.system.parameters import parameters
from harvestry_common.channels import MOST_CHANNELS, SELECTIVE, channel_name
from harvestry_common.errors import Invalid, NameTaken, NotFound
from wsdl.coordinator import Registration
from wsdl.jobs import AgentStatus, MachineState

RECOVERY_POINTS = 5
"""A percentage has recovered once it is this far under its threshold."""
_FASTEST = 1e15


def actor_for_agent(name: str) -> Actor:
    return Actor.system(f"Agent {name}")


def lock_agent_called(session: Session, name: str) -> Agent | None:
    return session.scalar(select(Agent).where(Agent.name == name).with_for_update())


def register(session: Session, details: Registration, silence: timedelta) -> tuple[Agent, bool]:
    """Also says whether this agent replaces a silent one that had the name, and so lacks that one's jobs."""
    slots = (details.slots, 1 if details.snapshot_slots is None else details.snapshot_slots)
    if not (0 < details.port < 65536 and all(0 < each <= MOST_SLOTS for each in slots)):
        raise Invalid("An agent needs a port from 1 to 65535, and from 1 to 1,000 slots.")
    channels = _declared(details.channels)
    agent = lock_agent_called(session, details.name) or Agent(name=details.name, identity=details.identity)
    replaces = agent.identity != details.identity
    if replaces and not agent.is_silent(silence):
        raise NameTaken(
            f"The agent at {agent.url} is already called {agent.name}. Give this one another name and its "
            f"own secret, or stop that one and wait {silence.total_seconds():g} s."
        )
    agent.identity, agent.host, agent.port, agent.url = (
        details.identity,
        details.host,
        details.port,
        details.url,
    )
    agent.version, agent.slots, agent.harvesters = details.version, details.slots, details.harvesters
    agent.channels, agent.snapshot_slots = channels, details.snapshot_slots
    agent.lacks = {each.harvester: each.reason[:400] for each in details.lacks}
    agent.has_browser, agent.browser_trouble = details.has_browser, details.browser_trouble[:400]
    agent.heard_at, agent.forgotten = now(), False
    session.add(agent)
    audit(session, actor_for_agent(agent.name), "register", agent, f"Registered at {agent.url}.")
    return agent, replaces


def _declared(channels: Sequence[str]) -> list[str]:
    """An agent of an older release declares none, and knows nothing of snapshots."""
    if len(channels) > MOST_CHANNELS:
        raise Invalid(f"An agent may serve up to {MOST_CHANNELS} channels.")
    try:
        return list(dict.fromkeys(map(channel_name, channels))) or [SELECTIVE]
    except ValueError as error:
        raise Invalid(f"Correct `channels` in the agent's settings: {error}.") from None


def record_heartbeat(
    session: Session, name: str, identity: UUID, status: AgentStatus, silence: timedelta
) -> Agent:
    agent = lock_agent_called(session, name)
    if agent is None or agent.identity != identity or agent.forgotten:
        raise NotFound(f"The agent {name} is not registered.")
    since_last = timedelta() if agent.is_silent(silence) else now() - agent.heard_at
    agent.heard_at, agent.free_bytes, agent.waiting = now(), status.free_bytes, status.waiting
    agent.least_free_bytes = status.least_free_bytes
    for rate in RATES:
        setattr(agent, rate, _within(getattr(status, rate), _FASTEST) or 0)
    machine = status.machine or MachineState()
    for gauge in GAUGES:
        setattr(agent, gauge, _within(getattr(machine, gauge), 100))
    agent.memory_bytes, agent.monitor_trouble = machine.memory_bytes, machine.trouble[:400]
    most = parameters(session).memory_error_percent - (RECOVERY_POINTS if agent.short_of_memory else 0)
    agent.short_of_memory = (agent.memory_percent or 0) > most
    add_heartbeat(session, agent, max(since_last.total_seconds(), 0))
    return agent


def _within(figure: float | None, most: float) -> float | None:
    return None if figure is None or math.isnan(figure) else min(max(figure, 0), most)


def known_agents(session: Session) -> Sequence[Agent]:
    query = select(Agent).where(~Agent.forgotten).options(selectinload(Agent.agencies))
    return session.scalars(query.order_by(Agent.name)).all()


def list_agents(session: Session, actor: Actor) -> Sequence[Agent]:
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    return known_agents(session)


def get_agent(session: Session, actor: Actor, agent_id: int, *, lock: bool = False) -> Agent:
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    agent = fetch(session, Agent, agent_id, lock=lock)
    if agent.forgotten:
        raise NotFound(f"The agent {agent.name} was forgotten. It is listed again if it registers.")
    return agent


def over_harvests(actor: Actor) -> Actor:
    """Managing the agents is enough to pause or move what they run, in any agency."""
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    return replace(actor, scopes={Privilege.MANAGE_HARVESTS: Scope.ALL})
