"""A core stops once another has upgraded their database, as it would misread the new tables."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from core_server.database import Database
from core_server.migrations import current_schema, latest_schema
from harvestry_common.errors import FormatTooNew, Unavailable

LOOK_SECONDS = 10.0


@contextmanager
def watching_schema(database: Database, stop: threading.Event) -> Iterator[None]:
    """Sets `stop`, and gives the reason when the block has ended."""
    ours, others = latest_schema(), list[str]()

    def watch() -> None:
        while not stop.wait(LOOK_SECONDS):
            with suppress(Unavailable):
                if (found := current_schema(database)) and found != ours:
                    others.append(found)
                    stop.set()

    threading.Thread(target=watch, daemon=True).start()
    yield
    if others:
        raise FormatTooNew(
            f"This core has stopped, as another changed the database from schema {ours} to {others[0]}. "
            "Upgrade Harvestry here too, and start it again."
        )
