"""Recording the answer to a request for permission, with all that follows from it."""

from datetime import date
from typing import Any

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from core_server.audit import editing
from core_server.authorisations.delegation import SEEK
from core_server.authorisations.lifecycle import LIFECYCLE, UNDECIDED, PermissionAction, status_after
from core_server.authorisations.models import Permission, PermissionStatus
from core_server.authorisations.services import get_authorisation, get_permission
from core_server.authority import Actor, Privilege
from core_server.clearance.holds import hold_affected
from core_server.clearance.links import owners_of_linked
from core_server.intray.telling import finish_task, notify
from core_server.targets.models import seed_permissions
from harvestry_common import wording
from harvestry_common.errors import Conflict, Invalid

DATED = {PermissionAction.REQUEST: "requested_on", PermissionAction.APPROVE: "granted_on"}


def move_permission(
    session: Session,
    actor: Actor,
    permission_id: int,
    action: PermissionAction,
    *,
    evidence: str | None = None,
    on: date | None = None,
    revision: int | None = None,
) -> int:
    """`on` is the day of the request or the grant, if not today. Returns how many harvests it holds."""
    permission = get_permission(session, actor, permission_id, LIFECYCLE[action].privilege, lock=True)
    before, after = permission.status, status_after(action, permission)
    values: dict[str, Any] = {"status": after}
    if action is PermissionAction.REOPEN:
        values["reopened"] = True
    if action in DATED:
        if on and on > permission.authorisation.agency.today:
            raise Invalid(
                "That day has not come yet. For a permission that starts later, edit its first day.",
                field="on",
            )
        values[DATED[action]] = on or permission.authorisation.agency.today
    if evidence is not None and after not in UNDECIDED:
        values["evidence"] = evidence
    editing.amend(
        session,
        actor,
        permission,
        values,
        f"Marked the permission as {after}.",
        revision=revision,
        action=action,
    )
    if after in UNDECIDED:
        return 0
    finish_task(session, permission, SEEK, f"{actor.name} marked it as {after}.")
    held = hold_affected(session, actor, permission) if before is PermissionStatus.APPROVED else 0
    _tell_owners(session, actor, permission, held)
    return held


def _tell_owners(session: Session, actor: Actor, permission: Permission, held: int) -> None:
    body = f"{actor.name} recorded the answer of {permission.authorising_agent}. Your seeds are linked to it."
    if permission.status is not PermissionStatus.APPROVED:
        body += " They cannot be harvested under it."
    if held:
        body += f" It now holds {wording.counted(held, 'harvest')}."
    title = f"Permission {permission.status}: {permission.authorisation}"
    notify(
        session, owners_of_linked(session, permission), title, body, f"/permissions/{permission.id}", by=actor
    )


def delete_permission(session: Session, actor: Actor, permission_id: int) -> int:
    """For one that was added by mistake. Returns its authorisation's number."""
    permission = get_permission(session, actor, permission_id, Privilege.MODIFY_AUTHORISATION, lock=True)
    authorisation = get_authorisation(
        session, actor, permission.authorisation_id, Privilege.MODIFY_AUTHORISATION, lock=True
    )
    if permission.status is not PermissionStatus.PENDING or permission.granted_on or permission.reopened:
        raise Conflict("Only a pending permission that was never granted or refused can be deleted.")
    if len(authorisation.permissions) == 1:
        raise Conflict("This is its authorisation's only permission. Disable the authorisation instead.")
    if session.scalar(
        select(seed_permissions.c.seed_id).where(seed_permissions.c.permission_id == permission.id).limit(1)
    ):
        raise Conflict("Seeds are linked to this permission. Transfer them to another first.")
    finish_task(session, permission, SEEK, "The permission was deleted.", done=False)
    try:
        editing.delete(
            session, actor, permission, f"Deleted permission {permission.id}.", under=authorisation
        )
    except IntegrityError:
        raise Conflict(
            "This permission has letters, documents or harvests on record, so it is kept. Reject it instead."
        ) from None
    return authorisation.id
