"""A group's state follows from its dates and its members."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authority import Actor
from core_server.database import fetch
from core_server.groups.members import groups_holding
from core_server.groups.models import Membership
from core_server.planning.services import will_fire
from core_server.targets.models import SCHEDULABLE, Target, TargetState


def judge(session: Session, group: Target) -> tuple[TargetState, str]:
    """The state that it should have, and why."""
    today = group.agency.today
    # In a schedule's own time zone, the last day may end later than in the agency's.
    if group.ends_on and group.ends_on < today and not will_fire(session, group):
        return TargetState.INACTIVE, "Its last day has passed."
    state_of_member = select(Target.state).where(Target.id == Membership.member_id).scalar_subquery()
    members = select(Membership.member_id).where(Membership.group_id == group.id).limit(1)
    if session.scalar(members) is None:
        return TargetState.INACTIVE, "It has no members."
    if session.scalar(members.where(state_of_member != TargetState.INACTIVE)) is None:
        return TargetState.INACTIVE, "All its members are inactive."
    if group.starts_on and group.starts_on > today:
        return TargetState.PENDING, "Its first day has not come."
    if session.scalar(members.where(state_of_member.in_(SCHEDULABLE))) is None:
        return TargetState.PENDING, "None of its members is approved."
    return TargetState.ACTIVE, "It has a member that can be harvested."


def refresh(session: Session, group_id: int) -> list[Target]:
    """Bring the group's state up to date, and then those above it. Returns the groups that changed."""
    waiting, changed = [group_id], []
    while waiting:
        group = fetch(session, Target, waiting.pop(0), lock=True)
        before, (state, why) = group.state, judge(session, group)
        if state is not before:
            group.state = state
            message = f"Became {state}. {why}"
            audit(
                session, Actor.system("Harvestry"), "change_state", group, message, {"state": (before, state)}
            )
            changed.append(group)
            waiting += [each.id for each in groups_holding(session, [group.id])]
    return changed
