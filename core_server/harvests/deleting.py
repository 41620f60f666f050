"""Deleting harvests that never ran. Any other stays on record for good."""

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from core_server.annotations.models import Annotation
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.harvests.lifecycle import NOT_STARTED
from core_server.harvests.models import Harvest
from core_server.harvests.transitions import lock_harvest
from core_server.paging import batches
from harvestry_common.errors import Conflict


def delete_unstarted(session: Session, *conditions: ColumnElement[bool]) -> int:
    unstarted = select(Harvest.id).where(Harvest.state.in_(NOT_STARTED), ~Harvest.attempts.any(), *conditions)
    ids = session.scalars(unstarted.order_by(Harvest.id).with_for_update()).all()
    for batch in batches(ids):
        session.execute(
            delete(Annotation).where(Annotation.subject_type == "harvests", Annotation.subject_id.in_(batch))
        )
        session.execute(delete(Harvest).where(Harvest.id.in_(batch)))
    return len(ids)


def delete_harvest(session: Session, actor: Actor, harvest_id: int) -> None:
    harvest = lock_harvest(session, harvest_id)
    actor.require(Privilege.MANAGE_HARVESTS, over=harvest)
    if harvest.in_snapshot:
        raise Conflict(
            f"Harvest {harvest_id} is a job of a snapshot, which accounts for it. Abort it instead."
        )
    target, due = harvest.target, harvest.due_at.astimezone(harvest.agency.zone)
    if not delete_unstarted(session, Harvest.id == harvest_id):
        raise Conflict(f"Harvest {harvest_id} has run or has ended, so it stays on record.")
    message = f"Deleted harvest {harvest_id}, which was due on {due.day} {due:%B %Y at %H:%M}."
    audit(session, actor, "delete_harvest", target, message)
