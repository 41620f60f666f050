"""The warning that a permission is about to lapse."""

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from core_server.accounts.models import Agency
from core_server.accounts.services import users_who_may
from core_server.audit.services import audit
from core_server.authorisations.filters import LAPSING, standing_is
from core_server.authorisations.models import Authorisation, Permission
from core_server.authority import Actor, Privilege
from core_server.clearance.links import owners_of_linked
from core_server.database import Database, fetch
from core_server.intray.telling import notify
from core_server.system.parameters import parameters

AT_ONCE = 100


def warn_of_lapses(database: Database) -> bool:
    """Returns whether any were due."""
    with database.reading() as session:
        days = parameters(session).lapse_warning_days
        unwarned = or_(Permission.warned_of.is_(None), Permission.warned_of != Permission.ends_on)
        query = (
            select(Permission.id, Permission.ends_on)
            .join(Permission.authorisation)
            .where(unwarned)
            .limit(AT_ONCE)
        )
        due = [
            row
            for agency in session.scalars(select(Agency)).all()
            for row in session.execute(
                query.where(
                    Authorisation.agency_id == agency.id,
                    Permission.starts_on <= agency.today,
                    standing_is(LAPSING, agency.today, days),
                )
            )
        ]
    for number, last_day in due:
        with database.writing() as session:
            permission = fetch(session, Permission, number, lock=True)
            # Another core, or a curator, may have been here since it was read.
            if permission.ends_on == last_day != permission.warned_of and permission.in_force:
                _warn(session, permission)
    return len(due) >= AT_ONCE


def _warn(session: Session, permission: Permission) -> None:
    permission.warned_of = last = permission.ends_on
    assert last is not None
    day = f"{last.day} {last:%B %Y}"
    notify(
        session,
        [
            *owners_of_linked(session, permission),
            *users_who_may(session, Privilege.CONFIRM_PERMISSION, permission),
        ],
        f"Permission lapses after {day}: {permission.authorisation}",
        f"Nothing can be harvested under it after that day. Ask {permission.authorising_agent} to extend it, "
        "or transfer its seeds to another permission.",
        f"/permissions/{permission.id}",
    )
    audit(session, Actor.system("scheduler"), "warn", permission, f"Warned that it lapses after {day}.")
