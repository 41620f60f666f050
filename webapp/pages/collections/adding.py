"""Choosing material for a collection, looking at it, and adding it."""

from dataclasses import replace
from functools import partial
from typing import Any

from core_server.authority import InAgency, Privilege
from core_server.collections import adding, finding, keeping, pieces
from core_server.collections.models import Extent, Material
from core_server.collections.pieces import Choice
from core_server.database import fetch
from core_server.harvests.finding import get_harvest, list_harvests
from core_server.harvests.lifecycle import State
from core_server.paging import page_from
from core_server.publishing import borrowing
from core_server.review.api import Review, open_review
from core_server.review.seeds import seeds_of
from core_server.review.services import material_address, replay_links
from harvestry_common import wording
from harvestry_common.errors import Invalid
from webapp.pages.harvests.frame import from_afar
from webapp.pages.review.frame import address_in
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Fields, Visit
from wsdl.exploring import Selection, UrlOutcome

routes = Routes()

ENDORSED = (State.ENDORSED, State.ARCHIVING, State.ARCHIVED)
KINDS = {"": "text/html", "pdf": "application/pdf", "all": ""}


@routes.get("/collections/{collection_id:int}/add")
def harvests(visit: Visit, collection_id: int) -> Reply:
    actor, query = visit.actor, visit.query
    with visit.reading() as session:
        collection = finding.collection_to_change(session, actor, collection_id, lock=False)
        only_own = not actor.may(Privilege.MANAGE_COLLECTION, InAgency(actor.agency_id or 0))
        page = list_harvests(
            session,
            actor,
            words=query.words("q"),
            states=ENDORSED,
            owner_id=actor.user_id if only_own or query.get("whose") == "mine" else None,
            page=query.number("page", 1),
        )
        results = {each.id: pieces.result_to_add(each) for each in page.rows}
        prospects = {
            number: adding.prospect_of(session, collection, pieces.whole_of(result), with_rights=False)
            for number, result in results.items()
            if result
        }
        values = {"page": page, "prospects": prospects, "only_own": only_own}
        return visit.page("collections/add.html", collection=collection, **values)


@routes.get("/collections/{collection_id:int}/add/{harvest_id:int}")
def inside(visit: Visit, collection_id: int, harvest_id: int) -> Reply:
    actor, by_page = visit.actor, visit.query.get("by") == "pages"
    with visit.reading() as session:
        finding.collection_to_change(session, actor, collection_id, lock=False)
        harvest = get_harvest(session, actor, harvest_id)
        result = pieces.result_to_add(harvest)
        obstacle, number = pieces.obstacle(session, harvest, result), result.number if result else 0
    review = listed = None
    if not obstacle:
        review = open_review(visit.core, actor, harvest_id, number)
        listed, trouble = from_afar(partial(_pages if by_page else _seeds, review, visit.query), None)
        obstacle = f"Its contents cannot be listed just now. {trouble}" if trouble else ""
    with visit.reading() as session:
        return visit.page(
            "collections/inside.html",
            collection=finding.get_collection(session, actor, collection_id, Privilege.MANAGE_COLLECTION),
            harvest=get_harvest(session, actor, harvest_id),
            held={
                f"{each.extent} {each.url}"
                for each in keeping.material_in(session, harvest_id)
                if each.collection_id == collection_id
            },
            review=review,
            listed=listed,
            by_page=by_page,
            obstacle=obstacle,
        )


def _pages(review: Review, query: Fields) -> Any:
    wanted = Selection(outcome=UrlOutcome.CAPTURED, text=query.words("q"), seed=address_in(query, "seed"))
    wanted = replace(wanted, media_type=KINDS.get(query.get("kind", ""), ""))
    return review.list_urls(wanted, query.get("after", ""))


def _seeds(review: Review, query: Fields) -> Any:
    words = query.words("q").lower()
    seeds = sorted((each for each in seeds_of(review) if words in each.url.lower()), key=lambda it: it.url)
    return page_from(seeds, query.number("page"))


@routes.get("/collections/{collection_id:int}/borrow")
def borrow(visit: Visit, collection_id: int) -> Reply:
    words, number = visit.query.words("q"), visit.query.number("page", 1)
    with visit.reading() as session:
        collection = finding.collection_to_change(session, visit.actor, collection_id, lock=False)
        page = borrowing.list_borrowable(session, visit.actor, collection_id, words=words, page=number)
        return visit.page("collections/borrow.html", collection=collection, page=page)


def _choices(form: Fields) -> list[Choice]:
    """Each is a harvest's number, and perhaps an extent and a URL, with spaces between."""
    choices = []
    for each in form.getlist("selected"):
        number, extent, url = [*each.split(" ", 2), "", ""][:3]
        if not (number.isdecimal() and len(number) < 10 and extent in ("", *Extent)):
            raise Invalid("That choice cannot be read. Go back, and tick the items again.")
        choices.append(Choice(int(number), Extent(extent or Extent.WHOLE), url))
    return choices


@routes.post("/collections/{collection_id:int}/preview")
def preview(visit: Visit, collection_id: int) -> Reply:
    """A POST, as the chosen URLs would not fit in an address. It changes nothing."""
    core, actor, form = visit.core, visit.actor, visit.form
    with visit.reading() as session:
        collection = finding.collection_to_change(session, actor, collection_id, lock=False)
        if not form.getlist("selected"):
            path = f"{collection.path}/{'borrow' if 'borrowing' in form else 'add'}"
            return Redirect(path, saying="Tick what you want to add first.")
        lent = (
            borrowing.borrowed(session, actor, collection, form.numbers("selected"))
            if "borrowing" in form
            else []
        )
    chosen = lent or pieces.measure(core, actor, collection_id, _choices(form))
    with visit.reading() as session:
        prospects = adding.preview(session, actor, collection_id, chosen)
        addresses = [
            material_address(session, core.settings, actor, fetch(session, Material, each.piece.lent_as))
            if each.piece.lent_as
            else replay_links(core.settings, actor, each.result).to(each.piece.url)
            for each in prospects
        ]
        return visit.page(
            "collections/preview.html",
            collection=finding.collection_to_change(session, actor, collection_id, lock=False),
            rows=list(zip(prospects, addresses, strict=True)),
            borrowing=bool(lent),
        )


@routes.post("/collections/{collection_id:int}/add")
def add(visit: Visit, collection_id: int) -> Reply:
    form, label_ids = visit.form, visit.form.numbers("labels")
    if "borrowing" in form:
        with visit.writing() as session:
            added = borrowing.borrow_material(
                session, visit.actor, collection_id, form.numbers("selected"), label_ids
            )
    else:
        added = adding.add_material(visit.core, visit.actor, collection_id, _choices(form), label_ids)
    return Redirect(
        f"/collections/{collection_id}/material", saying=f"Added {wording.counted(len(added), 'item')}."
    )
