"""The Explore tool: a result's URLs as folders, a list, discovery paths, hosts, and statuses and types."""

from collections.abc import Callable
from dataclasses import asdict
from itertools import islice
from typing import Any

from core_server.harvests import files
from core_server.paging import Page
from core_server.review.api import Review
from core_server.spreadsheets import FORMATS
from harvestry_common.errors import Invalid, TooLarge
from webapp.pages.harvests.frame import from_afar
from webapp.pages.review.explore.host_graph import graph_of
from webapp.pages.review.frame import address_in, may_repair, review_asked_for, tool_page
from webapp.replies import Reply, download
from webapp.routes import Routes
from webapp.visit import Visit
from wsdl.exploring import URLS_PER_PAGE, Facet, Selection, Share, UrlOutcome

routes = Routes()

MOST_EXPORTED = 10_000
OUTCOMES = {
    UrlOutcome.CAPTURED: "Captured",
    UrlOutcome.REDIRECTED: "Redirected",
    UrlOutcome.ERROR: "Answered with an error",
    UrlOutcome.FAILED: "No answer",
    UrlOutcome.LEFT_OUT: "Left out",
    UrlOutcome.PRUNED: "Pruned",
}
VIEWS = {
    "folders": "Folders",
    "urls": "URLs",
    "paths": "Discovery paths",
    "hosts": "Hosts",
    "kinds": "Statuses and types",
    "logs": "Logs and reports",
}

# With an action beside some of its rows, an export is a sheet of repairs.
_HEADINGS = ("URL", "Action", "Outcome", "Answer", "Format", "Bytes", "Found at", "Hops", "Reason")

Values = dict[str, Any]


@routes.get("/harvests/{harvest_id:int}/explore")
def explore(visit: Visit, harvest_id: int) -> Reply:
    if not (review := review_asked_for(visit, harvest_id)):
        return tool_page(visit, harvest_id, "explore", "review/explore/frame.html", None)
    selection = _selection(visit)
    if "export" in visit.query:
        return _export(visit, review, selection)
    view = visit.query["view"] if visit.query.get("view") in VIEWS else "folders"
    found, trouble = from_afar(lambda: _FINDERS[view](visit, review, selection), Values())
    return tool_page(
        visit,
        harvest_id,
        "explore",
        f"review/explore/{view}.html",
        review,
        view=view,
        views=VIEWS,
        outcomes=OUTCOMES,
        conditions={name: value for name, value in asdict(selection).items() if value},
        may_repair=may_repair(visit, review),
        most_exported=MOST_EXPORTED,
        trouble=trouble,
        **found,
    )


def _selection(visit: Visit) -> Selection:
    query = visit.query
    media_type = query.words("media_type").lower()
    return Selection(
        subtree=address_in(query, "subtree"),
        seed=address_in(query, "seed"),
        text=query.words("text"),
        host=query.words("host").lower(),
        status=query.words("status").lower(),
        media_type=media_type if "/" in media_type or not media_type else f"{media_type}/*",
        outcome=next((each for each in OUTCOMES if each == query.get("outcome")), None),
    )


def _folders(visit: Visit, review: Review, selection: Selection) -> Values:
    found = review.branches(selection, visit.query.words("after"))
    origin, *steps = selection.subtree.replace("://", "\0", 1).rstrip("/").split("/")
    above = [(origin.partition("\0")[2], origin.replace("\0", "://") + "/")] if selection.subtree else []
    for step in steps:
        above.append((step, f"{above[-1][1]}{step}/"))
    # A folder's own page is not among the things in it.
    own = review.explain([selection.subtree])[0] if selection.subtree else None
    return {"totals": review.count(selection), "branches": found, "above": above, "own": own}


def _urls(visit: Visit, review: Review, selection: Selection) -> Values:
    listed = review.list_urls(selection, visit.query.words("after"))
    return {"totals": review.count(selection), "listed": listed}


def _paths(visit: Visit, review: Review, selection: Selection) -> Values:
    via = address_in(visit.query, "via")
    details = review.describe(via) if via else None
    return {"via": details, "discoveries": review.discoveries(via, visit.query.words("after"))}


def _hosts(visit: Visit, review: Review, selection: Selection) -> Values:
    focus, number = visit.query.words("focus").lower(), max(visit.query.number("links"), 1)
    hosts = _shares(visit, review, selection, Facet.HOST)
    links = review.host_links(focus, (number - 1) * URLS_PER_PAGE)
    return {
        "totals": review.count(selection),
        "hosts": hosts,
        "focus": focus,
        "links": Page(links.links, number, links.total, URLS_PER_PAGE),
        "graph": graph_of(links.links, review.seeds, {each.name: each.totals.urls for each in hosts.rows}),
    }


def _kinds(visit: Visit, review: Review, selection: Selection) -> Values:
    facets = (Facet.OUTCOME, Facet.STATUS, Facet.MEDIA_TYPE)
    shares = {facet.value: _shares(visit, review, selection, facet) for facet in facets}
    return {"totals": review.count(selection), "shares": shares}


def _shares(visit: Visit, review: Review, selection: Selection, facet: Facet) -> Page[Share]:
    number = max(visit.query.number(f"{facet}_page"), 1)
    found = review.shares(facet, selection, (number - 1) * URLS_PER_PAGE)
    return Page(found.shares, number, found.total, URLS_PER_PAGE)


def _logs(visit: Visit, review: Review, selection: Selection) -> Values:
    return {"logs": files.list_logs(visit.core, visit.actor, review.harvest_id, review.number)}


_FINDERS: dict[str, Callable[[Visit, Review, Selection], Values]] = {
    "folders": _folders,
    "urls": _urls,
    "paths": _paths,
    "hosts": _hosts,
    "kinds": _kinds,
    "logs": _logs,
}


def _export(visit: Visit, review: Review, selection: Selection) -> Reply:
    if (kind := visit.query["export"]) not in FORMATS:
        raise Invalid("URLs are exported as csv or xlsx.")
    if (count := review.count(selection).urls) > MOST_EXPORTED:
        raise TooLarge(
            f"An export takes up to {MOST_EXPORTED:,} URLs, and these are {count:,}. Narrow the search, or "
            "download the crawl log or the index from the Files tab."
        )
    rows = (
        (x.url, "", OUTCOMES[x.outcome], x.status or "", x.media_type, x.size, x.via, x.hops, x.reason)
        for x in islice(review.urls(selection), MOST_EXPORTED)
    )
    write, content_type = FORMATS[kind]
    name = f"harvest-{review.harvest_id}-result-{review.number}-urls.{kind}"
    return download(write(_HEADINGS, rows), content_type, name)
