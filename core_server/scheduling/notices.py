"""What every curator should know about why harvests are not starting."""

from dataclasses import dataclass
from datetime import timedelta, tzinfo

from sqlalchemy.orm import Session

from core_server.agents.halts import halts_in_force
from core_server.agents.models import Halted
from core_server.agents.services import known_agents
from core_server.authority import Actor, Privilege
from core_server.scheduling.draining import drain_progress

_EFFECTS = {
    Halted.EVERYTHING: "Nothing is fetched, and nothing starts.",
    Halted.QUEUE: "Running harvests go on, and no other starts.",
    Halted.EARLY_STARTS: "Scheduled harvests wait for their time.",
}


@dataclass(frozen=True)
class Notices:
    halts: dict[Halted, str]
    drains: dict[int, str]
    """By the agent's id."""


def notices_for(session: Session, actor: Actor, zone: tzinfo, silence: timedelta) -> Notices:
    """Only managers hear of every drain. Others read of one on a harvest that it holds up."""
    manages = actor.may_everywhere(Privilege.MANAGE_AGENTS)
    if not manages:
        actor.require(Privilege.VIEW_RECORDS)
    drains = {
        agent.id: f"{agent.drain_notice(zone)} {drain_progress(session, agent, silence)}"
        for agent in (known_agents(session) if manages else ())
        if agent.drained_at
    }
    halts = {what: f"{halt.notice(zone)} {_EFFECTS[what]}" for what, halt in halts_in_force(session).items()}
    return Notices(halts, drains)
