"""The schema's versions. `python -m core_server.migrations "What changed"` drafts the next one."""

from importlib import import_module
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, MetaData

from core_server.columns import Base
from core_server.database import Database
from core_server.migrations.turns import taking_turns
from harvestry_common.errors import FormatTooNew


def all_tables() -> MetaData:
    for models in Path(__file__).parents[1].glob("*/*models.py"):
        import_module(f"core_server.{models.parent.name}.{models.stem}")
    return Base.metadata


def configuration(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "core_server:migrations")
    return config


def migrate(database: Database) -> None:
    """Bring the schema up to this release."""
    with taking_turns(database), database.writer.begin() as connection:
        config = configuration(connection)
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        found = MigrationContext.configure(connection).get_current_revision()
        if found and found not in known:
            raise FormatTooNew(
                f"The database has schema {found}, from a newer Harvestry; this one knows up to "
                f"{max(known)}. Upgrade Harvestry."
            )
        if not found and connection.dialect.name in ("mysql", "mariadb"):
            # Tables inherit this. The server's default may lack characters, or take Māori for Maori.
            connection.exec_driver_sql("ALTER DATABASE CHARACTER SET utf8mb4 COLLATE utf8mb4_bin")
        command.upgrade(config, "head")
