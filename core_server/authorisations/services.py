from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from sqlalchemy import or_, select
from sqlalchemy.orm import Session, joinedload, selectinload

from core_server import text
from core_server.accounts.services import user_of
from core_server.audit.services import audit
from core_server.authorisations.models import (
    AccessStatus,
    Authorisation,
    AuthorisingAgent,
    Permission,
    UrlPattern,
)
from core_server.authorisations.patterns import Pattern, hosts_above
from core_server.authority import Actor, Privilege
from core_server.database import fetch
from core_server.paging import Page, page_of
from harvestry_common.errors import Invalid

MAX_PATTERNS = 1000
PERMISSIONS_OFFERED = 100


@dataclass(frozen=True, kw_only=True)
class Consent:
    """A permission that has been given already, as the curator tells of it."""

    granted_by: str
    evidence: str = ""
    patterns: Sequence[str] = ()
    """If there are none, the hosts of the seeds."""
    ends_on: date | None = None
    access_status: AccessStatus = AccessStatus.OPEN


def record_permission(session: Session, actor: Actor, consent: Consent, seeds: Sequence[str]) -> Permission:
    actor.require(Privilege.CONFIRM_PERMISSION)
    agency = user_of(session, actor).agency
    name = text.line(
        consent.granted_by, field="granted_by", called="the name of whoever granted it", required=True
    )
    evidence = text.note(consent.evidence, field="evidence", called="the evidence")
    if len(consent.patterns) > MAX_PATTERNS:
        raise Invalid(f"Give at most {MAX_PATTERNS:,} patterns.", field="patterns")
    parsed = map(Pattern.parse, consent.patterns) if consent.patterns else map(Pattern.for_host_of, seeds)
    patterns = list(dict.fromkeys(parsed))
    if consent.ends_on and consent.ends_on < agency.today:
        raise Invalid("That day has passed. Give today or later, or leave it empty.", field="ends_on")

    known = select(AuthorisingAgent).where(
        AuthorisingAgent.agency_id == agency.id, AuthorisingAgent.name == name
    )
    others = f" and {len(patterns) - 1} more" if len(patterns) > 1 else ""
    permission = Permission(
        authorising_agent=session.scalar(known.limit(1)) or AuthorisingAgent(agency_id=agency.id, name=name),
        authorisation=Authorisation(agency=agency, title=f"{str(patterns[0])[:180]}{others}"),
        starts_on=agency.today,
        ends_on=consent.ends_on,
        access_status=consent.access_status,
        evidence=evidence,
        patterns=[UrlPattern(pattern=str(each), host=each.host[:255]) for each in patterns],
    )
    session.add(permission)
    audit(session, actor, "record_permission", permission.authorisation, f"Recorded permission from {name}.")
    return permission


def permissions_covering(session: Session, actor: Actor, url: str) -> list[Permission]:
    """Those of the actor's agency that are in force today."""
    actor.require(Privilege.CREATE_TARGET)
    near = session.execute(
        select(UrlPattern.permission_id, UrlPattern.pattern)
        .join(Permission)
        .join(Permission.authorisation)
        .where(Authorisation.agency_id == actor.agency_id, UrlPattern.host.in_(hosts_above(url)))
    )
    covering = {permission_id for permission_id, pattern in near if Pattern.parse(pattern).covers(url)}
    return [each for key in sorted(covering) if (each := fetch(session, Permission, key)).in_force]


def permissions_to_offer(session: Session, actor: Actor) -> Sequence[Permission]:
    """The newest that are in force."""
    actor.require(Privilege.CREATE_TARGET)
    today = user_of(session, actor).agency.today
    return session.scalars(
        select(Permission)
        .join(Permission.authorisation)
        .where(Authorisation.agency_id == actor.agency_id, Permission.starts_on <= today)
        .where(or_(Permission.ends_on.is_(None), Permission.ends_on >= today))
        .options(joinedload(Permission.authorisation), joinedload(Permission.authorising_agent))
        .order_by(Permission.id.desc())
        .limit(PERMISSIONS_OFFERED)
    ).all()


def get_authorisation(session: Session, actor: Actor, authorisation_id: int) -> Authorisation:
    authorisation = fetch(session, Authorisation, authorisation_id)
    actor.require(Privilege.VIEW_RECORDS, over=authorisation)
    return authorisation


def list_authorisations(session: Session, actor: Actor, *, words: str, page: int) -> Page[Authorisation]:
    query = select(Authorisation).where(actor.sees(Authorisation)).order_by(Authorisation.id.desc())
    if words:
        granted_by = Permission.authorising_agent.has(AuthorisingAgent.name.icontains(words, autoescape=True))
        covering = Permission.patterns.any(UrlPattern.pattern.icontains(words, autoescape=True))
        query = query.where(Authorisation.permissions.any(granted_by | covering))
    details = selectinload(Authorisation.permissions).joinedload(Permission.authorising_agent)
    return page_of(session, query.options(details), page)
