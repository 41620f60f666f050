"""An agency's flags."""

from wtforms import ColorField, StringField
from wtforms.validators import InputRequired

from core_server.authority import Privilege
from core_server.system import flags
from core_server.system.records import changes_to
from harvestry_common.wording import counted
from webapp.agency_choice import choose_agency, in_agency
from webapp.forms import RecordForm, form_page, showing_errors
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


class FlagForm(RecordForm):
    name = StringField("Name", [InputRequired()], description="What the flag means, such as Needs a patch.")
    colour = ColorField("Colour", default="#b9862f", description="The name is always shown beside it.")


@routes.get("/flags")
def listing(visit: Visit) -> Reply:
    with visit.reading() as session:
        agency = choose_agency(visit, session, Privilege.MANAGE_FLAGS)
        page = flags.list_flags(session, visit.actor, agency.id, visit.query.number("page"))
        return visit.page("flags/list.html", agency=agency, page=page)


@routes.form("/flags/new")
def new(visit: Visit) -> Reply:
    with visit.reading() as session:
        agency = choose_agency(visit, session, Privilege.MANAGE_FLAGS)
    form, home = FlagForm(visit.submitted), in_agency(visit, "/flags", agency.id)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            flags.create_flag(session, visit.actor, agency.id, **form.values())
            return Redirect(home, "The flag is added.")
    return form_page(visit, form, "New flag", [("Flags", home)], lead=f"For {agency.name}.")


@routes.form("/flags/{flag_id:int}")
def edit(visit: Visit, flag_id: int) -> Reply:
    with visit.reading() as session:
        flag = flags.get_flag(session, visit.actor, flag_id)
    form, home = FlagForm(visit.submitted, obj=flag), in_agency(visit, "/flags", flag.agency_id)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            flags.change_flag(session, visit.actor, flag_id, **form.values(), revision=form.edited)
            return Redirect(home, "The flag is saved.")
    return form_page(visit, form, "Edit the flag", [("Flags", home)])


@routes.get("/flags/{flag_id:int}/history")
def history(visit: Visit, flag_id: int) -> Reply:
    with visit.reading() as session:
        flag = flags.get_flag(session, visit.actor, flag_id)
        trail = [("Flags", in_agency(visit, "/flags", flag.agency_id))]
        return visit.page("system/history.html", record=flag, trail=trail, history=changes_to(session, flag))


@routes.post("/flags/{flag_id:int}/delete")
def delete(visit: Visit, flag_id: int) -> Reply:
    with visit.writing() as session:
        agency_id = flags.get_flag(session, visit.actor, flag_id).agency_id
        count = flags.delete_flag(session, visit.actor, flag_id)
    saying = (
        f"The flag is deleted, and taken off {counted(count, 'harvest')}."
        if count
        else "The flag is deleted."
    )
    return Redirect(in_agency(visit, "/flags", agency_id), saying)
