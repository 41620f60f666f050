"""How other features raise tasks and notify people, inside their own transactions."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from core_server.accounts.models import User
from core_server.accounts.services import users_who_may_everywhere
from core_server.authority import Actor, Owned, Privilege
from core_server.intray.models import Notification, Task
from core_server.workflow.models import OPEN, StepStatus
from core_server.workflow.steps import add_step, key_of, settle, steps_of


def notify(
    session: Session,
    users: Iterable[User],
    title: str,
    body: str = "",
    path: str = "",
    *,
    by: Actor | None = None,
) -> None:
    """Nobody is told of what they did themselves."""
    for user in dict.fromkeys(users):
        if user.active and user.general_notifications and not (by and by.user_id == user.id):
            by_mail = user.notifications_by_email
            session.add(
                Notification(user_id=user.id, title=title[:400], body=body[:8000], path=path, to_mail=by_mail)
            )


def tell_all_who_may(session: Session, privilege: Privilege, title: str, body: str, path: str) -> None:
    """All who hold it over all agencies, even those who have turned off general news: someone must know."""
    for user in users_who_may_everywhere(session, privilege):
        by_mail = user.notifications_by_email
        session.add(Notification(user_id=user.id, title=title, body=body, path=path, to_mail=by_mail))


def raise_task(
    session: Session,
    subject: Any,
    name: str,
    *,
    over: Owned,
    privilege: Privilege,
    title: str,
    path: str,
    claimant: User | None = None,
) -> None:
    """Offer the subject's open human step of that name, made if need be, to all who hold the privilege."""
    waiting = [step for step in steps_of(session, [key_of(subject)], name) if step.status in OPEN]
    step = waiting[0] if waiting else add_step(session, subject, name, human=True)
    task = session.scalar(select(Task).where(Task.step_id == step.id)) or Task(step_id=step.id)
    task.agency_id, task.owner_id = over.agency_id, getattr(over, "owner_id", None)
    task.privilege, task.title, task.path = privilege, title[:400], path
    if claimant and claimant.id != task.claimant_id:
        task.claimant_id, task.to_mail = claimant.id, True
    session.add(task)


def finish_task(session: Session, subject: Any, name: str, message: str, *, done: bool = True) -> None:
    """The work is done, or is no longer needed. It does nothing if there is no such task."""
    ids = [step.id for step in steps_of(session, [key_of(subject)], name)]
    if ids:
        session.execute(delete(Task).where(Task.step_id.in_(ids)))
        settle(session, key_of(subject), name, StepStatus.COMPLETED if done else StepStatus.SKIPPED, message)
