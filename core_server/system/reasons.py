"""Managing an agency's reasons for rejection."""

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from core_server.audit.editing import amend, create, delete
from core_server.authority import Actor, InAgency, Privilege, fetch_for
from core_server.paging import Page, page_of
from core_server.system.models import Reason
from core_server.system.records import naming
from harvestry_common.errors import Conflict, Invalid


def list_reasons(session: Session, actor: Actor, agency_id: int, page: int = 1) -> Page[Reason]:
    actor.require(Privilege.MANAGE_REASONS, over=InAgency(agency_id))
    query = select(Reason).where(Reason.agency_id == agency_id)
    return page_of(session, query.order_by(Reason.active.desc(), Reason.name), page)


def get_reason(session: Session, actor: Actor, reason_id: int, *, lock: bool = False) -> Reason:
    return fetch_for(session, actor, Privilege.MANAGE_REASONS, Reason, reason_id, lock=lock)


def _values(name: str, for_targets: bool, for_harvests: bool) -> dict[str, object]:
    if not (for_targets or for_harvests):
        raise Invalid("Offer the reason for targets, for harvests or for both.", field="for_harvests")
    return {"name": name, "for_targets": for_targets, "for_harvests": for_harvests}


def create_reason(
    session: Session,
    actor: Actor,
    agency_id: int,
    *,
    name: str,
    for_targets: bool = True,
    for_harvests: bool = True,
) -> Reason:
    actor.require(Privilege.MANAGE_REASONS, over=InAgency(agency_id))
    values = _values(name, for_targets, for_harvests) | {"agency_id": agency_id}
    with naming(session, Reason, agency_id, name):
        return create(session, actor, Reason, values, "Created the reason.", required=["name"])


def change_reason(
    session: Session,
    actor: Actor,
    reason_id: int,
    *,
    name: str,
    for_targets: bool,
    for_harvests: bool,
    revision: int | None = None,
) -> None:
    reason = get_reason(session, actor, reason_id, lock=True)
    values = _values(name, for_targets, for_harvests)
    with naming(session, Reason, reason.agency_id, name, of=reason.id):
        amend(session, actor, reason, values, "Changed the reason.", revision=revision, required=["name"])


def retire_reason(session: Session, actor: Actor, reason_id: int) -> None:
    reason = get_reason(session, actor, reason_id, lock=True)
    amend(session, actor, reason, {"active": False}, "Retired the reason.", action="retire")


def reinstate_reason(session: Session, actor: Actor, reason_id: int) -> None:
    reason = get_reason(session, actor, reason_id, lock=True)
    amend(session, actor, reason, {"active": True}, "Reinstated the reason.", action="reinstate")


def delete_reason(session: Session, actor: Actor, reason_id: int) -> None:
    reason = get_reason(session, actor, reason_id, lock=True)
    name = reason.name
    try:
        delete(session, actor, reason, f"Deleted the reason “{name}”.")
    except IntegrityError:
        raise Conflict(
            f"Something was rejected for the reason “{name}”, so it cannot be deleted. "
            "Retire it instead, and it will no longer be offered."
        ) from None
