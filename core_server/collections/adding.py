"""Adding material to a collection, and seeing first what that would do."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server import text
from core_server.audit.services import audit
from core_server.authorisations.models import Scheme
from core_server.authority import Actor
from core_server.collections import candidates, pieces
from core_server.collections.finding import collection_to_change
from core_server.collections.labels import labels_numbered
from core_server.collections.models import Collection, Extent, Label, Material
from core_server.collections.pieces import Choice, Piece
from core_server.collections.published import NOT_WITHDRAWN
from core_server.columns import now
from core_server.copies import services as copies
from core_server.core import Core
from core_server.database import fetch
from core_server.harvests.models import Result
from core_server.harvests.transitions import lock_harvest
from core_server.rights.clearing import RightsNeeded, check_rights, clear_rights, forget_clearances
from harvestry_common.errors import Conflict

_SCHEMES = {
    Scheme.OPEN: "Scheme A: open rights.",
    Scheme.IMPLICIT: "Scheme B: implicit. A task asks someone to tell the owner, unless that is done.",
    Scheme.REQUIRED: "Scheme C: the owner has given permission.",
}


@dataclass(frozen=True)
class Prospect:
    piece: Piece
    result: Result
    held: Material | None
    """The collection has it already, or had."""
    obstacle: str
    rights: str = ""
    """What it would be added under."""
    lacks_rights: str = ""
    """The URL whose rights are the obstacle, if they are."""

    @property
    def is_held(self) -> bool:
        return bool(self.held and not self.held.withdrawn_at)

    @property
    def urls(self) -> list[str]:
        """Those whose rights decide."""
        seeds = self.result.attempt.ran_with["seeds"] if self.piece.extent is Extent.WHOLE else []
        return seeds or [self.piece.url]


def prospect_of(
    session: Session, collection: Collection, piece: Piece, *, with_rights: bool = True
) -> Prospect:
    result = fetch(session, Result, piece.result_id)
    same = (Material.collection_id == collection.id, Material.result_id == result.id)
    held = session.scalar(select(Material).where(*same, Material.part == piece.part))
    prospect = Prospect(piece, result, held, "")
    if prospect.is_held:
        return prospect
    if (obstacle := pieces.obstacle(session, result.harvest, result)) or not with_rights:
        return replace(prospect, obstacle=obstacle)
    try:
        permissions = check_rights(session, collection.agency_id, result, prospect.urls)
    except RightsNeeded as error:
        return replace(prospect, obstacle=str(error), lacks_rights=error.url)
    schemes = " ".join(
        words for scheme, words in _SCHEMES.items() if any(it.scheme is scheme for it in permissions)
    )
    return replace(prospect, rights=schemes or "The agency has the right to hold it.")


def preview(session: Session, actor: Actor, collection_id: int, chosen: Sequence[Piece]) -> list[Prospect]:
    """`chosen` comes from `pieces.measure` or `publishing.borrowing.borrowed`. Nothing is changed."""
    collection = collection_to_change(session, actor, collection_id, lock=False)
    return [prospect_of(session, collection, each) for each in chosen]


def add_material(
    core: Core, actor: Actor, collection_id: int, choices: Sequence[Choice], label_ids: Iterable[int] = ()
) -> list[Material]:
    """All of them or none. What the collection has already only gains the labels."""
    chosen = pieces.measure(core, actor, collection_id, choices)
    with core.database.writing() as session:
        return add_pieces(session, actor, collection_id, chosen, label_ids)


def add_pieces(
    session: Session, actor: Actor, collection_id: int, chosen: Sequence[Piece], label_ids: Iterable[int]
) -> list[Material]:
    """The caller has checked that the actor may take them."""
    # A purge or an unendorsement holds the same lock, so one sees the other.
    for harvest_id in sorted({each.harvest_id for each in chosen}):
        lock_harvest(session, harvest_id)
    collection = collection_to_change(session, actor, collection_id)
    labels = labels_numbered(collection, label_ids)
    prospects = (prospect_of(session, collection, each, with_rights=False) for each in chosen)
    added = [admit(session, actor, collection, each, labels) for each in prospects]
    candidates.drop(session, collection, {each.harvest_id for each in chosen})
    for result in dict.fromkeys(each.result for each in added):
        start_copies(session, actor, result)
    for each in added:
        session.refresh(each, ["labels", "collection", "harvest", "result"])
    return added


def admit(
    session: Session, actor: Actor, collection: Collection, prospect: Prospect, labels: Sequence[Label]
) -> Material:
    """The harvest and the collection are locked, and authority is checked."""
    piece, material = prospect.piece, prospect.held
    if material and not material.withdrawn_at:
        if gained := [each for each in labels if each not in material.labels]:
            material.labels += gained
            material.changed_at = collection.updated_at = now()
            audit(session, actor, "label_material", collection, f"Labelled “{material}”.")
        return material
    if prospect.obstacle:
        raise Conflict(prospect.obstacle)
    if not _is_held_by(session, collection.agency_id, prospect.result):
        forget_clearances(session, collection.agency_id, prospect.result)
    clear_rights(session, collection.agency_id, prospect.result, prospect.urls)
    lender = fetch(session, Material, piece.lent_as) if piece.lent_as else None
    if material is None:
        material = Material(
            collection_id=collection.id,
            harvest_id=piece.harvest_id,
            result_id=piece.result_id,
            extent=piece.extent,
            url=piece.url,
            part=piece.part,
            title=piece.title,
            search_text=text.folded(f"{piece.title} {piece.url}"),
            files=piece.files,
            bytes=piece.bytes,
            harvested_at=piece.harvested_at,
        )
    if lender is not material:
        material.borrowed_from_id = lender.collection_id if lender else None
    material.added_by, material.withdrawn_at, material.withdrawal_note = actor.name, None, ""
    material.recalled = False
    material.added_at = material.changed_at = collection.updated_at = now()
    session.add(material)
    material.labels = list(dict.fromkeys([*material.labels, *labels]))
    source = f", from “{lender.collection}”" if lender and lender is not material else ""
    audit(session, actor, "add_material", collection, f"Added {described(material)}{source}.")
    message = f"Added {described(material)} to collection {collection.id}."
    audit(session, actor, "add_to_collection", prospect.result.harvest, message)
    return material


def _is_held_by(session: Session, agency_id: int, result: Result) -> bool:
    held = select(Material.id).join(Material.collection).where(Material.result_id == result.id)
    return bool(session.scalar(held.where(Collection.agency_id == agency_id, NOT_WITHDRAWN).limit(1)))


def start_copies(session: Session, actor: Actor, result: Result) -> None:
    """They are a consequence of adding, so the curator needs no privilege for them."""
    if not copies.obstacle(result):
        copies.request_copies(session, Actor.system(actor.name), result.harvest_id, result.number)


def described(material: Material) -> str:
    what = {Extent.WHOLE: "the whole", Extent.SEED: "the seed {}", Extent.PAGE: "the page {}"}
    return f"{what[material.extent].format(material.url[:300])} of harvest {material.harvest_id}"
