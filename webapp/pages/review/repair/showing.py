"""The Repair tool, and the account of a repair that has been applied."""

from http import HTTPStatus
from typing import Any

from wtforms import Form

from core_server.authority import Privilege
from core_server.harvests.finding import get_harvest, result_numbered
from core_server.harvests.models import ResultState
from core_server.repairs import finding, staging
from core_server.repairs.counting import count_prunes
from core_server.repairs.repeating import earlier_prunes
from core_server.repairs.wording import subject_of
from webapp.pages.harvests.frame import from_afar, harvest_tab, result_shown
from webapp.pages.review.frame import review_asked_for, tool_page
from webapp.pages.review.repair.forms import FetchForm, PruneForm
from webapp.replies import Content, Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Fields, Visit

routes = Routes()

COUNTING_SECONDS = 0.25


def tool_path(harvest_id: int, number: int, part: str = "") -> str:
    return f"/harvests/{harvest_id}/repair{part}?result={number}"


def number_asked_for(visit: Visit, harvest_id: int) -> int:
    """Of the result that a form is about. Authority is checked before anything that the form holds."""
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        visit.actor.require(Privilege.ENDORSE_HARVEST, over=harvest)
        if number := visit.form.number("result"):
            return result_numbered(harvest, number).number
        result = result_shown(visit, harvest)
        return (result or result_numbered(harvest, 1)).number


@routes.get("/harvests/{harvest_id:int}/repair")
def show(visit: Visit, harvest_id: int) -> Reply:
    with visit.reading() as session:
        result = result_shown(visit, get_harvest(session, visit.actor, harvest_id))
        if result and result.parent_id and (result.purged or result.state in _WITHOUT_TOOLS):
            return Redirect(tool_path(harvest_id, result.number, "/account"))
    return repair_page(visit, harvest_id)


_WITHOUT_TOOLS = (ResultState.RECEIVING, ResultState.ABORTED, ResultState.EMPTY)


def refused(visit: Visit, harvest_id: int, number: int, **forms: Form) -> Content:
    """The tool again, with the errors of a form that may have come from another page."""
    visit.path, visit.query = f"/harvests/{harvest_id}/repair", Fields({"result": str(number)})
    page = repair_page(visit, harvest_id, **forms)
    return Content(page.body, status=HTTPStatus.BAD_REQUEST)


def repair_page(visit: Visit, harvest_id: int, **forms: Form) -> Content:
    review = review_asked_for(visit, harvest_id)
    if review is None:
        return tool_page(visit, harvest_id, "repair", "review/repair.html", None)
    with visit.reading() as session:
        result = result_numbered(get_harvest(session, visit.actor, harvest_id), review.number)
        repair = staging.staged_on(session, result)
        staged = finding.staged_changes(session, repair, visit.query.number("page", 1))
        obstacle = staging.obstacle(result)
        values: dict[str, Any] = {
            "staged": staged,
            "summary": staging.summary_of(session, repair) if repair else "",
            "obstacle": obstacle,
            "earlier": None if obstacle else earlier_prunes(session, result),
        }
    prunes = {each.id: each.selection for each in finding.uncounted(staged)}
    counts, _ = from_afar(lambda: count_prunes(visit.core.store, review.result, prunes, COUNTING_SECONDS), {})
    values |= {"prune_form": PruneForm(), "fetch_form": FetchForm(), **forms}
    values |= {"counts": counts, "subject_of": subject_of, "children_of": finding.children_of}
    return tool_page(visit, harvest_id, "repair", "review/repair.html", review, **values)


@routes.get("/harvests/{harvest_id:int}/repair/account")
def account(visit: Visit, harvest_id: int) -> Reply:
    with visit.reading() as session:
        harvest = get_harvest(session, visit.actor, harvest_id)
        result = result_shown(visit, harvest)
        derived = result is not None and result.parent_id is not None
        page = visit.query.number("page", 1)
        return harvest_tab(
            visit,
            session,
            harvest,
            "review",
            template="review/repair-account.html",
            account=finding.account_for(session, result.id, page) if result and derived else None,
            subject_of=subject_of,
        )
