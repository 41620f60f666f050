"""Cores and commands that start together take turns to make, upgrade or fill the tables."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from core_server.database import Database, minding_outages
from harvestry_common.errors import Busy
from harvestry_common.files import lock

log = logging.getLogger(__name__)

QUIET_SECONDS = 3

# A lock of PostgreSQL's belongs to one database, and one of MariaDB's to the whole server.
_MARIADB = "SELECT GET_LOCK(CONCAT('harvestry-schema-', MD5(DATABASE())), 0)"
_TRY = {"postgresql": "SELECT pg_try_advisory_lock(1751216758)", "mariadb": _MARIADB, "mysql": _MARIADB}


@contextmanager
def taking_turns(database: Database) -> Iterator[None]:
    """The lock ends with its connection, so one that is killed holds nobody up. Do not nest it."""
    engine = database.engine
    with minding_outages(), ExitStack() as held:
        if statement := _TRY.get(engine.name):
            connection = held.enter_context(engine.execution_options(isolation_level="AUTOCOMMIT").connect())
            held.callback(connection.invalidate)
            _wait_until(lambda: bool(connection.exec_driver_sql(statement).scalar()))
        elif engine.name == "sqlite" and engine.url.database:
            _wait_until(lambda: _lock(Path(f"{engine.url.database}.lock"), held))
        yield


def _lock(path: Path, held: ExitStack) -> bool:
    try:
        held.enter_context(lock(path, ""))
    except Busy:
        return False
    except FileNotFoundError:
        # SQLite itself says that the folder is missing.
        pass
    return True


def _wait_until(has_turn: Callable[[], bool]) -> None:
    tell_at = time.monotonic() + QUIET_SECONDS
    while not has_turn():
        if time.monotonic() > tell_at:
            log.warning("Waiting for another core or command, which is preparing the database.")
            tell_at = time.monotonic() + 60
        time.sleep(0.1)
