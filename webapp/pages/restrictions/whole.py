"""The pages that concern all the lists."""

from http import HTTPStatus

from core_server.restrictions.editions import export_restrictions
from core_server.restrictions.entries import history_of_lists
from core_server.restrictions.trying import sizes_of_lists, try_url
from harvestry_common.errors import Invalid
from harvestry_common.url_patterns import Pattern
from webapp.replies import Reply, download
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


@routes.get("/listed")
def listed(visit: Visit) -> Reply:
    trial, fault = None, ""
    with visit.reading() as session:
        sizes = sizes_of_lists(session, visit.actor)
        try:
            trial = try_url(session, visit.actor, typed) if (typed := visit.query.words("url")) else None
        except Invalid as error:
            fault = str(error)
        return visit.page(
            "restrictions/listed.html",
            HTTPStatus.BAD_REQUEST if fault else HTTPStatus.OK,
            sizes=sizes,
            trial=trial,
            host=trial and Pattern.for_host_of(trial.url).host,
            fault=fault,
        )


@routes.get("/restrictions/history")
def history(visit: Visit) -> Reply:
    with visit.reading() as session:
        page = history_of_lists(session, visit.actor, visit.query.number("page", 1))
        return visit.page("restrictions/history.html", page=page)


@routes.get("/restrictions/all")
def export(visit: Visit) -> Reply:
    with visit.reading() as session:
        return download(export_restrictions(session, visit.actor), "application/json", "restrictions.json")
