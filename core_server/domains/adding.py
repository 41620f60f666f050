"""Adding many domains at once."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import date
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.accounts.locking import lock_agency
from core_server.accounts.models import Agency
from core_server.audit.services import audit
from core_server.authority import Actor, InAgency, Privilege
from core_server.database import fetch, insert_rows
from core_server.domains.models import Domain
from core_server.domains.names import in_unicode, read_name
from core_server.paging import batches
from harvestry_common.errors import Invalid
from harvestry_common.wording import counted


def take_turn(session: Session, agency_id: int) -> Agency:
    """So that two who add the same name, or make aliases of each other, see each other's work."""
    return lock_agency(session, agency_id)


def today_in(session: Session, agency_id: int) -> date:
    return fetch(session, Agency, agency_id).today


def ids_of(session: Session, agency_id: int, names: Collection[str]) -> dict[str, int]:
    """Of those that the agency lists."""
    wanted, found = list(names), dict[str, int]()
    query = select(Domain.name, Domain.id).where(Domain.agency_id == agency_id)
    for batch in batches(wanted):
        rows = session.connection().execute(query.where(Domain.name.in_(batch)))
        found.update((name, key) for name, key in rows)
    return found


def insert_domains(session: Session, agency_id: int, seeds: Mapping[str, str | None], **shared: Any) -> None:
    """`seeds` is by name. The caller has taken its turn, and knows that the names are new."""
    values = {"agency_id": agency_id, "added_on": today_in(session, agency_id), "revision": 1, "found": False}
    rows = [(name, in_unicode(name), own) for name, own in seeds.items()]
    insert_rows(session, Domain, ("name", "unicode_name", "seeds"), rows, **values | shared)


def add_found_domains(
    session: Session, actor: Actor, agency_id: int, names: Iterable[str], *, source: str = "a snapshot"
) -> int:
    """Returns how many were new. Names that are no registered domains are passed over.

    Give some thousands at a time, so that the transaction stays short.
    """
    actor.require(Privilege.MANAGE_DOMAINS, over=InAgency(agency_id))
    wanted: set[str] = set()
    for each in names:
        with suppress(Invalid):
            wanted.add(read_name(each).name)
    agency = take_turn(session, agency_id)
    new = sorted(wanted - ids_of(session, agency_id, wanted).keys())
    insert_domains(session, agency_id, dict.fromkeys(new), found=True)
    if new:
        audit(
            session, actor, "add domains", agency, f"Added {counted(len(new), 'domain')} found by {source}."
        )
    return len(new)
