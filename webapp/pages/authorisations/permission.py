"""One permission: its terms, its answer, its delegation and its history."""

from typing import Any

from sqlalchemy.orm import Session
from wtforms import Form, SelectField, StringField, TextAreaField

from core_server.audit.services import history_of
from core_server.authorisations import delegation
from core_server.authorisations.documents import documents_of
from core_server.authorisations.filters import STANDINGS
from core_server.authorisations.lifecycle import (
    LIFECYCLE,
    UNDECIDED,
    PermissionAction,
    actions_open_to,
    may_change_terms,
)
from core_server.authorisations.models import Permission, PermissionStatus
from core_server.authorisations.services import get_permission
from core_server.clearance.deciding import DATED, delete_permission, move_permission
from core_server.clearance.holds import count_affected
from core_server.letters.finding import deliveries, list_letters
from webapp.forms import Day, RecordForm, form_page, options, showing_errors
from webapp.pages.authorisations.forms import delegate_choices
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()
HOME = "/permissions/{permission_id:int}"


class AnswerForm(RecordForm):
    evidence = TextAreaField(
        "Response or evidence",
        description="What they said. You can upload their reply afterwards.",
        render_kw={"rows": 5},
    )
    on = Day("On", description="If empty, today.")


class DelegationForm(Form):
    delegate = SelectField("To", coerce=int, description="Colleagues who may confirm permissions.")
    note = StringField("Note")


def permission_tab(
    visit: Visit, session: Session, permission: Permission, template: str, **values: Any
) -> Reply:
    affected, held = count_affected(session, permission)
    return visit.page(
        f"authorisations/{template}",
        permission=permission,
        standings=STANDINGS,
        moves=actions_open_to(visit.actor, permission),
        may_change_terms=may_change_terms(visit.actor, permission),
        may_delegate=permission.status in UNDECIDED and delegation.may_delegate(visit.actor, permission),
        affected=affected,
        held=held,
        **values,
    )


def trail_to(permission: Permission, tab: str = "") -> list[tuple[str, str]]:
    return [
        ("Authorisations", "/authorisations"),
        (permission.authorisation.title, f"/permissions/{permission.id}{tab}"),
    ]


def permission_form(
    visit: Visit, form: Form, title: str, trail: list[tuple[str, str]], **values: Any
) -> Reply:
    return form_page(visit, form, title, trail, section="/authorisations", **values)


@routes.get(HOME)
def terms(visit: Visit, permission_id: int) -> Reply:
    with visit.reading() as session:
        found = get_permission(session, visit.actor, permission_id)
        return permission_tab(visit, session, found, "terms.html", task=delegation.task_of(session, found))


@routes.get(f"{HOME}/papers")
def papers(visit: Visit, permission_id: int) -> Reply:
    with visit.reading() as session:
        found = get_permission(session, visit.actor, permission_id)
        page = list_letters(
            session, visit.actor, permission_id=permission_id, page=visit.query.number("page", 1)
        )
        documents = documents_of(session, visit.actor, found)
        return permission_tab(
            visit,
            session,
            found,
            "papers.html",
            page=page,
            deliveries=deliveries(session, page.rows),
            documents=documents,
        )


@routes.get(f"{HOME}/history")
def history(visit: Visit, permission_id: int) -> Reply:
    with visit.reading() as session:
        found = get_permission(session, visit.actor, permission_id)
        return permission_tab(
            visit, session, found, "permission.html", history=history_of(session, visit.actor, found)
        )


def _consequence(action: PermissionAction, permission: Permission) -> str:
    if action is PermissionAction.REQUEST:
        return "For when you have asked by other means. Writing a letter here does this by itself."
    if action is PermissionAction.REOPEN:
        return "It becomes pending. Nothing is harvested under it until it is approved."
    told = "The owners of its targets are told."
    if permission.status is PermissionStatus.APPROVED and action is not PermissionAction.APPROVE:
        return f"Every harvest that ran under it, or is still to run, is held until you release it. {told}"
    return told


def _answering(action: PermissionAction) -> None:
    transition = LIFECYCLE[action]

    @routes.form(f"{HOME}/{action}")
    def answer(visit: Visit, permission_id: int) -> Reply:
        home, title = f"/permissions/{permission_id}", f"{transition.label}: permission {permission_id}"
        with visit.reading() as session:
            found = get_permission(session, visit.actor, permission_id, transition.privilege)
            form = AnswerForm(visit.submitted, obj=found)
            trail, lead = trail_to(found), _consequence(action, found)
        if transition.target in UNDECIDED:
            del form["evidence"]
        if action not in DATED:
            del form["on"]
        if visit.submitted and form.validate():
            with showing_errors(form), visit.writing() as session:
                held = move_permission(
                    session, visit.actor, permission_id, action, **form.values(), revision=form.edited
                )
                saying = f"The permission is {transition.target}."
                return Redirect(f"{home}/harvests" if held else home, saying)
        elif not visit.submitted and found.status not in transition.sources:
            return visit.page(
                "authorisations/not-now.html", title=title, trail=trail, status=found.status, home=home
            )
        return permission_form(visit, form, title, trail, button=transition.label, lead=lead)


for _action in PermissionAction:
    _answering(_action)


@routes.form(f"{HOME}/delegate")
def delegate(visit: Visit, permission_id: int) -> Reply:
    form = DelegationForm(visit.submitted)
    with visit.reading() as session:
        found = delegation.permission_to_delegate(session, visit.actor, permission_id)
        form.delegate.choices = options(delegate_choices(session, found))
        trail = trail_to(found)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            delegation.delegate(session, visit.actor, permission_id, form.delegate.data, form.note.data or "")
            return Redirect(f"/permissions/{permission_id}", "The task is in their in tray.")
    lead = "The task stays in their in tray until the permission is approved or rejected."
    return permission_form(visit, form, "Delegate the asking", trail, button="Delegate", lead=lead)


@routes.post(f"{HOME}/delete")
def delete(visit: Visit, permission_id: int) -> Reply:
    with visit.writing() as session:
        authorisation_id = delete_permission(session, visit.actor, permission_id)
    return Redirect(f"/authorisations/{authorisation_id}", "The permission is deleted.")
