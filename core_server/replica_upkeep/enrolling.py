"""Giving a replica the results from before its time, and those whose crawls are still running."""

from datetime import UTC, datetime
from uuid import UUID

from sqlalchemy import exists, false, select
from sqlalchemy.orm import Session

from core_server.database import Database, fetch
from core_server.harvests.models import Attempt, Result, ResultState
from core_server.locks.services import hold_lock
from core_server.replication.models import Copy, CopyState, Replica

AT_A_TIME = 500
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
"""The newest errands go first, so these go last."""
UNSEALED = (ResultState.COLLECTING, ResultState.RECEIVING)


def enrol_some(database: Database, name: str) -> bool:
    """They get no step: a million would swamp the table, and nobody waits for any one of them."""
    with database.writing() as session:
        replica = fetch(session, Replica, name, lock=True)
        if replica.enrolled:
            return False
        query = select(Result).order_by(Result.id).limit(AT_A_TIME)
        if replica.enrolled_through:
            query = query.where(Result.id > replica.enrolled_through)
        results = session.scalars(query).all()
        known = select(Copy).where(Copy.replica == name, Copy.result_id.in_([each.id for each in results]))
        copies = {each.result_id: each for each in session.scalars(known.with_for_update())}
        for result in results:
            if (copy := copies.get(result.id)) is None:
                if state := wanted_state(result):
                    session.add(Copy(result_id=result.id, replica=name, state=state, not_before=LONG_AGO))
            elif state := wanted_state(result):
                if copy.state is not state:
                    copy.not_before = LONG_AGO
                copy.state, copy.message, copy.job_key, copy.failures = state, "", None, 0
                copy.confirmed_at = copy.checked_at = None
        replica.enrolled = len(results) < AT_A_TIME
        replica.enrolled_through = None if replica.enrolled else results[-1].id
        return not replica.enrolled


def wanted_state(result: Result) -> CopyState | None:
    """Of a copy of which nothing is known."""
    if result.purged:
        return CopyState.BEHIND if result.kept_for_others and result.files is not None else CopyState.PURGING
    if result.files is not None:
        return CopyState.BEHIND
    return CopyState.OPEN if result.state in UNSEALED else None


def enrol_running(database: Database) -> None:
    """A crawl may run for weeks, and its agent keeps no WARC file that the store has acknowledged."""
    with database.reading() as session:
        if not _unenrolled(session):
            return
    with database.writing() as session:
        hold_lock(session, "enrolling")
        for result, name in _unenrolled(session):
            session.add(Copy(result_id=result, replica=name, state=CopyState.OPEN))


def _unenrolled(session: Session) -> list[tuple[UUID, str]]:
    running = (
        select(Result.id)
        .join(Result.attempt)
        .where(Attempt.closed == false(), Attempt.bytes > 0)
        .where(Result.state == ResultState.COLLECTING, ~Result.purged)
    )
    return [
        (result, name)
        for name in session.scalars(select(Replica.name).where(~Replica.retired)).all()
        for result in session.scalars(
            running.where(~exists().where(Copy.result_id == Result.id, Copy.replica == name))
        )
    ]
