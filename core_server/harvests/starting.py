"""From an address and a permission to a harvest in the queue."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authorisations.models import Permission
from core_server.authorisations.services import Consent, permissions_covering, record_permission
from core_server.authority import Actor, Privilege
from core_server.database import fetch
from core_server.harvests.models import Harvest
from core_server.targets.models import Target
from core_server.targets.services import clean_seeds, target_for
from harvestry_common.errors import Conflict, Invalid
from harvestry_common.profile import Profile, make_profile


@dataclass(frozen=True, kw_only=True)
class HarvestRequest:
    seeds: Sequence[str]
    permission: Consent | int | None
    """One to record, the number of a recorded one, or None for whichever cover the seeds."""
    name: str = ""
    profile: Profile = field(default_factory=Profile)
    trust_seeds: bool = False
    uuid: UUID = field(default_factory=uuid4)


def harvest_seeds(session: Session, actor: Actor, request: HarvestRequest) -> Harvest:
    """Record the permission and the target if they are new, and queue a harvest."""
    actor.require(Privilege.CREATE_TARGET)
    if request.trust_seeds:
        actor.require_everywhere(Privilege.MANAGE_AGENTS)
    seeds = clean_seeds(request.seeds)
    links = _permissions_for(session, actor, seeds, request.permission)
    target = target_for(session, actor, request.name, links, request.profile)
    return harvest_now(session, actor, target.id, trust_seeds=request.trust_seeds, uuid=request.uuid)


def _permissions_for(
    session: Session, actor: Actor, seeds: list[str], choice: Consent | int | None
) -> dict[str, list[Permission]]:
    chosen = record_permission(session, actor, choice, seeds).id if isinstance(choice, Consent) else choice
    links = {}
    for seed in seeds:
        links[seed] = [
            each for each in permissions_covering(session, actor, seed) if chosen in (None, each.id)
        ]
        if links[seed]:
            continue
        if isinstance(choice, Consent):
            raise Invalid(
                f"None of these patterns covers {seed}. Add one, or leave them empty.", field="patterns"
            )
        problem = "That permission does not cover" if chosen else "No permission in force covers"
        raise Invalid(f"{problem} {seed}. Choose another, or record a new one.", field="permission")
    return links


def harvest_now(
    session: Session, actor: Actor, target_id: int, *, is_test: bool = False, trust_seeds: bool = False, uuid: UUID | None = None
) -> Harvest:
    target = fetch(session, Target, target_id)
    actor.require(Privilege.MANAGE_HARVESTS, over=target)
    if refusal := gate_refusal(target):
        raise Conflict(refusal)
    harvest = Harvest(
        uuid=uuid or uuid4(),
        target=target,
        agency=target.agency,
        owner=target.owner,
        seeds=[seed.url for seed in sorted(target.seeds, key=lambda seed: not seed.is_primary)],
        settings=make_profile(target.settings).model_dump(mode="json"),
        trust_seeds=trust_seeds,
        is_test=is_test,
    )
    session.add(harvest)
    audit(session, actor, "create", harvest, "Queued the harvest.")
    return harvest


def gate_refusal(target: Target) -> str | None:
    """Why the target may not be harvested today, if it may not."""
    for seed in target.seeds:
        if not any(permission.in_force for permission in seed.permissions):
            ends = [permission.ends_on for permission in seed.permissions if permission.ends_on]
            since = f": its permission ended on {max(ends).day} {max(ends):%B %Y}" if ends else ""
            return (
                f"{seed.url} may not be harvested{since}. Record a new permission for it under New harvest."
            )
    return None


def permissions_in_force(target: Target) -> list[dict[str, Any]]:
    """A copy for the harvest to keep, in the form of the package's description."""
    seeds_of: dict[Permission, list[str]] = {}
    for seed in target.seeds:
        for permission in seed.permissions:
            if permission.in_force:
                seeds_of.setdefault(permission, []).append(seed.url)
    return [
        {
            "permission_id": permission.id,
            "authorisation_id": permission.authorisation_id,
            "authorisation": permission.authorisation.title,
            "authorising_agent": permission.authorising_agent.name,
            "starts": permission.starts_on.isoformat(),
            "ends": permission.ends_on and permission.ends_on.isoformat(),
            "access_status": permission.access_status.label,
            "evidence": permission.evidence,
            "patterns": [each.pattern for each in permission.patterns],
            "seeds": seeds,
        }
        for permission, seeds in seeds_of.items()
    ]
