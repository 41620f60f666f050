"""Heritrix's templates: listing, uploading, editing, downloading, assigning and deleting them."""

import re
from pathlib import PurePath
from typing import Any

from sqlalchemy.orm import Session
from wtforms import BooleanField, FileField, Form, SelectField, StringField, TextAreaField

from core_server import text
from core_server.crawler_beans import services
from core_server.crawler_beans.models import CrawlerTemplate, checked
from core_server.profiles.services import get_profile
from core_server.profiles.templates import assign_template, profiles_to_assign
from core_server.system.records import changes_to
from harvestry_common.crawler_beans import Report
from harvestry_common.crawler_beans.converting import lacks_any, with_placeholders
from harvestry_common.crawler_beans.reading import decode, tidy
from harvestry_common.errors import Invalid
from harvestry_common.wording import counted
from webapp.forms import RecordForm, form_page, options, records, showing_errors, status_of
from webapp.profile_words import LABELS
from webapp.replies import Redirect, Reply, download
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

HOME = "/profiles/crawler-beans"
TRAIL = [("Profiles", "/profiles"), ("Heritrix templates", HOME)]


def _may_gain_placeholders(typed: str) -> bool:
    report = checked(typed)
    return report.lacks_placeholders or (not report.faults and lacks_any(typed))


class TemplateForm(RecordForm):
    file = FileField(
        "File",
        description="A crawler-beans file of up to 500 kB. It takes the place of the text below.",
        render_kw={"accept": ".cxml,.xml"},
    )
    name = StringField("Name", description="If empty, the file's name.")
    description = TextAreaField("Description", description="When to choose it.", render_kw={"rows": 2})
    convert = BooleanField(
        "Add the placeholders that it lacks",
        description="For a WCT profile, or a template that ignores settings. The profile's settings then "
        "replace its own time limit, link depth, robots policy and quotas. Its comments are not kept.",
    )
    text = TextAreaField("Text", render_kw={"spellcheck": "false", "class": "patterns", "wrap": "off"})

    report = Report()

    def checked_values(self, visit: Visit) -> dict[str, Any]:
        """A file with faults is put in the text field, to be corrected there."""
        if upload := visit.form.uploads.get("file"):
            self.text.data = decode(upload.content)
            self.name.data = (self.name.data or "").strip() or PurePath(upload.name).stem
        if not (typed := tidy(self.text.data or "")).strip():
            raise Invalid("Choose a file that is not empty, or paste its text.", field="file")
        if self.convert.data and _may_gain_placeholders(typed):
            self.text.data = typed = with_placeholders(typed)
        self.report = checked(typed)
        if faults := self.report.faults:
            raise Invalid(f"Nothing is saved yet, because the template has {counted(len(faults), 'fault')}.")
        return {"name": self.name.data or "", "description": self.description.data or "", "text": typed}


class AssignForm(Form):
    profile_id = SelectField(
        "Profile", coerce=int, description="Heritrix becomes its harvester, and this replaces any template."
    )


class ChoiceForm(Form):
    template_id = SelectField(
        "Template", coerce=int, description="With a template, Heritrix becomes the profile's harvester."
    )


@routes.get(HOME)
def listing(visit: Visit) -> Reply:
    with visit.reading() as session:
        page = services.list_templates(session, visit.actor, visit.query.number("page"))
        used = [profile.template_id for profile, _ in profiles_to_assign(session, visit.actor)]
        return visit.page("crawler_beans/list.html", page=page, used=used)


def _editor(visit: Visit, form: TemplateForm, title: str, trail: list[tuple[str, str]], lead: str) -> Reply:
    return visit.page(
        "crawler_beans/form.html", status_of(form), form=form, title=title, trail=trail, lead=lead
    )


@routes.form(f"{HOME}/new", takes_files=True)
def new(visit: Visit) -> Reply:
    visit.actor.require_everywhere(services.PRIVILEGE)
    form = TemplateForm(visit.submitted)
    if visit.submitted and form.validate():
        with showing_errors(form):
            values = form.checked_values(visit)
            with visit.writing() as session:
                template = services.add_template(session, visit.actor, **values)
                return Redirect(f"{HOME}/{template.id}", "The template is checked and saved.")
    lead = "A template can run any Java code on the agents. Add only one that you trust."
    return _editor(visit, form, "New template", TRAIL, lead)


@routes.form(HOME + "/{template_id:int}/edit", takes_files=True)
def edit(visit: Visit, template_id: int) -> Reply:
    with visit.reading() as session:
        template = services.get_template(session, visit.actor, template_id)
        form = TemplateForm(visit.submitted, obj=template, text=template.current.text)
    home = f"{HOME}/{template_id}"
    if visit.submitted and form.validate():
        with showing_errors(form):
            values = form.checked_values(visit)
            with visit.writing() as session:
                saved = services.change_template(
                    session, visit.actor, template_id, revision=form.edited, **values
                )
                return Redirect(home, f"The template is saved, as version {saved.version}.")
    lead = "A changed text makes a new version. Harvests that have started keep the one that they had."
    return _editor(visit, form, "Edit the template", [*TRAIL, (template.name, home)], lead)


def _tab(visit: Visit, session: Session, template: CrawlerTemplate, name: str, **values: Any) -> Reply:
    users = [each for each in profiles_to_assign(session, visit.actor) if each[0].template_id == template.id]
    return visit.page(f"crawler_beans/{name}.html", record=template, trail=TRAIL, users=users, **values)


@routes.get(HOME + "/{template_id:int}")
def overview(visit: Visit, template_id: int) -> Reply:
    with visit.reading() as session:
        template = services.get_template(session, visit.actor, template_id)
        return _tab(visit, session, template, "overview", report=template.current.report, labels=LABELS)


@routes.get(HOME + "/{template_id:int}/versions")
def versions(visit: Visit, template_id: int) -> Reply:
    with visit.reading() as session:
        return _tab(visit, session, services.get_template(session, visit.actor, template_id), "versions")


@routes.get(HOME + "/{template_id:int}/history")
def history(visit: Visit, template_id: int) -> Reply:
    with visit.reading() as session:
        template = services.get_template(session, visit.actor, template_id)
        return _tab(visit, session, template, "history", history=changes_to(session, template))


@routes.get(HOME + "/versions/{version_id:int}/download")
def download_version(visit: Visit, version_id: int) -> Reply:
    with visit.reading() as session:
        version = services.get_version(session, visit.actor, version_id)
        content = version.text.encode()
    name = "-".join(re.findall("[a-z0-9_]+", text.folded(version.name)))[:80] or "template"
    return download(content, "application/octet-stream", f"{name}-v{version.version}.cxml")


@routes.form(HOME + "/{template_id:int}/assign")
def assign(visit: Visit, template_id: int) -> Reply:
    form, home = AssignForm(visit.submitted), f"{HOME}/{template_id}"
    with visit.reading() as session:
        template = services.get_template(session, visit.actor, template_id)
        profiles = profiles_to_assign(session, visit.actor)
        form.profile_id.choices = options({each.id: f"{each} ({agency})" for each, agency in profiles})
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            profile = assign_template(session, visit.actor, form.profile_id.data, template_id)
            return Redirect(home, f"Harvests with “{profile}” now run in Heritrix with this template.")
    return form_page(
        visit,
        form,
        "Assign the template",
        [*TRAIL, (template.name, home)],
        button="Assign",
        help="crawler-beans",
    )


@routes.form("/profiles/{profile_id:int}/template")
def choose(visit: Visit, profile_id: int) -> Reply:
    with visit.reading() as session:
        templates = services.all_templates(session, visit.actor)
        profile = get_profile(session, visit.actor, profile_id)
        form, home = ChoiceForm(visit.submitted, obj=profile), f"/profiles/{profile_id}"
        form.template_id.choices = records(templates, none="None: the profile's settings alone")
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            saved = assign_template(session, visit.actor, profile_id, form.template_id.data or None)
            return Redirect(
                home, "The template is assigned." if saved.template else "The profile has no template."
            )
    trail = [("Profiles", "/profiles"), (profile.name, home)]
    lead = "Templates are added under Heritrix templates, in the list of profiles."
    return form_page(visit, form, "Choose a template", trail, lead=lead, help="crawler-beans")


@routes.post(HOME + "/{template_id:int}/delete")
def delete(visit: Visit, template_id: int) -> Reply:
    with visit.writing() as session:
        services.delete_template(session, visit.actor, template_id)
    return Redirect(HOME, "The template is deleted.")
