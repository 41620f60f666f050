"""The pages of review tools from other packages."""

from urllib.parse import urlencode

from core_server.review.api import open_review
from core_server.review.tools import tool_named
from webapp.pages.harvests.frame import from_afar
from webapp.pages.review.frame import review_asked_for, tool_page
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

_OWN = "value."


@routes.get("/harvests/{harvest_id:int}/tool")
def show_tool(visit: Visit, harvest_id: int) -> Reply:
    review, name = review_asked_for(visit, harvest_id), visit.query.words("name")
    parts, trouble = from_afar(lambda: tool_named(name).show(review) if review else [], None)
    values = {"name": name, "parts": parts, "trouble": trouble, "own": _OWN}
    return tool_page(visit, harvest_id, "tool", "review/other-tool.html", review, **values)


@routes.post("/harvests/{harvest_id:int}/tool")
def press_button(visit: Visit, harvest_id: int) -> Redirect:
    review = open_review(visit.core, visit.actor, harvest_id, visit.form.number("result"))
    tool = tool_named(visit.form.words("name"))
    values = {name.removeprefix(_OWN): each for name, each in visit.form.items() if name.startswith(_OWN)}
    saying = tool.act(review, values)
    query = urlencode({"result": review.number, "name": tool.name})
    return Redirect(f"/harvests/{harvest_id}/tool?{query}", saying)
