"""Each turn is a short transaction under the snapshot's lock, so several cores may take turns together."""

import time
from collections.abc import Callable, Collection
from datetime import datetime
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.columns import now
from core_server.core import Core
from core_server.database import Database
from core_server.snapshots import supervising
from core_server.snapshots.accounting import keep_accounts
from core_server.snapshots.bans import pass_on_bans
from core_server.snapshots.concluding import conclude_some
from core_server.snapshots.feeding import queue_jobs
from core_server.snapshots.found import BREATH_SECONDS, accept_some
from core_server.snapshots.lifecycle import CRAWLING, DECIDING, SUSPENDED, SnapshotState
from core_server.snapshots.models import Snapshot
from core_server.snapshots.planning import discard_some, plan_some
from core_server.snapshots.transitions import lock_snapshot
from core_server.workflow.duty import Duty

_ANY = select(Snapshot.id).limit(1)


def for_each(
    database: Database, states: Collection[SnapshotState], work: Callable[[Session, Snapshot], bool]
) -> bool:
    with database.reading() as session:
        due = session.scalars(select(Snapshot.id).where(Snapshot.state.in_(states))).all()
    busy, failure = False, None
    for snapshot_id in due:
        try:
            with database.writing() as session:
                if (snapshot := lock_snapshot(session, snapshot_id)).state in states:
                    busy |= work(session, snapshot)
        except Exception as error:
            # One snapshot's trouble must not hold up the others.
            failure = error
    if failure:
        raise failure
    return busy


def supervise(core: Core, since: datetime, session: Session, snapshot: Snapshot) -> bool:
    """`since` is when this core started: before that, as in an outage, it could hear no agent."""
    silence = core.settings.silence
    supervising.hold_if_unpermitted(session, snapshot)
    busy = supervising.steer_jobs(session, snapshot)
    if max(since, core.database.troubled_at) < now() - silence:
        supervising.rescue_jobs(session, snapshot, silence)
    busy |= snapshot.state is SnapshotState.STOPPING and supervising.cancel_waiting(session, snapshot)
    if snapshot.state not in SUSPENDED:
        supervising.end_step_if_over(session, snapshot)
    return busy


def _with_breaths(database: Database, turn: Callable[[], bool]) -> bool:
    """SQLite has no queue of writers, so one that never pauses would starve the pages and the agents."""
    if busy := bool(database.glance(_ANY)) and turn():
        time.sleep(BREATH_SECONDS)
    return busy


def turns(core: Core, since: datetime) -> list[Callable[[], bool]]:
    database = core.database
    return [
        partial(plan_some, database),
        partial(for_each, database, [SnapshotState.DISCARDING], discard_some),
        partial(queue_jobs, database),
        partial(keep_accounts, database, core.store),
        partial(for_each, database, CRAWLING, partial(supervise, core, since)),
        partial(for_each, database, DECIDING, conclude_some),
        partial(accept_some, database),
    ]


def duties(core: Core) -> list[Duty]:
    return [
        *(Duty(partial(_with_breaths, core.database, turn), 1) for turn in turns(core, now())),
        Duty(partial(pass_on_bans, core.database), 3),
    ]
