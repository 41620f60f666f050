"""Staging, undoing and applying. Any review tool's page may send the forms for a prune and a fetch."""

import re

from core_server.harvests.finding import get_harvest, result_numbered
from core_server.repairs import abandoning, changes, staging
from core_server.repairs.counting import count_prunes
from core_server.repairs.imports import read_time, stage_import
from core_server.repairs.models import IfPresent
from core_server.repairs.repeating import stage_earlier_prunes
from harvestry_common import wording
from harvestry_common.errors import Invalid
from webapp.forms import chosen_file, form_page, showing_errors
from webapp.pages.harvests.frame import from_afar
from webapp.pages.review.repair.forms import FetchForm, ImportForm, PruneForm
from webapp.pages.review.repair.showing import number_asked_for, refused, tool_path
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit
from wsdl.exploring import Selection, UrlOutcome

routes = Routes()


def _staged(visit: Visit, harvest_id: int, number: int, what: str) -> Redirect:
    """Back to the page that sent the form, if it is one of this harvest's."""
    back = visit.form.get("back", "")
    if re.fullmatch(rf"/harvests/{harvest_id}([/?][!-~]*)?", back):
        return Redirect(back, f"Staged {what}. Apply it under Repair.")
    return Redirect(tool_path(harvest_id, number), f"Staged {what}.")


def _selection(visit: Visit) -> Selection:
    names = ("url", "subtree", "host", "media_type", "status", "text", "seed")
    given = {name: visit.form.get(name, "") for name in names}
    if (outcome := visit.form.get("outcome", "")) and outcome not in tuple(UrlOutcome):
        raise Invalid(f"“{outcome[:60]}” is not an outcome. Choose from: {', '.join(UrlOutcome)}.")
    return changes.tidy(Selection(**given, outcome=UrlOutcome(outcome) if outcome else None))


@routes.post("/harvests/{harvest_id:int}/repair/prune")
def prune(visit: Visit, harvest_id: int) -> Reply:
    number, form = number_asked_for(visit, harvest_id), PruneForm(visit.form)
    with showing_errors(form):
        selection = _selection(visit)
        with visit.reading() as session:
            result = result_numbered(get_harvest(session, visit.actor, harvest_id), number).id
        counts, _ = from_afar(lambda: count_prunes(visit.core.store, result, {0: selection}, 0), {})
        if (takes := counts.get(0)) == 0:
            raise Invalid(
                f"No URL of result {number} matches, so nothing is staged. Explore shows what it holds."
            )
        with visit.writing() as session:
            staging.stage_prune(session, visit.actor, harvest_id, number, selection, takes)
        return _staged(
            visit, harvest_id, number, f"a prune of {wording.counted(takes, 'URL')}" if takes else "a prune"
        )
    return refused(visit, harvest_id, number, prune_form=form)


@routes.post("/harvests/{harvest_id:int}/repair/fetch")
def fetch(visit: Visit, harvest_id: int) -> Reply:
    number, form = number_asked_for(visit, harvest_id), FetchForm(visit.form)
    lines = (line.strip() for each in visit.form.getlist("url") for line in each.splitlines())
    urls = list(dict.fromkeys(filter(None, lines)))
    if form.validate():
        with showing_errors(form):
            if not urls:
                raise Invalid("Give a URL to fetch.", field="url")
            with visit.writing() as session:
                if_present = IfPresent(form.if_present.data)
                staging.stage_fetch(session, visit.actor, harvest_id, number, urls, if_present)
            return _staged(visit, harvest_id, number, f"a fetch of {wording.counted(len(urls), 'URL')}")
    return refused(visit, harvest_id, number, fetch_form=form)


@routes.form("/harvests/{harvest_id:int}/repair/import", takes_files=True)
def import_file(visit: Visit, harvest_id: int) -> Reply:
    number = number_asked_for(visit, harvest_id)
    form = ImportForm(visit.submitted, url=visit.query.get("url", ""))
    if visit.submitted is not None and form.validate():
        with showing_errors(form):
            file = chosen_file(visit)
            with visit.writing() as session:
                stage_import(
                    session,
                    visit.actor,
                    harvest_id,
                    number,
                    form.url.data or "",
                    file.name,
                    file.content,
                    media_type=form.media_type.data or "",
                    dated=read_time(form.dated.data or "", visit.logged_in.zone),
                    if_present=IfPresent(form.if_present.data),
                )
            return _staged(visit, harvest_id, number, "an import")
    lead = "The file is kept from the moment that it is staged. Its record says that it was not harvested."
    return form_page(
        visit, form, "Import a file", trail(harvest_id, number), button="Stage the import", lead=lead
    )


def trail(harvest_id: int, number: int) -> list[tuple[str, str]]:
    return [
        ("Harvests", "/harvests"),
        (f"No. {harvest_id}", f"/harvests/{harvest_id}"),
        (f"Repair result {number}", tool_path(harvest_id, number)),
    ]


@routes.post("/harvests/{harvest_id:int}/repair/repeat")
def repeat(visit: Visit, harvest_id: int) -> Reply:
    number = number_asked_for(visit, harvest_id)
    with visit.writing() as session:
        earlier = stage_earlier_prunes(session, visit.actor, harvest_id, number)
    what = f"{wording.counted(len(earlier.prunes), 'prune')} of harvest {earlier.harvest_id}"
    return _staged(visit, harvest_id, number, what)


@routes.post("/harvests/{harvest_id:int}/repair/undo")
def undo(visit: Visit, harvest_id: int) -> Reply:
    number = number_asked_for(visit, harvest_id)
    change = None if "all" in visit.query else visit.query.number("change")
    with visit.writing() as session:
        staging.undo(session, visit.actor, harvest_id, number, change)
    return Redirect(tool_path(harvest_id, number), "Nothing is staged now." if change is None else "Undone.")


@routes.post("/harvests/{harvest_id:int}/repair/apply")
def apply(visit: Visit, harvest_id: int) -> Reply:
    number = number_asked_for(visit, harvest_id)
    with visit.writing() as session:
        result = staging.apply(session, visit.actor, harvest_id, number, visit.form.get("note", ""))
    return Redirect(tool_path(harvest_id, result.number, "/account"))


@routes.post("/harvests/{harvest_id:int}/repair/abandon")
def abandon(visit: Visit, harvest_id: int) -> Reply:
    number = number_asked_for(visit, harvest_id)
    with visit.writing() as session:
        parent = abandoning.abandon(session, visit.actor, harvest_id, number)
    return Redirect(tool_path(harvest_id, parent.number), "The repair is given up.")
