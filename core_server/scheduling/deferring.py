"""Harvests that the gate keeps in the queue. They are looked at apart, so that they hold up no others."""

import time
from collections import deque
from datetime import datetime, timedelta

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authority import Actor
from core_server.columns import now
from core_server.database import Database
from core_server.harvests.gate import refusal_in_queue
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Harvest
from core_server.harvests.news import tell_owner

SCHEDULER = Actor.system("Scheduler")
RECHECK = timedelta(seconds=30)
RECHECKED_PER_TURN = 25
SECONDS_PER_TURN = 0.1


def defer(session: Session, harvest: Harvest, refusal: str) -> None:
    if not harvest.deferred:
        audit(session, SCHEDULER, "defer", harvest, f"Deferred the harvest. {refusal}")
        tell_owner(session, harvest, "cannot start", f"{refusal} It starts by itself once that is mended.")
    harvest.state, harvest.deferred = State.QUEUED, True
    harvest.explanation, harvest.not_before = refusal, now() + RECHECK


class Rechecks:
    """Goes round the deferred harvests. It keeps its place in memory, so as to write only what changes."""

    def __init__(self) -> None:
        self._waiting: deque[int] = deque()
        self._rests_until: datetime | None = None

    def take_turn(self, database: Database) -> bool:
        """Returns whether any may start now."""
        if not self._waiting:
            if self._rests_until and now() < self._rests_until:
                return False
            with database.reading() as session:
                ready = or_(Harvest.not_before.is_(None), Harvest.not_before <= now())
                deferred = select(Harvest.id).where(Harvest.state == State.QUEUED, Harvest.deferred, ready)
                self._waiting.extend(session.scalars(deferred.order_by(Harvest.not_before)))
        freed, deadline = False, time.monotonic() + SECONDS_PER_TURN
        for _ in range(min(len(self._waiting), RECHECKED_PER_TURN)):
            freed |= _recheck(database, self._waiting.popleft())
            if time.monotonic() > deadline:
                break
        self._rests_until = now() + RECHECK / 2
        return freed


def _recheck(database: Database, harvest_id: int) -> bool:
    still_deferred = select(Harvest).where(
        Harvest.id == harvest_id, Harvest.state == State.QUEUED, Harvest.deferred, Harvest.not_held()
    )
    with database.reading() as session:
        harvest = session.scalar(still_deferred)
        if harvest is None or (refusal := refusal_in_queue(session, harvest)) == harvest.explanation:
            return False
    with database.writing() as session:
        # The gate is asked again when an agent takes the harvest, so this answer may be a moment old.
        if harvest := session.scalar(still_deferred.with_for_update()):
            harvest.explanation, harvest.deferred, harvest.not_before = refusal or "", bool(refusal), None
    return refusal is None
