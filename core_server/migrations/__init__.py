"""The schema's versions. `python -m core_server.migrations "What changed"` drafts the next one."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, MetaData

from core_server.backups.copying import add_database
from core_server.backups.dumping import schema_of
from core_server.backups.places import Place
from core_server.columns import Base
from core_server.database import Database, minding_outages
from core_server.migrations import unfinished
from core_server.migrations.turns import taking_turns
from harvestry_common.errors import Conflict, FormatTooNew, HarvestryError

log = logging.getLogger(__name__)

SCRIPTS = "core_server:migrations"
COPIES_KEPT = 3


def all_tables() -> MetaData:
    for models in Path(__file__).parents[1].glob("*/*models.py"):
        import_module(f"core_server.{models.parent.name}.{models.stem}")
    return Base.metadata


def configuration(connection: Connection | None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", SCRIPTS)
    return config


def latest_schema(found: str | None = None, of: str = "The database") -> str:
    """This release's. It refuses one that was `found` and is newer."""
    known = {each.revision for each in ScriptDirectory.from_config(configuration(None)).walk_revisions()}
    if found and found not in known:
        raise FormatTooNew(
            f"{of} has schema {found}, from a newer Harvestry; this one knows up to {max(known)}. "
            "Upgrade Harvestry."
        )
    return max(known)


def current_schema(database: Database) -> str | None:
    with minding_outages(), database.engine.connect() as connection:
        return schema_of(connection)


def migrate(database: Database, copies: Path | None = None) -> None:
    """Bring the schema up to this release. An older one is first backed up in `copies`."""
    all_tables()
    with taking_turns(database):
        unfinished.clear_or_refuse(database, all_tables)
        found = current_schema(database)
        if found == (latest := latest_schema(found)):
            return
        if not found:
            upgrade(database, latest)
        elif copies:
            _upgrade_with_copy(database, found, latest, copies)
        else:
            raise Conflict(f"The database has the older schema {found}. Start the core, which upgrades it.")


def _upgrade_with_copy(database: Database, found: str, latest: str, copies: Path) -> None:
    log.warning("The database has schema %s. Backing it up, before the upgrade to %s.", found, latest)
    try:
        with (place := Place(copies)).drafting() as draft:
            add_database(draft, database)
            place.drop_all_but(COPIES_KEPT, copy := draft.finish())
    except (HarvestryError, OSError) as error:
        raise Conflict(
            f"The database was not upgraded, as it could not be backed up in {copies} first. "
            f"Put that right and start again, or go on with the earlier release. The cause: {error}"
        ) from None
    try:
        upgrade(database, latest, str(copy.folder))
    except Exception as error:
        reason = " ".join(str(getattr(error, "orig", error)).split())[:400].rstrip(".")
        state = (
            f"It may be half changed. {unfinished.way_back(copy.folder)}"
            if unfinished.commits_each_change(database)
            else f"It is as it was, so the earlier release still runs on it. A copy is in {copy.folder}."
        )
        raise HarvestryError(
            f"The upgrade of the database from schema {found} to {latest} failed ({reason}). {state}"
        ) from error
    log.warning("Upgraded the database to schema %s. %s", latest, unfinished.way_back(copy.folder))


def upgrade(database: Database, schema: str, copy: str = "") -> None:
    """The caller has the turn."""
    with unfinished.noted(database, schema, copy), _changing(database) as connection:
        if not schema_of(connection) and unfinished.commits_each_change(database):
            # Tables inherit this. The server's default may lack characters, or take Māori for Maori.
            connection.exec_driver_sql("ALTER DATABASE CHARACTER SET utf8mb4 COLLATE utf8mb4_bin")
        command.upgrade(configuration(connection), schema)


@contextmanager
def _changing(database: Database) -> Iterator[Connection]:
    is_sqlite = database.engine.name == "sqlite"
    with minding_outages(), database.writer.connect() as connection:
        try:
            if is_sqlite:
                # It alters a table by making it anew, and dropping the old one would cascade.
                connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")
            with connection.begin():
                yield connection
                if is_sqlite and (row := connection.exec_driver_sql("PRAGMA foreign_key_check").first()):
                    raise Conflict(f"A row of {row[0]} refers to none of {row[2]}.")
        finally:
            connection.invalidate()
