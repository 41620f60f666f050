"""Patching with one click, a patch's progress and outcomes, and the missing page's offer."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.authority import Privilege
from core_server.harvests.aftercare import AUTO_PATCH
from core_server.harvests.finding import get_harvest, result_numbered
from core_server.harvests.models import Result
from core_server.paging import page_of
from core_server.patching import services
from core_server.patching.permitting import Coverage
from core_server.patching.planning import MOST_GAPS, gaps_of
from core_server.repairs import changes, staging
from core_server.repairs.models import Change, ChangeKind
from core_server.review.api import open_review
from core_server.workflow.models import OPEN
from core_server.workflow.steps import steps_of
from harvestry_common import wording
from harvestry_common.errors import Invalid, NotFound, TooLarge
from webapp.pages.harvests.frame import harvest_tab, result_shown
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

_PLACE = ("list", "q", "at", "url")


@routes.post("/harvests/{harvest_id:int}/patch")
def patch(visit: Visit, harvest_id: int) -> Reply:
    number, urls = visit.form.number("result"), visit.form.getlist("url")
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        visit.actor.require(Privilege.ENDORSE_HARVEST, over=harvest)
        parent = result_numbered(harvest, number)
        repair = None if staging.obstacle(parent) else staging.staged_on(session, parent)
        staged = staging.summary_of(session, repair) if repair else ""
    if len(urls) > MOST_GAPS:
        raise TooLarge(f"A patch takes up to {MOST_GAPS:,} URLs. Send some now, and the rest afterwards.")
    if urls:
        fetches = [(services.fetches_of([url]) or [changes.fetch(url)])[0] for url in urls]
        note = f"Fetched {wording.counted(len(fetches), 'URL')} again"
    else:
        review = open_review(visit.core, visit.actor, harvest_id, number)
        fetches = services.fetches_of(gap.record.url for gap in gaps_of(visit.core.store, review.result))
        note = "Patched its gaps"
    place = _place_in(dict(parse_qsl(visit.form.get("back", "").partition("?")[2].partition("#")[0])))
    answer = visit.form.get("staged")
    # Left behind unasked, the staged changes would be missing from the result that is endorsed.
    if fetches and staged and answer not in ("apply", "leave"):
        values = {"harvest_id": harvest_id, "number": number, "staged": staged, "place": place}
        return visit.page("review/patch-question.html", count=len(fetches), **values)
    with visit.writing() as session:
        if staged and answer == "apply":
            staging.stage(session, visit.actor, harvest_id, number, fetches)
            made = staging.apply(session, visit.actor, harvest_id, number, visit.form.get("note", ""))
        else:
            made = services.patch(session, visit.actor, harvest_id, number, fetches, note)
        return Redirect(f"/harvests/{harvest_id}/patch?{urlencode({'result': made.number, **place})}")


def _place_in(query: Mapping[str, str]) -> dict[str, str]:
    """On the review screen, so that the new result opens at the page that was mended."""
    return {name: query[name] for name in _PLACE if query.get(name)}


@routes.get("/harvests/{harvest_id:int}/patch")
def progress(visit: Visit, harvest_id: int) -> Reply:
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        result = result_shown(visit, harvest)
        steps = steps_of(session, [result.id] if result else [])
        values: dict[str, Any] = {"patch": None, "steps": steps, "place": _place_in(visit.query)}
        if result and any(each.name == services.STEP for each in steps):
            values["patch"] = services.progress_of(session, visit.actor, result, visit.core.settings.silence)
            fetches = select(Change).where(
                Change.repair_id == staging.repair_behind(session, result.id).id,
                Change.kind == ChangeKind.FETCH,
            )
            page = visit.query.number("page", 1)
            values["fetches"] = page_of(session, fetches.order_by(Change.succeeded, Change.id), page)
        values["automatic"] = next((each for each in steps if each.name == AUTO_PATCH), None)
        values["busy"] = any(each.status in OPEN and not each.human for each in steps)
        return harvest_tab(visit, session, harvest, "review", template="review/patch.html", **values)


@routes.post("/harvests/{harvest_id:int}/patch/stop")
def stop(visit: Visit, harvest_id: int) -> Reply:
    number = visit.query.number("result")
    with visit.writing() as session:
        services.stop(session, visit.actor, harvest_id, number)
    return Redirect(f"/harvests/{harvest_id}/patch?result={number}")


@routes.get("/results/{result_id}/fetch")
def offer(visit: Visit, result_id: str) -> Reply:
    """An archived script can send a reviewer here with any URL, so only their own click fetches it."""
    with visit.reading() as session:
        result = _result(session, result_id)
        harvest = get_harvest(session, visit.actor, result.harvest_id)
        visit.actor.require(Privilege.ENDORSE_HARVEST, over=harvest)
        typed, address, doubt = visit.query.get("url", ""), "", ""
        try:
            address = (services.fetches_of([typed]) or [changes.fetch(typed)])[0].url
            doubt = Coverage.near(session, harvest.agency_id, [address]).refusal(address)
            obstacle = staging.obstacle(result)
        except Invalid as error:
            obstacle = str(error)
        values = {"address": address, "doubt": doubt, "obstacle": obstacle}
        return visit.page("review/patch-offer.html", harvest=harvest, result=result, **values)


def _result(session: Session, result_id: str) -> Result:
    try:
        result = session.get(Result, UUID(result_id))
    except ValueError:
        result = None
    if result is None:
        raise NotFound("There is no such result. Open the harvest's review again, and go on from there.")
    return result
