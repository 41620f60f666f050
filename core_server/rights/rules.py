"""Access rules for a domain, a host, a folder or one URL."""

from datetime import date
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.audit import editing
from core_server.authority import Actor, InAgency, Privilege, fetch_for
from core_server.paging import Page, page_of
from core_server.rights.models import AccessRule, Venue, VenueKind
from core_server.rights.sites import sited
from harvestry_common.errors import Invalid
from wsdl.access import Level

CHOICES = [each for each in Level if each is not Level.TAKEN_DOWN]
MOST_READERS = 10_000


def list_rules(
    session: Session, actor: Actor, agency_id: int, words: str = "", page: int = 1
) -> Page[AccessRule]:
    actor.require(Privilege.VIEW_RECORDS, over=InAgency(agency_id))
    query = select(AccessRule).where(AccessRule.agency_id == agency_id)
    if words:
        query = query.where(AccessRule.site.icontains(words, autoescape=True))
    return page_of(session, query.order_by(AccessRule.id.desc()), page)


def get_rule(
    session: Session,
    actor: Actor,
    rule_id: int,
    privilege: Privilege = Privilege.MANAGE_ACCESS,
    *,
    lock: bool = False,
) -> AccessRule:
    return fetch_for(session, actor, privilege, AccessRule, rule_id, lock=lock)


def create_rule(session: Session, actor: Actor, agency_id: int, **terms: Any) -> AccessRule:
    """`terms` are `site` and `level`, and any of `one_url`, `venue_id`, `readers`, `opens_on` and `note`."""
    actor.require(Privilege.MANAGE_ACCESS, over=InAgency(agency_id))
    values = _checked(session, agency_id, **terms) | {"agency_id": agency_id}
    return editing.create(session, actor, AccessRule, values, f"Set the access to {values['site']}.")


def change_rule(
    session: Session, actor: Actor, rule_id: int, *, revision: int | None = None, **terms: Any
) -> None:
    rule = get_rule(session, actor, rule_id, lock=True)
    values = _checked(session, rule.agency_id, **terms)
    editing.amend(session, actor, rule, values, f"Changed the access to {rule}.", revision=revision)


def delete_rule(session: Session, actor: Actor, rule_id: int) -> None:
    rule = get_rule(session, actor, rule_id, lock=True)
    editing.delete(session, actor, rule, f"Deleted the access rule for {rule}.")


def _checked(
    session: Session,
    agency_id: int,
    *,
    site: str,
    level: str,
    one_url: bool = False,
    venue_id: int | None = None,
    readers: int | None = None,
    opens_on: date | None = None,
    note: str = "",
) -> dict[str, Any]:
    where = sited(site, one_url)
    if level not in CHOICES:
        raise Invalid(f"Choose a level from: {', '.join(CHOICES)}.", field="level")
    if level == Level.EMBARGO and not opens_on:
        raise Invalid("Give the day on which the embargo ends.", field="opens_on")
    if opens_on and not 1990 <= opens_on.year < 9999:
        raise Invalid("Check the year: give all four digits.", field="opens_on")
    if level == Level.LIMITED and not 1 <= (readers or 0) <= MOST_READERS:
        raise Invalid(f"Give how many may read at once, from 1 to {MOST_READERS:,}.", field="readers")
    venue_id = venue_id or None if level == Level.READING_ROOM else None
    if venue_id:
        venue = session.get(Venue, venue_id)
        if not venue or (venue.agency_id, venue.kind) != (agency_id, VenueKind.READING_ROOM):
            raise Invalid("Choose one of the agency's reading rooms.", field="venue_id")
    return where | {
        "level": Level(level),
        "venue_id": venue_id,
        "readers": readers if level == Level.LIMITED else 0,
        "opens_on": opens_on,
        "note": note,
    }
