"""The tabs that look into a crawl: its logs, its queue and its counts."""

from enum import StrEnum
from typing import Any, TypeVar

from core_server.harvests.finding import get_harvest
from core_server.harvests.watching import whereabouts
from core_server.paging import Page
from harvestry_common.crawl_views import ROWS_PER_PAGE, CountedBy, CountPage, QueuePage, QueueQuery
from harvestry_common.log_search import LogName, LogPage, LogQuery, StatusClass
from webapp.pages.harvests.frame import from_afar, harvest_tab
from webapp.replies import Content, Redirect, Reply, download
from webapp.routes import Routes
from webapp.visit import Visit

E = TypeVar("E", bound=StrEnum)

routes = Routes()

# A search may keep the agent busy for a second or more.
_REFRESH_SECONDS, _REFRESH_SEARCH_SECONDS = 2, 8


def _chosen(visit: Visit, name: str, otherwise: E) -> E:
    return next((each for each in type(otherwise) if each == visit.query.get(name)), otherwise)


def _offset(visit: Visit, name: str) -> int:
    text = visit.query.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 19 else 0


def _show(visit: Visit, harvest_id: int, tab: str, *, searching: bool = False, **values: Any) -> Content:
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        every = _REFRESH_SEARCH_SECONDS if searching else _REFRESH_SECONDS
        return harvest_tab(visit, session, harvest, tab, every=every, help="watching", **values)


@routes.get("/harvests/{harvest_id:int}/log")
def log(visit: Visit, harvest_id: int) -> Reply:
    where = whereabouts(visit.core, visit.actor, harvest_id)
    query = LogQuery(
        log=_chosen(visit, "log", LogName.CRAWL),
        text=visit.query.words("q"),
        is_expression=visit.query.get("as") == "expression",
        status=_chosen(visit, "status", StatusClass.ANY),
        before=_offset(visit, "before"),
    )
    page, trouble = from_afar(lambda: where.search_log(query) if where else LogPage(), LogPage())
    searching = bool(query.text) or query.status is not StatusClass.ANY
    return _show(
        visit, harvest_id, "log", searching=searching, where=where, query=query, page=page, trouble=trouble
    )


@routes.get("/harvests/{harvest_id:int}/log/download")
def download_log(visit: Visit, harvest_id: int) -> Reply:
    where = whereabouts(visit.core, visit.actor, harvest_id)
    if not (where and where.on_agent):
        return Redirect(f"/harvests/{harvest_id}/files")
    name = _chosen(visit, "log", LogName.CRAWL)
    return download(where.log_so_far(name).blocks, "application/octet-stream", name)


@routes.get("/harvests/{harvest_id:int}/queued")
def queued(visit: Visit, harvest_id: int) -> Reply:
    where = whereabouts(visit.core, visit.actor, harvest_id)
    query = QueueQuery(
        text=visit.query.words("q"),
        is_expression=visit.query.get("as") == "expression",
        host=visit.query.words("host").lower(),
        after=visit.query.words("after"),
    )
    page, trouble = from_afar(
        lambda: where.queue(query) if where and where.on_agent else QueuePage(), QueuePage()
    )
    return _show(
        visit, harvest_id, "queued", searching=bool(query.text), query=query, page=page, trouble=trouble
    )


@routes.get("/harvests/{harvest_id:int}/counts")
def counts(visit: Visit, harvest_id: int) -> Reply:
    where = whereabouts(visit.core, visit.actor, harvest_id)
    by, number = _chosen(visit, "by", CountedBy.HOST), max(visit.query.number("page"), 1)
    text, offset = visit.query.words("q"), (number - 1) * ROWS_PER_PAGE
    found, trouble = from_afar(lambda: where.counts(by, text, offset) if where else CountPage(), CountPage())
    page = Page(found.counts, number, found.total, ROWS_PER_PAGE)
    return _show(visit, harvest_id, "counts", by=by, page=page, trouble=trouble)
