"""An agency's IP ranges and reading rooms, which its administrator keeps."""

import ipaddress
import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.audit import editing
from core_server.authority import Actor, InAgency, Privilege, fetch_for
from core_server.rights.models import AccessRule, Venue, VenueKind
from harvestry_common.errors import Conflict, Invalid
from wsdl.access import Audience

MOST_NETWORKS = 150


def venues_of(session: Session, actor: Actor, agency_id: int) -> Sequence[Venue]:
    actor.require(Privilege.VIEW_RECORDS, over=InAgency(agency_id))
    return session.scalars(
        select(Venue).where(Venue.agency_id == agency_id).order_by(Venue.kind, Venue.name)
    ).all()


def get_venue(session: Session, actor: Actor, venue_id: int, *, lock: bool = False) -> Venue:
    return fetch_for(session, actor, Privilege.MANAGE_AGENCIES, Venue, venue_id, lock=lock)


def create_venue(
    session: Session,
    actor: Actor,
    agency_id: int,
    *,
    kind: str,
    name: str,
    networks: str,
    directions: str = "",
    login_url: str = "",
) -> Venue:
    actor.require(Privilege.MANAGE_AGENCIES, over=InAgency(agency_id))
    values = _checked(kind, name, networks, directions, login_url) | {"agency_id": agency_id}
    return editing.create(session, actor, Venue, values, f"Added the addresses of {values['name']}.")


def change_venue(
    session: Session,
    actor: Actor,
    venue_id: int,
    *,
    kind: str,
    name: str,
    networks: str,
    directions: str = "",
    login_url: str = "",
    revision: int | None = None,
) -> None:
    venue = get_venue(session, actor, venue_id, lock=True)
    values = _checked(kind, name, networks, directions, login_url)
    if values["kind"] is not venue.kind:
        _require_unused(session, venue)
    editing.amend(session, actor, venue, values, f"Changed {venue}.", revision=revision)


def delete_venue(session: Session, actor: Actor, venue_id: int) -> None:
    venue = get_venue(session, actor, venue_id, lock=True)
    _require_unused(session, venue)
    editing.delete(session, actor, venue, f"Deleted {venue}.")


def audiences(session: Session) -> tuple[Audience, ...]:
    """Every agency's, for `wsdl.deciding.viewer_at`."""
    return tuple(
        Audience(
            id=each.audience,
            name=each.name,
            networks=tuple(each.networks.split()),
            directions=each.directions,
            login_url=each.login_url,
        )
        for each in session.scalars(select(Venue).order_by(Venue.id))
    )


def _require_unused(session: Session, venue: Venue) -> None:
    if rule := session.scalar(select(AccessRule).where(AccessRule.venue_id == venue.id).limit(1)):
        raise Conflict(f"The access rule for {rule} names {venue}. Change that rule first.")


def _checked(kind: str, name: str, networks: str, directions: str, login_url: str) -> dict[str, Any]:
    if kind not in list(VenueKind):
        raise Invalid(f"Choose a kind from: {', '.join(VenueKind)}.", field="kind")
    if login_url and not re.fullmatch(r"(?i)\s*(https?://[^\s/]\S*\s*)?", login_url):
        raise Invalid("Give the proxy's address in full, starting with https://.", field="login_url")
    values = {"name": name, "networks": _networks(networks), "directions": directions, "login_url": login_url}
    return editing.cleaned(Venue, values, required=["name"]) | {"kind": VenueKind(kind)}


def _in_full(entry: str) -> str:
    """Libraries give publishers their ranges as 192.0.2.*, 192.0.2.10-20 or 198.51.100-103.*."""
    short = re.fullmatch(r"((?:\d+\.){0,3})(\d+)(?:-(\d+))?((?:\.\*){0,3})", entry)
    if not short or entry.count(".") != 3:
        return entry
    start, low, high, stars = short.groups()
    return f"{start}{low}{stars.replace('*', '0')}-{start}{high or low}{stars.replace('*', '255')}"


def _networks(typed: str) -> str:
    found: list[str] = []
    lines = (" ".join(line.partition("#")[0].split()) for line in typed[:20_000].splitlines())
    entries = re.sub(r" ?[-\u2010-\u2014] ?| to ", "-", re.sub(" ?/ ?", "/", "\n".join(lines)))
    for entry in re.sub(r"[,;]", " ", entries).split():
        try:
            first, dash, last = _in_full(entry).partition("-")
            ranges = list(
                ipaddress.summarize_address_range(ipaddress.ip_address(first), ipaddress.ip_address(last))
                if dash
                else [ipaddress.ip_network(entry)]
            )
        except (ValueError, TypeError):
            raise Invalid(
                f"“{entry[:80]}” is not an address or a range. Write 192.0.2.7, 192.0.2.0/24, 2001:db8::/32 "
                "or 192.0.2.10-192.0.2.20, with any note after a #. "
                "A range with a slash starts at its first address.",
                field="networks",
            ) from None
        if any(each.prefixlen == 0 for each in ranges):
            raise Invalid(f"{entry} is the whole internet. Give your own ranges.", field="networks")
        found += map(str, ranges)
    if not 0 < len(set(found)) <= MOST_NETWORKS or len(typed) > 20_000:
        raise Invalid(f"Give from 1 to {MOST_NETWORKS} addresses or ranges, one a line.", field="networks")
    return "\n".join(dict.fromkeys(found))
