"""The histories of users, roles and agencies, which only their managers see."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from core_server.accounts.models import Agency, Role, User
from core_server.audit.models import AuditEntry
from core_server.audit.services import entries_about
from core_server.authority import Actor, Privilege

_MANAGED_BY = {User: Privilege.MANAGE_USERS, Role: Privilege.MANAGE_ROLES, Agency: Privilege.MANAGE_AGENCIES}
# They would crowd out the changes, and have a page of their own.
_COMINGS_AND_GOINGS = ("log_in", "log_in_refused", "log_out", "time_out")


def changes_to(session: Session, actor: Actor, subject: User | Role | Agency) -> Sequence[AuditEntry]:
    """Newest first."""
    actor.require(_MANAGED_BY[type(subject)], over=subject)
    return entries_about(session, subject, AuditEntry.action.not_in(_COMINGS_AND_GOINGS))


def refused_logins(session: Session, actor: Actor, user: User) -> Sequence[AuditEntry]:
    actor.require(Privilege.MANAGE_USERS, over=user)
    return entries_about(session, user, AuditEntry.action == "log_in_refused", most=20)
