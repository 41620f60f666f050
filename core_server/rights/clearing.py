"""Whether material may join a collection, under the schemes of the permissions that cover it."""

from collections.abc import Sequence
from datetime import date

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from core_server import text
from core_server.audit import editing
from core_server.authorisations.models import Authorisation, Permission, PermissionStatus, Scheme, UrlPattern
from core_server.authorisations.patterns import hosts_above
from core_server.authority import Actor, Privilege, fetch_for
from core_server.harvests.models import Reliance, Result
from core_server.intray.telling import finish_task, raise_task
from core_server.rights.models import Clearance
from core_server.rights.takedowns import first_taken_down
from harvestry_common.errors import Conflict, Invalid

NOTIFY_OWNER = "notify-owner"


class RightsNeeded(Conflict):
    """`/rights?url=` shows what is recorded for `url`, and offers to record what is missing."""

    code = "rights_needed"

    def __init__(self, message: str, url: str = "") -> None:
        super().__init__(message)
        self.url = url


def permissions_covering(session: Session, agency_id: int, url: str) -> list[Permission]:
    """Whatever their status."""
    near = (
        select(Permission)
        .join(Permission.authorisation)
        .where(
            Authorisation.agency_id == agency_id,
            Permission.id.in_(select(UrlPattern.permission_id).where(UrlPattern.host.in_(hosts_above(url)))),
        )
    )
    return [each for each in session.scalars(near.order_by(Permission.id)) if each.covers(url)]


def check_rights(session: Session, agency_id: int, result: Result, urls: Sequence[str]) -> list[Permission]:
    """The permissions under which the agency may collect these seeds or pages. It changes nothing.

    Another agency's permissions do not count for a borrower. Raises RightsNeeded.
    """
    harvest = result.harvest
    if harvest.hold:
        raise RightsNeeded(f"The harvest is held, so it cannot join a collection. {harvest.hold}")
    is_own = harvest.agency_id == agency_id
    relied_on = select(Permission).join(Reliance).where(Reliance.harvest_id == harvest.id)
    relied = session.scalars(relied_on).all() if is_own else []
    linked = {each["permission_id"]: set(each["seeds"]) for each in harvest.permissions}
    if gone := first_taken_down(session, urls, [agency_id, harvest.agency_id]):
        raise RightsNeeded(f"{gone} has been taken down. Undo the takedown before adding it.", gone)
    found: dict[Permission, None] = {}
    for url in urls:
        # A permission that has run out since still covers what was harvested under it.
        own = [each for each in relied if url in linked.get(each.id, ()) or each.covers(url)]
        if granted := [each for each in own if each.status is PermissionStatus.APPROVED]:
            found |= dict.fromkeys(granted)
            continue
        others = permissions_covering(session, agency_id, url)
        granted = [each for each in others if each.in_force]
        if not granted and not (is_own and harvest.right_to_hold and not own and not others):
            raise RightsNeeded(_lacking(url, [*own, *others]), url)
        found |= dict.fromkeys(granted)
    return list(found)


def clear_rights(session: Session, agency_id: int, result: Result, urls: Sequence[str]) -> list[Permission]:
    """Call it in the transaction that adds the material. Scheme B raises a task to notify the owner."""
    permissions = check_rights(session, agency_id, result, urls)
    for permission in permissions:
        session.merge(Clearance(result_id=result.id, permission_id=permission.id, agency_id=agency_id))
        if permission.scheme is Scheme.IMPLICIT and not permission.owner_notified_on:
            raise_task(
                session,
                permission,
                NOTIFY_OWNER,
                over=permission,
                privilege=Privilege.MODIFY_AUTHORISATION,
                title=f"Tell {permission.authorising_agent} that their site is in a collection",
                path=f"/rights/permissions/{permission.id}/notified",
            )
    return permissions


def forget_clearances(session: Session, agency_id: int, result: Result) -> None:
    """None of the agency's collections holds the result, so its earlier permissions bind nothing."""
    session.execute(delete(Clearance).filter_by(result_id=result.id, agency_id=agency_id))


def permission_to_notify(
    session: Session, actor: Actor, permission_id: int, *, lock: bool = False
) -> Permission:
    return fetch_for(session, actor, Privilege.MODIFY_AUTHORISATION, Permission, permission_id, lock=lock)


def record_notice(session: Session, actor: Actor, permission_id: int, day: date | None, how: str) -> None:
    permission = permission_to_notify(session, actor, permission_id, lock=True)
    if not day or day > permission.authorisation.agency.today:
        raise Invalid("Give the day on which the owner was told, today or earlier.", field="day")
    message = f"Notified the owner: {text.note(how, field='how', called='how they were told', required=True)}"
    editing.amend(session, actor, permission, {"owner_notified_on": day}, message, action="notify")
    finish_task(session, permission, NOTIFY_OWNER, message)


def _lacking(url: str, known: Sequence[Permission]) -> str:
    if not known:
        return (
            f"Your agency has recorded no rights for {url}. Record a permission for it, under scheme A "
            "(open), B (implicit) or C (permission required), and add it again."
        )
    return (
        f"{url} needs a permission that is in force, and “{known[-1]}” is {known[-1].standing}. "
        "Record the owner's answer or a new permission, and add it again."
    )
