"""One short form, from an address to a target that is nominated or approved, and scheduled."""

from hashlib import sha256

from sqlalchemy.orm import Session
from wtforms import BooleanField, HiddenField, SelectField, StringField

from core_server.accounts.services import user_of
from core_server.authority import Actor, Privilege
from core_server.planning.services import add_schedule
from core_server.profiles.choosing import profiles_to_offer
from core_server.schedules.models import Frequency
from core_server.schedules.timetables import read_timetable
from core_server.selection.lifecycle import TargetAction, move_target
from core_server.selection.targets import create_target
from core_server.targets.addresses import clean_seeds, targets_sharing
from core_server.targets.gates import approval_refusal
from core_server.targets.models import Target
from harvestry_common.errors import Conflict, Invalid
from webapp.forms import options, records, showing_errors, status_of
from webapp.pages.targets.forms import SeedsForm, note_field
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.timetable_form import FREQUENCIES
from webapp.visit import Visit

routes = Routes()

_PRESETS = {each.value: label for each, label in FREQUENCIES.items() if each is not Frequency.CUSTOM}


class NewTargetForm(SeedsForm):
    name = StringField("Name", description="If empty, it is named for its address.")
    schedule = SelectField(
        "Schedule",
        choices=options({"": "None for now"} | _PRESETS),
        default="",
        description="At 21:00, from tomorrow. You can change that under Schedules.",
    )
    run_on_approval = BooleanField("Harvest it once, as soon as it is approved")
    description = note_field("Description", "What it is, and why it should be collected.")
    profile_id = SelectField("Profile", coerce=int, default=0)
    warned_of = HiddenField()


@routes.form("/targets/new")
def new_target(visit: Visit) -> Reply:
    visit.actor.require(Privilege.CREATE_TARGET)
    form = NewTargetForm(visit.submitted, seeds=visit.query.get("seeds", ""))
    with visit.reading() as session:
        agency_id = user_of(session, visit.actor).agency_id
        form.offer_permissions(session, agency_id)
        default, *others = profiles_to_offer(session, visit.actor, agency_id)
        form.profile_id.choices = records(others, none=default.name)
    sharing: dict[str, list[Target]] = {}
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            if not (sharing := _unheeded_sharing(session, visit.actor, form)):
                target = _create(session, visit.actor, form, visit.form.get("action", ""))
                return Redirect(target.path, f"The target is saved, and is {target.state}.")
    return visit.page("targets/new.html", status_of(form), form=form, sharing=sharing)


def _unheeded_sharing(session: Session, actor: Actor, form: NewTargetForm) -> dict[str, list[Target]]:
    """The warning comes once for the same seeds."""
    urls = clean_seeds(form.seeds_and_links()["seeds"])
    heeded, form.warned_of.data = form.warned_of.data, sha256(repr(urls).encode()).hexdigest()
    return {} if heeded == form.warned_of.data else targets_sharing(session, actor, urls)


def _create(session: Session, actor: Actor, form: NewTargetForm, action: str) -> Target:
    target = create_target(
        session,
        actor,
        name=form.name.data or "",
        profile_id=form.profile_id.data,
        description=form.description.data,
        run_on_approval=form.run_on_approval.data,
        **form.seeds_and_links(),
    )
    if form.schedule.data:
        timetable = read_timetable(form.schedule.data, zone=target.agency.zone, today=target.agency.today)
        add_schedule(session, actor, target.id, timetable)
    if action in (TargetAction.NOMINATE, TargetAction.APPROVE):
        try:
            move_target(session, actor, target.id, TargetAction(action))
        except Conflict as error:
            refusal = approval_refusal(target) or error
            raise Invalid(
                f"{refusal} Or save the target now, and approve it later.", field="permission"
            ) from None
    return target
