"""What keeps an agent from taking new work."""

from collections.abc import Sequence
from datetime import UTC, timedelta, tzinfo
from uuid import UUID

from sqlalchemy import ColumnElement, SQLColumnExpression, true

from core_server.agents.models import Agent, Kind
from harvestry_common import wording

AGENTS_TRIED = 3


def out_of_service(agent: Agent, silence: timedelta, zone: tzinfo = UTC) -> str:
    """Why it takes neither harvests nor checks, if so."""
    if agent.revocation:
        return agent.revocation
    if agent.drained_at:
        return agent.drain_notice(zone).removeprefix("The agent ")
    return f"{agent.name} is silent." if agent.is_silent(silence) else ""


def lack_of_room(agent: Agent, crawls: int, kind: Kind = Kind.SELECTIVE) -> str:
    """Why it takes no more of this kind for now, if so."""
    if agent.waiting:
        return f"{agent.name} is waiting. {agent.waiting}"
    if agent.short_of_memory:
        return f"{agent.name} is short of memory: {agent.memory_percent:.0f}% is in use."
    if crawls >= agent.most_of(kind):
        return f"{agent.name} is running {wording.counted(crawls, kind.noun)}, which is all that it may."
    return ""


def lack_of_browser(agent: Agent) -> str:
    lacks = f"{agent.name} has no browser, which the steps of a login need. {agent.browser_trouble}"
    return "" if agent.has_browser else lacks.strip()


def agents_to_try(agents: Sequence[Agent], job_key: UUID) -> list[Agent]:
    """The key decides the order, so that each turn of a step asks the agents that the last one asked."""
    first = job_key.int % len(agents) if agents else 0
    return [*agents[first:], *agents[:first]][:AGENTS_TRIED]


def served_by(agents: Sequence[Agent], agency_id: SQLColumnExpression[int]) -> ColumnElement[bool]:
    """Whether one of them works for a row's agency."""
    if not all(agent.agencies for agent in agents):
        return true()
    return agency_id.in_({each.id for agent in agents for each in agent.agencies})


def none_allows(agency_name: str) -> str:
    return f"No agent works for {agency_name}. An administrator can allow that on an agent's page."
