"""Holding the harvests that a withdrawn permission affects, and releasing them."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, and_, case, delete, func, insert, or_, select, update
from sqlalchemy.orm import Session, joinedload

from core_server.audit.services import audit
from core_server.authorisations.models import Permission
from core_server.authorisations.services import get_permission
from core_server.authority import Actor, Privilege
from core_server.clearance.models import AffectedHarvest, Errand
from core_server.harvests import holding
from core_server.harvests.lifecycle import IN_PROGRESS, State
from core_server.harvests.models import Harvest, Reliance
from core_server.harvests.transitions import lock_harvest
from core_server.paging import Page, batches, page_of
from core_server.targets.models import Seed, seed_permissions

AT_ONCE = 100


def _reason(permission_id: int) -> str:
    """One line of a harvest's hold. Other lines are other reasons, and are not ours to lift."""
    return f"Permission {permission_id} was withdrawn."


def _ran_under(session: Session, permission: Permission) -> Sequence[int]:
    return session.scalars(select(Reliance.harvest_id).where(Reliance.permission_id == permission.id)).all()


def _still_to_run(session: Session, permission: Permission) -> Sequence[int]:
    linked = (
        select(Seed.target_id)
        .join(seed_permissions)
        .where(seed_permissions.c.permission_id == permission.id, Seed.active)
    )
    return session.scalars(
        select(Harvest.id).where(
            Harvest.state.in_([State.SCHEDULED, State.QUEUED]), Harvest.target_id.in_(linked)
        )
    ).all()


def hold_affected(session: Session, actor: Actor, permission: Permission) -> int:
    """Returns how many there are. The caller has checked authority, and locked the permission."""
    affected = {*_ran_under(session, permission), *_still_to_run(session, permission)}
    ours = AffectedHarvest.permission_id == permission.id
    # Those of an earlier withdrawal stay listed, so that they can still be released.
    affected |= set(
        session.scalars(select(AffectedHarvest.harvest_id).join(Harvest).where(ours, _is_held(permission.id)))
    )
    session.execute(delete(AffectedHarvest).where(ours))
    if affected:
        errand = {"permission_id": permission.id, "errand": Errand.HOLD, "asked_by": actor.name}
        session.execute(insert(AffectedHarvest), [errand | {"harvest_id": each} for each in sorted(affected)])
        run_errands(session, permission.id)
    return len(affected)


def run_errands(session: Session, permission_id: int) -> None:
    """A batch of them, harvests in progress first. The caller has locked the permission."""
    rows = session.scalars(
        select(AffectedHarvest)
        .join(Harvest)
        .where(AffectedHarvest.permission_id == permission_id, AffectedHarvest.errand.is_not(None))
        .order_by(case((Harvest.state.in_(IN_PROGRESS), 0), else_=1), Harvest.id)
        .limit(AT_ONCE)
    ).all()
    reason = _reason(permission_id)
    for row in rows:
        # Authority was checked when the errand was set.
        actor = Actor.system(row.asked_by)
        harvest = lock_harvest(session, row.harvest_id)
        before = harvest.hold.splitlines()
        after = [each for each in before if each != reason]
        if row.errand is Errand.HOLD:
            after = before if reason in before else [*before, reason]
        if after != before and after:
            holding.hold_for(session, actor, harvest, "\n".join(after))
        elif after != before:
            holding.release(session, actor, row.harvest_id)
        row.errand = None


def _is_held(permission_id: int) -> ColumnElement[bool]:
    errand = AffectedHarvest.errand
    return or_(errand == Errand.HOLD, and_(errand.is_(None), Harvest.hold.contains(_reason(permission_id))))


def release_affected(
    session: Session, actor: Actor, permission_id: int, harvest_ids: Sequence[int] | None = None
) -> int:
    """Those harvests, or all. Returns how many this permission held."""
    permission = get_permission(session, actor, permission_id, Privilege.CONFIRM_PERMISSION, lock=True)
    ours = AffectedHarvest.permission_id == permission.id
    held = select(AffectedHarvest.harvest_id).join(Harvest).where(ours, _is_held(permission.id))
    numbers = session.scalars(
        held if harvest_ids is None else held.where(Harvest.id.in_(harvest_ids[:1000]))
    ).all()
    for batch in batches(numbers):
        chosen = AffectedHarvest.harvest_id.in_(batch)
        session.execute(
            update(AffectedHarvest).where(ours, chosen).values(errand=Errand.RELEASE, asked_by=actor.name)
        )
    if numbers:
        audit(session, actor, "release", permission, f"Released {len(numbers):,} of its held harvests.")
        run_errands(session, permission.id)
    return len(numbers)


def count_affected(session: Session, permission: Permission) -> tuple[int, int]:
    """How many were affected, and how many of those it still holds."""
    affected, held = session.execute(
        select(func.count(), func.count(case((_is_held(permission.id), 1))))
        .select_from(AffectedHarvest)
        .join(Harvest)
        .where(AffectedHarvest.permission_id == permission.id)
    ).one()
    return affected, held


def count_errands(session: Session, permission: Permission) -> int:
    waiting = (AffectedHarvest.permission_id == permission.id, AffectedHarvest.errand.is_not(None))
    return session.scalar(select(func.count()).where(*waiting)) or 0


def list_affected(session: Session, actor: Actor, permission: Permission, page: int = 1) -> Page[Harvest]:
    actor.require(Privilege.VIEW_RECORDS, over=permission)
    query = select(Harvest).join(AffectedHarvest).where(AffectedHarvest.permission_id == permission.id)
    return page_of(
        session, query.options(joinedload(Harvest.target)).order_by(AffectedHarvest.harvest_id.desc()), page
    )
