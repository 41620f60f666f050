import time
from datetime import timedelta
from functools import partial

from sqlalchemy import delete, select

from core_server.bulk.models import BulkRefusal, BulkRun
from core_server.bulk.running import GAP_SECONDS, work_on
from core_server.columns import now
from core_server.core import Core
from core_server.database import Database
from core_server.workflow.duty import Duty

# The request that begins a run works on it for this long. Most runs end by then.
REQUEST_SECONDS = 10
KEPT_FOR = timedelta(days=30)


def duties(core: Core) -> list[Duty]:
    return [Duty(partial(continue_runs, core.database), 2), Duty(partial(forget_runs, core.database), 3600)]


def continue_runs(database: Database) -> bool:
    left_over = BulkRun.started_at < now() - timedelta(seconds=REQUEST_SECONDS)
    with database.reading() as session:
        unfinished = session.scalars(select(BulkRun.id).where(BulkRun.ended_at.is_(None), left_over)).all()
    for run_id in unfinished:
        work_on(database, run_id, 0)
        time.sleep(GAP_SECONDS)
    return bool(unfinished)


def forget_runs(database: Database) -> None:
    """What a run did stays in each target's history."""
    old = BulkRun.ended_at < now() - KEPT_FOR
    with database.writing() as session:
        session.execute(delete(BulkRefusal).where(BulkRefusal.run_id.in_(select(BulkRun.id).where(old))))
        session.execute(delete(BulkRun).where(old))
