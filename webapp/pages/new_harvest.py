"""One form, from an address to a running harvest."""

from contextlib import suppress
from http import HTTPStatus
from uuid import NAMESPACE_URL, uuid4, uuid5

from sqlalchemy.orm import Session
from wtforms import HiddenField, SelectField, StringField, TextAreaField

from core_server.accounts.services import user_of
from core_server.authorisations.services import Consent, permissions_covering, permissions_to_offer
from core_server.authorisations.site_exclusions import exclusion_warning
from core_server.authority import Actor, Privilege
from core_server.harvests.finding import find_harvest
from core_server.harvests.models import Harvest
from core_server.profiles.choosing import default_profile
from core_server.selection.quick_harvest import HarvestRequest, harvest_seeds, may_approve_own, own_target
from core_server.targets.addresses import clean_seeds
from core_server.targets.models import Target, TargetState
from harvestry_common.errors import Invalid
from webapp.forms import options, showing_errors
from webapp.pages.authorisations.forms import ConsentFields
from webapp.profile_form import ProfileForm
from webapp.profile_words import as_typed
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

NEW, ANY = "new", "any"


class HarvestForm(ProfileForm, ConsentFields):
    nonce = HiddenField(default=lambda: uuid4().hex)
    seeds = TextAreaField("Website address", description="For several seeds, put each on its own line.")
    name = StringField("Name", description="What to call the target. If empty, it is named for its address.")
    permission = SelectField("Permission", description="Nothing is harvested without one.")
    patterns = TextAreaField(
        "Covers",
        description="One to a line: example.org, *.example.org or example.org/folder. If empty, the seeds' "
        "hosts.",
    )

    # These are set on the target's own page, and a harvest from here leaves them as they are.
    exclude = include = None  # type: ignore[assignment]

    def offer_permissions(self, session: Session, actor: Actor) -> None:
        labels = {NEW: "Record a new permission"} if actor.may(Privilege.CONFIRM_PERMISSION) else {}
        offered = {str(each.id): str(each) for each in permissions_to_offer(session, actor)}
        if offered or not labels or not may_approve_own(actor):
            labels |= {ANY: "Whichever recorded permissions cover the seeds"} | offered
        self.permission.choices = options(labels)

    def seed_lines(self) -> list[str]:
        return (self.seeds.data or "").splitlines()

    def chosen_permission(self) -> Consent | int | None:
        if self.permission.data != NEW:
            return None if self.permission.data == ANY else int(self.permission.data)
        return self.consent((self.patterns.data or "").replace(",", " ").split())


@routes.get("/harvests/new")
def harvest_form(visit: Visit) -> Reply:
    visit.actor.require(Privilege.CREATE_TARGET)
    with visit.reading() as session:
        typed, seeds = visit.query.get("seeds", ""), []
        with suppress(Invalid):
            seeds = clean_seeds(typed.splitlines())
        known = own_target(session, visit.actor, "", seeds) if seeds else None
        usual = known or default_profile(session, user_of(session, visit.actor).agency_id)
        form = HarvestForm(data=as_typed(usual.settings), seeds=typed)
        form.mark_ignored(
            (usual.profile if isinstance(usual, Target) else usual).template_for(usual.settings)
        )
        form.offer_permissions(session, visit.actor)
        form.offer_harvesters(session, usual.settings.get("harvester", ""))
        if seeds and all(permissions_covering(session, visit.actor, url) for url in seeds):
            form.permission.data = ANY
        excluded = exclusion_warning(session, user_of(session, visit.actor).agency_id, seeds)
        nominates = not may_approve_own(visit.actor)
        return visit.page("harvests/new.html", form=form, known=known, nominates=nominates, excluded=excluded)


@routes.post("/harvests")
def start_harvest(visit: Visit) -> Reply:
    form = HarvestForm(visit.form)
    with visit.reading() as session:
        form.offer_permissions(session, visit.actor)
        form.offer_harvesters(session)
    if form.validate():
        with showing_errors(form), visit.writing() as session:
            request = HarvestRequest(
                seeds=form.seed_lines(),
                permission=form.chosen_permission(),
                name=form.name.data or "",
                profile=form.profile(),
                # The same form sent twice, as by a double click, is one harvest.
                uuid=uuid5(NAMESPACE_URL, repr((form.nonce.data or uuid4(), sorted(visit.form.items())))),
            )
            sent_before = find_harvest(session, visit.actor, request.uuid)
            return _onward(sent_before or harvest_seeds(session, visit.actor, request))
    nominates = not may_approve_own(visit.actor)
    return visit.page("harvests/new.html", HTTPStatus.BAD_REQUEST, form=form, known=None, nominates=nominates)


def _onward(made: Harvest | Target) -> Redirect:
    if isinstance(made, Harvest):
        return Redirect(f"/harvests/{made.id}")
    if made.state is TargetState.NOMINATED:
        return Redirect(
            made.path, "The target is nominated. It will be harvested as soon as somebody approves it."
        )
    return Redirect(f"{made.path}/harvests", "The target is approved, with one harvest on approval.")
