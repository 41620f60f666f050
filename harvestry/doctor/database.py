"""The core's database."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, NullPool, create_engine, exc, func, select, text
from sqlalchemy.orm import Session

from core_server.agents.models import Agent
from core_server.database import Database
from core_server.engines import CONNECTIONS
from core_server.migrations import all_tables, configuration
from core_server.settings import CoreSettings
from core_server.status.models import Reporter, ServiceReport
from harvestry.doctor.certificates import is_local
from harvestry.doctor.findings import Area, Check, Findings, Level, clock, ok, problem, warning
from harvestry_common import wording
from harvestry_common.errors import Unavailable

_RESTORE = "Stop the core, and restore the last backup with `harvestry restore`."
_REACH = "Check that its server is running, and the address, user and password in the setting database."
_FOR_A_CORE = 2 * CONNECTIONS

_POSTGRESQL = """
    SELECT extract(epoch FROM clock_timestamp()),
        least(
            current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int,
            (SELECT nullif(datconnlimit, -1) FROM pg_database WHERE datname = current_database()),
            (SELECT nullif(rolconnlimit, -1) FROM pg_roles WHERE rolname = current_user)
        ),
        (SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid())
"""
_MYSQL = """
    SELECT unix_timestamp(now(6)),
        if(@@max_user_connections > 0, least(@@max_connections, @@max_user_connections), @@max_connections)
"""
_MYSQL_MISFITS = """
    SELECT table_name, table_collation FROM information_schema.tables
    WHERE table_schema = database() AND table_collation NOT LIKE 'utf8mb4%bin' ORDER BY table_name
"""

# Models name each other, and the threads must not race to import them.
all_tables()


def sqlite_file(settings: CoreSettings) -> Path | None:
    with closing(Database(settings.database_url)) as database:
        return Path(database.engine.url.database or "") if database.engine.name == "sqlite" else None


@contextmanager
def connected(settings: CoreSettings) -> Iterator[Connection]:
    with closing(Database(settings.database_url)) as database:
        engine = database.engine
        if path := sqlite_file(settings):
            # Even to read, SQLite would make its two side files, perhaps as the wrong user.
            mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
            opening = partial(sqlite3.connect, f"{path.absolute().as_uri()}?{mode}", uri=True)
            engine = create_engine("sqlite://", creator=opening, poolclass=NullPool)
        try:
            connection = engine.connect()
        except exc.DBAPIError as error:
            reason = " ".join(str(error.orig).split())[:300].rstrip(".").replace(". ", "; ")
            raise Unavailable(f"It cannot be opened ({reason}).") from None
        with connection:
            yield connection


def port_of_agent(settings: CoreSettings, name: str) -> int | None:
    with connected(settings) as connection:
        return connection.scalar(select(Agent.port).where(Agent.name == name))


def check(settings: CoreSettings, records: Callable[[Session], Findings]) -> Check:
    """`records` looks at what it holds, if its tables are this release's."""
    remedy = _REACH if settings.database else f"Check its disk and its owner. If it is damaged: {_RESTORE}"
    return Check(Area.DATABASE, "database", partial(_look, settings, records), remedy)


def _look(settings: CoreSettings, records: Callable[[Session], Findings]) -> Findings:
    path = sqlite_file(settings)
    if path and not path.exists():
        yield warning(
            f"There is no {path} yet.",
            "The core makes it at its first start. If it has run before, mount its disk or restore it first.",
        )
        return
    if path:
        longer = f"A large one needs a longer --timeout. If it is damaged: {_RESTORE}"
        yield Check(Area.DATABASE, "integrity", partial(_integrity, settings), longer, Level.WARNING)
    with connected(settings) as connection:
        dialect = connection.dialect
        release = ".".join(map(str, (dialect.server_version_info or ())[:3]))
        scripts = ScriptDirectory.from_config(configuration(connection))
        head = scripts.get_current_head()
        found = MigrationContext.configure(connection).get_current_revision()
        yield ok(f"It answers: {dialect.name} {release}, through {dialect.driver}.")
        if dialect.name in ("postgresql", "mariadb", "mysql"):
            yield from _server(connection, _cores(connection) if found == head else 1)
        if found == head:
            yield ok(f"It has this release's schema, {head}.").about(Area.DATABASE, "schema")
            with Session(connection) as session:
                yield from records(session)
        elif not found:
            yield warning("It has no tables yet.", "The core makes them at its first start.")
        elif found in {each.revision for each in scripts.walk_revisions()}:
            yield warning(
                f"It has schema {found}, and this release has {head}.",
                "Stop every core, and start one. It upgrades the tables.",
            )
        else:
            yield problem(f"It has schema {found}, from a newer Harvestry.", "Upgrade Harvestry here.")


def _integrity(settings: CoreSettings) -> Findings:
    with connected(settings) as connection:
        try:
            verdict = str(connection.scalar(text("PRAGMA quick_check(1)")))
        except exc.DatabaseError as error:
            if isinstance(error, exc.OperationalError):
                raise
            verdict = str(error.orig)
    if verdict == "ok":
        yield ok("SQLite's quick_check finds no damage.")
    else:
        yield problem(f"The file is damaged: {' '.join(verdict.split())[:200]}.", _RESTORE)


def _cores(connection: Connection) -> int:
    lately = (
        ServiceReport.kind == Reporter.CORE,
        ServiceReport.heard_at > datetime.now(UTC) - timedelta(days=1),
    )
    count = select(func.count(ServiceReport.id)).where(*lately)
    # One that stopped in order while others run has most likely moved to another port or folder.
    return connection.scalar(count.where(~ServiceReport.stopped)) or connection.scalar(count) or 1


def _server(connection: Connection, cores: int) -> Findings:
    asked = datetime.now(UTC)
    if connection.dialect.name == "postgresql":
        seconds, allowed, has_tls = connection.execute(text(_POSTGRESQL)).one()
        found = connection.scalar(text("SHOW server_encoding"))
        misfit = "" if found == "UTF8" else f"Its encoding is {found}, which cannot hold every name."
        recode = (
            "Make one with `createdb -E UTF8 -T template0`, and move there with `harvestry move-database`."
        )
        encrypt = "sslmode=verify-full&sslrootcert=FILE"
    else:
        seconds, allowed = connection.execute(text(_MYSQL)).one()
        has_tls = connection.execute(text("SHOW SESSION STATUS LIKE 'Ssl_cipher'")).one()[1]
        tables = [it for it in connection.execute(text(_MYSQL_MISFITS)) if it[0] in all_tables().tables]
        misfit = (
            "The table {} has the collation {}, which confuses names.".format(*tables[0]) if tables else ""
        )
        recode = "Move to an empty database with `harvestry move-database`, which sets the right one."
        encrypt = "ssl_ca=FILE"
    yield clock(datetime.fromtimestamp(float(seconds), UTC), asked)
    yield (problem(misfit, recode) if misfit else ok("It holds all of Unicode.")).about(
        Area.DATABASE, "encoding"
    )

    room = f"It allows {allowed} connections, and each core may need {_FOR_A_CORE}"
    if allowed < cores * _FOR_A_CORE:
        verdict = problem(
            f"{room}: too few for {wording.counted(cores, 'core')}.",
            f"Raise max_connections, and any limit on its user or database, to {cores * _FOR_A_CORE + 10}.",
        )
    else:
        verdict = ok(f"{room}: enough for {wording.counted(allowed // _FOR_A_CORE, 'core')}.")
    yield verdict.about(Area.DATABASE, "connections")

    if (host := connection.engine.url.host) and not is_local(host) and not has_tls:
        yield warning(
            f"Its records cross the network to {host} without TLS.",
            f"Give its server a certificate, and add ?{encrypt} to the setting database.",
        ).about(Area.CERTIFICATES)
