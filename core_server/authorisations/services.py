"""Finding permissions, and recording one in passing, for the features that link seeds to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, select
from sqlalchemy.orm import Session, contains_eager, joinedload, selectinload

from core_server import text
from core_server.accounts.models import Agency
from core_server.accounts.services import user_of
from core_server.audit.services import audit
from core_server.authorisations.agents import agent_for
from core_server.authorisations.filters import PermissionFilter, mentions, standing_is, unexpired
from core_server.authorisations.lifecycle import REFUSED
from core_server.authorisations.models import (
    AccessStatus,
    Authorisation,
    Permission,
    Scheme,
    UrlPattern,
)
from core_server.authorisations.patterns import Pattern, clean_patterns, hosts_above, title_for
from core_server.authority import Actor, InAgency, Privilege, fetch_for
from core_server.columns import now
from core_server.database import fetch
from core_server.paging import PAGE_SIZE, Page, page_of, page_of_search
from core_server.system.parameters import parameters
from harvestry_common.errors import Invalid

PERMISSIONS_OFFERED = 100
PERMISSIONS_FOUND = 50


@dataclass(frozen=True, kw_only=True)
class Consent:
    """A permission that has been given already, as the curator tells of it."""

    granted_by: str
    evidence: str = ""
    patterns: Sequence[str] = ()
    """If there are none, the hosts of the seeds."""
    ends_on: date | None = None
    access_status: AccessStatus = AccessStatus.OPEN
    scheme: Scheme = Scheme.REQUIRED


def record_permission(session: Session, actor: Actor, consent: Consent, seeds: Sequence[str]) -> Permission:
    actor.require(Privilege.CONFIRM_PERMISSION)
    agency = user_of(session, actor).agency
    name = text.line(
        consent.granted_by, field="granted_by", called="the name of whoever granted it", required=True
    )
    evidence = text.note(consent.evidence, field="evidence", called="the evidence")
    patterns = clean_patterns(consent.patterns or [str(Pattern.for_host_of(each)) for each in seeds])
    if consent.ends_on and consent.ends_on < agency.today:
        raise Invalid("That day has passed. Give today or later, or leave it empty.", field="ends_on")

    permission = Permission(
        authorising_agent=agent_for(session, actor, agency.id, {"name": name}),
        authorisation=Authorisation(agency=agency, title=title_for(patterns)),
        starts_on=agency.today,
        granted_on=agency.today,
        ends_on=consent.ends_on,
        access_status=consent.access_status,
        scheme=consent.scheme,
        evidence=evidence,
        url_patterns=patterns,
    )
    session.add(permission)
    audit(session, actor, "record_permission", permission.authorisation, f"Recorded permission from {name}.")
    given = {"patterns": (None, patterns), "ends_on": (None, consent.ends_on), "evidence": (None, evidence)}
    audit(session, actor, "create", permission, "Recorded the permission as approved.", given)
    return permission


def permissions_where(*conditions: ColumnElement[bool]) -> Select[Any]:
    """With all that a list shows of them. The conditions may speak of their authorisations."""
    return (
        select(Permission)
        .join(Permission.authorisation)
        .where(*conditions)
        .options(contains_eager(Permission.authorisation), joinedload(Permission.authorising_agent))
    )


def _covering(session: Session, agency_id: int | None, url: str) -> list[Permission]:
    near = session.execute(
        select(UrlPattern.permission_id, UrlPattern.pattern)
        .join(Permission)
        .join(Permission.authorisation)
        .where(Authorisation.agency_id == agency_id, UrlPattern.host.in_(hosts_above(url)))
    )
    covering = {permission_id for permission_id, pattern in near if Pattern.parse(pattern).covers(url)}
    return [fetch(session, Permission, key) for key in sorted(covering)]


def is_permitted(session: Session, agency_id: int, url: str) -> bool:
    return any(each.in_force for each in _covering(session, agency_id, url))


def permissions_covering(session: Session, actor: Actor, url: str) -> list[Permission]:
    """Those of the actor's agency that are in force today."""
    actor.require(Privilege.CREATE_TARGET)
    return [each for each in _covering(session, actor.agency_id, url) if each.in_force]


def linkable_permissions(session: Session, agency_id: int, url: str) -> list[Permission]:
    """What a new seed is linked to. A refusal is among them, or a second nomination would get round it.

    Only a later grant from the same authorising agent sets a refusal aside.
    """
    usable = [
        each
        for each in _covering(session, agency_id, url)
        if each.authorisation.active and not each.has_expired
    ]
    latest_grants = {each.authorising_agent_id: each.id for each in usable if each.in_force}
    return [
        each
        for each in usable
        if each.status not in REFUSED or latest_grants.get(each.authorising_agent_id, 0) < each.id
    ]


def _usable(session: Session, agency_id: int) -> Select[Any]:
    today = fetch(session, Agency, agency_id).today
    # Without the sum, SQLite would sort all of the agency's permissions to find a few.
    return permissions_where(
        Authorisation.agency_id + 0 == agency_id, and_(Authorisation.active, unexpired(today))
    )


def quick_picks(session: Session, agency_id: int) -> Sequence[Permission]:
    refused = Permission.status.in_(REFUSED)
    query = _usable(session, agency_id).where(Permission.quick_pick > "", ~refused)
    return session.scalars(query.order_by(Permission.quick_pick).limit(PERMISSIONS_OFFERED)).all()


def search_permissions(session: Session, actor: Actor, agency_id: int, words: str) -> Sequence[Permission]:
    """The newest that match, and are neither expired nor disabled."""
    actor.require(
        Privilege.VIEW_RECORDS,
        over=InAgency(agency_id, actor.user_id if agency_id == actor.agency_id else None),
    )
    query = _usable(session, agency_id).where(*mentions(words))
    return session.scalars(query.order_by(Permission.id.desc()).limit(PERMISSIONS_FOUND)).all()


def permissions_to_offer(session: Session, actor: Actor) -> Sequence[Permission]:
    """The newest that are in force."""
    actor.require(Privilege.CREATE_TARGET)
    today = user_of(session, actor).agency.today
    query = _usable(session, user_of(session, actor).agency_id).where(standing_is("approved", today))
    return session.scalars(query.order_by(Permission.id.desc()).limit(PERMISSIONS_OFFERED)).all()


def get_permission(
    session: Session,
    actor: Actor,
    permission_id: int,
    privilege: Privilege = Privilege.VIEW_RECORDS,
    *,
    lock: bool = False,
) -> Permission:
    return fetch_for(session, actor, privilege, Permission, permission_id, lock=lock)


def get_authorisation(
    session: Session,
    actor: Actor,
    authorisation_id: int,
    privilege: Privilege = Privilege.VIEW_RECORDS,
    *,
    lock: bool = False,
) -> Authorisation:
    return fetch_for(session, actor, privilege, Authorisation, authorisation_id, lock=lock)


def _conditions(session: Session, actor: Actor, wanted: PermissionFilter) -> list[ColumnElement[bool]]:
    today = fetch(session, Agency, actor.agency_id).today if actor.agency_id else now().date()
    return wanted.conditions(today, parameters(session).lapse_warning_days)


def list_permissions(
    session: Session, actor: Actor, wanted: PermissionFilter, page: int = 1, size: int = PAGE_SIZE
) -> Page[Permission]:
    query = permissions_where(actor.sees(Authorisation, indexed=False), *_conditions(session, actor, wanted))
    return page_of(session, query.order_by(Permission.id.desc()), page, size)


def list_authorisations(
    session: Session, actor: Actor, *, page: int = 1, **filters: Any
) -> Page[Authorisation]:
    """Those with a permission that matches the fields of a PermissionFilter. Each has at least one."""
    query = select(Authorisation).where(actor.sees(Authorisation)).order_by(Authorisation.id.desc())
    if conditions := _conditions(session, actor, PermissionFilter(**filters)):
        matching = select(Permission.authorisation_id).join(Permission.authorisation).where(*conditions)
        query = query.where(Authorisation.id.in_(matching.correlate(None)))
    details = selectinload(Authorisation.permissions).joinedload(Permission.authorising_agent)
    if filters.get("words"):
        return page_of_search(session, query, [details], page)
    return page_of(session, query.options(details), page)
