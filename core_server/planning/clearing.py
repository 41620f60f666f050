"""What becomes of the unstarted harvests of a target that may no longer be harvested."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.columns import now
from core_server.groups.members import count_members
from core_server.harvests.deleting import delete_unstarted
from core_server.harvests.gate import TURNED_DOWN, fell_due_within_dates
from core_server.harvests.lifecycle import NOT_STARTED, State
from core_server.harvests.models import Harvest
from core_server.harvests.news import tell_owner
from core_server.planning.releasing import skip
from core_server.targets.models import Target


def clear_away(session: Session, target: Target) -> None:
    """Those still to come are deleted. One that has fallen due is kept for the gate to judge, or skipped."""
    its_own = Harvest.target_id == target.id, Harvest.agency_id == target.agency_id
    delete_unstarted(session, *its_own, Harvest.state == State.SCHEDULED, Harvest.due_at > now())
    due = select(Harvest).where(*its_own, Harvest.state.in_(NOT_STARTED), ~Harvest.attempts.any())
    for harvest in session.scalars(due.with_for_update()).all():
        if cause := _cause_to_skip(session, harvest):
            skip(session, harvest, cause)
            tell_owner(session, harvest, "was skipped", harvest.explanation)


def _cause_to_skip(session: Session, harvest: Harvest) -> str | None:
    target = harvest.target
    if not target.is_group:
        return f"its target was {target.state}" if target.state in TURNED_DOWN else None
    if not count_members(session, [target.id]):
        return "its group has no members"
    if not (harvest.is_test or fell_due_within_dates(session, harvest)):
        return "it fell due outside its group's dates"
    return None
