"""The global trap lists."""

from core_server.importing.restrictions import read_expressions
from core_server.restrictions import trap_lists
from core_server.restrictions.editions import require_keeper
from webapp.forms import form_page, showing_errors
from webapp.pages.restrictions.entries import SOON
from webapp.pages.restrictions.forms import TrapListForm
from webapp.replies import Redirect, Reply, download
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

LIST = "/restrictions/traps"
HOME = f"{LIST}/{{list_id:int}}"
TRAIL = [("Trap lists", LIST)]
HELP = "restrictions#trap-lists"


@routes.get(LIST)
def listing(visit: Visit) -> Reply:
    with visit.reading() as session:
        found = trap_lists.list_trap_lists(session, visit.actor, visit.query.words("q"))
        return visit.page("restrictions/traps.html", lists=found)


def _take_file(visit: Visit, form: TrapListForm) -> None:
    """Into the field, where a refusal's line number can be looked up, and the line mended."""
    if file := visit.form.uploads.get("file"):
        parts = ((form.lines.data or "").strip(), read_expressions(file.content))
        form.lines.data = "\n".join(filter(None, parts))


@routes.form(f"{LIST}/new", takes_files=True)
def new(visit: Visit) -> Reply:
    require_keeper(visit.actor)
    form = TrapListForm(visit.submitted)
    if visit.submitted and form.validate():
        with showing_errors(form):
            _take_file(visit, form)
            with visit.writing() as session:
                trap_lists.create_trap_list(session, visit.actor, **form.details())
            return Redirect(LIST, f"The trap list is saved. {SOON}")
    return form_page(visit, form, "New trap list", TRAIL, help=HELP)


@routes.form(HOME, takes_files=True)
def edit(visit: Visit, list_id: int) -> Reply:
    with visit.reading() as session:
        form = TrapListForm(visit.submitted, obj=trap_lists.get_trap_list(session, visit.actor, list_id))
    if visit.submitted and form.validate():
        with showing_errors(form):
            _take_file(visit, form)
            with visit.writing() as session:
                trap_lists.change_trap_list(
                    session, visit.actor, list_id, revision=form.edited, **form.details()
                )
            return Redirect(LIST, f"The trap list is saved. {SOON}")
    return form_page(visit, form, "Edit the trap list", TRAIL, help=HELP)


@routes.get(f"{HOME}/export")
def export(visit: Visit, list_id: int) -> Reply:
    with visit.reading() as session:
        lines = trap_lists.get_trap_list(session, visit.actor, list_id).lines
    return download(f"{lines}\n".encode(), "text/plain; charset=utf-8", f"trap-list-{list_id}.txt")


@routes.post(f"{HOME}/on")
@routes.post(f"{HOME}/off")
def switch(visit: Visit, list_id: int) -> Reply:
    position = visit.path.rpartition("/")[2]
    with visit.writing() as session:
        trap_lists.switch_trap_list(session, visit.actor, list_id, on=position == "on")
    return Redirect(LIST, f"The trap list is switched {position}. {SOON}")


@routes.post(f"{HOME}/delete")
def delete(visit: Visit, list_id: int) -> Reply:
    with visit.writing() as session:
        trap_lists.delete_trap_list(session, visit.actor, list_id)
    return Redirect(LIST, f"The trap list is deleted. {SOON}")
