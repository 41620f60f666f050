"""Filling empty tables from a dump: all of it, read back and compared, or nothing."""

import json
import logging
from base64 import b64decode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Integer,
    MetaData,
    Table,
    column,
    exists,
    insert,
    select,
    table,
    text,
)
from sqlalchemy.exc import DBAPIError

from core_server.backups.dumping import VERSIONS, Fingerprints, Heading, dump, sequences_in
from core_server.database import Database, minding_outages
from harvestry_common.errors import Conflict, Invalid

log = logging.getLogger(__name__)

MOST_ROWS, MOST_BYTES = 1000, 2**20
MOST_NAMED = 20

_FOREIGN_KEYS = """SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid)
    FROM pg_constraint
    WHERE contype = 'f' AND connamespace = to_regnamespace(quote_ident(current_schema()))"""


def first_with_rows(connection: Connection, tables: Iterable[str]) -> str | None:
    run, quote = connection.exec_driver_sql, connection.dialect.identifier_preparer.quote
    return next((each for each in tables if run(f"SELECT 1 FROM {quote(each)} LIMIT 1").first()), None)


def load(database: Database, heading: Heading, lines: Iterable[bytes]) -> Fingerprints:
    """`lines` follow the heading, whose schema the database has."""
    given = Fingerprints()
    with minding_outages(), database.writer.connect() as connection:
        try:
            if connection.dialect.name == "sqlite":
                # Only before a transaction. `_orphans` checks instead.
                connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")
            (found := MetaData()).reflect(connection, resolve_fks=False)
            tables = {name: each for name, each in found.tables.items() if name != VERSIONS}
            if filled := first_with_rows(connection, tables):
                raise Conflict(f"The database is not empty: its table {filled} has rows. Give an empty one.")
            # First, as MariaDB commits whatever comes before it.
            _set_numbers(connection, tables, heading.numbers)
            with _in_any_order(connection):
                refusals = _insert_all(connection, tables, given.taking(lines))
                if refusals := refusals or list(_orphans(connection, tables.values())):
                    raise _refusal(refusals)
            if differing := Fingerprints.of(dump(connection)).differing(given):
                raise _refusal([f"{name}: its rows came back changed." for name in differing])
            connection.commit()
        finally:
            # It has settings that no other work should inherit.
            connection.invalidate()
    return given


def _refusal(refusals: list[str]) -> Invalid:
    more = "\nThere may be more." if len(refusals) >= MOST_NAMED else ""
    named = "\n".join(f"  {each}" for each in refusals[:MOST_NAMED])
    return Invalid(
        f"The database does not take these rows, so none was kept:\n{named}{more}\n"
        "Correct them where they came from, in the pages or by SQL, and try again."
    )


def _set_numbers(connection: Connection, tables: dict[str, Table], numbers: dict[str, int]) -> None:
    sequences = sequences_in(connection) if connection.dialect.name == "postgresql" else {}
    for name in tables.keys() & numbers.keys():
        values = {"name": name, "number": int(numbers[name])}
        if connection.dialect.name == "sqlite":
            connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
            connection.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :number)"), values)
        elif connection.dialect.name != "postgresql":
            quoted = connection.dialect.identifier_preparer.quote(name)
            connection.exec_driver_sql(f"ALTER TABLE {quoted} AUTO_INCREMENT = {int(numbers[name]) + 1}")
        elif name in sequences:
            setting = text("SELECT setval(CAST(:name AS regclass), :number)")
            connection.execute(setting, values | {"name": sequences[name]})


@contextmanager
def _in_any_order(connection: Connection) -> Iterator[None]:
    """A row may refer to a later one, in its own table or round a cycle."""
    run, dropped = connection.exec_driver_sql, []
    if connection.dialect.name == "postgresql":
        dropped = list(run(_FOREIGN_KEYS))
    elif connection.dialect.name != "sqlite":
        run("SET foreign_key_checks = 0, sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'")
    for name, key, _ in dropped:
        run(f"ALTER TABLE {name} DROP CONSTRAINT {key}")
    yield
    for name, key, definition in dropped:
        run(f"ALTER TABLE {name} ADD CONSTRAINT {key} {definition}")


def _insert_all(connection: Connection, tables: dict[str, Table], lines: Iterable[bytes]) -> list[str]:
    refusals: list[str] = []
    for name, columns, rows in _batches(lines):
        if name not in tables:
            log.warning("Left out %d rows of the table %s, which is not Harvestry's.", len(rows), name)
        elif unknown := set(columns) - set(tables[name].c.keys()):
            return [f"{name}: Harvestry's table has no column {', '.join(sorted(unknown))}."]
        else:
            refusals += _insert(connection, tables[name], columns, rows)
        if len(refusals) >= MOST_NAMED:
            break
    return refusals


def _batches(lines: Iterable[bytes]) -> Iterator[tuple[str, list[str], list[list[Any]]]]:
    name, columns, rows, size = "", list[str](), list[list[Any]](), 0
    for line in lines:
        value = json.loads(line)
        if rows and (isinstance(value, dict) or len(rows) == MOST_ROWS or size >= MOST_BYTES):
            yield name, columns, rows
            rows, size = [], 0
        if isinstance(value, dict):
            name, columns = value["table"], value["columns"]
        else:
            rows.append(value)
            size += len(line)
    if rows:
        yield name, columns, rows


def _insert(connection: Connection, into: Table, columns: list[str], rows: Sequence[list[Any]]) -> list[str]:
    """Returns why each row that was refused was."""
    flags = {name for name in columns if isinstance(into.c[name].type, Boolean)}
    values = [
        {name: _native(it, name in flags) for name, it in zip(columns, row, strict=True)} for row in rows
    ]
    try:
        with connection.begin_nested():
            connection.execute(insert(table(into.name, *map(column, columns))), values)
    except DBAPIError as error:
        if error.connection_invalidated:
            raise
        if len(rows) > 1:
            found: list[str] = []
            for row in rows:
                found += _insert(connection, into, columns, [row]) if len(found) < MOST_NAMED else []
            return found
        key = ", ".join(f"{each.name} {values[0][each.name]}" for each in into.primary_key)
        misfits = filter(None, (_misfit(into.c[name], value) for name, value in values[0].items()))
        return [f"{into.name}, {key}: {' '.join(misfits) or ' '.join(str(error.orig).split())[:300]}"]
    return []


def _native(value: Any, is_flag: bool) -> Any:
    if isinstance(value, dict):
        return b64decode(value["base64"])
    return bool(value) if is_flag and value in (0, 1) else value


def _misfit(place: Column[Any], value: object) -> str:
    """A server's own message seldom names the column."""
    longest = getattr(place.type, "length", None)
    if isinstance(value, str) and longest and len(value) > longest:
        return f"{place.name} has {len(value):,} characters, and may have {longest:,}."
    if isinstance(value, str) and "\0" in value:
        return f"{place.name} has a NUL character."
    is_small = isinstance(place.type, Integer) and not isinstance(place.type, BigInteger)
    if is_small and isinstance(value, int) and abs(value) >= 2**31:
        return f"{place.name} is {value:,}, and may be up to {2**31 - 1:,}."
    return ""


def _orphans(connection: Connection, tables: Iterable[Table]) -> Iterator[str]:
    for child in tables:
        for key in child.foreign_key_constraints:
            parent = key.referred_table.alias()
            has_parent = exists().where(*(parent.c[it.column.name] == it.parent for it in key.elements))
            lacking = select(*key.columns).where(*(it.is_not(None) for it in key.columns), ~has_parent)
            if row := connection.execute(lacking.limit(1)).first():
                yield f"{child.name}: {key.column_keys[0]} {row[0]} is not in {key.referred_table.name}."
