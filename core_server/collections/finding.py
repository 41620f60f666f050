"""Reading collections, and who may do what with one."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, case, func, select
from sqlalchemy.orm import Session, selectinload

from core_server import text
from core_server.audit.models import AuditEntry
from core_server.audit.services import entries_about
from core_server.authority import Actor, Privilege
from core_server.collections.models import (
    Candidate,
    Collection,
    CollectionImage,
    CollectionState,
    Extent,
    Label,
    Material,
    co_curators,
    material_labels,
)
from core_server.collections.published import NOT_WITHDRAWN
from core_server.database import fetch
from core_server.harvests.models import Result
from core_server.paging import PAGE_SIZE, Page, page_of
from harvestry_common.errors import NotFound

NOT_DELETED = Collection.state != CollectionState.DELETED
MOST_WORDS = 10


class Size(NamedTuple):
    items: int = 0
    files: int = 0
    bytes: int = 0


def may(actor: Actor, privilege: Privilege, collection: Collection) -> bool:
    """A co-curator, of whatever agency, has over it the privileges that they have over their own."""
    if actor.may(privilege, collection):
        return True
    return actor.may(privilege) and any(each.id == actor.user_id for each in collection.co_curators)


def may_borrow_from(actor: Actor, collection: Collection) -> bool:
    return collection.is_published or may(actor, Privilege.VIEW_RECORDS, collection)


def get_collection(
    session: Session,
    actor: Actor,
    collection_id: int,
    privilege: Privilege = Privilege.VIEW_RECORDS,
    *,
    lock: bool = False,
) -> Collection:
    """Harvests are locked before collections."""
    actor.require(privilege)
    collection = fetch(session, Collection, collection_id, lock=lock)
    if not may(actor, privilege, collection):
        actor.require(privilege, over=collection)
    if collection.state is CollectionState.DELETED:
        raise NotFound(f"Collection {collection_id} has been deleted.")
    return collection


def collection_to_change(
    session: Session, actor: Actor, collection_id: int, *, lock: bool = True
) -> Collection:
    return get_collection(session, actor, collection_id, Privilege.MANAGE_COLLECTION, lock=lock)


def _shared_with(actor: Actor) -> ColumnElement[bool]:
    return Collection.id.in_(
        select(co_curators.c.collection_id).where(co_curators.c.user_id == actor.user_id)
    )


def within(actor: Actor, privilege: Privilege) -> ColumnElement[bool]:
    return actor.sees(Collection, privilege) | _shared_with(actor)


def collections_seen_by(actor: Actor) -> Select[Any]:
    return select(Collection).where(within(actor, Privilege.VIEW_RECORDS), NOT_DELETED)


def having_words(column: Any, words: str) -> list[ColumnElement[bool]]:
    return [column.contains(word, autoescape=True) for word in text.folded(words).split()[:MOST_WORDS]]


def list_collections(
    session: Session,
    actor: Actor,
    *,
    words: str = "",
    state: CollectionState | None = None,
    mine: bool = False,
    page: int = 1,
    size: int = PAGE_SIZE,
) -> Page[Collection]:
    """By name. `mine` keeps to those that the actor owns or co-curates."""
    query = collections_seen_by(actor).where(*having_words(Collection.search_text, words))
    if state:
        query = query.where(Collection.state == state)
    if mine:
        query = query.where((Collection.owner_id == actor.user_id) | _shared_with(actor))
    details = (selectinload(Collection.owner), selectinload(Collection.co_curators))
    return page_of(session, query.order_by(Collection.name, Collection.id).options(*details), page, size)


def collections_to_add_to(session: Session, actor: Actor) -> Sequence[Collection]:
    if not actor.may(Privilege.MANAGE_COLLECTION):
        return []
    query = select(Collection).where(within(actor, Privilege.MANAGE_COLLECTION), NOT_DELETED)
    return session.scalars(query.order_by(Collection.name)).all()


def sizes_of(session: Session, collection_ids: Iterable[int] | Select[Any]) -> dict[int, Size]:
    """Parts of one result may overlap, and together count for no more than the whole."""
    ids = collection_ids if isinstance(collection_ids, Select) else list(collection_ids)
    by_result = (
        select(
            Material.collection_id,
            func.count().label("parts"),
            func.sum(Material.files).label("files"),
            func.sum(Material.bytes).label("bytes"),
            func.max(Result.captures).label("all_files"),
            func.max(case((Material.extent == Extent.WHOLE, Material.bytes))).label("all_bytes"),
        )
        .join(Material.result)
        .where(Material.collection_id.in_(ids), NOT_WITHDRAWN)
        .group_by(Material.collection_id, Material.result_id)
        .subquery()
        .c
    )
    totals = select(
        by_result.collection_id,
        func.sum(by_result.parts),
        func.sum(case((by_result.files > by_result.all_files, by_result.all_files), else_=by_result.files)),
        func.sum(func.coalesce(by_result.all_bytes, by_result.bytes)),
    ).group_by(by_result.collection_id)
    return {key: Size(*map(int, figures)) for key, *figures in session.execute(totals)}


def size_of(session: Session, collection: Collection) -> Size:
    return sizes_of(session, [collection.id]).get(collection.id, Size())


def list_material(
    session: Session,
    actor: Actor,
    collection_id: int,
    *,
    words: str = "",
    label_id: int | None = None,
    withdrawn: bool = False,
    page: int = 1,
    size: int = PAGE_SIZE,
) -> Page[Material]:
    """The latest first."""
    get_collection(session, actor, collection_id)
    query = select(Material).where(Material.collection_id == collection_id)
    query = query.where(
        ~NOT_WITHDRAWN if withdrawn else NOT_WITHDRAWN, *having_words(Material.search_text, words)
    )
    if label_id:
        query = query.where(Material.labels.any(Label.id == label_id))
    details = (selectinload(Material.labels), selectinload(Material.harvest))
    return page_of(session, query.order_by(Material.id.desc()).options(*details), page, size)


def get_material(session: Session, actor: Actor, collection_id: int, material_id: int) -> Material:
    return material_of(session, get_collection(session, actor, collection_id), [material_id])[0]


def material_of(session: Session, collection: Collection, material_ids: Iterable[int]) -> list[Material]:
    found = []
    for number in dict.fromkeys(material_ids):
        material = session.get(Material, number)
        if material is None or material.collection_id != collection.id:
            raise NotFound(f"“{collection}” has no item {number}.")
        found.append(material)
    return found


def count_labelled(session: Session, collection: Collection) -> dict[int, int]:
    """By label, without what is withdrawn."""
    query = select(material_labels.c.label_id, func.count()).join_from(material_labels, Material)
    query = query.where(Material.collection_id == collection.id, NOT_WITHDRAWN)
    return {row[0]: row[1] for row in session.execute(query.group_by(material_labels.c.label_id))}


def candidates_of(session: Session, collection: Collection, page: int = 1) -> Page[Candidate]:
    query = select(Candidate).where(Candidate.collection_id == collection.id)
    return page_of(session, query.order_by(Candidate.harvest_id), page)


def get_image(session: Session, actor: Actor, collection_id: int) -> CollectionImage:
    if image := get_collection(session, actor, collection_id).image:
        return image
    raise NotFound("This collection has no image.")


def collection_history(session: Session, actor: Actor, collection_id: int) -> Sequence[AuditEntry]:
    """Newest first. Unlike other histories, it is open to co-curators of other agencies."""
    return entries_about(session, get_collection(session, actor, collection_id))
