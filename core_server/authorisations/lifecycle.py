"""A permission's lifecycle as a table. The guard, the buttons and the guide all read it."""

from dataclasses import dataclass
from enum import StrEnum

from core_server.authorisations.models import Permission
from core_server.authorisations.models import PermissionStatus as Status
from core_server.authority import Actor, Privilege
from harvestry_common.errors import Conflict


class PermissionAction(StrEnum):
    REQUEST = "request"
    APPROVE = "approve"
    REJECT = "reject"
    REVOKE = "revoke"
    REOPEN = "reopen"


@dataclass(frozen=True)
class Transition:
    label: str
    sources: tuple[Status, ...]
    target: Status
    privilege: Privilege


UNDECIDED = (Status.PENDING, Status.REQUESTED)
REFUSED = (Status.REJECTED, Status.REVOKED)
_MODIFY, _CONFIRM = Privilege.MODIFY_AUTHORISATION, Privilege.CONFIRM_PERMISSION

LIFECYCLE = {
    PermissionAction.REQUEST: Transition("Mark as requested", (Status.PENDING,), Status.REQUESTED, _MODIFY),
    PermissionAction.APPROVE: Transition("Approve", (*UNDECIDED, *REFUSED), Status.APPROVED, _CONFIRM),
    PermissionAction.REJECT: Transition("Reject", (*UNDECIDED, Status.APPROVED), Status.REJECTED, _CONFIRM),
    PermissionAction.REVOKE: Transition("Revoke", (Status.APPROVED,), Status.REVOKED, _CONFIRM),
    PermissionAction.REOPEN: Transition("Ask again", REFUSED, Status.PENDING, _CONFIRM),
}


def status_after(action: PermissionAction, permission: Permission) -> Status:
    transition = LIFECYCLE[action]
    if permission.status not in transition.sources:
        raise Conflict(
            f"This permission is {permission.status}, and “{transition.label}” is for one that is "
            f"{' or '.join(transition.sources)}. Reload its page to see what can be done."
        )
    return transition.target


def actions_open_to(actor: Actor, permission: Permission) -> dict[PermissionAction, Transition]:
    return {
        action: each
        for action, each in LIFECYCLE.items()
        if permission.status in each.sources and actor.may(each.privilege, permission)
    }


def may_change_terms(actor: Actor, permission: Permission) -> bool:
    """Widening what was approved is as good as approving, and narrowing a refusal as good as lifting it."""
    return not permission.was_ever_decided or actor.may(_CONFIRM, permission)
