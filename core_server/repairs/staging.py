"""Staging changes to a result, undoing them, and applying them. Everyone sees the same staged changes."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm import Session

from core_server import text
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.columns import now
from core_server.harvests.aftercare import add_aftercare
from core_server.harvests.finding import result_numbered
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Result, ResultState
from core_server.harvests.transitions import lock_harvest
from core_server.paging import batches
from core_server.repairs import changes
from core_server.repairs.limits import check_size
from core_server.repairs.models import Change, ChangeKind, IfPresent, ImportBlock, Repair
from core_server.workflow.steps import add_step
from harvestry_common import wording
from harvestry_common.errors import Conflict, NotFound
from wsdl.exploring import Selection

_NOUNS = {
    ChangeKind.PRUNE: ("prune", "prunes"),
    ChangeKind.IMPORT: ("import", "imports"),
    ChangeKind.FETCH: ("fetch", "fetches"),
}


def obstacle(result: Result) -> str:
    """Why the result cannot be repaired now, if it cannot."""
    harvest = result.harvest
    if harvest.is_test:
        return "A test harvest is not kept, so it is not repaired."
    if harvest.state is State.ENDORSED:
        return f"Harvest {harvest.id} is endorsed. Withdraw the endorsement to repair it."
    if result.state is ResultState.RECEIVING:
        return f"Result {result.number} is still being checked. It can be repaired once that is done."
    if harvest.state not in (State.HARVESTED, State.FAILED):
        return f"Harvest {harvest.id} is {harvest.state}, and only one that awaits review can be repaired."
    if result.state is not ResultState.UNASSESSED:
        return f"Result {result.number} is {result.state}, so it cannot be repaired. Choose another."
    return ""


def open_to_repair(session: Session, actor: Actor, harvest_id: int, number: int) -> Result:
    """With its harvest locked."""
    harvest = lock_harvest(session, harvest_id)
    actor.require(Privilege.ENDORSE_HARVEST, over=harvest)
    result = result_numbered(harvest, number)
    if why := obstacle(result):
        raise Conflict(why)
    return result


def staged_on(session: Session, result: Result) -> Repair | None:
    return session.scalar(select(Repair).where(Repair.parent_id == result.id, Repair.result_id.is_(None)))


def repair_behind(session: Session, result_id: UUID) -> Repair:
    """The one that made this derived result."""
    if repair := session.scalar(select(Repair).where(Repair.result_id == result_id)):
        return repair
    raise NotFound(f"No repair made the result {result_id}.")


def summary_of(session: Session, repair: Repair) -> str:
    by_kind = select(Change.kind, func.count()).where(Change.repair_id == repair.id).group_by(Change.kind)
    return _summary({kind: count for kind, count in session.execute(by_kind)})  # noqa: C416


def _summary(counts: dict[ChangeKind, int]) -> str:
    return ", ".join(
        f"{counts[kind]:,} {_NOUNS[kind][counts[kind] > 1]}" for kind in _NOUNS if counts.get(kind)
    )


def stage_prune(
    session: Session,
    actor: Actor,
    harvest_id: int,
    number: int,
    selection: Selection,
    takes: int | None = None,
) -> None:
    stage(session, actor, harvest_id, number, [changes.prune(selection, takes)])


def stage_fetch(
    session: Session,
    actor: Actor,
    harvest_id: int,
    number: int,
    urls: Iterable[str],
    if_present: IfPresent = IfPresent.REPLACE,
) -> None:
    stage(session, actor, harvest_id, number, [changes.fetch(url, if_present) for url in urls])


def stage(session: Session, actor: Actor, harvest_id: int, number: int, wanted: Sequence[Change]) -> None:
    """A change replaces a staged one with the same rule or URL, but no fetch replaces an imported file."""
    result = open_to_repair(session, actor, harvest_id, number)
    if wanted:
        added = _add(session, actor, staged_on(session, result) or Repair(parent=result), wanted)
        if summary := _summary({kind: sum(each.kind is kind for each in added) for kind in ChangeKind}):
            audit(session, actor, "stage_repair", result.harvest, f"Staged on result {number}: {summary}.")


def _add(session: Session, actor: Actor, repair: Repair, wanted: Sequence[Change]) -> list[Change]:
    session.add(repair)
    session.flush()
    held = {each.fingerprint: each for each in repair.changes}
    new = {
        each.fingerprint: each
        for each in wanted
        if not (each.kind is ChangeKind.FETCH and (old := held.get(each.fingerprint)) and old.filename)
    }
    check_size(list((held | new).values()))
    replaced = [held[each].id for each in new if each in held]
    for batch in batches(replaced):
        _remove(session, Change.id.in_(batch))
    for change in new.values():
        change.repair_id, change.staged_by = repair.id, actor.name
    session.add_all(new.values())
    session.flush()
    session.expire(repair, ["changes"])
    return list(new.values())


def _remove(session: Session, which: ColumnElement[bool]) -> None:
    session.execute(delete(ImportBlock).where(ImportBlock.change_id.in_(select(Change.id).where(which))))
    session.execute(delete(Change).where(which))


def undo(session: Session, actor: Actor, harvest_id: int, number: int, change_id: int | None = None) -> None:
    """One staged change, or all. One that is gone already is no error."""
    harvest = lock_harvest(session, harvest_id)
    actor.require(Privilege.ENDORSE_HARVEST, over=harvest)
    if not (repair := staged_on(session, result_numbered(harvest, number))):
        return
    which = Change.repair_id == repair.id
    if change_id is not None:
        which &= Change.id == change_id
    if count := session.scalar(select(func.count()).where(which)):
        _remove(session, which)
        undone = wording.counted(count, "staged change")
        audit(session, actor, "undo_repair", harvest, f"Undid {undone} to result {number}.")
    if not summary_of(session, repair):
        session.delete(repair)


def apply(session: Session, actor: Actor, harvest_id: int, number: int, note: str) -> Result:
    parent = open_to_repair(session, actor, harvest_id, number)
    if not (repair := staged_on(session, parent)):
        raise Conflict(f"Nothing is staged on result {number}. It may have been applied already.")
    return _derive(session, actor, repair, note)


def apply_apart(
    session: Session, actor: Actor, harvest_id: int, number: int, wanted: Sequence[Change], note: str
) -> Result:
    """Make and apply a repair of these changes alone. What is staged stays staged."""
    repair = Repair(parent=open_to_repair(session, actor, harvest_id, number))
    if not wanted:
        raise Conflict(f"There is nothing to change in result {number}.")
    _add(session, actor, repair, wanted)
    return _derive(session, actor, repair, note)


def _derive(session: Session, actor: Actor, repair: Repair, note: str) -> Result:
    note = text.note(note, field="note", called="a note on why the result is repaired", required=True)
    parent, summary = repair.parent, summary_of(session, repair)
    harvest, attempt = parent.harvest, parent.attempt
    result = Result(
        number=len(harvest.results) + 1,
        state=ResultState.RECEIVING,
        provenance=f"Repair of result {parent.number} by {actor.name} ({summary}): {note.rstrip('.')}",
        parent=parent,
        automatic=actor.user_id is None,
        captures_added=0,
        harvest=harvest,
        attempt=attempt,
    )
    session.add(result)
    repair.result, repair.note, repair.applied_by, repair.applied_at = result, note, actor.name, now()
    session.flush()
    step = add_step(session, result, "patch") if repair.of_kind(ChangeKind.FETCH) else None
    for name in ("derive", "index", "tally", "check"):
        step = add_step(session, result, name, after=step)
    add_aftercare(session, result, step)
    add_step(session, result, "review", after=step, human=True)
    message = f"Applied a repair of result {parent.number} as result {result.number} ({summary}): {note}"
    audit(session, actor, "apply_repair", harvest, message)
    return result
