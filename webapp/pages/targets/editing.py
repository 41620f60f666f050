"""The forms that change a target's details, profile and owner, or copy it."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from wtforms import BooleanField, Form, SelectField, StringField
from wtforms.validators import InputRequired

from core_server.accounts.services import colleagues
from core_server.authority import Privilege
from core_server.profiles.choosing import profiles_to_offer
from core_server.selection.copying import copy_target, target_to_copy
from core_server.selection.groups import change_group, own_name
from core_server.selection.ownership import give_target
from core_server.selection.targets import change_target
from core_server.targets.finding import get_target, target_to_change
from core_server.targets.lifecycle import UNDECIDED
from core_server.targets.models import HARVEST_TYPES, SELECTION_TYPES
from webapp.forms import form_page, records, showing_errors
from webapp.pages.targets.forms import DetailsForm, note_field, offer_terms, trail_to
from webapp.profile_form import OverridesForm
from webapp.profile_words import SECTIONS
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


class TargetForm(DetailsForm):
    run_on_approval = BooleanField("Harvest it once, as soon as it is approved and permitted")
    selection_type = SelectField("Selection type", default="")
    selection_note = note_field("Selection note", "Why it was chosen.")
    evaluation_note = note_field("Evaluation note", "What it is worth, and how well it harvests.")
    harvest_type = SelectField("Harvest type", default="")

    sections: ClassVar[Mapping[str, Sequence[str]]] = {
        "General": [
            "name",
            "description",
            "reference",
            "run_on_approval",
            "may_start_early",
            "repeat_prunes",
        ],
        "Selection": [
            "selection_type",
            "harvest_type",
            "selection_note",
            "evaluation_note",
            "note_to_archivists",
        ],
        **DetailsForm.SHARED_SECTIONS,
    }


class TargetProfileForm(OverridesForm):
    profile_id = SelectField("Profile", coerce=int, description="The settings below override it.")
    profile_note = note_field("Profile note", "Why it needs these settings.")

    sections: ClassVar[Mapping[str, Sequence[str]]] = {"Profile": ["profile_id", "profile_note"], **SECTIONS}


class OwnerForm(Form):
    owner_id = SelectField("New owner", coerce=int)


class CopyForm(Form):
    name = StringField("Name of the copy", [InputRequired()])


@routes.form("/targets/{target_id:int}/edit")
def edit(visit: Visit, target_id: int) -> Reply:
    with visit.reading() as session:
        target = target_to_change(session, visit.actor, target_id, lock=False)
        if target.is_group:
            return Redirect(f"{target.path}/edit")
        form = TargetForm(visit.submitted, target)
    offer_terms(form.selection_type, SELECTION_TYPES)
    offer_terms(form.harvest_type, HARVEST_TYPES)
    if target.state not in UNDECIDED and not target.run_on_approval:
        del form["run_on_approval"]
    if visit.query.get("open"):
        form.unfolded = len(form.sections)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            change_target(session, visit.actor, target_id, revision=form.edited, **form.details())
            return Redirect(target.path, "The target is saved.")
    return form_page(visit, form, "Edit the target", trail_to(target))


@routes.form("/targets/{target_id:int}/profile")
def profile(visit: Visit, target_id: int) -> Reply:
    with visit.reading() as session:
        target = target_to_change(session, visit.actor, target_id, lock=False)
        form = TargetProfileForm.of(visit.submitted, target)
        form.profile_id.choices = records(
            profiles_to_offer(session, visit.actor, target.agency_id, target.profile)
        )
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            (change_group if target.is_group else change_target)(
                session,
                visit.actor,
                target_id,
                revision=form.edited,
                profile_id=form.profile_id.data,
                profile_note=form.profile_note.data,
                overrides=form.overrides(),
            )
            return Redirect(target.path, "The settings are saved, for the harvests that have not started.")
    lead = "Leave a setting empty to follow the profile."
    return form_page(
        visit, form, "Profile and overrides", trail_to(target), lead=lead, help="targets#profile"
    )


@routes.form("/targets/{target_id:int}/owner")
def owner(visit: Visit, target_id: int) -> Reply:
    with visit.reading() as session:
        target = get_target(session, visit.actor, target_id)
        users = colleagues(session, target.agency_id)
    if not visit.actor.may(Privilege.GIVE_OWNERSHIP, over=target):
        visit.actor.require(Privilege.TAKE_OWNERSHIP, over=target)
        users = [each for each in users if each.id == visit.actor.user_id]
    form = OwnerForm(visit.submitted, obj=target)
    form.owner_id.choices = records(users)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            given = give_target(session, visit.actor, target_id, form.owner_id.data)
            in_sight = visit.actor.may(Privilege.VIEW_RECORDS, over=given)
            return Redirect(
                given.path if in_sight else f"/{given.noun}s", f"It now belongs to {given.owner}."
            )
    lead = "The present owner's schedules and coming harvests go with it. Both people are told."
    return form_page(visit, form, "Change the owner", trail_to(target), button="Change the owner", lead=lead)


@routes.form("/targets/{target_id:int}/copy")
def copy(visit: Visit, target_id: int) -> Reply:
    with visit.reading() as session:
        original = target_to_copy(session, visit.actor, target_id)
        form = CopyForm(visit.submitted, name=f"Copy of {own_name(session, original)}"[:200])
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            return Redirect(
                copy_target(session, visit.actor, target_id, form.name.data or "").path, "This is the copy."
            )
    kept = "members" if original.is_group else "seeds and their permissions"
    lead = f"The copy is yours. It keeps the {kept}, the settings and the schedules, but not the Dublin Core."
    return form_page(visit, form, f"Copy the {original.noun}", trail_to(original), button="Copy", lead=lead)
