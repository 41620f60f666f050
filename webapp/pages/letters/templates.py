"""An agency's letter templates, each edited beside its preview."""

from contextlib import suppress
from typing import Any

from wtforms import EmailField, SelectField, StringField, TextAreaField
from wtforms.validators import InputRequired

from core_server.accounts.services import user_of
from core_server.audit.services import history_of
from core_server.authority import InAgency, Privilege
from core_server.letters import templates
from core_server.letters.models import TemplateKind
from core_server.letters.placeholders import PLACEHOLDERS
from harvestry_common.errors import Invalid
from webapp.forms import RecordForm, options, showing_errors, status_of
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


class TemplateForm(RecordForm):
    name = StringField("Name", [InputRequired()])
    description = StringField("Description")
    kind = SelectField(
        "For", choices=options({each: each.label for each in TemplateKind}), default=TemplateKind.ANY.value
    )
    subject = StringField("Subject", [InputRequired()])
    body = TextAreaField(
        "Letter",
        [InputRequired()],
        description="Plain text, with placeholders in braces.",
        render_kw={"rows": 22},
    )
    sender = EmailField("From", description="If empty, the address that Harvestry's other mail comes from.")
    reply_to = EmailField("Reply to", description="If empty, the user who sends the letter.")
    cc = StringField("Cc", description="Put commas between addresses.")
    bcc = StringField("Bcc")


def _saving(visit: Visit, form: TemplateForm) -> bool:
    return bool(visit.submitted) and form.validate() and "preview" not in visit.form


def _editor(visit: Visit, form: TemplateForm, agency_id: int, **values: Any) -> Reply:
    preview = None
    if not form.errors:
        with showing_errors(form) if visit.submitted else suppress(Invalid), visit.reading() as session:
            preview = templates.preview_template(session, visit.actor, agency_id, form.values())
    return visit.page(
        "letters/template.html",
        status_of(form),
        form=form,
        preview=preview,
        placeholders=PLACEHOLDERS,
        **values,
    )


@routes.get("/templates")
def listing(visit: Visit) -> Reply:
    with visit.reading() as session:
        return visit.page(
            "letters/templates.html",
            page=templates.list_templates(session, visit.actor, visit.query.number("page", 1)),
        )


@routes.form("/templates/new")
def new(visit: Visit) -> Reply:
    """A copy belongs to the agency of its original."""
    with visit.reading() as session:
        number = visit.query.number("copy")
        original = templates.get_template(session, visit.actor, number) if number else None
        agency_id = (original or user_of(session, visit.actor)).agency_id
        visit.actor.require(Privilege.MANAGE_TEMPLATES, over=InAgency(agency_id))
        form = TemplateForm(
            visit.submitted, obj=original, subject=templates.STANDARD_SUBJECT, body=templates.STANDARD_BODY
        )
    if original and not visit.submitted:
        form.name.data = f"{original.name[:190]} (copy)"
    if _saving(visit, form):
        with showing_errors(form), visit.writing() as session:
            made = templates.create_template(session, visit.actor, agency_id, form.values())
            return Redirect(f"/templates/{made.id}", "The template is saved.")
    return _editor(visit, form, agency_id, template=None, history=[])


@routes.form("/templates/{template_id:int}")
def edit(visit: Visit, template_id: int) -> Reply:
    with visit.reading() as session:
        template = templates.get_template(session, visit.actor, template_id)
        form = TemplateForm(visit.submitted, obj=template)
        may_view = visit.actor.may(Privilege.VIEW_RECORDS, template)
        history = history_of(session, visit.actor, template) if may_view else []
    if _saving(visit, form):
        with showing_errors(form), visit.writing() as session:
            templates.change_template(session, visit.actor, template_id, form.values(), revision=form.edited)
            return Redirect(f"/templates/{template_id}", "The template is saved.")
    return _editor(visit, form, template.agency_id, template=template, history=history)


@routes.post("/templates/{template_id:int}/delete")
def delete(visit: Visit, template_id: int) -> Reply:
    with visit.writing() as session:
        templates.delete_template(session, visit.actor, template_id)
    return Redirect("/templates", "The template is deleted. The letters that were made from it are kept.")
