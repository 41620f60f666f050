"""A permission's seeds: listing them, linking those that it covers, and moving them to another."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, islice

from sqlalchemy import ColumnElement, and_, delete, exists, insert, or_, select
from sqlalchemy.orm import Session, contains_eager

from core_server.accounts.models import User
from core_server.audit.services import audit
from core_server.authorisations.filters import unexpired
from core_server.authorisations.models import Authorisation, Exclusion, Permission
from core_server.authorisations.patterns import Pattern, hosts_above
from core_server.authorisations.services import get_permission
from core_server.authority import Actor, Privilege
from core_server.paging import Page, page_of
from core_server.targets.lifecycle import LIFECYCLE, TargetAction
from core_server.targets.models import Seed, Target, seed_permissions
from harvestry_common import wording
from harvestry_common.errors import Conflict, Invalid

AT_ONCE = 2000
"""Seeds linked or moved in one go, so that other writers are not kept waiting."""
_HOSTS_IN_SQL = 30
_link = seed_permissions.c


def _linked_to(permission: Permission) -> ColumnElement[bool]:
    return Seed.id.in_(select(_link.seed_id).where(_link.permission_id == permission.id))


def list_linked(session: Session, actor: Actor, permission: Permission, page: int = 1) -> Page[Seed]:
    actor.require(Privilege.VIEW_RECORDS, over=permission)
    query = select(Seed).join(seed_permissions).join(Seed.target).where(_link.permission_id == permission.id)
    return page_of(session, query.options(contains_eager(Seed.target)).order_by(_link.seed_id), page)


def owners_of_linked(session: Session, permission: Permission) -> Sequence[User]:
    owners = select(Target.owner_id).join(Target.seeds).where(_linked_to(permission))
    return session.scalars(select(User).where(User.id.in_(owners)).order_by(User.id)).all()


def _covered(
    session: Session, actor: Actor, permission: Permission, *conditions: ColumnElement[bool]
) -> Iterator[int]:
    """The numbers of the seeds that it covers, and that the actor may link."""
    if not actor.may(Privilege.MODIFY_TARGET):
        return
    by_host: dict[str, list[Pattern]] = {}
    for pattern in map(Pattern.parse, permission.url_patterns):
        by_host.setdefault(pattern.host, []).append(pattern)
    query = select(Seed.id, Seed.url).join(Seed.target).order_by(Seed.id)
    if len(by_host) <= _HOSTS_IN_SQL:
        query = query.where(or_(*(Seed.url.contains(host, autoescape=True) for host in by_host)))
    query = query.where(
        Target.agency_id == permission.agency_id, actor.sees(Target, Privilege.MODIFY_TARGET), *conditions
    )
    # Linking would send an approved target back for approval, which is no thing to do in passing.
    unapproved = Target.state.not_in(LIFECYCLE[TargetAction.RENOMINATE].sources)
    may_approve = actor.may(Privilege.APPROVE_TARGET)
    query = query.where(
        or_(unapproved, actor.sees(Target, Privilege.APPROVE_TARGET)) if may_approve else unapproved
    )
    for number, url in session.execute(query).all():
        if any(each.covers(url) for host in hosts_above(url) for each in by_host.get(host, ())):
            yield number


def _unlinked(permission: Permission) -> ColumnElement[bool]:
    """A seed whose permissions have all expired or been disabled needs a new one just as much."""
    current = and_(Authorisation.active, unexpired(permission.authorisation.agency.today))
    return ~exists(
        select(_link.seed_id)
        .join(Permission)
        .join(Permission.authorisation)
        .where(_link.seed_id == Seed.id, current)
    )


def _is_usable(permission: Permission) -> bool:
    return permission.authorisation.active and not permission.has_expired


def unlinked_seeds(session: Session, actor: Actor, permission: Permission, limit: int = AT_ONCE) -> list[int]:
    actor.require(Privilege.VIEW_RECORDS, over=permission)
    return (
        list(islice(_covered(session, actor, permission, _unlinked(permission)), limit))
        if _is_usable(permission)
        else []
    )


def seeds_numbered(session: Session, numbers: Collection[int]) -> Sequence[Seed]:
    query = select(Seed).join(Seed.target).where(Seed.id.in_(numbers)).options(contains_eager(Seed.target))
    return session.scalars(query.order_by(Seed.target_id, Seed.id)).all()


def _relink(
    session: Session, actor: Actor, numbers: Sequence[int], new: Permission, old: Permission | None = None
) -> int:
    if not numbers:
        return 0
    present = set(
        session.scalars(
            select(_link.seed_id).where(_link.permission_id == new.id, _link.seed_id.in_(numbers))
        )
    )
    if missing := [{"seed_id": each, "permission_id": new.id} for each in numbers if each not in present]:
        session.execute(insert(seed_permissions), missing)
    counted = wording.counted(len(numbers), "seed")
    if old:
        session.execute(
            delete(seed_permissions).where(_link.permission_id == old.id, _link.seed_id.in_(numbers))
        )
        audit(session, actor, "transfer_seeds", old, f"Transferred {counted} to permission {new.id}, {new}.")
        audit(session, actor, "transfer_seeds", new, f"Took over {counted} from permission {old.id}, {old}.")
    else:
        audit(session, actor, "link_seeds", new, f"Linked {counted}.")
    action, verb = ("transfer_seeds", "Transferred") if old else ("link_seeds", "Linked")
    for target, group in groupby(seeds_numbered(session, numbers), lambda seed: seed.target):
        seeds = list(group)
        message = f"{verb} {wording.counted(len(seeds), 'seed')} to the permission {new}."
        audit(session, actor, action, target, message, {"seeds": (None, seeds), "permission": (old, new)})
        for seed in seeds:
            session.expire(seed, ["permissions"])
    return len(numbers)


def permission_to_link(
    session: Session, actor: Actor, permission_id: int, *, lock: bool = False
) -> Permission:
    actor.require(Privilege.MODIFY_TARGET)
    return get_permission(session, actor, permission_id, lock=lock)


def link_unlinked(
    session: Session, actor: Actor, permission_id: int, seed_ids: Collection[int] | None = None
) -> int:
    """Those of the seeds on offer, or all. Returns how many, which is at most AT_ONCE."""
    permission = permission_to_link(session, actor, permission_id, lock=True)
    offered = unlinked_seeds(session, actor, permission)
    return _relink(
        session, actor, [each for each in offered if seed_ids is None or each in seed_ids], permission
    )


def transfer_seeds(session: Session, actor: Actor, permission_id: int, to_id: int) -> int:
    """Returns how many were moved, which is at most AT_ONCE. The owner's exclusions go with them."""
    old = get_permission(session, actor, permission_id, Privilege.TRANSFER_SEEDS, lock=True)
    new = session.get(Permission, to_id)
    if new is None or new is old or new.agency_id != old.agency_id:
        raise Invalid("Choose another permission of the same agency.", field="to")
    if not _is_usable(new):
        raise Conflict(f"The permission {new} has expired or is disabled. Choose another.")
    _carry_exclusions(session, actor, old, new)
    linked = select(_link.seed_id).where(_link.permission_id == old.id)
    # Until a renewal starts, the seeds still need the permission that they have.
    overlapping = old.in_force and not new.covers_today
    if overlapping:
        linked = linked.where(
            _link.seed_id.not_in(select(_link.seed_id).where(_link.permission_id == new.id).correlate(None))
        )
    numbers = session.scalars(linked.order_by(_link.seed_id).limit(AT_ONCE)).all()
    return _relink(session, actor, numbers, new, None if overlapping else old)


def _carry_exclusions(session: Session, actor: Actor, old: Permission, new: Permission) -> None:
    had = [each.pattern for each in new.exclusions]
    if missing := [each for each in old.exclusions if each.pattern not in had]:
        new.exclusions += [Exclusion(pattern=each.pattern, reason=each.reason) for each in missing]
        new.revision += 1
        message = f"Took over the exclusions of permission {old.id}, with its seeds."
        audit(session, actor, "exclude", new, message, {"exclusions": (had, new.exclusions)})
