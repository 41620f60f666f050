"""What follows from a change to a target: tasks, its groups' states, and the harvests planned."""

from sqlalchemy.orm import Session

from core_server.authority import Actor, Privilege
from core_server.groups.members import groups_holding
from core_server.intray.telling import notify, raise_task
from core_server.planning.services import replan
from core_server.selection.group_states import refresh
from core_server.targets.lifecycle import LIFECYCLE, TargetAction, make_move
from core_server.targets.models import Target

APPROVAL_TASK = "approve_target"


def ask_for_approval(session: Session, target: Target) -> None:
    raise_task(
        session,
        target,
        APPROVAL_TASK,
        over=target,
        privilege=Privilege.APPROVE_TARGET,
        title=f"Approve the target “{target}”",
        path=target.path,
    )


def follow_through(session: Session, target: Target) -> None:
    """After a change to a target's state, or to a group's members, dates or packaging."""
    groups = [target] if target.is_group else groups_holding(session, [target.id])
    changed = [each for group in groups for each in refresh(session, group.id)]
    for each in dict.fromkeys([target, *changed]):
        replan(session, each)


def after_substantive_edit(
    session: Session, actor: Actor, target: Target, edit: str = "Its seeds or their permissions were changed"
) -> None:
    """An approval is of certain seeds, permissions and settings, so only an approver's edit keeps it."""
    was_approved = target.state in LIFECYCLE[TargetAction.RENOMINATE].sources
    if was_approved and not actor.may(Privilege.APPROVE_TARGET, over=target):
        message = f"{edit}, so it needs approval again."
        make_move(session, actor, target, TargetAction.RENOMINATE, message)
        ask_for_approval(session, target)
        notify(session, [target.owner], f"“{target}” is nominated again", message, target.path, by=actor)
        follow_through(session, target)
