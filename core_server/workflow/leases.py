"""Keeping a step's lease for as long as its robot is at work, or another core would begin the same turn."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from uuid import UUID

from sqlalchemy import update

from core_server.columns import now
from core_server.database import Database
from core_server.workflow.models import Step
from harvestry_common.errors import Unavailable

LONGEST_TURN_SECONDS = 600
"""A robot that hangs loses its step all the same."""


@contextmanager
def keeping_lease(database: Database, step_id: int, token: UUID, lease: timedelta) -> Iterator[None]:
    over, deadline = threading.Event(), time.monotonic() + LONGEST_TURN_SECONDS

    def renew() -> None:
        while not over.wait(lease.total_seconds() / 3) and time.monotonic() < deadline:
            held = update(Step).where(Step.id == step_id, Step.lease_token == token)
            with suppress(Unavailable), database.writing() as session:
                session.execute(held.values(lease_until=now() + lease))

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        over.set()
