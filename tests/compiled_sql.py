"""Every test has a database of its own, and SQLAlchemy would compile each statement again for each."""

import threading
from contextlib import closing, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Engine, event
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.util import LRUCache

import core_server
from harvestry_common.errors import HarvestryError


def _kind(dialect):
    return type(dialect), dialect.paramstyle, dialect.server_version_info


@cache
def share_compiled_sql():
    compiled = LRUCache(10_000)
    # A dialect is part of each statement's key, and each engine has its own.
    DefaultDialect.__hash__ = lambda dialect: hash(type(dialect))
    DefaultDialect.__eq__ = lambda one, other: (
        isinstance(other, DefaultDialect) and _kind(one) == _kind(other)
    )

    @event.listens_for(Engine, "engine_connect")
    def share(connection):
        connection.execution_options(compiled_cache=compiled)


def rehearse():
    """Compiles the statements of a harvest's way through the core, for the processes forked afterwards."""
    from tests.core_server.library import Library

    with TemporaryDirectory() as folder, closing(Library(Path(folder))) as library:
        harvest, report = library.running()
        library.situation(harvest)
        library.deliver(harvest, report)
        library.heartbeat()
        library.dispatch()
        library.history(harvest)
        for feature in sorted(Path(core_server.__file__).parent.glob("*/duties.py")):
            for duty in import_module(f"core_server.{feature.parent.name}.duties").duties(library.core):
                # There is no store.
                with suppress(HarvestryError):
                    duty.turn()
        for thread in set(threading.enumerate()) - {threading.current_thread()}:
            thread.join(60)
