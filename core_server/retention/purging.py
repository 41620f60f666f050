from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from uuid import UUID

from sqlalchemy import exists, false, select
from sqlalchemy.orm import Session

from core_server.accounts.models import Agency
from core_server.audit.services import audit
from core_server.collections.keeping import holds_harvest, holds_result, is_collected, is_result_collected
from core_server.columns import now
from core_server.database import Database, fetch
from core_server.deduplication.keeping import RETENTION, is_remembered, may_need, record_keeping
from core_server.events.models import EventKind
from core_server.events.services import record_event
from core_server.harvests.aftercare import skip_aftercare
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Harvest, Result, ResultState
from core_server.harvests.transitions import lock_harvest, lock_result
from core_server.repairs.abandoning import end_repairs
from core_server.repairs.staging import repair_behind
from core_server.setbacks import Setbacks
from core_server.system.parameters import parameters
from core_server.workflow.models import SETTLED, Step, StepStatus
from core_server.workflow.robots import Assignment, Completed
from core_server.workflow.steps import add_step, steps_of
from harvestry_common import wording
from harvestry_common.errors import Conflict, Unavailable
from wsdl.asset_store import AssetStore, Dependant

AT_A_TIME = 20
LEAST_DAYS_RESTORED = 30

_KEPT = "Its WARC files stay in the store until no later harvest refers to them."
_SETBACKS = Setbacks("retention", "The purge of the harvest {} could not be ordered")


def days_kept(session: Session, agency: Agency) -> dict[State, int]:
    """A state that is not here keeps its files for good."""
    given = parameters(session)
    days = {
        State.REJECTED: given.keep_rejected_days,
        State.ABORTED: given.keep_aborted_days,
        State.TESTED: given.keep_aborted_days,
    }
    return days if agency.keep_archived_days is None else days | {State.ARCHIVED: agency.keep_archived_days}


def purge_date(session: Session, harvest: Harvest) -> datetime | None:
    days = days_kept(session, harvest.agency).get(harvest.state)
    if days is None or harvest.closed_at is None or harvest.is_held or not harvest.attempts:
        return None
    if is_collected(session, harvest.id):
        return None
    if harvest.restored and harvest.restored.restored_at:
        return harvest.restored.restored_at + timedelta(days=max(days, LEAST_DAYS_RESTORED))
    return harvest.closed_at + timedelta(days=days)


def order_purges(database: Database) -> bool:
    with database.reading() as session:
        due = [
            harvest_id
            for agency in session.scalars(select(Agency)).all()
            for state, days in days_kept(session, agency).items()
            for harvest_id in session.scalars(
                select(Harvest.id)
                .where(Harvest.state == state, Harvest.purging == false(), Harvest.not_held())
                .where(Harvest.closed_at < now() - timedelta(days=days), Harvest.agency_id == agency.id)
                .where(~holds_harvest(Harvest.id), _SETBACKS.spares(database, Harvest.id))
                .limit(AT_A_TIME)
            )
        ]
    for harvest_id in due:
        with _SETBACKS.minding(database, harvest_id), database.writing() as session:
            harvest = lock_harvest(session, harvest_id)
            if not (harvest.purging or harvest.is_held or is_collected(session, harvest_id)):
                harvest.purging = True
                end_repairs(session, harvest)
                step, in_turn = None, any(each.parent_id for each in harvest.results)
                # Newest first, or each result would be kept for the ones derived from it.
                for result in reversed(_own_results(harvest)):
                    skip_aftercare(session, result, "The files are purged.")
                    step = add_step(session, result, "purge", after=step if in_turn else None)
    return _order_purges_of_copies(database) or bool(due)


def _own_results(harvest: Harvest) -> list[Result]:
    """Without restored copies, which have a time of their own."""
    return [each for each in harvest.results if not each.restored_at]


def _order_purges_of_copies(database: Database) -> bool:
    ordered = exists().where(Step.subject_id == Result.id, Step.name == "purge")
    with database.reading() as session:
        copies = session.execute(
            select(Result.id, Result.restored_at, Agency.keep_archived_days)
            .join(Result.harvest)
            .join(Harvest.agency)
            .where(Result.restored_at < now() - timedelta(days=LEAST_DAYS_RESTORED))
            .where(~Result.purged, ~ordered, Harvest.not_held(), ~holds_result(Result.id))
        )
        due = [key for key, since, days in copies if days and since and since + timedelta(days=days) < now()]
    for result_id in due[:AT_A_TIME]:
        with database.writing() as session:
            copy = lock_result(session, result_id)
            if not (copy.harvest.is_held or is_result_collected(session, result_id)):
                order_purge_of_copy(session, copy)
    return bool(due)


def is_being_purged(session: Session, copy: Result) -> bool:
    return bool(steps_of(session, [copy.id], "purge"))


def order_purge_of_copy(session: Session, copy: Result) -> bool:
    """Under its harvest's lock. False if it was ordered before."""
    if is_being_purged(session, copy):
        return False
    skip_aftercare(session, copy, "The files are purged.")
    for step in steps_of(session, [copy.id], "restore"):
        if step.status not in SETTLED:
            step.end(StepStatus.SKIPPED, "The restore was given up.")
            copy.state = ResultState.ABORTED
    add_step(session, copy, "purge")
    return True


@dataclass(frozen=True)
class Purging:
    database: Database
    store: AssetStore

    def purge(self, assignment: Assignment) -> Completed:
        with self.database.reading() as session:
            result = fetch(session, Result, assignment.subject)
            if result.harvest.hold:
                raise Unavailable(f"The harvest is held: {result.harvest.hold}")
            if result.state is ResultState.RECEIVING:
                raise Unavailable("The result is still being received.")
            if (endorsed := result.harvest.endorsed) and not endorsed.receipt:
                raise Conflict("The archive has given no receipt for this harvest, so its files stay.")
            remember, needed_by = is_remembered(result), may_need(session, result)
            repair = repair_behind(session, result.id) if result.parent_id else None
            untaken = repair.fetched_id if repair and result.files is None else None
        if untaken:
            self.store.purge_result(untaken)
        dependants = self.store.purge_result(assignment.subject, remember, needed_by)
        message = _KEPT if dependants else "The files are purged from the store."
        return Completed(message, partial(record_purge, assignment.subject, dependants))


def record_purge(result_id: UUID, dependants: list[Dependant], session: Session) -> None:
    result = lock_result(session, result_id)
    harvest = result.harvest
    record_keeping(session, result, dependants)
    if not result.restored_at and all(each.purged for each in _own_results(harvest)):
        harvest.purged_at = now()
    ending = f". {_KEPT}" if dependants else f", {wording.size(result.bytes)}."
    audit(session, RETENTION, "purge", harvest, f"Purged result {result.number}{ending}")
    record_event(session, result_id, EventKind.DELETION, f"Purged from the store{ending}")
