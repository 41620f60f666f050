"""The forms that record a permission or change its terms, and where each leads."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from core_server.accounts.services import user_of
from core_server.authorisations.agents import names_to_suggest
from core_server.authorisations.lifecycle import may_change_terms
from core_server.authorisations.models import Permission
from core_server.authorisations.permissions import TERMS, add_permission, change_permission
from core_server.authorisations.recording import create_authorisation
from core_server.authorisations.services import get_authorisation, get_permission
from core_server.authority import InAgency, Privilege
from core_server.clearance.links import unlinked_seeds
from core_server.selection.seeds import link_seeds
from core_server.targets.finding import target_to_change
from harvestry_common import wording
from webapp.forms import showing_errors, status_of
from webapp.pages.authorisations.forms import NewAuthorisationForm, NewPermissionForm, PermissionForm
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()
_LIST = ("Authorisations", "/authorisations")


def _page(
    visit: Visit,
    form: PermissionForm,
    agency_id: int,
    title: str,
    trail: Sequence[tuple[str, str]],
    lead: str = "",
) -> Reply:
    with visit.reading() as session:
        names = names_to_suggest(session, agency_id)
    return visit.page(
        "authorisations/form.html",
        status_of(form),
        form=form,
        title=title,
        trail=trail,
        lead=lead,
        button="Save",
        agent_names=names,
    )


def _onward(visit: Visit, permission_id: int, saying: str) -> Redirect:
    """To the offer of seeds if there are any. Looking for them is too slow for the writing transaction."""
    with visit.reading() as session:
        permission = session.get_one(Permission, permission_id)
        offer = visit.actor.may(Privilege.VIEW_RECORDS, permission) and unlinked_seeds(
            session, visit.actor, permission, 1
        )
    return Redirect(f"/permissions/{permission_id}{'/link' if offer else ''}", saying)


def _link_target(visit: Visit, session: Session, target_id: int, permission: Permission) -> Redirect:
    target = target_to_change(session, visit.actor, target_id)
    covered = [seed.id for seed in target.seeds if permission.covers(seed.url)]
    link_seeds(session, visit.actor, target_id, permission.id, covered)
    linked = (
        f"is linked to {wording.counted(len(covered), 'seed')}" if covered else "covers none of these seeds"
    )
    others = unlinked_seeds(session, visit.actor, permission, 1)
    more = " It also covers unlinked seeds of other targets: its Seeds tab can link them." if others else ""
    return Redirect(f"/targets/{target_id}", f"The permission is recorded, and {linked}.{more}")


@routes.form("/authorisations/new")
def new_authorisation(visit: Visit) -> Reply:
    actor, target_id = visit.actor, visit.query.number("target")
    actor.require(Privilege.CREATE_AUTHORISATION)
    with visit.reading() as session:
        target = target_to_change(session, actor, target_id, lock=False) if target_id else None
        agency = target.agency if target else user_of(session, actor).agency
        actor.require(Privilege.CREATE_AUTHORISATION, over=InAgency(agency.id))
        patterns = "\n".join(visit.query.get("patterns", "").split())
        form = NewAuthorisationForm(
            visit.submitted, patterns=patterns, starts_on=agency.today, title=target and target.name[:200]
        )
        form.offer(session, actor, InAgency(agency.id))
    if visit.submitted and form.validate():
        with showing_errors(form):
            with visit.writing() as session:
                permission = create_authorisation(session, actor, agency.id, form.values())
                form.hand_on(session, actor, permission)
                if target:
                    return _link_target(visit, session, target_id, permission)
            return _onward(visit, permission.id, "The authorisation is recorded, with this permission.")
    trail = [("Targets", "/targets"), (target.name, f"/targets/{target_id}")] if target else [_LIST]
    return _page(
        visit, form, agency.id, "New authorisation", trail, "Only the patterns and the agent are required."
    )


@routes.form("/authorisations/{authorisation_id:int}/permissions/new")
def new_permission(visit: Visit, authorisation_id: int) -> Reply:
    with visit.reading() as session:
        found = get_authorisation(session, visit.actor, authorisation_id, Privilege.MODIFY_AUTHORISATION)
        form = NewPermissionForm(
            visit.submitted,
            patterns="\n".join(found.patterns),
            agent_name=found.permissions[-1].authorising_agent.name,
            starts_on=found.agency.today,
        )
        form.offer(session, visit.actor, found)
    if visit.submitted and form.validate():
        with showing_errors(form):
            with visit.writing() as session:
                permission = add_permission(session, visit.actor, authorisation_id, form.values())
                form.hand_on(session, visit.actor, permission)
            return _onward(visit, permission.id, "The permission is recorded.")
    return _page(
        visit,
        form,
        found.agency_id,
        "New permission",
        [_LIST, (found.title, f"/authorisations/{authorisation_id}")],
    )


@routes.form("/permissions/{permission_id:int}/edit")
def edit_permission(visit: Visit, permission_id: int) -> Reply:
    home, lead = f"/permissions/{permission_id}", ""
    with visit.reading() as session:
        found = get_permission(session, visit.actor, permission_id, Privilege.MODIFY_AUTHORISATION)
        stored = {name: getattr(found, name) for name in PermissionForm()._fields if hasattr(found, name)}
        stored |= {"patterns": "\n".join(found.url_patterns), "agent_name": found.authorising_agent.name}
        form = PermissionForm(visit.submitted, data=stored)
        trail, agency_id = [_LIST, (found.authorisation.title, home)], found.agency_id
        fixed = [] if may_change_terms(visit.actor, found) else ["patterns", "agent_name", *TERMS]
    for name in fixed:
        lead = "It has had an answer, so only someone who may confirm permissions changes its terms."
        if name in form:
            del form[name]
    if visit.submitted and form.validate():
        with showing_errors(form):
            with visit.writing() as session:
                covers_anew = change_permission(
                    session, visit.actor, permission_id, form.values(), revision=form.edited
                )
            saying = "The permission is saved."
            return _onward(visit, permission_id, saying) if covers_anew else Redirect(home, saying)
    return _page(visit, form, agency_id, "Edit the permission", trail, lead)
