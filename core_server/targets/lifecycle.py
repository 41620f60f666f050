"""A target's lifecycle as a table. The guard, the buttons and the guide all read it."""

from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.targets.models import Target, TargetState
from harvestry_common.errors import Conflict


class TargetAction(StrEnum):
    NOMINATE = "nominate"
    APPROVE = "approve"
    REJECT = "reject"
    CANCEL = "cancel"
    REINSTATE = "reinstate"
    REOPEN = "reopen"
    RENOMINATE = "renominate"
    COMPLETE = "complete"


@dataclass(frozen=True)
class Move:
    sources: tuple[TargetState, ...]
    result: TargetState
    privileges: tuple[Privilege, ...] = ()
    """All of them are needed. There are none when only the system does it."""


_DRAFT = (TargetState.PENDING, TargetState.REINSTATED)
UNDECIDED = (*_DRAFT, TargetState.NOMINATED)
_ENDED = (TargetState.REJECTED, TargetState.CANCELLED, TargetState.COMPLETED)
_APPROVE, _REINSTATE = Privilege.APPROVE_TARGET, Privilege.REINSTATE_TARGET

LIFECYCLE = {
    TargetAction.NOMINATE: Move(_DRAFT, TargetState.NOMINATED, (Privilege.MODIFY_TARGET,)),
    TargetAction.APPROVE: Move(UNDECIDED, TargetState.APPROVED, (_APPROVE,)),
    TargetAction.REJECT: Move(UNDECIDED, TargetState.REJECTED, (_APPROVE,)),
    TargetAction.CANCEL: Move((TargetState.APPROVED,), TargetState.CANCELLED, (Privilege.CANCEL_TARGET,)),
    TargetAction.REINSTATE: Move(_ENDED, TargetState.REINSTATED, (_REINSTATE,)),
    TargetAction.REOPEN: Move((TargetState.COMPLETED,), TargetState.APPROVED, (_APPROVE, _REINSTATE)),
    TargetAction.RENOMINATE: Move((TargetState.APPROVED, TargetState.COMPLETED), TargetState.NOMINATED),
    TargetAction.COMPLETE: Move((TargetState.APPROVED,), TargetState.COMPLETED),
}


def actions_open(actor: Actor, target: Target) -> list[TargetAction]:
    return [
        action
        for action, move in LIFECYCLE.items()
        if not target.is_group
        and target.state in move.sources
        and move.privileges
        and all(actor.may(privilege, over=target) for privilege in move.privileges)
    ]


def guard(actor: Actor, target: Target, action: TargetAction) -> None:
    move = LIFECYCLE[action]
    for privilege in move.privileges:
        actor.require(privilege, over=target)
    if target.is_group:
        raise Conflict(f"“{target}” is a group, whose state follows from its members and dates.")
    if target.state not in move.sources:
        raise Conflict(
            f"“{target}” is {target.state} now, and you can {action} only a target that is "
            f"{' or '.join(move.sources)}."
        )


def make_move(session: Session, actor: Actor, target: Target, action: TargetAction, message: str) -> None:
    """The revision stays, so that somebody who is editing the details is not turned back."""
    guard(actor, target, action)
    before, target.state = target.state, LIFECYCLE[action].result
    audit(session, actor, action, target, message, {"state": (before, target.state)})


def complete(session: Session, target: Target) -> None:
    """Nothing more is planned for it. Only an approved target is changed."""
    if target.state in LIFECYCLE[TargetAction.COMPLETE].sources:
        message = "Completed: its harvests have ended, and no more are planned."
        make_move(session, Actor.system("Scheduler"), target, TargetAction.COMPLETE, message)


def reopen(session: Session, actor: Actor, target: Target) -> None:
    """It is to be harvested again. Only a completed target is changed."""
    if target.state in LIFECYCLE[TargetAction.REOPEN].sources:
        make_move(session, actor, target, TargetAction.REOPEN, "Approved it again, for more harvests.")
