"""An agency's reasons for rejection."""

from wtforms import BooleanField, StringField
from wtforms.validators import InputRequired

from core_server.authority import Privilege
from core_server.system import reasons
from core_server.system.records import changes_to
from webapp.agency_choice import choose_agency, in_agency
from webapp.forms import RecordForm, form_page, showing_errors
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


class ReasonForm(RecordForm):
    name = StringField(
        "Reason", [InputRequired()], description="As curators will see it, and reports count it."
    )
    for_targets = BooleanField("Offer it for rejecting a target", default=True)
    for_harvests = BooleanField("Offer it for rejecting a harvest", default=True)


@routes.get("/reasons")
def listing(visit: Visit) -> Reply:
    with visit.reading() as session:
        agency = choose_agency(visit, session, Privilege.MANAGE_REASONS)
        page = reasons.list_reasons(session, visit.actor, agency.id, visit.query.number("page"))
        return visit.page("system/reasons.html", agency=agency, page=page)


@routes.form("/reasons/new")
def new(visit: Visit) -> Reply:
    with visit.reading() as session:
        agency = choose_agency(visit, session, Privilege.MANAGE_REASONS)
    form, home = ReasonForm(visit.submitted), in_agency(visit, "/reasons", agency.id)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            reasons.create_reason(session, visit.actor, agency.id, **form.values())
            return Redirect(home, "The reason is added.")
    return form_page(visit, form, "New reason", [("Reasons", home)], lead=f"For {agency.name}.")


@routes.form("/reasons/{reason_id:int}")
def edit(visit: Visit, reason_id: int) -> Reply:
    with visit.reading() as session:
        reason = reasons.get_reason(session, visit.actor, reason_id)
    form, home = ReasonForm(visit.submitted, obj=reason), in_agency(visit, "/reasons", reason.agency_id)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            reasons.change_reason(session, visit.actor, reason_id, **form.values(), revision=form.edited)
            return Redirect(home, "The reason is saved.")
    lead = "A new wording also shows on whatever was rejected for this reason before."
    return form_page(visit, form, "Edit the reason", [("Reasons", home)], lead=lead)


@routes.get("/reasons/{reason_id:int}/history")
def history(visit: Visit, reason_id: int) -> Reply:
    with visit.reading() as session:
        reason = reasons.get_reason(session, visit.actor, reason_id)
        trail = [("Reasons", in_agency(visit, "/reasons", reason.agency_id))]
        return visit.page(
            "system/history.html", record=reason, trail=trail, history=changes_to(session, reason)
        )


_ACTIONS = {
    "retire": (reasons.retire_reason, "The reason is retired, and no longer offered."),
    "reinstate": (reasons.reinstate_reason, "The reason is offered again."),
    "delete": (reasons.delete_reason, "The reason is deleted."),
}


def _act(visit: Visit, reason_id: int) -> Reply:
    service, saying = _ACTIONS[visit.path.rpartition("/")[2]]
    with visit.writing() as session:
        agency_id = reasons.get_reason(session, visit.actor, reason_id).agency_id
        service(session, visit.actor, reason_id)
    return Redirect(in_agency(visit, "/reasons", agency_id), saying)


for _action in _ACTIONS:
    routes.post(f"/reasons/{{reason_id:int}}/{_action}")(_act)
