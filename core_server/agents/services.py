from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from core_server.agents.models import Agent, Throughput
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.columns import now
from harvestry_common.errors import Invalid, NameTaken, NotFound
from wsdl.coordinator import Registration
from wsdl.jobs import AgentStatus

THROUGHPUT_KEPT = timedelta(days=30)


def actor_for_agent(name: str) -> Actor:
    return Actor.system(f"Agent {name}")


def _named(session: Session, name: str) -> Agent | None:
    return session.scalar(select(Agent).where(Agent.name == name).with_for_update())


def register(session: Session, details: Registration, silence: timedelta) -> tuple[Agent, bool]:
    """Also says whether this agent replaces a silent one that had the name, and so lacks that one's jobs."""
    if not (0 < details.port < 65536 and 0 < details.slots <= 1000):
        raise Invalid("An agent needs a port from 1 to 65535, and from 1 to 1,000 slots.")
    agent = _named(session, details.name) or Agent(name=details.name, identity=details.identity)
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
    agent.heard_at = now()
    session.add(agent)
    audit(session, actor_for_agent(agent.name), "register", agent, f"Registered at {agent.url}.")
    return agent, replaces


def record_heartbeat(session: Session, name: str, identity: UUID, status: AgentStatus) -> Agent:
    agent = _named(session, name)
    if agent is None or agent.identity != identity:
        raise NotFound(f"The agent {name} is not registered.")
    agent.heard_at, agent.free_bytes, agent.waiting = now(), status.free_bytes, status.waiting
    agent.bytes_per_second, agent.urls_per_second = status.bytes_per_second, status.urls_per_second

    minute = agent.heard_at.replace(second=0, microsecond=0)
    mean = session.get(Throughput, (agent.id, minute))
    if mean is None:
        session.execute(
            delete(Throughput).where(
                Throughput.agent_id == agent.id, Throughput.minute < minute - THROUGHPUT_KEPT
            )
        )
        mean = Throughput(
            agent_id=agent.id, minute=minute, heartbeats=0, bytes_per_second=0, urls_per_second=0
        )
        session.add(mean)
    mean.heartbeats += 1
    mean.bytes_per_second += (status.bytes_per_second - mean.bytes_per_second) / mean.heartbeats
    mean.urls_per_second += (status.urls_per_second - mean.urls_per_second) / mean.heartbeats
    return agent


def list_agents(session: Session, actor: Actor) -> Sequence[Agent]:
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    return session.scalars(select(Agent).order_by(Agent.name)).all()


def recent_throughput(session: Session, actor: Actor, agent: Agent, minutes: int) -> list[float]:
    """Bytes a second in each of the last minutes, oldest first."""
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    first = now().replace(second=0, microsecond=0) - timedelta(minutes=minutes - 1)
    rows = session.scalars(
        select(Throughput).where(Throughput.agent_id == agent.id, Throughput.minute >= first)
    )
    rates = {row.minute: row.bytes_per_second for row in rows}
    return [rates.get(first + timedelta(minutes=each), 0.0) for each in range(minutes)]
