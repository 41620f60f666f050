"""Who is in a group, and which of them a harvest of it takes."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload

from core_server.authorisations.models import Permission
from core_server.authority import Actor, Privilege
from core_server.groups.models import Membership
from core_server.paging import Page, page_of
from core_server.restrictions.editions import current_rulebook
from core_server.restrictions.listed import listed_refusal
from core_server.targets.gates import harvest_refusal
from core_server.targets.models import SCHEDULABLE, SUB_GROUP, Seed, Target
from harvestry_common.rulebook import Rulebook

_WITH_PERMISSIONS = (
    selectinload(Target.seeds).selectinload(Seed.permissions).joinedload(Permission.authorisation)
)


@dataclass(frozen=True)
class Selection:
    targets: list[Target] = field(default_factory=list)
    left_out: list[tuple[Target, str]] = field(default_factory=list)


def members_to_harvest(session: Session, group: Target, agency_id: int) -> Selection:
    """For one package, which also takes in the members of the groups inside it."""
    selection, rulebook = Selection(), current_rulebook(session)
    for member in _members_below(session, group, lambda inner: not _bar(inner, agency_id), seeds=True):
        if reason := why_left_out(member, agency_id, rulebook):
            selection.left_out.append((member, reason))
        elif not member.is_group:
            selection.targets.append(member)
    return selection


def units_of(session: Session, target: Target, agency_id: int) -> list[Target]:
    """What one firing makes a harvest for. Permissions are judged later, when each is due."""
    if not _is_divided(target):
        return [target]
    below = _members_below(session, target, lambda inner: _is_divided(inner) and not _bar(inner, agency_id))
    return [member for member in below if not _is_divided(member) and not _bar(member, agency_id)]


def why_left_out(member: Target, agency_id: int, rulebook: Rulebook) -> str | None:
    if (bar := _bar(member, agency_id)) or member.is_group:
        return bar
    return listed_refusal(rulebook, [seed.url for seed in member.active_seeds]) or harvest_refusal(member)


def _is_divided(target: Target) -> bool:
    return target.is_group and not target.one_package


def _bar(member: Target, agency_id: int) -> str | None:
    if member.group_type == SUB_GROUP:
        return "It is a Sub-Group, which is harvested by itself."
    if member.agency_id != agency_id:
        return "It belongs to another agency."
    if member.state not in SCHEDULABLE:
        return f"It is {member.state}, not {'active' if member.is_group else 'approved'}."
    return None


def _members_below(
    session: Session, group: Target, enters: Callable[[Target], bool], *, seeds: bool = False
) -> Iterator[Target]:
    """Each once, a level at a time."""
    seen, level = {group.id}, [group.id]
    while level:
        inside = select(Membership.member_id).where(Membership.group_id.in_(level))
        query = select(Target).where(Target.id.in_(inside)).order_by(Target.id)
        found = session.scalars(query.options(_WITH_PERMISSIONS) if seeds else query)
        members = [each for each in found if each.id not in seen]
        seen.update(each.id for each in members)
        yield from members
        level = [each.id for each in members if each.is_group and enters(each)]


def groups_holding(session: Session, member_ids: Collection[int]) -> Sequence[Target]:
    holding = select(Membership.group_id).where(Membership.member_id.in_(member_ids))
    return session.scalars(select(Target).where(Target.id.in_(holding)).order_by(Target.id)).all()


def groups_above(session: Session, target: Target) -> list[Target]:
    """At any height, the nearest first."""
    above: dict[int, Target] = {}
    level = [target.id]
    while level:
        found = {each.id: each for each in groups_holding(session, level) if each.id not in above}
        above |= found
        level = list(found)
    return list(above.values())


def parent_of(session: Session, group: Target) -> Target | None:
    """A Sub-Group is in exactly one group."""
    return groups_holding(session, [group.id])[0] if group.group_type == SUB_GROUP else None


def sub_groups_of(session: Session, group: Target) -> Sequence[Target]:
    inside = select(Membership.member_id).where(Membership.group_id == group.id)
    return session.scalars(select(Target).where(Target.id.in_(inside), Target.group_type == SUB_GROUP)).all()


def count_members(session: Session, group_ids: Collection[int]) -> dict[int, int]:
    counts = select(Membership.group_id, func.count()).where(Membership.group_id.in_(group_ids))
    return {row[0]: row[1] for row in session.execute(counts.group_by(Membership.group_id))}


def list_members(session: Session, actor: Actor, group: Target, page: int = 1) -> Page[Target]:
    """All of them. The caller withholds the names of those that the actor may not see."""
    actor.require(Privilege.VIEW_RECORDS, over=group)
    query = select(Target).join(Membership, Membership.member_id == Target.id)
    query = query.where(Membership.group_id == group.id).order_by(Membership.member_id)
    return page_of(session, query.options(_WITH_PERMISSIONS), page)
