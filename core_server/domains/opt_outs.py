"""A domain whose owner has opted out stays listed, so that no import or snapshot brings it back."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from core_server import text
from core_server.audit.editing import amend
from core_server.authority import Actor
from core_server.domains.adding import today_in
from core_server.domains.models import Domain
from core_server.domains.services import managed_domain
from core_server.paging import batches
from core_server.system.records import audit_each
from harvestry_common.domains import domain_of
from harvestry_common.errors import Invalid
from harvestry_common.urls import host_of


def opt_outs_among(session: Session, agency_id: int, urls: Iterable[str]) -> set[str]:
    """As URL patterns."""
    opted_out = select(Domain.name).where(Domain.agency_id == agency_id, Domain.opted_out_on.is_not(None))
    names = sorted({domain_of(host_of(url)) for url in urls})
    return {
        f"*.{name}"
        for batch in batches(names)
        for name in session.scalars(opted_out.where(Domain.name.in_(batch)))
    }


def checked_opt_out(
    session: Session, actor: Actor, agency_id: int, reason: str, asked_on: date | None
) -> dict[str, Any]:
    """As a domain's columns."""
    today = today_in(session, agency_id)
    if asked_on and asked_on > today:
        raise Invalid("An opt-out binds at once. Give the day on which it was asked for.", field="asked_on")
    return {
        "opted_out_on": asked_on or today,
        "opt_out_reason": text.note(reason, field="reason", called="the reason", required=True),
        "opt_out_recorded_by": actor.name,
    }


def opt_out(
    session: Session,
    actor: Actor,
    domain_id: int,
    reason: str,
    asked_on: date | None = None,
    *,
    revision: int | None = None,
) -> None:
    domain = managed_domain(session, actor, domain_id)
    message = "Changed the opt-out." if domain.opted_out_on else "Recorded an opt-out."
    values = checked_opt_out(session, actor, domain.agency_id, reason, asked_on)
    amend(session, actor, domain, values, message, revision=revision)


def withdraw_opt_out(session: Session, actor: Actor, domain_id: int) -> None:
    domain = managed_domain(session, actor, domain_id)
    values = dict.fromkeys(("opted_out_on", "opt_out_reason", "opt_out_recorded_by"))
    amend(session, actor, domain, values, "Withdrew the opt-out.")


def opt_out_each(
    session: Session, actor: Actor, agency_id: int, ids: Sequence[int], values: dict[str, Any], source: str
) -> None:
    """`values` are from `checked_opt_out`. The caller has checked authority."""
    for batch in batches(ids):
        some = update(Domain).where(Domain.id.in_(batch))
        session.connection().execute(some.values(revision=Domain.revision + 1, **values))
    changes: dict[str, list[str | None]] = {name: [None, str(value)] for name, value in values.items()}
    audit_each(session, actor, agency_id, "domains", ids, f"Recorded an opt-out, from {source}.", changes)
