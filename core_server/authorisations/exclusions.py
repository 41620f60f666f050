"""The parts of a site that its owner wants left out."""

from sqlalchemy.orm import Session

from core_server.audit import editing
from core_server.authorisations.models import Exclusion, Permission
from core_server.authorisations.patterns import MAX_PATTERNS, Pattern
from core_server.authorisations.permissions import require_terms
from core_server.authorisations.services import get_permission
from core_server.authority import Actor, Privilege
from harvestry_common.errors import Conflict, Invalid, NotFound


def add_exclusion(
    session: Session, actor: Actor, permission_id: int, pattern: str, reason: str = ""
) -> Exclusion:
    permission = get_permission(session, actor, permission_id, Privilege.MODIFY_AUTHORISATION, lock=True)
    try:
        pattern = str(Pattern.parse(pattern))
    except Invalid as error:
        raise Invalid(str(error), field="pattern") from None
    if pattern in [each.pattern for each in permission.exclusions]:
        raise Invalid(f"{pattern} is excluded already.", field="pattern")
    if len(permission.exclusions) >= MAX_PATTERNS:
        raise Conflict(
            f"A permission may have {MAX_PATTERNS:,} exclusions. Replace several with their folder."
        )
    values = {"permission_id": permission.id, "pattern": pattern, "reason": reason}
    exclusion = editing.create(session, actor, Exclusion, values, f"Excluded {pattern}.", under=permission)
    _mark_changed(session, permission)
    return exclusion


def remove_exclusion(session: Session, actor: Actor, permission_id: int, exclusion_id: int) -> None:
    permission = get_permission(session, actor, permission_id, Privilege.MODIFY_AUTHORISATION, lock=True)
    require_terms(actor, permission)
    exclusion = next((each for each in permission.exclusions if each.id == exclusion_id), None)
    if exclusion is None:
        raise NotFound(f"This permission has no exclusion {exclusion_id}.")
    editing.delete(
        session, actor, exclusion, f"Removed the exclusion of {exclusion.pattern}.", under=permission
    )
    _mark_changed(session, permission)


def _mark_changed(session: Session, permission: Permission) -> None:
    """Whoever is about to approve it has read the exclusions as they were."""
    permission.revision += 1
    session.expire(permission, ["exclusions"])
