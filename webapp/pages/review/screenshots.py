"""Live and archived screenshots: the list, one page's, the pictures, and the button that asks for more."""

from urllib.parse import urlencode

from core_server.paging import Page
from core_server.rendering import services
from core_server.review.api import open_review
from harvestry_common.errors import NotFound
from webapp.pages.harvests.frame import from_afar
from webapp.pages.review.frame import address_in, review_asked_for, tool_page
from webapp.replies import Content, Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit
from wsdl.rendering import SCREENSHOTS_AT_A_TIME, Side, View

routes = Routes()


@routes.get("/harvests/{harvest_id:int}/screenshots")
def screenshots(visit: Visit, harvest_id: int) -> Reply:
    review = review_asked_for(visit, harvest_id)
    values: dict[str, object] = {}
    if review and (url := address_in(visit.query, "url")):
        values["pictures"], values["trouble"] = from_afar(lambda: services.pictures_of(review, url), None)
    elif review:
        number = max(visit.query.number("page", 1), 1)
        offset = (number - 1) * SCREENSHOTS_AT_A_TIME
        values["outlook"] = services.outlook_of(review)
        found, values["trouble"] = from_afar(lambda: services.list_screenshots(review, offset), None)
        values["listed"] = found and Page(found.pages, number, found.total, SCREENSHOTS_AT_A_TIME)
    return tool_page(visit, harvest_id, "screenshots", "review/screenshots-tool.html", review, **values)


@routes.get("/harvests/{harvest_id:int}/results/{number:int}/screenshot")
def picture(visit: Visit, harvest_id: int, number: int) -> Reply:
    review = open_review(visit.core, visit.actor, harvest_id, number)
    side, view = visit.query.get("side", Side.ARCHIVED), visit.query.get("view", View.WINDOW)
    if side not in list(Side) or view not in list(View):
        raise NotFound("There is no such picture. Open it from the harvest's screenshots.")
    return Content(
        services.open_picture(review, address_in(visit.query, "url"), Side(side), View(view)), "image/jpeg"
    )


@routes.post("/harvests/{harvest_id:int}/screenshots")
def ask(visit: Visit, harvest_id: int) -> Reply:
    review = open_review(visit.core, visit.actor, harvest_id, visit.form.number("result"))
    url = address_in(visit.form, "url")
    services.request_screenshots(review, url)
    place = {"result": review.number, "url": url}
    if visit.form.get("tool") != "review":
        return Redirect(f"/harvests/{harvest_id}/screenshots?{urlencode(place)}")
    place |= {name: words for name in ("list", "q", "at", "view") if (words := visit.form.words(name))}
    return Redirect(f"/harvests/{harvest_id}/review?{urlencode(place)}#bench")
