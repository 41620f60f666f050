"""Claiming a colleague's records."""

from wtforms import Form, SelectField

from core_server.accounts.services import agencies_for
from core_server.accounts.users import list_users
from core_server.administration import ownership
from core_server.authority import Privilege
from webapp.forms import Checkboxes, options, records, showing_errors, status_of
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


class ClaimForm(Form):
    kinds = Checkboxes(
        "What to claim",
        validate_choice=False,
        description="A schedule's owner owns the harvests that it makes from now on.",
    )
    successor_id = SelectField("New owner", coerce=int, validate_choice=False)


@routes.get("/ownership")
def owners(visit: Visit) -> Reply:
    with visit.reading() as session:
        page = list_users(
            session,
            visit.actor,
            words=visit.query.words("q"),
            agency_id=visit.query.number("agency"),
            page=visit.query.number("page", 1),
            privilege=Privilege.TAKE_OWNERSHIP,
        )
        agencies = agencies_for(session, visit.actor, Privilege.TAKE_OWNERSHIP)
        return visit.page("people/owners.html", page=page, agencies=agencies)


@routes.form("/ownership/{user_id:int}")
def claim(visit: Visit, user_id: int) -> Reply:
    form = ClaimForm(visit.submitted, successor_id=visit.actor.user_id)
    if visit.submitted:
        with showing_errors(form), visit.writing() as session:
            moved = ownership.claim(
                session, visit.actor, user_id, form.kinds.data or [], successor_id=form.successor_id.data
            )
            saying = (
                f"Changed the owner of {ownership.described(moved)}."
                if moved
                else "There was nothing to claim."
            )
            return Redirect("/ownership", saying)
    with visit.reading() as session:
        user = ownership.colleague_to_claim_from(session, visit.actor, user_id)
        owned = ownership.claimable(session, visit.actor, user)
        form.kinds.choices = options(
            {kind: ownership.described({kind: count}) for kind, count in owned.items()}
        )
        claimants = ownership.claimants_of(session, visit.actor, user)
        mine = any(each.id == visit.actor.user_id for each in claimants)
        form.successor_id.choices = records(claimants, "" if mine else "Choose a user")
        if not visit.submitted:
            form.kinds.data = list(owned)
        return visit.page(
            "people/claim.html", status_of(form), form=form, user=user, owned=owned, claimants=claimants
        )
