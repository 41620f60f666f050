"""A hold keeps a harvest from going any further, and from being purged, until someone releases it."""

from sqlalchemy.orm import Session

from core_server import text
from core_server.audit.editing import amend
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.columns import now
from core_server.harvests.control import steer
from core_server.harvests.lifecycle import Action, State
from core_server.harvests.models import Harvest
from core_server.harvests.transitions import lock_harvest


def hold(session: Session, actor: Actor, harvest_id: int, reason: str) -> None:
    harvest = lock_harvest(session, harvest_id)
    _require(actor, harvest)
    reason = text.note(reason, field="reason", called="the reason for the hold", required=True)
    hold_for(session, actor, harvest, reason)


def hold_for(session: Session, actor: Actor, harvest: Harvest, reasons: str) -> None:
    """`harvest` is locked, and is paused if it runs. Reasons that have gathered may be of any length."""
    if reasons != harvest.hold:
        before, harvest.hold = harvest.hold, reasons
        audit(session, actor, "hold", harvest, f"Held the harvest: {reasons}", {"hold": (before, reasons)})
    if harvest.state is State.RUNNING:
        steer(session, Actor.system(actor.name), harvest.id, Action.PAUSE)


def release(session: Session, actor: Actor, harvest_id: int) -> None:
    harvest = lock_harvest(session, harvest_id)
    _require(actor, harvest)
    amend(session, actor, harvest, {"hold": ""}, "Released the hold.", action="release")
    harvest.not_before = now()


def _require(actor: Actor, harvest: Harvest) -> None:
    # Whoever decides on permissions also decides what follows from losing one.
    actor.require(Privilege.CONFIRM_PERMISSION, over=harvest)
