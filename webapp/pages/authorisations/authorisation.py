"""One authorisation: its tabs, and what can be done to it."""

from core_server.annotations.services import annotations_of
from core_server.audit.services import history_of
from core_server.authorisations import recording
from core_server.authorisations.filters import STANDINGS
from core_server.authorisations.services import get_authorisation
from core_server.authority import Privilege
from webapp.forms import form_page, showing_errors
from webapp.pages.authorisations.forms import AuthorisationForm
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()
HOME = "/authorisations/{authorisation_id:int}"


@routes.get(HOME)
def overview(visit: Visit, authorisation_id: int) -> Reply:
    with visit.reading() as session:
        found = get_authorisation(session, visit.actor, authorisation_id)
        return visit.page("authorisations/authorisation.html", authorisation=found, standings=STANDINGS)


@routes.get(f"{HOME}/annotations")
def annotations(visit: Visit, authorisation_id: int) -> Reply:
    with visit.reading() as session:
        found = get_authorisation(session, visit.actor, authorisation_id)
        notes = annotations_of(session, visit.actor, found)
        return visit.page("authorisations/authorisation.html", authorisation=found, annotations=notes)


@routes.get(f"{HOME}/history")
def history(visit: Visit, authorisation_id: int) -> Reply:
    with visit.reading() as session:
        found = get_authorisation(session, visit.actor, authorisation_id)
        entries = [
            each
            for record in (found, *found.permissions)
            for each in history_of(session, visit.actor, record)
        ]
        entries.sort(key=lambda each: -each.id)
        return visit.page("authorisations/authorisation.html", authorisation=found, history=entries[:500])


@routes.form(f"{HOME}/edit")
def edit(visit: Visit, authorisation_id: int) -> Reply:
    home = f"/authorisations/{authorisation_id}"
    with visit.reading() as session:
        found = get_authorisation(session, visit.actor, authorisation_id, Privilege.MODIFY_AUTHORISATION)
        form = AuthorisationForm(visit.submitted, obj=found)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            recording.change_authorisation(
                session, visit.actor, authorisation_id, form.values(), revision=form.edited
            )
            return Redirect(home, "The authorisation is saved.")
    trail = [("Authorisations", "/authorisations"), (found.title, home)]
    return form_page(
        visit,
        form,
        "Edit the authorisation",
        trail,
        lead="Patterns, agents and dates belong to its permissions.",
    )


@routes.post(f"{HOME}/copy")
def copy(visit: Visit, authorisation_id: int) -> Reply:
    with visit.writing() as session:
        made = recording.copy_authorisation(session, visit.actor, authorisation_id)
    return Redirect(
        f"/authorisations/{made.id}", "This is the copy. Its permissions are pending, and have no seeds."
    )


@routes.post(f"{HOME}/disable")
def disable(visit: Visit, authorisation_id: int) -> Reply:
    with visit.writing() as session:
        recording.set_active(session, visit.actor, authorisation_id, False)
    return Redirect(f"/authorisations/{authorisation_id}")


@routes.post(f"{HOME}/enable")
def enable(visit: Visit, authorisation_id: int) -> Reply:
    with visit.writing() as session:
        recording.set_active(session, visit.actor, authorisation_id, True)
    return Redirect(f"/authorisations/{authorisation_id}", "The authorisation is enabled.")
