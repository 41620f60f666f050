"""Making an empty database the same as a dump, whose schema may be an older one."""

from collections.abc import Iterator

from sqlalchemy import Connection, text

from core_server.backups.copying import heading_of
from core_server.backups.dumping import Fingerprints, schema_of, snapshot, tables_in
from core_server.backups.loading import first_with_rows, load
from core_server.database import Database, minding_outages
from core_server.migrations import all_tables, current_schema, latest_schema, unfinished, upgrade
from harvestry_common.errors import Conflict


def require_empty(database: Database, schema: str) -> None:
    """It may have that schema's tables with no rows, as a try that failed leaves them. Have the turn."""
    with minding_outages():
        unfinished.clear_or_refuse(database, all_tables)
    with snapshot(database) as connection:
        _require_unicode(connection)
        tables = tables_in(connection)
        if tables and (schema_of(connection) != schema or first_with_rows(connection, tables)):
            aside = " If nothing uses that file, move it aside." if database.engine.name == "sqlite" else ""
            raise Conflict(
                f"The database {database.engine.url.database} is not empty, and nothing in it is "
                f"overwritten. Name an empty one.{aside}"
            )


def _require_unicode(connection: Connection) -> None:
    """MariaDB's tables are given their own encoding."""
    if connection.dialect.name != "postgresql":
        return
    if (found := connection.scalar(text("SHOW server_encoding"))) != "UTF8":
        raise Conflict(
            f"The database {connection.engine.url.database} has the encoding {found}, which cannot hold "
            "every name. Make one with `createdb -E UTF8 -T template0`, and name that."
        )


def fill(database: Database, lines: Iterator[bytes]) -> Fingerprints:
    """The caller has the turn, and has seen that it is empty."""
    heading = heading_of(lines)
    latest_schema(heading.schema, "The copy of the database")
    if not current_schema(database):
        upgrade(database, heading.schema)
    return load(database, heading, lines)


def has_rows(database: Database) -> bool:
    with snapshot(database) as connection:
        return bool(schema_of(connection) and first_with_rows(connection, tables_in(connection)))
