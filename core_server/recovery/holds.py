"""A harvest that was not closed at the backup may have been crawled and deposited since, so it is held."""

from datetime import timedelta

from sqlalchemy import and_, or_, select
from sqlalchemy.orm import Session

from core_server.audit.editing import amend
from core_server.authority import Actor, Privilege
from core_server.columns import now
from core_server.harvests.holding import hold_for
from core_server.harvests.lifecycle import CLOSED, State
from core_server.harvests.models import Harvest, Result
from core_server.harvests.transitions import lock_harvest
from core_server.system.parameters import parameters
from core_server.targets.models import Target
from harvestry_common.errors import Conflict

RESTORER = Actor.system("The restore")

_RESTORED = "A backup was restored"
"""Begins the one line of a hold that is the restore's."""


def hold_unfinished(session: Session, when: str) -> int:
    """Returns how many."""
    begun = select(Harvest.id).where(
        Harvest.state.not_in((*CLOSED, State.SCHEDULED, State.FAILED)), ~Harvest.is_test
    )
    numbers = sorted([*session.scalars(begun), *_due(session)])
    for number in numbers:
        harvest = lock_harvest(session, number)
        results = [harvest.endorsed] if harvest.endorsed else harvest.reviewable
        packages = " or ".join(str(each.id) for each in results)
        what = f"the package {packages}" if results else "a harvest of this target"
        _hold(session, harvest, f", of {when}. Release it unless the archive got {what} after that.")
    return len(numbers)


def _due(session: Session) -> list[int]:
    """Of a schedule's overdue firings only the last, as the others are skipped."""
    present = now()
    soon = present + timedelta(hours=parameters(session).early_start_hours)
    due = (
        select(Harvest.id, Harvest.target_id, Harvest.schedule_id, Harvest.due_at)
        .join(Harvest.target)
        .where(Harvest.state == State.SCHEDULED, ~Harvest.is_test)
        .where(or_(Harvest.due_at <= present, and_(Target.may_start_early, Harvest.due_at <= soon)))
    )
    chosen: dict[object, int] = {}
    for number, target, schedule, due_at in session.execute(due.order_by(Harvest.due_at, Harvest.id)):
        if schedule is None:
            chosen[number] = number
        elif due_at <= present:
            chosen[target, schedule] = number
        else:
            chosen.setdefault((target, schedule, "early"), number)
    return list(chosen.values())


def is_in_doubt(harvest: Harvest) -> bool:
    return any(line.startswith(_RESTORED) for line in harvest.hold.splitlines())


def note_deposit(session: Session, result: Result) -> None:
    harvest = lock_harvest(session, result.harvest_id)
    if is_in_doubt(harvest):
        fact = f"The store has sent its package {result.id} to the archive"
        _hold(session, harvest, f". {fact}. If it is released, it may be deposited again.")


def release_restored(session: Session, actor: Actor, harvest_id: int) -> None:
    """Any other reason for its hold stays."""
    harvest = lock_harvest(session, harvest_id)
    actor.require(Privilege.CONFIRM_PERMISSION, over=harvest)
    if not is_in_doubt(harvest):
        raise Conflict("No restore holds it.")
    rest = "\n".join(_other_reasons(harvest))
    amend(session, actor, harvest, {"hold": rest}, "Released the restore's hold.", action="release")
    harvest.not_before = now()


def _hold(session: Session, harvest: Harvest, ending: str) -> None:
    hold_for(session, RESTORER, harvest, "\n".join([*_other_reasons(harvest), _RESTORED + ending]))


def _other_reasons(harvest: Harvest) -> list[str]:
    return [line for line in harvest.hold.splitlines() if not line.startswith(_RESTORED)]
