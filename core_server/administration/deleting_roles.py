"""Deleting a role, once nothing needs it."""

from sqlalchemy.orm import Session

from core_server.accounts import granting
from core_server.accounts.locking import lock_agency
from core_server.accounts.roles import get_role, holders_of
from core_server.audit import editing
from core_server.authority import Actor
from core_server.workflow_runs.sign_offs import why_role_is_needed
from harvestry_common import wording
from harvestry_common.errors import Conflict


def delete_role(session: Session, actor: Actor, role_id: int) -> None:
    role = get_role(session, actor, role_id, lock=True)
    granting.require_within_reach(actor, role, "delete")
    if holders := holders_of(session, role):
        raise Conflict(
            f"The role “{role}” is held by {wording.counted(len(holders), 'user')}. Take it from them first."
        )
    # Changes to the agency's workflows take this lock too.
    lock_agency(session, role.agency_id)
    if why := why_role_is_needed(session, role):
        raise Conflict(why)
    allowed = "; ".join(f"{each.label}: {scope}" for each, scope in role.scopes.items()) or "nothing"
    editing.delete(
        session, actor, role, f"Deleted the role {role}, which allowed {allowed}.", under=role.agency
    )
