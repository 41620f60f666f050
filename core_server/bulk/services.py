"""Beginning, following and stopping a bulk action."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.accounts.models import User
from core_server.accounts.services import user_of
from core_server.audit.services import audit
from core_server.authorisations.patterns import MAX_PATTERNS, Pattern
from core_server.authorisations.services import Consent, record_permission
from core_server.authority import Actor, Privilege
from core_server.bulk.actions import ACTIONS
from core_server.bulk.models import BulkAction, BulkRefusal, BulkRun
from core_server.columns import now
from core_server.database import fetch
from core_server.paging import Page, batches, page_of
from core_server.targets.finding import TargetFilter, target_query
from core_server.targets.models import Seed, Target, seed_permissions
from harvestry_common.errors import Invalid
from harvestry_common.wording import counted


@dataclass(frozen=True)
class Chosen:
    """The targets to act on. Any that the actor may not see are refused when their turn comes."""

    ids: Sequence[int]
    list_query: str = ""


def matching_ids(session: Session, actor: Actor, wanted: TargetFilter) -> list[int]:
    return sorted(session.scalars(target_query(actor, wanted).with_only_columns(Target.id)))


def run_from_form(session: Session, actor: Actor, uuid: UUID, *, lock: bool = False) -> BulkRun | None:
    """The run that this form has begun already. With `lock`, a second sending waits for the first."""
    if lock:
        session.execute(select(User.id).where(User.id == actor.user_id).with_for_update(key_share=True))
    run = session.scalar(select(BulkRun).where(BulkRun.uuid == uuid))
    return run and get_run(session, actor, run.id)


def begin_run(
    session: Session, actor: Actor, uuid: UUID, action: BulkAction, chosen: Chosen, details: Mapping[str, Any]
) -> BulkRun:
    """`running.work_on` then carries it out."""
    ACTIONS[action].require(actor)
    owner = user_of(session, actor)
    run = BulkRun(
        uuid=uuid,
        agency_id=owner.agency_id,
        owner_id=owner.id,
        action=action,
        details=dict(details),
        target_ids=list(chosen.ids),
        total=len(chosen.ids),
        list_query=chosen.list_query,
    )
    session.add(run)
    audit(session, actor, "bulk_action", run, f"{title_of(run)}.")
    return run


def title_of(run: BulkRun) -> str:
    return ACTIONS[run.action].wording.format(counted(run.total, "target"))


def get_run(session: Session, actor: Actor, run_id: int, *, lock: bool = False) -> BulkRun:
    """Its refusals name what its owner can see, so nobody who sees less may look."""
    actor.require(Privilege.VIEW_RECORDS)
    run = fetch(session, BulkRun, run_id, lock=lock)
    if run.owner_id != actor.user_id:
        actor.require_everywhere(Privilege.VIEW_RECORDS)
    return run


def refusals_of(session: Session, actor: Actor, run_id: int, page: int = 1) -> Page[BulkRefusal]:
    run = get_run(session, actor, run_id)
    return page_of(
        session, select(BulkRefusal).where(BulkRefusal.run_id == run.id).order_by(BulkRefusal.id), page
    )


def chosen_again(session: Session, actor: Actor, run_id: int, *, only_refused: bool = False) -> Chosen:
    run = get_run(session, actor, run_id)
    refused = select(BulkRefusal.target_id).where(BulkRefusal.run_id == run.id).order_by(BulkRefusal.id)
    return Chosen(session.scalars(refused).all() if only_refused else run.target_ids, run.list_query)


def stop_run(session: Session, actor: Actor, run_id: int) -> None:
    """What it has done stays done."""
    run = get_run(session, actor, run_id, lock=True)
    if run.owner_id != actor.user_id:
        actor.require_everywhere(Privilege.MODIFY_TARGET)
    if not run.ended_at:
        run.ended_at = now()
        audit(session, actor, "stop", run, f"Stopped it after {counted(run.tried, 'target')}.")


def record_covering_permission(
    session: Session, actor: Actor, consent: Consent, ids: Sequence[int], *, only_unlinked: bool
) -> int:
    """For the hosts of those targets that the actor can then link to it."""
    actor.require(Privilege.CONFIRM_PERMISSION)
    query = select(Seed.url).join(Seed.target).order_by(Seed.id)
    query = query.where(actor.sees(Target, Privilege.MODIFY_TARGET), Target.agency_id == actor.agency_id)
    if only_unlinked:
        query = query.where(~select(seed_permissions).where(seed_permissions.c.seed_id == Seed.id).exists())
    hosts: dict[Pattern, str] = {}
    for batch in batches(ids):
        hosts |= {Pattern.for_host_of(url): url for url in session.scalars(query.where(Target.id.in_(batch)))}
        if len(hosts) > MAX_PATTERNS:
            raise Invalid(
                f"A permission covers at most {MAX_PATTERNS:,} hosts, and these targets have more. "
                "Take fewer at a time, or record one with a pattern such as *.example.org under "
                "Authorisations, and choose it."
            )
    if not hosts:
        raise Invalid(
            "None of these targets has a seed that you could link to it, so it would cover nothing."
        )
    return record_permission(session, actor, consent, list(hosts.values())).id
