"""Ending a repair that has not become a result, and clearing up when its harvest is purged."""

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.harvests.finding import result_numbered
from core_server.harvests.models import Harvest, Result, ResultState
from core_server.harvests.patch_jobs import drop_patch_for
from core_server.harvests.transitions import lock_harvest
from core_server.repairs.models import Change, ChangeKind, ImportBlock, Repair
from core_server.repairs.staging import obstacle, repair_behind, stage, staged_on
from core_server.workflow.models import SETTLED, StepStatus
from core_server.workflow.steps import steps_of
from harvestry_common.errors import Conflict, TooLarge

_ASKED = (
    "fingerprint",
    "kind",
    "url",
    "rule",
    "takes",
    "if_present",
    "filename",
    "media_type",
    "size",
    "dated",
)


def abandon(session: Session, actor: Actor, harvest_id: int, number: int) -> Result:
    """Its changes are staged again on its parent, which is returned."""
    harvest = lock_harvest(session, harvest_id)
    actor.require(Privilege.ENDORSE_HARVEST, over=harvest)
    result = result_numbered(harvest, number)
    if result.parent is None or result.state is not ResultState.RECEIVING:
        raise Conflict(f"Result {number} is not a repair under way, so there is nothing to give up.")
    _abort(session, result, f"{actor.name} gave up the repair.")
    audit(session, actor, "abandon_repair", harvest, f"Gave up the repair that was to be result {number}.")
    if not obstacle(result.parent):
        try:
            _stage_again(session, actor, repair_behind(session, result.id))
        except TooLarge:
            raise Conflict(
                f"Its changes would not fit beside those staged on result {result.parent.number}. "
                "Apply or undo those first."
            ) from None
    return result.parent


def _stage_again(session: Session, actor: Actor, repair: Repair) -> None:
    staged = staged_on(session, repair.parent)
    newer = {each.fingerprint for each in staged.changes} if staged else set()
    files = select(ImportBlock.change_id).join(Change).where(Change.repair_id == repair.id)
    with_files = set(session.scalars(files))
    copies = {
        each.id: Change(**{name: getattr(each, name) for name in _ASKED})
        for each in repair.changes
        if each.fingerprint not in newer and (each.kind is not ChangeKind.IMPORT or each.id in with_files)
    }
    stage(session, actor, repair.parent.harvest_id, repair.parent.number, list(copies.values()))
    for old in with_files & copies.keys():
        session.execute(
            update(ImportBlock).where(ImportBlock.change_id == old).values(change_id=copies[old].id)
        )


def _abort(session: Session, result: Result, why: str) -> None:
    result.state = ResultState.ABORTED
    drop_patch_for(session, result)
    for step in steps_of(session, [result.id]):
        if step.status not in SETTLED:
            step.end(StepStatus.SKIPPED, why)


def end_repairs(session: Session, harvest: Harvest) -> None:
    """Before a purge. What was applied stays on record, and what was only staged goes."""
    repairs = select(Repair.id).where(Repair.parent_id.in_([each.id for each in harvest.results]))
    changes = select(Change.id).where(Change.repair_id.in_(repairs))
    session.execute(delete(ImportBlock).where(ImportBlock.change_id.in_(changes)))
    for result in harvest.results:
        if result.parent_id and result.state is ResultState.RECEIVING:
            _abort(session, result, "The harvest's files are purged.")
        if staged := staged_on(session, result):
            session.execute(delete(Change).where(Change.repair_id == staged.id))
            session.delete(staged)
