"""A new installation, and what every new agency starts with."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.accounts import passwords
from core_server.accounts.models import Agency, Role, User
from core_server.accounts.services import ADMIN
from core_server.administration.standard_roles import add_standard_roles
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege, Scope
from core_server.database import Database
from core_server.letters.templates import add_standard_template
from core_server.profiles.choosing import add_standard_profile
from core_server.restrictions.starter import start_restrictions
from core_server.system.choices import add_standard_reasons


def furnish(session: Session, agency: Agency) -> None:
    add_standard_roles(session, agency.id)
    add_standard_profile(session, agency.id)
    add_standard_reasons(session, agency.id)
    add_standard_template(session, agency.id)


def is_set_up(session: Session) -> bool:
    return session.scalar(select(User.id).limit(1)) is not None


def set_up(database: Database, password: str, *, agency_name: str, time_zone: str) -> None:
    """Make the first agency and its administrator."""
    password_hash = passwords.hash_password(password)
    with database.writing() as session:
        agency = Agency(name=agency_name, time_zone=time_zone)
        session.add(agency)
        session.flush()
        furnish(session, agency)
        start_restrictions(session)
        role = Role(
            agency_id=agency.id,
            name="Administrator",
            description="May do everything, in every agency.",
            scopes=dict.fromkeys(Privilege, Scope.ALL),
        )
        admin = User(agency=agency, username=ADMIN, password_hash=password_hash, roles=[role])
        session.add(admin)
        audit(session, Actor.system("Set-up"), "create", admin, f"Created the user {ADMIN}.")
