"""Taking material away from readers, and putting it back. Each is pending until the store confirms it."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server import text
from core_server.audit import editing
from core_server.audit.services import audit
from core_server.authority import Actor, InAgency, Privilege, fetch_for
from core_server.columns import now
from core_server.harvests.models import Harvest
from core_server.locks.services import hold_lock
from core_server.paging import Page, page_of
from core_server.rights.models import Enforcement, Takedown
from core_server.rights.sites import digests_around, sited
from core_server.tallies.models import Tally
from harvestry_common.errors import Conflict
from harvestry_common.places import places_of
from harvestry_common.url_keys import url_key


def enforcement(session: Session, *, lock: bool = False) -> Enforcement:
    found = session.get(Enforcement, 1, with_for_update=lock or None, populate_existing=lock)
    if found is None and lock:
        # The first time, there is no row to lock.
        hold_lock(session, "enforcement")
        found = session.get(Enforcement, 1, with_for_update=True)
    if found is None:
        found = Enforcement(id=1, issued=0, confirmed=0, trouble="")
        if lock:
            session.add(found)
            session.flush()
    return found


def list_takedowns(session: Session, actor: Actor, page: int = 1) -> Page[Takedown]:
    return page_of(session, select(Takedown).where(actor.sees(Takedown)).order_by(Takedown.id.desc()), page)


def get_takedown(session: Session, actor: Actor, takedown_id: int, *, lock: bool = False) -> Takedown:
    return fetch_for(session, actor, Privilege.VIEW_RECORDS, Takedown, takedown_id, lock=lock)


def takedowns_of(session: Session, url: str, agencies: Sequence[int]) -> Sequence[Takedown]:
    """Those in force for the URL, in material that these agencies hold or publish."""
    return session.scalars(
        select(Takedown).where(
            Takedown.place_digest.in_(digests_around(url)),
            Takedown.undone_at.is_(None),
            Takedown.everywhere | Takedown.agency_id.in_(agencies),
        )
    ).all()


def touches(session: Session, harvest: Harvest, agencies: Sequence[int]) -> bool:
    """Whether a takedown in force names any part of a host that the harvest went to."""
    in_force = select(Takedown.place).where(
        Takedown.undone_at.is_(None), Takedown.everywhere | Takedown.agency_id.in_(agencies)
    )
    wanted = {each.partition(")")[0].lstrip("=") for each in session.scalars(in_force)}
    if not wanted:
        return False
    hosts = select(Tally.name).where(Tally.harvest_id == harvest.id, Tally.domain.is_not(None))
    urls = [*harvest.seeds, *(f"http://{each}/" for each in session.scalars(hosts))]
    return any(each.partition(")")[0] in wanted for url in urls for each in places_of(url_key(url)))


def first_taken_down(session: Session, urls: Sequence[str], agencies: Sequence[int]) -> str | None:
    """In one query, as a snapshot's job has thousands of seeds."""
    in_force = select(Takedown.place_digest).where(
        Takedown.undone_at.is_(None), Takedown.everywhere | Takedown.agency_id.in_(agencies)
    )
    digests = set(session.scalars(in_force))
    return next((url for url in urls if digests and not digests.isdisjoint(digests_around(url))), None)


def take_down(
    session: Session,
    actor: Actor,
    agency_id: int,
    *,
    site: str,
    reason: str,
    one_url: bool = False,
    everywhere: bool = False,
) -> Takedown:
    _require(actor, agency_id, everywhere)
    values = sited(site, one_url) | {
        "agency_id": agency_id,
        "everywhere": everywhere,
        "reason": reason,
        "made_by": actor.name,
        "needs_version": enforcement(session, lock=True).issued + 1,
    }
    same = select(Takedown).filter_by(
        place_digest=values["place_digest"], agency_id=agency_id, everywhere=everywhere, undone_at=None
    )
    if earlier := session.scalar(same.limit(1)):
        raise Conflict(f"{earlier} is already taken down, by takedown no. {earlier.id}.")
    message = f"Took down {values['site']}."
    return editing.create(session, actor, Takedown, values, message, required=["reason"])


def takedown_to_undo(session: Session, actor: Actor, takedown_id: int, *, lock: bool = False) -> Takedown:
    takedown = get_takedown(session, actor, takedown_id, lock=lock)
    _require(actor, takedown.agency_id, takedown.everywhere)
    return takedown


def undo_takedown(session: Session, actor: Actor, takedown_id: int, reason: str) -> None:
    takedown = takedown_to_undo(session, actor, takedown_id, lock=True)
    if takedown.undone_at:
        raise Conflict("This takedown is already undone.")
    reason = text.note(reason, field="reason", called="the reason", required=True)
    takedown.undone_at, takedown.needs_version = now(), enforcement(session, lock=True).issued + 1
    audit(session, actor, "undo", takedown, f"Undid the takedown of {takedown}: {reason}")


def _require(actor: Actor, agency_id: int, everywhere: bool) -> None:
    actor.require(Privilege.TAKE_DOWN, over=InAgency(agency_id))
    if everywhere:
        actor.require_everywhere(Privilege.TAKE_DOWN)
