"""Reading erasures."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import or_, select
from sqlalchemy.orm import Session, joinedload, selectinload

from core_server.authority import Actor, Privilege, fetch_for
from core_server.erasures.models import ErasedCapture, ErasedSite, Erasure, ErasureState, Recall
from core_server.harvests.models import Harvest, Result
from core_server.paging import Page, page_of
from harvestry_common.places import places_of
from harvestry_common.url_keys import url_key


def get_erasure(session: Session, actor: Actor, erasure_id: int, *, lock: bool = False) -> Erasure:
    return fetch_for(session, actor, Privilege.VIEW_RECORDS, Erasure, erasure_id, lock=lock)


def list_erasures(session: Session, actor: Actor, page: int = 1) -> Page[Erasure]:
    query = select(Erasure).where(actor.sees(Erasure)).options(selectinload(Erasure.sites))
    return page_of(session, query.order_by(Erasure.id.desc()), page)


def erasures_of_host(session: Session, actor: Actor, host: str) -> Sequence[Erasure]:
    """Those that name the host, a domain above it or anything under it, newest first."""
    *around, whole, _ = places_of(url_key(f"http://{host}/"))
    place, key = ErasedSite.place, whole.partition(")")[0]
    under = (
        place.startswith(f"{sign}{key}{end}", autoescape=True) for sign in ("", "=", "*") for end in "),"
    )
    named = select(ErasedSite.erasure_id).where(or_(place.in_(around), *under))
    query = select(Erasure).where(actor.sees(Erasure), Erasure.id.in_(named))
    return session.scalars(query.order_by(Erasure.id.desc())).all()


def erasures_binding(session: Session, packaged: Result) -> list[UUID]:
    """Another agency's binds only what was on its list, or has borrowed from that."""
    harvest = packaged.harvest
    sources = [*(each.id for each in harvest.results), *map(UUID, packaged.depends_on)]
    listing = select(ErasedCapture.erasure_id).where(ErasedCapture.result_id.in_(sources))
    binds = or_(Erasure.everywhere, Erasure.agency_id == harvest.agency_id, Erasure.id.in_(listing))
    approved = Erasure.state.in_((ErasureState.ERASING, ErasureState.ERASED))
    return list(session.scalars(select(Erasure.uuid).where(approved, binds).order_by(Erasure.id)))


def captures_of(session: Session, actor: Actor, erasure: Erasure, page: int = 1) -> Page[ErasedCapture]:
    """Those in results that the actor may see."""
    row = ErasedCapture
    query = select(row).join(row.result).join(Result.harvest).options(joinedload(row.result))
    query = query.where(row.erasure_id == erasure.id, actor.sees(Harvest, indexed=False))
    return page_of(session, query.order_by(Result.harvest_id, Result.number, row.id), page)


def held_harvests(session: Session, actor: Actor, erasure: Erasure) -> list[tuple[int, str]]:
    """The numbers of those on the list that are on hold, with the reasons. A hold stops no erasure."""
    listed = select(Result.harvest_id).join(ErasedCapture, ErasedCapture.result_id == Result.id)
    listed = listed.where(ErasedCapture.erasure_id == erasure.id)
    query = select(Harvest.id, Harvest.hold).where(Harvest.is_held, Harvest.id.in_(listed))
    query = query.where(actor.sees(Harvest, indexed=False)).order_by(Harvest.id)
    return [(number, reason) for number, reason in session.execute(query)]


def recalls_of(session: Session, erasure: Erasure) -> Sequence[Recall]:
    return session.scalars(select(Recall).filter_by(erasure_id=erasure.id).order_by(Recall.id)).all()
