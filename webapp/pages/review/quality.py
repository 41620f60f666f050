"""The Quality tool: what each indicator found, and what the result lacks now."""

from core_server.harvests.finding import get_harvest
from core_server.paging import Page
from core_server.quality.assessments import assess_again
from webapp.pages.harvests.frame import from_afar, result_shown
from webapp.pages.review.frame import review_asked_for, tool_page
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

GAPS_SHOWN = 50


@routes.get("/harvests/{harvest_id:int}/quality")
def quality(visit: Visit, harvest_id: int) -> Reply:
    review, number = review_asked_for(visit, harvest_id), max(visit.query.number("page"), 1)
    found, trouble = None, None
    if review:
        found, trouble = from_afar(lambda: review.gaps("", (number - 1) * GAPS_SHOWN, GAPS_SHOWN), None)
    gaps = Page(found.gaps, number, found.total, GAPS_SHOWN) if found else None
    return tool_page(visit, harvest_id, "quality", "review/quality.html", review, gaps=gaps, trouble=trouble)


@routes.post("/harvests/{harvest_id:int}/quality/assess")
def assess(visit: Visit, harvest_id: int) -> Redirect:
    with visit.writing() as session:
        result = result_shown(visit, get_harvest(session, visit.actor, harvest_id))
        number = result.number if result else 1
        assess_again(session, visit.actor, harvest_id, number)
    return Redirect(f"/harvests/{harvest_id}/quality?result={number}")
