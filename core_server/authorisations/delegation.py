"""Leaving it to a colleague to seek a permission."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server import text
from core_server.accounts.models import User
from core_server.accounts.services import users_who_may
from core_server.audit.services import audit
from core_server.authorisations.lifecycle import UNDECIDED
from core_server.authorisations.models import Permission
from core_server.authorisations.services import get_permission
from core_server.authority import Actor, Owned, Privilege
from core_server.intray.models import Task
from core_server.intray.telling import finish_task, notify, raise_task
from core_server.workflow.models import Step
from harvestry_common.errors import Conflict, Invalid

SEEK = "seek_permission"


def delegates(session: Session, over: Owned) -> list[User]:
    """The task ends with a decision, so it is for those who can record one."""
    return users_who_may(session, Privilege.CONFIRM_PERMISSION, over)


def task_of(session: Session, permission: Permission) -> Task | None:
    return session.scalar(
        select(Task).join(Task.step).where(Step.subject_id == permission.uuid, Step.name == SEEK)
    )


def may_delegate(actor: Actor, permission: Permission) -> bool:
    return actor.may(_privilege(actor, permission), permission)


def _privilege(actor: Actor, over: Owned) -> Privilege:
    """Whoever can make a permission can hand it on."""
    return (
        Privilege.CREATE_AUTHORISATION
        if actor.may(Privilege.CREATE_AUTHORISATION, over)
        else Privilege.MODIFY_AUTHORISATION
    )


def permission_to_delegate(
    session: Session, actor: Actor, permission_id: int, *, lock: bool = False
) -> Permission:
    privilege = _privilege(actor, get_permission(session, actor, permission_id))
    return get_permission(session, actor, permission_id, privilege, lock=lock)


def delegate(
    session: Session, actor: Actor, permission_id: int, user_id: int | None = None, note: str = ""
) -> None:
    """Without a user, the task is offered to all who could do it."""
    permission = permission_to_delegate(session, actor, permission_id, lock=True)
    if permission.status not in UNDECIDED:
        raise Conflict(f"This permission is {permission.status} already, so there is nothing to seek.")
    note = text.line(note, field="note", called="the note")
    user = next((each for each in delegates(session, permission) if each.id == user_id), None)
    if user_id and user is None:
        raise Invalid("Choose a colleague of this agency who may confirm permissions.", field="delegate")
    finish_task(session, permission, SEEK, "It was delegated anew.", done=False)
    title = f"Seek permission for {permission.authorisation} from {permission.authorising_agent}"
    path = f"/permissions/{permission.id}"
    raise_task(
        session,
        permission,
        SEEK,
        over=permission,
        privilege=Privilege.CONFIRM_PERMISSION,
        title=f"{title}: {note}" if note else title,
        path=path,
        claimant=user,
    )
    if user:
        notify(
            session,
            [user],
            f"{actor.name} has delegated a permission to you",
            f"{title}. {note}".strip(),
            path,
            by=actor,
        )
    audit(
        session,
        actor,
        "delegate",
        permission,
        f"Delegated it to {user or 'anyone who may confirm it'}. {note}".strip(),
    )
