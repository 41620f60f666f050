"""Connecting to each kind of database, so that no wait for it is endless."""

import socket
from functools import cache
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url

BUSY_SECONDS = 20
"""The longest wait for a lock, or for a free connection."""
CONNECT_SECONDS = 10
CUT_SECONDS = 20
"""After this long with no packet from the other end, each end gives a connection up."""
IDLE_SECONDS = 60
"""A server undoes a change whose core has gone quiet halfway, so that the other cores get its locks."""
CONNECTIONS = 20
"""For each of a core's two processes. Two cores then fit in the 100 that PostgreSQL allows by default."""

_PROBE_SECONDS = 5
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mariadb": "mariadb+pymysql",
    "mysql": "mysql+pymysql",
    "oracle": "oracle+oracledb",
}


def engine_for(address: str) -> Engine:
    url = make_url(address)
    url = url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))
    match url.get_backend_name():
        case "sqlite":
            return _sqlite(url)
        case "postgresql":
            return _postgresql(url)
        case "mariadb" | "mysql":
            return _mysql(url)
    return _server(url)


def _sqlite(url: URL) -> Engine:
    engine = create_engine(url, connect_args={"timeout": BUSY_SECONDS}, max_overflow=60)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.isolation_level = None
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A reader that turns into a writer fails at once if another has written; so writers queue up front.
        connection.exec_driver_sql(
            "BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN"
        )

    return engine


def _server(url: URL, **defaults: object) -> Engine:
    """What the URL says comes before the `defaults`."""
    return create_engine(
        url.set(query={name: str(value) for name, value in defaults.items()} | dict(url.query)),
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
        pool_size=CONNECTIONS,
        max_overflow=0,
        pool_timeout=BUSY_SECONDS,
        pool_use_lifo=True,
    )


def _postgresql(url: URL) -> Engine:
    watch = {
        "keepalives_idle": _PROBE_SECONDS,
        "keepalives_interval": _PROBE_SECONDS,
        "keepalives_count": CUT_SECONDS // _PROBE_SECONDS,
    }
    engine = _server(
        url,
        application_name="harvestry",
        client_encoding="utf8",
        connect_timeout=CONNECT_SECONDS,
        tcp_user_timeout=CUT_SECONDS * 1000,
        **watch,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        if engine.driver == "psycopg":
            connection.adapters.register_dumper(str, _text_dumper())
        settings = [f"SET tcp_{name} = {value}" for name, value in watch.items()]
        connection.cursor().execute("; ".join([*settings, f"SET tcp_user_timeout = {CUT_SECONDS * 1000}"]))
        connection.commit()

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        if connection.get_execution_options().get("brief"):
            connection.exec_driver_sql(
                f"SELECT set_config('lock_timeout', '{BUSY_SECONDS}s', true), "
                f"set_config('idle_in_transaction_session_timeout', '{IDLE_SECONDS}s', true)"
            )

    return engine


@cache
def _text_dumper() -> type:
    from psycopg.types.string import StrDumperUnknown

    class WithoutNul(StrDumperUnknown):
        """PostgreSQL refuses a NUL, and one in a site's words would hold up its harvest for ever."""

        def dump(self, obj: str) -> Any:
            return super().dump(obj.replace("\0", "\ufffd"))

    return WithoutNul


def _mysql(url: URL) -> Engine:
    engine = _server(url, charset="utf8mb4", connect_timeout=CONNECT_SECONDS)

    @event.listens_for(engine, "do_connect")
    def connect(dialect: Any, _record: object, arguments: Any, options: dict[str, Any]) -> Any:
        if dialect.driver != "pymysql":
            return None
        # PyMySQL would wait for the server's greeting for ever, and has no setting for keepalives.
        connection = dialect.connect(*arguments, **{"read_timeout": options["connect_timeout"]} | options)
        connection._read_timeout = options.get("read_timeout")
        _watch(connection._sock)
        return connection

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.cursor().execute(f"SET innodb_lock_wait_timeout = {BUSY_SECONDS}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        brief = connection.get_execution_options().get("brief", False)
        if brief != connection.info.get("brief", False):
            is_mariadb = getattr(connection.dialect, "is_mariadb", False)
            limit = "idle_transaction_timeout" if is_mariadb else "wait_timeout"
            connection.exec_driver_sql(f"SET {limit} = {IDLE_SECONDS if brief else 'DEFAULT'}")
            connection.info["brief"] = brief

    return engine


def _watch(link: socket.socket) -> None:
    if link.family not in (socket.AF_INET, socket.AF_INET6):
        return
    for name, value in (
        ("TCP_KEEPIDLE", _PROBE_SECONDS),
        ("TCP_KEEPINTVL", _PROBE_SECONDS),
        ("TCP_KEEPCNT", CUT_SECONDS // _PROBE_SECONDS),
        ("TCP_USER_TIMEOUT", CUT_SECONDS * 1000),
    ):
        if hasattr(socket, name):
            link.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
