"""How much an agent may run, and for whom."""

from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.accounts.models import Agency
from core_server.agents.models import MOST_SLOTS
from core_server.agents.services import get_agent
from core_server.audit.editing import amend
from core_server.authority import Actor
from harvestry_common.errors import Invalid


def allot(
    session: Session,
    actor: Actor,
    agent_id: int,
    *,
    capacity: int | None,
    agency_ids: Collection[int],
    revision: int | None = None,
) -> None:
    """No capacity means the agent's own setting, and no agencies means all. What it is running goes on."""
    agent = get_agent(session, actor, agent_id, lock=True)
    if capacity is not None and not 1 <= capacity <= MOST_SLOTS:
        raise Invalid(
            f"Give a whole number from 1 to {MOST_SLOTS:,}. To give it no harvests, drain it.",
            field="capacity",
        )
    agencies = [each for each in session.scalars(select(Agency).order_by(Agency.id)) if each.id in agency_ids]
    if len(agencies) != len(set(agency_ids)):
        raise Invalid("One of these agencies does not exist. Choose again.", field="agency_ids")
    values = {"capacity": capacity, "agencies": agencies}
    amend(session, actor, agent, values, "Changed what the agent may run.", revision=revision)
