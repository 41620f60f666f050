"""Starting a target or a group from one that exists."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.columns import now
from core_server.groups.members import parent_of
from core_server.groups.models import Membership
from core_server.planning.services import add_schedule, schedules_of
from core_server.profiles.choosing import profiles_to_offer
from core_server.schedules.timetables import Timetable
from core_server.selection.groups import add_members, create_group
from core_server.selection.seeds import new_seeds
from core_server.selection.targets import add_record, first_owner
from core_server.targets.details import OF_A_GROUP, OF_A_TARGET
from core_server.targets.finding import get_target
from core_server.targets.models import SUB_GROUP, Seed, Target

_NOT_COPIED = ("name", "reference", "dublin_core", "run_on_approval")


def target_to_copy(session: Session, actor: Actor, target_id: int) -> Target:
    original = get_target(session, actor, target_id)
    actor.require(original.to_create)
    return original


def copy_target(session: Session, actor: Actor, target_id: int, name: str) -> Target:
    """The copy is the actor's, and needs its own approval. It gets only what the actor could give it."""
    original = target_to_copy(session, actor, target_id)
    owner = first_owner(session, actor, original.to_create, None)
    usable = original.profile in profiles_to_offer(session, actor, owner.agency_id)
    profile_id = original.profile_id if usable else None
    columns = OF_A_GROUP if original.is_group else OF_A_TARGET
    details = {each: getattr(original, each) for each in columns if each not in _NOT_COPIED}
    details["name"] = name
    if original.is_group:
        parent = parent_of(session, original)
        parent_id = parent.id if parent else None
        copy = create_group(session, actor, profile_id=profile_id, parent_id=parent_id, **details)
        _copy_members(session, actor, original, copy)
    else:
        copy = add_record(
            session, actor, owner, profile_id, details, _seeds(session, original, owner.agency_id)
        )
    audit(session, actor, "copy", copy, f"Copied it from {original.noun} {original.id}.")
    if actor.may(copy.to_schedule, over=copy):
        for timetable in map(Timetable.of, schedules_of(session, actor, original)):
            if timetable.within(copy.starts_on, copy.ends_on).next_firing(now()):
                add_schedule(session, actor, copy.id, timetable)
    return copy


def _seeds(session: Session, original: Target, agency_id: int) -> list[Seed]:
    """Permissions never cross to another agency."""
    at_home = original.agency_id == agency_id
    seeds = new_seeds(session, agency_id, [seed.url for seed in original.seeds], None, link=not at_home)
    for seed, old in zip(seeds, original.seeds, strict=True):
        seed.title, seed.notes, seed.is_primary, seed.active = (
            old.title,
            old.notes,
            old.is_primary,
            old.active,
        )
        if at_home:
            seed.permissions = list(old.permissions)
    return seeds


def _copy_members(session: Session, actor: Actor, original: Target, copy: Target) -> None:
    inside = select(Membership.member_id).where(Membership.group_id == original.id)
    query = select(Target.id).where(Target.id.in_(inside), Target.group_type != SUB_GROUP, actor.sees(Target))
    if not actor.may_everywhere(Privilege.ADD_TO_GROUP):
        query = query.where(Target.agency_id == copy.agency_id)
    if member_ids := session.scalars(query.order_by(Target.id)).all():
        add_members(session, actor, copy.id, member_ids)
