"""Putting a harvest in the queue now, and freezing what it runs with when an agent takes it."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authorisations.models import Permission
from core_server.authority import Actor, Privilege
from core_server.database import fetch
from core_server.groups.members import members_to_harvest, units_of
from core_server.harvests.lifecycle import Action, Priority
from core_server.harvests.models import Harvest, Reliance
from core_server.harvests.transitions import harvest_open_to, take
from core_server.targets.gates import harvest_refusal
from core_server.targets.lifecycle import TargetAction, actions_open, reopen
from core_server.targets.models import SCHEDULABLE, Seed, Target
from harvestry_common.errors import Conflict
from harvestry_common.profile import make_profile

TEST_LIMITS = {"max_documents": 50, "max_bytes": 50 * 10**6, "max_time": 300}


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
    target = fetch(session, Target, target_id)
    actor.require(target.to_modify if is_test else Privilege.LAUNCH_HARVEST, over=target)
    if trust_seeds:
        actor.require_everywhere(Privilege.MANAGE_AGENTS)
    units = units_of(session, target, target.agency_id) if target.is_group and not is_test else [target]
    if not units:
        raise Conflict(f"{target.name} has no approved member to harvest. Add or approve one.")
    harvests = [
        Harvest(
            uuid=uuid if uuid and place == 0 else uuid4(),
            target=unit,
            agency=unit.agency,
            owner=unit.owner,
            is_test=is_test,
            overrides=dict(overrides or {}),
            priority=Priority.HIGH if is_test else Priority.NORMAL,
            trust_seeds=trust_seeds,
        )
        for place, unit in enumerate(units)
    ]
    # Members of a group that cannot start yet wait in the queue, and say why.
    if units == [target] and (refusal := refusal_to_start(session, target, is_test=is_test)):
        raise Conflict(refusal)
    if not is_test and TargetAction.REOPEN in actions_open(actor, target):
        reopen(session, actor, target)
    for harvest in harvests:
        session.add(harvest)
        audit(
            session, actor, "create", harvest, "Queued a test harvest." if is_test else "Queued the harvest."
        )
    return harvests[0]


def launch(session: Session, actor: Actor, harvest_id: int) -> None:
    """Put a scheduled or queued harvest at the head of the queue."""
    harvest = harvest_open_to(session, actor, harvest_id, Action.LAUNCH)
    take(session, actor, harvest, Action.LAUNCH, "Put the harvest at the head of the queue.")
    harvest.priority, harvest.explanation = Priority.HIGH, ""


def refusal_to_start(session: Session, target: Target, *, is_test: bool) -> str | None:
    """The harvest gate. A test harvest needs permission like any other, but no approval."""
    if target.state not in SCHEDULABLE and not is_test:
        remedy = "Add an approved member, or change its dates." if target.is_group else "Approve it first."
        return f"{target.name} is {target.state}, so it may not be harvested. {remedy}"
    if not target.is_group:
        return harvest_refusal(target)
    members = members_to_harvest(session, target, target.agency_id)
    reasons = " ".join(f"{member.name}: {reason}" for member, reason in members.left_out[:5])
    return None if members.targets else f"No member of {target.name} can be harvested. {reasons}".strip()


def freeze(session: Session, harvest: Harvest) -> None:
    """From here on, changes to the target, its profile or its permissions do not reach the harvest."""
    target = harvest.target
    sites = [target]
    if target.is_group:
        members = members_to_harvest(session, target, harvest.agency_id)
        sites = members.targets
        harvest.left_out = [
            {"id": each.id, "name": each.name, "reason": why} for each, why in members.left_out
        ]
    seeds = [seed for site in sites for seed in site.active_seeds]
    in_force = _seeds_by_permission(seeds)
    harvest.seeds = list(dict.fromkeys(seed.url for seed in seeds))
    harvest.permissions = [_described(permission, urls) for permission, urls in in_force.items()]
    for permission in in_force:
        session.merge(Reliance(permission_id=permission.id, harvest_id=harvest.id))
    harvest.exclusions = sorted({each.pattern for permission in in_force for each in permission.exclusions})
    harvest.profile = f"{target.profile.name}, version {target.profile.version}"
    harvest.settings = planned_settings(harvest)


def planned_settings(harvest: Harvest) -> dict[str, Any]:
    settings = make_profile(harvest.target.settings | harvest.overrides).model_dump(mode="json")
    if harvest.is_test:
        settings |= {name: min(settings[name] or limit, limit) for name, limit in TEST_LIMITS.items()}
    return settings


def _seeds_by_permission(seeds: list[Seed]) -> dict[Permission, list[str]]:
    found: dict[Permission, list[str]] = {}
    for seed in seeds:
        for permission in seed.permissions:
            if permission.in_force:
                found.setdefault(permission, []).append(seed.url)
    return found


def _described(permission: Permission, seeds: list[str]) -> dict[str, Any]:
    """In the form of the package's description."""
    return {
        "permission_id": permission.id,
        "authorisation_id": permission.authorisation_id,
        "authorisation": permission.authorisation.title,
        "authorising_agent": permission.authorising_agent.name,
        "starts": permission.starts_on.isoformat(),
        "ends": permission.ends_on and permission.ends_on.isoformat(),
        "access_status": permission.access_status.label,
        "evidence": permission.evidence,
        "patterns": [each.pattern for each in permission.patterns],
        "exclusions": [each.pattern for each in permission.exclusions],
        "seeds": seeds,
    }
