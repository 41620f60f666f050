"""Purged results whose WARC files stay in the store, because later results refer to them."""

import logging
from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import Text, and_, delete, or_, select, type_coerce
from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authority import Actor
from core_server.database import Database, fetch
from core_server.deduplication.models import Keeping
from core_server.events.models import EventKind
from core_server.events.services import record_event
from core_server.harvests.budgets import charge
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Attempt, Harvest, Result
from core_server.harvests.transitions import lock_result
from core_server.replication.orders import order_removal
from core_server.setbacks import Setbacks
from harvestry_common import wording
from harvestry_common.errors import HarvestryError, Unavailable
from harvestry_common.log_context import about_harvest
from wsdl.asset_store import AssetStore, Dependant

RETENTION = Actor.system("Retention")

_SETBACKS = Setbacks("deduplication", "The purge of the result {} could not be finished")

log = logging.getLogger(__name__)


def is_remembered(result: Result) -> bool:
    """What an archived feed harvest captured is not new to the next, even once its files are purged."""
    return _is_archived(result) and result.attempt.ran_with["settings"].get("mode") == "feed"


def _is_archived(result: Result) -> bool:
    """A repair's package holds its ancestors' files."""
    endorsed = result.harvest.endorsed
    return result.harvest.state is State.ARCHIVED and endorsed is not None and result in endorsed.lineage


def may_need(session: Session, result: Result) -> list[UUID]:
    """The store's own notes of who needs a result are in its folder, and can be lost with it."""
    refers = type_coerce(Result.depends_on, Text).contains(str(result.id))
    related = or_(Result.harvest_id == result.harvest_id, refers, Attempt.pinned)
    kin = select(Result.id).join(Result.harvest).join(Result.attempt)
    kin = kin.where(Harvest.target_id == result.harvest.target_id, Result.id != result.id)
    return list(session.scalars(kin.where(related, ~Result.purged)))


def record_keeping(session: Session, result: Result, dependants: Sequence[Dependant]) -> None:
    """Take in the store's answer to a purge. The budget gets back only what has really gone."""
    held = not result.purged or result.kept_for_others
    session.execute(delete(Keeping).where(Keeping.result_id == result.id))
    session.add_all(
        Keeping(result_id=result.id, dependant_id=each.result, pinned=each.pinned)
        for each in {each.result: each for each in dependants}.values()
    )
    order_removal(session, result.id)
    result.purged, result.kept_for_others = True, bool(dependants)
    # What the archive holds still counts against the budget.
    if held and not dependants and not (_is_archived(result) or result.restored_at):
        charge(session, result, -result.bytes)


def finish_purges(database: Database, store: AssetStore) -> None:
    """Ask the store again about each result of which a dependant has been purged or has let go."""
    let_go = or_(Result.purged, and_(Keeping.pinned, ~Attempt.pinned))
    with database.reading() as session:
        due = session.scalars(
            select(Keeping.result_id)
            .join(Result, Result.id == Keeping.dependant_id)
            .join(Result.attempt)
            .where(let_go, _SETBACKS.spares(database, Keeping.result_id))
            .distinct()
            .limit(100)
        ).all()
        results = [fetch(session, Result, each) for each in due]
        orders = [
            (each.id, each.harvest_id, is_remembered(each), may_need(session, each)) for each in results
        ]
    for result_id, harvest_id, remember, needed_by in orders:
        try:
            with about_harvest(harvest_id), _SETBACKS.minding(database, result_id):
                dependants = store.purge_result(result_id, remember, needed_by)
        except Unavailable:
            return
        except HarvestryError as error:
            log.warning(
                "The purge of the result %s could not be finished. %s",
                result_id,
                error,
                extra={"harvest": harvest_id},
            )
            continue
        with database.writing() as session:
            _record_again(session, result_id, dependants)


def _record_again(session: Session, result_id: UUID, dependants: Sequence[Dependant]) -> None:
    result = lock_result(session, result_id)
    if not result.kept_for_others:
        return
    record_keeping(session, result, dependants)
    if not dependants:
        freed = f"the WARC files of result {result.number}, {wording.size(result.bytes)}"
        audit(session, RETENTION, "purge", result.harvest, f"Purged {freed}: no harvest refers to them now.")
        record_event(
            session, result_id, EventKind.DELETION, f"Purged {freed}: no harvest refers to them now."
        )
