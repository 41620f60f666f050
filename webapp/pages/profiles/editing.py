"""Making, changing and deleting profiles."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from wtforms import BooleanField, FileField, Form, SelectField, StringField, TextAreaField
from wtforms.validators import InputRequired

from core_server.authority import Privilege
from core_server.profiles import services, usage
from core_server.profiles.choosing import LEVELS
from core_server.profiles.exchange import import_profile, is_xml
from harvestry_common.errors import Conflict, Invalid
from harvestry_common.wording import counted
from webapp.agency_choice import choose_agency, in_agency
from webapp.forms import RecordForm, chosen_file, form_page, options, records, showing_errors
from webapp.profile_form import ProfileForm
from webapp.profile_words import SECTIONS, as_typed
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


class WholeProfileForm(RecordForm, ProfileForm):
    name = StringField("Name", [InputRequired()])
    description = TextAreaField("Description", description="When to choose it.", render_kw={"rows": 2})
    level = SelectField(
        "Level",
        choices=options({level: f"Level {level}" for level in LEVELS}),
        coerce=int,
        default=1,
        description="Users may choose the profiles up to the level that their roles allow.",
    )
    active = BooleanField(
        "Active", default=True, description="An inactive profile is not offered, but its targets keep it."
    )

    sections: ClassVar[Mapping[str, Sequence[str]]] = {
        "Profile": ["name", "description", "level", "active"],
        **SECTIONS,
    }

    def values(self) -> dict[str, Any]:
        details = {name: self[name].data for name in self.sections["Profile"]}
        return details | {"settings": self.profile().model_dump(mode="json")}


class ImportForm(Form):
    file = FileField("Profile file", render_kw={"accept": ".json,.xml,.cxml"})
    name = StringField("Name", description="If empty, the name in the file, or else the file's.")
    as_template = BooleanField(
        "Also keep it as a template",
        description="For WCT's Heritrix 3 profiles. Heritrix then runs the whole of it, not only what maps.",
    )


class TransferForm(Form):
    successor_id = SelectField("Transfer them to", coerce=int, description="Each keeps its own overrides.")


@routes.form("/profiles/new")
def new(visit: Visit) -> Reply:
    with visit.reading() as session:
        agency = choose_agency(visit, session, Privilege.MANAGE_PROFILES)
        form = WholeProfileForm(visit.submitted)
        form.offer_harvesters(session)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            profile = services.create_profile(session, visit.actor, agency.id, **form.values())
            return Redirect(f"/profiles/{profile.id}", "The profile is created.")
    trail = [("Profiles", in_agency(visit, "/profiles", agency.id))]
    return form_page(visit, form, "New profile", trail, lead=f"For {agency.name}.")


@routes.form("/profiles/import", takes_files=True)
def import_file(visit: Visit) -> Reply:
    with visit.reading() as session:
        agency = choose_agency(visit, session, Privilege.MANAGE_PROFILES)
    form = ImportForm(visit.submitted)
    if not visit.actor.may_everywhere(Privilege.MANAGE_CRAWLER_BEANS):
        del form.as_template
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            upload = chosen_file(visit)
            profile = import_profile(
                session,
                visit.actor,
                agency.id,
                upload.content,
                name=form.name.data or "",
                file_name=upload.name,
                as_template=bool(form.data.get("as_template")),
            )
            if is_xml(upload.content):
                saying = "The profile is imported. Its history says what has no setting here."
                return Redirect(f"/profiles/{profile.id}/history", saying)
            return Redirect(f"/profiles/{profile.id}", "The profile is imported.")
    trail = [("Profiles", in_agency(visit, "/profiles", agency.id))]
    lead = f"A file exported from Harvestry or the Web Curator Tool becomes a new profile of {agency.name}."
    return form_page(visit, form, "Import a profile", trail, button="Import", lead=lead)


@routes.form("/profiles/{profile_id:int}/edit")
def edit(visit: Visit, profile_id: int) -> Reply:
    with visit.reading() as session:
        profile = services.get_profile(session, visit.actor, profile_id)
        settings = as_typed(services.complete(profile.settings))
        form = WholeProfileForm(visit.submitted, obj=profile, data=settings)
        form.offer_harvesters(session, settings["harvester"])
        form.mark_ignored(profile.template_for(settings))
    home = f"/profiles/{profile_id}"
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            saved = services.change_profile(
                session, visit.actor, profile_id, revision=form.edited, **form.values()
            )
            return Redirect(home, f"The profile is saved, as version {saved.version}.")
    trail = [("Profiles", in_agency(visit, "/profiles", profile.agency_id)), (profile.name, home)]
    lead = "Changed settings make a new version. Harvests that have started keep the settings that they had."
    return form_page(visit, form, "Edit the profile", trail, lead=lead)


@routes.form("/profiles/{profile_id:int}/transfer")
def transfer(visit: Visit, profile_id: int) -> Reply:
    home = f"/profiles/{profile_id}"
    with visit.reading() as session:
        profile = services.get_profile(session, visit.actor, profile_id)
        form, successors = TransferForm(visit.submitted), usage.successors_of(session, profile)
        form.successor_id.choices = records(
            successors, none="" if successors else "No other profile is active"
        )
        count = usage.target_counts(session, [profile])[profile.id]
        domains = len(usage.configured_domains(session, profile))
    also = f" and {counted(domains, 'domain')}" if domains else ""
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            moved = usage.transfer_targets(session, visit.actor, profile_id, form.successor_id.data)
            return Redirect(home, f"Transferred {counted(moved, 'target')}{also}.")
    trail = [("Profiles", in_agency(visit, "/profiles", profile.agency_id)), (profile.name, home)]
    lead = f"This profile is used by {counted(count, 'target')}{also}, counting groups."
    return form_page(visit, form, "Transfer its targets", trail, button="Transfer", lead=lead)


@routes.post("/profiles/{profile_id:int}/default")
def make_default(visit: Visit, profile_id: int) -> Reply:
    with visit.writing() as session:
        services.make_default(session, visit.actor, profile_id)
    return Redirect(f"/profiles/{profile_id}", "New targets now get this profile.")


@routes.post("/profiles/{profile_id:int}/copy")
def copy(visit: Visit, profile_id: int) -> Reply:
    with visit.writing() as session:
        made = services.copy_profile(session, visit.actor, profile_id)
    return Redirect(f"/profiles/{made.id}/edit", "The copy is made. Give it a name and its own settings.")


@routes.post("/profiles/{profile_id:int}/versions/{version:int}/restore")
def restore(visit: Visit, profile_id: int, version: int) -> Reply:
    try:
        with visit.writing() as session:
            profile = services.restore_version(session, visit.actor, profile_id, version)
    except Invalid as error:
        raise Conflict(f"Version {version} cannot be restored. {error}") from None
    saying = f"Version {profile.version} has the settings of version {version}."
    return Redirect(f"/profiles/{profile_id}/versions", saying)


@routes.post("/profiles/{profile_id:int}/delete")
def delete(visit: Visit, profile_id: int) -> Reply:
    with visit.writing() as session:
        profile = usage.delete_profile(session, visit.actor, profile_id)
    return Redirect(in_agency(visit, "/profiles", profile.agency_id), "The profile is deleted.")
