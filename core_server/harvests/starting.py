"""Putting a harvest in the queue now."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.groups.members import units_of
from core_server.harvests.gate import refusal_to_start, state_refusal
from core_server.harvests.lifecycle import Action, Priority, State
from core_server.harvests.models import Harvest
from core_server.harvests.transitions import harvest_open_to, take
from core_server.targets.finding import fetch_target
from core_server.targets.lifecycle import TargetAction, actions_open, reopen
from core_server.targets.models import Target
from harvestry_common.errors import Conflict

MOST_MEMBERS_AT_ONCE = 200
"""They are queued in one transaction, which keeps other writers waiting."""


@dataclass(frozen=True)
class Asked:
    harvest: Harvest
    """Of a group of many packages, the first."""
    is_new: bool


def ask_for_harvest(
    session: Session, actor: Actor, target_id: int, *, is_test: bool = False, only_seeds: Sequence[str] = ()
) -> Asked:
    """The buttons Harvest now and Test harvest. A second press leads to the harvest that the first made."""
    target = _target_to_harvest(session, actor, target_id, is_test)
    units = _units(session, target, is_test, only_seeds)
    unfinished = select(Harvest).where(
        Harvest.target_id.in_([each.id for each in units]),
        Harvest.agency_id == target.agency_id,
        Harvest.state.in_((State.QUEUED, State.RUNNING, State.PAUSED)),
    )
    by_hand = unfinished.where(
        Harvest.scheduled_for.is_(None), Harvest.is_test == is_test, Harvest.not_held()
    )
    earlier = {
        each.target_id: each for each in session.scalars(by_hand) if each.only_seeds == list(only_seeds)
    }
    if wanting := [each for each in units if each.id not in earlier]:
        _reopen(session, actor, target, is_test)
        harvests = [_queue(session, actor, each, is_test, only_seeds=list(only_seeds)) for each in wanting]
        return Asked(harvests[0], is_new=True)
    return Asked(earlier[units[0].id], is_new=False)


def harvest_now(
    session: Session,
    actor: Actor,
    target_id: int,
    *,
    is_test: bool = False,
    overrides: Mapping[str, Any] | None = None,
    trust_seeds: bool = False,
    uuid: UUID | None = None,
) -> Harvest:
    """`overrides` are for this harvest alone. Of a group of many packages, the first harvest is returned."""
    target = _target_to_harvest(session, actor, target_id, is_test)
    if trust_seeds:
        actor.require_everywhere(Privilege.MANAGE_AGENTS)
    first, *others = _units(session, target, is_test)
    _reopen(session, actor, target, is_test)
    alike = {"overrides": dict(overrides or {}), "trust_seeds": trust_seeds}
    harvest = _queue(session, actor, first, is_test, uuid=uuid or uuid4(), **alike)
    for unit in others:
        _queue(session, actor, unit, is_test, **alike)
    return harvest


def launch(session: Session, actor: Actor, harvest_id: int) -> None:
    """Put a scheduled or queued harvest at the head of the queue."""
    harvest = harvest_open_to(session, actor, harvest_id, Action.LAUNCH)
    take(session, actor, harvest, Action.LAUNCH, "Put the harvest at the head of the queue.")
    harvest.priority, harvest.explanation = Priority.HIGH, ""


def _target_to_harvest(session: Session, actor: Actor, target_id: int, is_test: bool) -> Target:
    target = fetch_target(session, target_id, lock=True)
    actor.require(target.to_modify if is_test else Privilege.LAUNCH_HARVEST, over=target)
    return target


def _units(session: Session, target: Target, is_test: bool, only_seeds: Sequence[str] = ()) -> list[Target]:
    """What gets a harvest, or a refusal. Members that cannot start yet wait in the queue, and say why."""
    if is_test or only_seeds or not target.is_group or target.one_package:
        if refusal := refusal_to_start(session, target, is_test=is_test, only_seeds=only_seeds):
            raise Conflict(refusal)
        return [target]
    if refusal := state_refusal(target, is_test=False):
        raise Conflict(refusal)
    units = units_of(session, target, target.agency_id)
    if not units:
        raise Conflict(f"{target.name} has no approved member to harvest. Add or approve one.")
    if len(units) > MOST_MEMBERS_AT_ONCE:
        raise Conflict(
            f"{target.name} has {len(units):,} members to harvest, and this queues at most "
            f"{MOST_MEMBERS_AT_ONCE}. Filter the list of targets by the group, choose all that match, and "
            "use Harvest now there."
        )
    return units


def _reopen(session: Session, actor: Actor, target: Target, is_test: bool) -> None:
    if not is_test and TargetAction.REOPEN in actions_open(actor, target):
        reopen(session, actor, target)


def _queue(session: Session, actor: Actor, unit: Target, is_test: bool, **columns: Any) -> Harvest:
    priority = Priority.HIGH if is_test else Priority.NORMAL
    columns.setdefault("channel", unit.channel)
    harvest = Harvest(
        target=unit, agency=unit.agency, owner=unit.owner, is_test=is_test, priority=priority, **columns
    )
    session.add(harvest)
    audit(session, actor, "create", harvest, "Queued a test harvest." if is_test else "Queued the harvest.")
    return harvest
