"""The histories of users, roles and agencies, which only their managers see."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from core_server.accounts.models import Agency, Role, User
from core_server.audit.models import AuditEntry
from core_server.audit.services import HISTORY_LENGTH
from core_server.authority import Actor, Privilege

_MANAGED_BY = {User: Privilege.MANAGE_USERS, Role: Privilege.MANAGE_ROLES, Agency: Privilege.MANAGE_AGENCIES}
# They would crowd out the changes, and have a page of their own.
_COMINGS_AND_GOINGS = ("log_in", "log_in_refused", "log_out", "time_out")


def changes_to(session: Session, actor: Actor, subject: User | Role | Agency) -> Sequence[AuditEntry]:
    """Newest first."""
    actor.require(_MANAGED_BY[type(subject)], over=subject)
    return _latest(session, subject, AuditEntry.action.not_in(_COMINGS_AND_GOINGS), HISTORY_LENGTH)


def refused_logins(session: Session, actor: Actor, user: User) -> Sequence[AuditEntry]:
    actor.require(Privilege.MANAGE_USERS, over=user)
    return _latest(session, user, AuditEntry.action == "log_in_refused", 20)


def _latest(
    session: Session, subject: User | Role | Agency, which: ColumnElement[bool], most: int
) -> Sequence[AuditEntry]:
    about = (AuditEntry.subject_type == subject.__tablename__, AuditEntry.subject_id == subject.id)
    return session.scalars(
        select(AuditEntry).where(*about, which).order_by(AuditEntry.id.desc()).limit(most)
    ).all()
