"""Which agent should take a harvest, or why none can."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy.orm import Session

from core_server.accounts.models import Agency
from core_server.agents.availability import lack_of_browser, lack_of_room, none_allows, out_of_service
from core_server.agents.channels import SELECTIVE, Kind, kind_of, none_serves
from core_server.agents.halts import halt_on_starting
from core_server.agents.models import Agent
from core_server.agents.services import known_agents
from core_server.harvests.control import crawls_by_agent


@dataclass(frozen=True)
class Vacancy:
    agent: Agent | None
    reason: str = ""


def free_agents(session: Session, silence: timedelta, kind: Kind = Kind.SELECTIVE) -> list[Agent]:
    """Those with a free slot of this kind, whatever their channels."""
    if halt_on_starting(session):
        return []
    crawls = crawls_by_agent(session, kind)
    return [
        agent
        for agent in known_agents(session)
        if not (out_of_service(agent, silence) or lack_of_room(agent, crawls.get(agent.id, 0), kind))
    ]


def vacancy_for(
    session: Session,
    harvester: str,
    agency: Agency,
    silence: timedelta,
    channel: str = SELECTIVE,
    *,
    browser: bool = False,
) -> Vacancy:
    """`browser` is for a harvest whose login needs one."""
    if halt := halt_on_starting(session):
        return Vacancy(None, halt.notice(agency.zone))
    if not (known := known_agents(session)):
        return Vacancy(None, "No agent has registered yet. Start one with `harvestry agent`.")
    if not any(each.allows(agency.id) for each in known):
        return Vacancy(None, none_allows(agency.name))
    if not (serving := [each for each in known if channel in each.channels]):
        return Vacancy(None, none_serves(channel))
    if not (agents := [each for each in serving if each.allows(agency.id)]):
        return Vacancy(None, none_allows(f"{agency.name} on the channel “{channel}”"))
    kind = kind_of(session, channel)
    crawls = crawls_by_agent(session, kind)
    obstacles = {
        agent: out_of_service(agent, silence, agency.zone)
        or _lack_of_harvester(agent, harvester)
        or (lack_of_browser(agent) if browser else "")
        or lack_of_room(agent, crawls.get(agent.id, 0), kind)
        for agent in agents
    }
    if free := [agent for agent, obstacle in obstacles.items() if not obstacle]:
        return Vacancy(min(free, key=lambda agent: crawls.get(agent.id, 0)))
    return Vacancy(None, f"No agent can take it yet: {' '.join(list(obstacles.values())[:5])}")


def _lack_of_harvester(agent: Agent, harvester: str) -> str:
    if harvester in agent.harvesters:
        return ""
    return f"{agent.name} does not have the harvester “{harvester}”. {agent.lacks.get(harvester, '')}".strip()
