"""What a curator may set on a harvest without changing its state."""

from sqlalchemy.orm import Session

from core_server.audit.editing import amend
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.database import fetch
from core_server.harvests.lifecycle import NOT_STARTED, Priority
from core_server.harvests.transitions import lock_harvest
from core_server.system.models import Flag
from harvestry_common.errors import Conflict, Invalid


def set_flag(session: Session, actor: Actor, harvest_id: int, flag_id: int | None) -> None:
    harvest = lock_harvest(session, harvest_id)
    actor.require(Privilege.MANAGE_HARVESTS, over=harvest)
    flag = fetch(session, Flag, flag_id) if flag_id else None
    if flag and flag.agency_id != harvest.agency_id:
        raise Invalid("That flag belongs to another agency. Choose one of this harvest's.", field="flag")
    if flag is not harvest.flag:
        changes = {"flag": (harvest.flag and harvest.flag.name, flag and flag.name)}
        harvest.flag = flag
        audit(session, actor, "flag", harvest, "Changed the flag.", changes)


def set_priority(session: Session, actor: Actor, harvest_id: int, priority: Priority) -> None:
    harvest = lock_harvest(session, harvest_id)
    actor.require(Privilege.MANAGE_HARVESTS, over=harvest)
    if harvest.state not in NOT_STARTED:
        raise Conflict(f"Harvest {harvest_id} is {harvest.state}, so its priority no longer matters.")
    message = f"Set the priority to {priority.name.lower()}."
    amend(session, actor, harvest, {"priority": priority.value}, message, action="prioritise")
