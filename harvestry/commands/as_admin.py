"""Working on an installation's database as its administrator."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.accounts.models import Agency
from core_server.accounts.services import ADMIN, actor_for, find_user
from core_server.authority import Actor
from core_server.core import Core
from core_server.database import Database
from core_server.settings import CoreSettings
from core_server.system.records import comparable
from harvestry.first_run import prepare_database
from harvestry.installation import Installation
from harvestry_common.errors import NotFound

# No service is started, so any will do.
PORT = 8080
VIA = "command line"

Place = tuple[Path, int, Path | None]
"""An installation's folder and port, or else the settings of a core that runs alone."""


def core_settings(data: Path, port: int = PORT, config: Path | None = None) -> CoreSettings:
    """Sets the folder up if it is new."""
    has = {name: (data / f"{name}.toml").exists() for name in ("core", "store", "agent")}
    # As `harvestry hosts` lays a core's machine out.
    is_alone = has["core"] and not all(has.values())
    if config or is_alone:
        return CoreSettings.load(config or data / "core.toml")
    return Installation.open(data, port).core


@contextmanager
def database_at(data: Path, config: Path | None = None) -> Iterator[Database]:
    prepare_database(settings := core_settings(data, config=config))
    with closing(Database(settings.database_url)) as database:
        yield database


@contextmanager
def as_admin(data: Path) -> Iterator[tuple[Session, Actor]]:
    with database_at(data) as database, database.writing() as session:
        yield session, administrator(session)


@contextmanager
def core_at(place: Place) -> Iterator[tuple[Core, Actor]]:
    data, port, config = place
    if not config and not (data / "core.toml").exists():
        raise NotFound(f"There is no installation in {data}. Give --data or --config.")
    prepare_database(settings := core_settings(data, port, config))
    core = Core(settings)
    with closing(core.database):
        with core.database.reading() as session:
            actor = administrator(session)
        yield core, actor


def administrator(session: Session) -> Actor:
    if (admin := find_user(session, ADMIN)) is None:
        raise NotFound(f"This command acts as the user {ADMIN}, whom this installation lacks.")
    return actor_for(admin, via=VIA)


def active_administrator(session: Session) -> Actor:
    """For the commands that make a harvest, which needs an owner who can see to it."""
    if (admin := find_user(session, ADMIN)) is None or not admin.active:
        raise NotFound(f"This command acts as {ADMIN}, who is deactivated. Run `harvestry reset-password`.")
    return actor_for(admin, via=VIA)


def agency_called(session: Session, actor: Actor, name: str) -> Agency:
    """Without a name, the actor's own."""
    agencies = session.scalars(select(Agency).order_by(Agency.name)).all()
    for agency in agencies:
        if comparable(agency.name) == comparable(name) if name else agency.id == actor.agency_id:
            return agency
    raise NotFound(
        f"There is no agency called “{name}”. Choose from: {', '.join(each.name for each in agencies)}."
    )
