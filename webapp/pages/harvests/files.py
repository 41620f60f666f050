"""A harvest's Files tab: what the store holds of a result, and the ways to see it in other viewers."""

from dataclasses import replace

from core_server.harvests import files
from core_server.harvests.finding import get_harvest
from core_server.review.api import Review, open_review
from core_server.viewers import services as viewers
from webapp.pages.harvests.frame import from_afar, harvest_tab, result_shown
from webapp.replies import Redirect, Reply, attached, see_other
from webapp.routes import Routes
from webapp.visit import Visit
from wsdl.exporting import ExportState

routes = Routes()


@routes.get("/harvests/{harvest_id:int}/files")
def stored_files(visit: Visit, harvest_id: int) -> Reply:
    with visit.reading() as session:
        result = result_shown(visit, get_harvest(session, visit.actor, harvest_id))
        number = result.number if result and not result.purged else 0
        viewable = bool(number and result and result.captures)
    found, trouble = from_afar(
        lambda: files.list_files(visit.core, visit.actor, harvest_id, number) if number else [], None
    )
    ways = None
    if viewable and not trouble:
        review = open_review(visit.core, visit.actor, harvest_id, number)
        ways, trouble = from_afar(lambda: _ways(review, wanted=bool(visit.query.number("wacz"))), None)
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        return harvest_tab(visit, session, harvest, "files", files=found, trouble=trouble, ways=ways)


def _ways(review: Review, *, wanted: bool) -> viewers.Ways:
    ways = viewers.ways_to(review)
    # The store forgets a job that had to wait its turn, or that a restart cut short.
    if wanted and ways.export.state is ExportState.ABSENT:
        return replace(ways, export=viewers.start_export(review))
    return ways


@routes.get("/harvests/{harvest_id:int}/results/{number:int}/wacz")
def download_wacz(visit: Visit, harvest_id: int, number: int) -> Reply:
    review = open_review(visit.core, visit.actor, harvest_id, number)
    if waiting := _until_exported(review):
        return waiting
    export = viewers.open_export(review)
    return attached(f"harvest-{harvest_id}-result-{number}.wacz", export.size, export.content.blocks)


@routes.get("/harvests/{harvest_id:int}/results/{number:int}/replayweb")
def open_in_replayweb(visit: Visit, harvest_id: int, number: int) -> Reply:
    review = open_review(visit.core, visit.actor, harvest_id, number)
    address = viewers.replayweb_address(review)
    return _until_exported(review) or see_other(address)


def _until_exported(review: Review) -> Redirect | None:
    if viewers.start_export(review, viewers.PATIENCE_SECONDS).state is ExportState.READY:
        return None
    return Redirect(f"/harvests/{review.harvest_id}/files?result={review.number}&wacz=1#wacz")


@routes.get("/harvests/{harvest_id:int}/results/{number:int}/{folder}/{name}")
def download(visit: Visit, harvest_id: int, number: int, folder: str, name: str) -> Reply:
    stored = files.open_file(visit.core, visit.actor, harvest_id, number, f"{folder}/{name}")
    return attached(name, stored.file.size, stored.content.blocks)


@routes.get("/harvests/{harvest_id:int}/results/{number:int}/originals")
def download_originals(visit: Visit, harvest_id: int, number: int) -> Reply:
    name, originals = files.open_originals(visit.core, visit.actor, harvest_id, number)
    return attached(name, originals.size, originals.content.blocks)
