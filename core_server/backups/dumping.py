"""A database as lines of JSON that are the same on every engine. It asks the database what tables it has,
so it also reads an older schema.

The first line is a `Heading`. Each table then has a line that names it and its columns, and one for each row.
"""

import hashlib
import json
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import date, datetime

from sqlalchemy import Connection, column, inspect, select, table

from core_server.database import Database, minding_outages
from harvestry_common.errors import BadSetting

FORMAT = 1
VERSIONS = "alembic_version"
ENGINES = ("sqlite", "postgresql", "mariadb", "mysql")
ROWS_AT_A_TIME = 100

_SEQUENCES = """SELECT owner.relname::text, counter.oid::regclass::text
    FROM pg_depend JOIN pg_class counter ON counter.oid = objid JOIN pg_class owner ON owner.oid = refobjid
    WHERE classid = 'pg_class'::regclass AND refclassid = classid AND counter.relkind = 'S'
    AND pg_table_is_visible(owner.oid)"""


@dataclass(frozen=True)
class Heading:
    format: int
    schema: str
    numbers: dict[str, int]
    """The last that each table gave out. A deleted row's must not be given again."""


@contextmanager
def snapshot(database: Database) -> Iterator[Connection]:
    """All that is read in it is of one moment, and it holds no writer up."""
    engine = database.engine
    if engine.name not in ENGINES:
        raise BadSetting(f"Harvestry cannot copy a database on {engine.name}. Use that server's own tools.")
    if engine.name != "sqlite":
        engine = engine.execution_options(isolation_level="REPEATABLE READ")
    with minding_outages(), engine.connect() as connection:
        yield connection


def schema_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSIONS):
        return None
    return connection.exec_driver_sql(f"SELECT version_num FROM {VERSIONS}").scalar()


def tables_in(connection: Connection) -> list[str]:
    return sorted(set(inspect(connection).get_table_names()) - {VERSIONS})


def dump(connection: Connection) -> Iterator[bytes]:
    yield _line(asdict(Heading(FORMAT, schema_of(connection) or "", _numbers(connection))))
    for name in tables_in(connection):
        quoted = connection.dialect.identifier_preparer.quote(name)
        with connection.exec_driver_sql(f"SELECT * FROM {quoted} LIMIT 0") as none:
            names = sorted(none.keys())
        yield _line({"table": name, "columns": names})
        # Without types, so that whatever SQLite once took can be read.
        query = select(table(name, *map(column, names)))
        with connection.execute(query.execution_options(yield_per=ROWS_AT_A_TIME)) as rows:
            for row in rows:
                yield _line([int(it) if isinstance(it, bool) else it for it in row])


def _portable(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(" ", "microseconds")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes | memoryview):
        return {"base64": b64encode(value).decode()}
    return str(value)


_ENCODER = json.JSONEncoder(default=_portable, separators=(",", ":"))


def _line(value: object) -> bytes:
    return f"{_ENCODER.encode(value)}\n".encode()


def sequences_in(connection: Connection) -> dict[str, str]:
    """By table, on PostgreSQL."""
    return dict(connection.exec_driver_sql(_SEQUENCES).all())


def _numbers(connection: Connection) -> dict[str, int]:
    run = connection.exec_driver_sql
    if connection.dialect.name == "postgresql":
        last = "SELECT CASE WHEN is_called THEN last_value ELSE last_value - 1 END FROM {}"
        found = {name: run(last.format(it)).scalar() for name, it in sequences_in(connection).items()}
    elif connection.dialect.name == "sqlite":
        found = dict(run("SELECT name, seq FROM sqlite_sequence").all())
    else:
        query = "SELECT table_name, auto_increment - 1 FROM information_schema.tables"
        found = dict(run(f"{query} WHERE table_schema = DATABASE()").all())
    return {name: int(number) for name, number in found.items() if number}


class Fingerprints:
    """Each table's count of rows and the sum of their SHA-256, which no order of reading changes."""

    def __init__(self) -> None:
        self.by_table: dict[str, tuple[int, int]] = {}

    @classmethod
    def of(cls, lines: Iterable[bytes]) -> "Fingerprints":
        taken = cls()
        for _ in taken.taking(lines):
            pass
        return taken

    def taking(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        name = ""
        for line in lines:
            if line.startswith(b"["):
                rows, total = self.by_table[name]
                self.by_table[name] = rows + 1, total + int.from_bytes(hashlib.sha256(line).digest())
            elif name := json.loads(line).get("table"):
                self.by_table[name] = 0, 0
            yield line

    @property
    def rows(self) -> int:
        return sum(rows for rows, _ in self.by_table.values())

    def differing(self, original: "Fingerprints") -> list[str]:
        return [name for name, taken in self.by_table.items() if original.by_table.get(name, (0, 0)) != taken]
