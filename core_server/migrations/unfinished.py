"""MariaDB cannot undo a change of the schema. So a table marks one as under way, for every core to see."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import MetaData, inspect, text

from core_server.backups.dumping import VERSIONS, schema_of, tables_in
from core_server.backups.loading import first_with_rows
from core_server.database import Database
from harvestry_common.errors import Conflict

_MARK = "unfinished_upgrade"


def commits_each_change(database: Database) -> bool:
    return database.engine.name in ("mysql", "mariadb")


def way_back(copy: Path | str) -> str:
    return (
        "To go back, install the earlier release, give the core an empty database (for SQLite, move "
        f"core.sqlite aside), and run `harvestry restore {copy} --config FILE` with the core's settings."
    )


@contextmanager
def noted(database: Database, schema: str, copy: str) -> Iterator[None]:
    """`copy` is empty while the first tables are made."""
    if not commits_each_change(database):
        yield
        return
    with database.writer.begin() as connection:
        made = f"CREATE TABLE {_MARK} (id INT PRIMARY KEY, goal TEXT, copy TEXT) CHARACTER SET utf8mb4"
        values = {"goal": schema, "copy": copy}
        connection.execute(text(f"{made} SELECT 1 AS id, :goal AS goal, :copy AS copy"), values)
    yield
    with database.writer.begin() as connection:
        connection.exec_driver_sql(f"DROP TABLE {_MARK}")


def clear_or_refuse(database: Database, ours: Callable[[], MetaData]) -> None:
    """The first tables, which have no rows yet, are made anew. The caller has the turn."""
    if not commits_each_change(database):
        return
    with database.writer.connect() as connection:
        if not inspect(connection).has_table(_MARK):
            return
        run = connection.exec_driver_sql
        goal, copy = run(f"SELECT goal, copy FROM {_MARK}").one()
        is_done = schema_of(connection) == goal
        if copy and not is_done:
            raise Conflict(
                f"An upgrade of the database failed or was cut short, and MariaDB cannot undo half of one. "
                f"{way_back(copy)}"
            )
        names = ours().tables
        made = [each for each in tables_in(connection) if each in names]
        spare = [] if is_done or first_with_rows(connection, made) else [*made, VERSIONS]
        try:
            run("SET foreign_key_checks = 0")
            for name in (*spare, _MARK):
                run(f"DROP TABLE IF EXISTS {connection.dialect.identifier_preparer.quote(name)}")
        finally:
            connection.invalidate()
