"""Which agent should take a harvest, or why none can."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.agents.models import Agent
from core_server.harvests.control import crawls_by_agent
from harvestry_common import wording

__all__ = ["Vacancy", "crawls_by_agent", "vacancy_for"]


@dataclass(frozen=True)
class Vacancy:
    agent: Agent | None
    reason: str = ""


def vacancy_for(session: Session, harvester: str | None, silence: timedelta) -> Vacancy:
    """With no `harvester`, any will do."""
    agents = session.scalars(select(Agent).order_by(Agent.name)).all()
    if not agents:
        return Vacancy(None, "No agent has registered yet. Start one with `harvestry agent`.")
    crawls = crawls_by_agent(session)
    obstacles = {agent: _obstacle(agent, crawls.get(agent.id, 0), harvester, silence) for agent in agents}
    if free := [agent for agent, obstacle in obstacles.items() if not obstacle]:
        return Vacancy(min(free, key=lambda agent: crawls.get(agent.id, 0)))
    reasons = " ".join(f"{agent.name} {obstacle}" for agent, obstacle in list(obstacles.items())[:5])
    return Vacancy(None, f"No agent can take it yet: {reasons}")


def _obstacle(agent: Agent, crawls: int, harvester: str | None, silence: timedelta) -> str:
    if agent.is_silent(silence):
        return "is silent."
    if harvester and harvester not in agent.harvesters:
        return f"does not have the harvester “{harvester}”."
    if agent.waiting:
        return f"is waiting. {agent.waiting}"
    if crawls >= agent.slots:
        return f"is running {wording.counted(crawls, 'harvest')}, which is all that it may."
    return ""
