"""Pruning a harvest as an earlier one of its target was pruned."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.authority import Actor
from core_server.database import Database, fetch
from core_server.harvests.models import Attempt, Harvest, Result, ResultState
from core_server.harvests.receiving import ROBOT
from core_server.harvests.transitions import lock_result
from core_server.repairs.limits import as_many_as_fit
from core_server.repairs.models import Change, ChangeKind, Repair
from core_server.repairs.staging import apply_apart, obstacle, open_to_repair, stage
from core_server.workflow.robots import Assignment, Completed
from harvestry_common import wording
from harvestry_common.errors import Conflict


@dataclass(frozen=True)
class EarlierPrunes:
    harvest_id: int
    prunes: Sequence[Change]

    def copies(self) -> list[Change]:
        return [Change(kind=each.kind, rule=each.rule, fingerprint=each.fingerprint) for each in self.prunes]


def earlier_prunes(session: Session, result: Result) -> EarlierPrunes | None:
    """Those behind the target's last endorsed result, less any that this result has had already.

    If they are more than one repair holds, the rest are for the result that it makes.
    """
    harvest = result.harvest
    endorsed = session.scalar(
        select(Result)
        .join(Result.harvest)
        .join(Result.attempt)
        .where(Harvest.target_id == harvest.target_id, Harvest.agency_id == harvest.agency_id)
        .where(Result.state == ResultState.ENDORSED, Attempt.started_at <= result.attempt.started_at)
        .where(Harvest.id != harvest.id)
        .order_by(Attempt.started_at.desc())
        .limit(1)
    )
    if endorsed is None:
        return None
    done = _prunes_behind(session, result)
    prunes = [each for key, each in _prunes_behind(session, endorsed).items() if key not in done]
    return EarlierPrunes(endorsed.harvest_id, as_many_as_fit(prunes)) if prunes else None


def _prunes_behind(session: Session, result: Result) -> dict[str, Change]:
    made = Repair.result_id.in_([each.id for each in result.lineage])
    query = select(Change).join(Change.repair).where(made, Change.kind == ChangeKind.PRUNE)
    return {each.fingerprint: each for each in session.scalars(query.order_by(Change.id))}


def stage_earlier_prunes(session: Session, actor: Actor, harvest_id: int, number: int) -> EarlierPrunes:
    earlier = earlier_prunes(session, open_to_repair(session, actor, harvest_id, number))
    if earlier is None:
        raise Conflict("The target's last endorsed harvest has no prunes that this result lacks.")
    stage(session, actor, harvest_id, number, earlier.copies())
    return earlier


@dataclass(frozen=True)
class Repeating:
    """The robot of the step `repeat-prunes`."""

    database: Database

    def __call__(self, assignment: Assignment) -> Completed:
        with self.database.reading() as session:
            result = fetch(session, Result, assignment.subject)
            if why := obstacle(result):
                return Completed(f"No prunes were repeated. {why}")
            if not (earlier := earlier_prunes(session, result)):
                return Completed("The target's last endorsed harvest, if any, has no prune that this lacks.")
        prunes = wording.counted(len(earlier.prunes), "prune")
        message = f"Repeated {prunes} of harvest {earlier.harvest_id}, as a new result."
        return Completed(message, partial(_repeat, assignment.subject, earlier))


def _repeat(result_id: UUID, earlier: EarlierPrunes, session: Session) -> None:
    result = lock_result(session, result_id)
    note = f"The prunes of harvest {earlier.harvest_id}, repeated as the target asks."
    apply_apart(session, ROBOT, result.harvest_id, result.number, earlier.copies(), note)
