"""A national library's SQLite database, made up, for benchmark_pages.py.

SQLite makes the rows itself, from their number `n`. A column that is not given here gets its model's default.
"""

import ast
import hashlib
import json
import sqlite3
import sys
import time
from contextlib import closing
from dataclasses import asdict, dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import large_library_rows
from sqlalchemy import Column, literal, select
from sqlalchemy.dialects import sqlite
from sqlalchemy.schema import CreateIndex, CreateTable

from core_server.accounts.models import Agency, Role, User
from core_server.administration.setting_up import furnish, set_up
from core_server.columns import now
from core_server.database import Database
from core_server.migrations import all_tables, migrate
from core_server.system.choices import add_standard_reasons
from core_server.system.models import Flag, Reason

PASSWORD = "a password for the benchmark"
AGENCIES = {
    "National Library": "Pacific/Auckland",
    "State Archive": "Australia/Sydney",
    "University Library": "Europe/Amsterdam",
    "Film Archive": "America/Toronto",
}
USERS_EACH = 10
# After this its Scheduled harvests begin to fall due, and it would be another benchmark.
KEEPS_FOR = timedelta(days=2)

_DIALECT = sqlite.dialect()


@dataclass(frozen=True)
class Sizes:
    targets: int
    groups: int
    permissions: int
    run: int
    scheduled: int
    logins: int

    @classmethod
    def at(cls, scale: float) -> "Sizes":
        """In twenties, which is how the agencies share them out."""
        full = (100_000, 500, 50_000, 700_000, 300_000, 100_000)
        return cls(*(max(round(each * scale / 20), 1) * 20 for each in full))


def prepare(folder: Path, sizes: Sizes) -> Path:
    """The database in this folder, built unless one is there that fits the models."""
    path, label = folder / "core.sqlite", folder / "built.json"
    tables = "".join(str(CreateTable(each).compile(dialect=_DIALECT)) for each in all_tables().sorted_tables)
    recipe = tables + ast.unparse(ast.parse(Path(large_library_rows.__file__).read_text()))
    wanted = asdict(sizes) | {"recipe": hashlib.sha256(recipe.encode()).hexdigest()}
    if label.exists():
        is_fresh = time.time() - label.stat().st_mtime < KEEPS_FOR.total_seconds()
        if is_fresh and path.exists() and json.loads(label.read_text()) == wanted:
            _index(path)
            return path
    elif path.exists():
        sys.exit(f"The benchmark did not make {path}, so it leaves it alone. Give another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    label.write_text("{}")
    for each in folder.glob("core.sqlite*"):
        each.unlink()
    _found(path)
    _fill(path, sizes)
    _index(path)
    label.write_text(json.dumps(wanted))
    return path


def _found(path: Path) -> None:
    """Agencies and users, by the product's own functions. Users take their agency's roles in turn."""
    with closing(Database(f"sqlite:///{path}")) as database:
        migrate(database)
        first, *others = AGENCIES
        set_up(database, PASSWORD, agency_name=first, time_zone=AGENCIES[first])
        with database.writing() as session:
            admin = session.get_one(User, 1)
            for name in others:
                session.add(agency := Agency(name=name, time_zone=AGENCIES[name]))
                session.flush()
                furnish(session, agency)
            for agency in session.scalars(select(Agency).order_by(Agency.id)).all():
                agency.yearly_budget = 5 * 10**12
                session.add(Flag(agency_id=agency.id, name="Look again"))
                if not session.scalar(select(Reason.id).where(Reason.agency_id == agency.id).limit(1)):
                    add_standard_reasons(session, agency.id)
                of_agency = session.scalars(select(Role).where(Role.agency_id == agency.id).order_by(Role.id))
                roles = [each for each in of_agency if each not in admin.roles]
                for number in range(USERS_EACH):
                    role = roles[number % len(roles)]
                    name = f"{role.name.lower().replace(' ', '-')}-{agency.id}-{number}"
                    session.add(
                        User(agency=agency, username=name, password_hash=admin.password_hash, roles=[role])
                    )
                    session.flush()


def _connect(path: Path) -> closing[sqlite3.Connection]:
    connection = sqlite3.connect(path, isolation_level=None)
    for pragma in ("journal_mode=OFF", "synchronous=OFF", "cache_size=-500000"):
        connection.execute(f"PRAGMA {pragma}")
    return closing(connection)


def _indexes(connection: sqlite3.Connection) -> set[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"
    return {name for (name,) in connection.execute(query)}


def _fill(path: Path, sizes: Sizes) -> None:
    with _connect(path) as connection:
        for name in _indexes(connection):
            connection.execute(f"DROP INDEX {name}")
        for name, function in large_library_rows.FUNCTIONS.items():
            connection.create_function(name, -1, function, deterministic=True)
        for table, source, given in large_library_rows.rows(sizes, int(now().timestamp())):
            started, columns = time.monotonic(), all_tables().tables[table].columns
            values = {each.name: _default(each) for each in columns if each.default is not None} | given
            if isinstance(source, int):
                counting = f"SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {source}"
                source = f"(WITH RECURSIVE numbers(n) AS ({counting}) SELECT n FROM numbers)"
            names, expressions = ", ".join(f'"{each}"' for each in values), ", ".join(values.values())
            made = connection.execute(f"INSERT INTO {table} ({names}) SELECT {expressions} FROM {source}")
            print(f"{made.rowcount:>10,} {table} ({time.monotonic() - started:.0f} s)", file=sys.stderr)


def _default(column: Column[Any]) -> str:
    default: Any = column.default
    value = default.arg(None) if default.is_callable else default.arg
    store = column.type.dialect_impl(_DIALECT).bind_processor(_DIALECT)
    stored = store(value) if store else value
    return str(literal(stored).compile(dialect=_DIALECT, compile_kwargs={"literal_binds": True}))


def _index(path: Path) -> None:
    """Brings the indexes in line with the models, so that trying one needs no new database."""
    wanted = {str(index.name): index for table in all_tables().tables.values() for index in table.indexes}
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("PRAGMA cache_size=-500000")
        found = _indexes(connection)
        for name in found - wanted.keys():
            connection.execute(f"DROP INDEX {name}")
        for name in sorted(wanted.keys() - found):
            connection.execute(str(CreateIndex(wanted[name]).compile(dialect=_DIALECT)))
        connection.execute("PRAGMA journal_mode=WAL")
