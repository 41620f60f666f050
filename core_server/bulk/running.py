"""Working through a run, in transactions short enough that others can write between them."""

import logging
import time

from sqlalchemy.orm import Session

from core_server.accounts.services import actor_for
from core_server.authority import Actor, Privilege
from core_server.bulk.actions import ACTIONS
from core_server.bulk.models import BulkRefusal, BulkRun
from core_server.columns import now
from core_server.database import Database, fetch, is_outage
from core_server.targets.finding import fetch_target
from harvestry_common.errors import HarvestryError

log = logging.getLogger(__name__)

TURN_SECONDS = 0.5
# A writer that waits for SQLite looks again every tenth of a second.
GAP_SECONDS = 0.11


def work_on(database: Database, run_id: int, seconds: float) -> None:
    """Until it ends, or the time is up. Several may work on one run: they take turns."""
    until = time.monotonic() + seconds
    while True:
        with database.writing() as session:
            has_more = _take_turn(session, fetch(session, BulkRun, run_id, lock=True))
        if not has_more or time.monotonic() > until:
            return
        time.sleep(GAP_SECONDS)


def _take_turn(session: Session, run: BulkRun) -> bool:
    if run.ended_at:
        return False
    if run.owner.active:
        actor, until = actor_for(run.owner), time.monotonic() + TURN_SECONDS
        for target_id in run.target_ids[run.tried :]:
            _try(session, actor, run, target_id)
            if time.monotonic() > until and run.tried < run.total:
                return True
    run.ended_at = now()
    return False


def _try(session: Session, actor: Actor, run: BulkRun, target_id: int) -> None:
    name = ""
    try:
        with session.begin_nested():
            target = fetch_target(session, target_id, lock=True)
            actor.require(Privilege.VIEW_RECORDS, over=target)
            name = target.name
            changed = ACTIONS[run.action].apply(session, actor, target, run.details)
    except HarvestryError as error:
        reason = str(error)
    except Exception as error:
        if is_outage(error):
            raise
        # One target's fault must not hold up the rest for ever.
        log.exception("The bulk action %s failed on target %s.", run.action, target_id)
        reason = "It failed. The core's log has the details, for its operator."
    else:
        run.done += changed
        run.unchanged += not changed
        return
    run.refused += 1
    session.add(BulkRefusal(run_id=run.id, target_id=target_id, name=name, reason=reason))
