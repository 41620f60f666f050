"""What each action does to one target. The service functions check the authority over it."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from datetime import date
from functools import partial
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.authority import Actor, Privilege
from core_server.bulk.models import BulkAction
from core_server.harvests.starting import ask_for_harvest
from core_server.planning.services import add_schedule
from core_server.probes.services import request_check
from core_server.schedules.models import Frequency, Schedule, WhenBusy
from core_server.schedules.timetables import Timetable
from core_server.selection.groups import add_member
from core_server.selection.lifecycle import move_target
from core_server.selection.seeds import link_automatically, link_seeds
from core_server.targets.lifecycle import LIFECYCLE, TargetAction
from core_server.targets.models import Target
from harvestry_common.errors import Conflict

Details = Mapping[str, Any]


@dataclass(frozen=True)
class Action:
    label: str
    wording: str
    """With {} for the targets."""
    outcome: str
    privileges: tuple[Privilege, ...]
    """Whoever has none of these could do it to no target."""
    apply: Callable[[Session, Actor, Target, Details], bool]
    """Returns False if it was so already."""

    def is_open_to(self, actor: Actor) -> bool:
        return any(map(actor.may, self.privileges))

    def require(self, actor: Actor) -> None:
        if not self.is_open_to(actor):
            actor.require(self.privileges[0])


def _link(session: Session, actor: Actor, target: Target, details: Details) -> bool:
    actor.require(target.to_modify, over=target)
    seed_ids = [each.id for each in target.seeds if not (details.get("only_unlinked") and each.permissions)]
    if details.get("permission_id"):
        return bool(link_seeds(session, actor, target.id, details["permission_id"], seed_ids))
    changed = link_automatically(session, actor, target.id, seed_ids)
    if not changed and (unlinked := [each for each in target.active_seeds if not each.permissions]):
        raise Conflict(f"No permission covers {unlinked[0].url}. Choose one for it, or record one.")
    return bool(changed)


def _check(session: Session, actor: Actor, target: Target, details: Details) -> bool:
    request_check(session, actor, target.id)
    return True


def _move(action: TargetAction, session: Session, actor: Actor, target: Target, details: Details) -> bool:
    move = LIFECYCLE[action]
    if target.state is move.result and all(actor.may(each, over=target) for each in move.privileges):
        return False
    move_target(session, actor, target.id, action)
    return True


def as_details(timetable: Timetable) -> dict[str, str]:
    return {name: str(value or "") for name, value in asdict(timetable).items()}


def _schedule(session: Session, actor: Actor, target: Target, details: Details) -> bool:
    actor.require(target.to_schedule, over=target)
    timetable = Timetable(
        Frequency(details["frequency"]),
        details["cron"],
        details["time_zone"],
        date.fromisoformat(details["starts_on"]),
        date.fromisoformat(details["ends_on"]) if details["ends_on"] else None,
        WhenBusy(details["when_busy"]),
    )
    if timetable in map(
        Timetable.of, session.scalars(select(Schedule).where(Schedule.target_id == target.id))
    ):
        return False
    add_schedule(session, actor, target.id, timetable)
    return True


def _group(session: Session, actor: Actor, target: Target, details: Details) -> bool:
    return add_member(session, actor, details["group_id"], target.id)


def _harvest(session: Session, actor: Actor, target: Target, details: Details) -> bool:
    return ask_for_harvest(session, actor, target.id).is_new


ACTIONS = {
    BulkAction.LINK: Action(
        "Link to a permission", "Link {} to a permission", "Linked", (Privilege.MODIFY_TARGET,), _link
    ),
    BulkAction.CHECK: Action("Check", "Check {}", "Sent to be checked", (Privilege.MODIFY_TARGET,), _check),
    BulkAction.NOMINATE: Action(
        "Nominate",
        "Nominate {}",
        "Nominated",
        (Privilege.MODIFY_TARGET,),
        partial(_move, TargetAction.NOMINATE),
    ),
    BulkAction.APPROVE: Action(
        "Approve", "Approve {}", "Approved", (Privilege.APPROVE_TARGET,), partial(_move, TargetAction.APPROVE)
    ),
    BulkAction.SCHEDULE: Action(
        "Schedule", "Schedule {}", "Scheduled", (Privilege.SCHEDULE_TARGET,), _schedule
    ),
    BulkAction.GROUP: Action(
        "Add to a group",
        "Add {} to a group",
        "Added",
        (Privilege.ADD_TO_GROUP, Privilege.MANAGE_GROUP),
        _group,
    ),
    BulkAction.HARVEST: Action(
        "Harvest now", "Harvest {} now", "Queued", (Privilege.LAUNCH_HARVEST,), _harvest
    ),
}
