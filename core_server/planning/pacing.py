"""Long work in short transactions, so that pages can write in between."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from core_server.database import Database

SECONDS = 0.1


@contextmanager
def short_transaction(database: Database) -> Iterator[tuple[Session, Callable[[], bool]]]:
    """Gives the session, and a function that says whether there is time for more."""
    with database.writing() as session:
        session.connection()
        deadline = time.monotonic() + SECONDS
        yield session, lambda: time.monotonic() < deadline
    # SQLite keeps no queue for its write lock: those who wait look again now and then, and must find it free.
    if database.engine.name == "sqlite" and time.monotonic() >= deadline:
        time.sleep(SECONDS / 2)
