"""Authorising agents: one record serves all of an agency's permissions from the same publisher."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from core_server import text
from core_server.audit import editing
from core_server.authorisations.models import AuthorisingAgent, Permission
from core_server.authority import Actor, InAgency, Privilege, fetch_for
from core_server.paging import Page, page_of
from harvestry_common.errors import Conflict, Invalid

AGENT_FIELDS = ("name", "description", "contact", "email", "phone", "fax", "address")
NAMES_SUGGESTED = 300


def get_agent(
    session: Session,
    actor: Actor,
    agent_id: int,
    privilege: Privilege = Privilege.VIEW_RECORDS,
    *,
    lock: bool = False,
) -> AuthorisingAgent:
    return fetch_for(session, actor, privilege, AuthorisingAgent, agent_id, lock=lock)


def list_agents(session: Session, actor: Actor, *, words: str = "", page: int = 1) -> Page[AuthorisingAgent]:
    query = select(AuthorisingAgent).where(actor.sees(AuthorisingAgent))
    for word in words.split()[:10]:
        query = query.where(
            AuthorisingAgent.folded_name.contains(text.folded(word), autoescape=True)
            | AuthorisingAgent.contact.icontains(word, autoescape=True)
            | AuthorisingAgent.email.icontains(word, autoescape=True)
        )
    return page_of(session, query.order_by(AuthorisingAgent.folded_name, AuthorisingAgent.id), page)


def names_to_suggest(session: Session, agency_id: int) -> list[str]:
    newest = (
        select(AuthorisingAgent.name)
        .where(AuthorisingAgent.agency_id == agency_id)
        .order_by(AuthorisingAgent.id.desc())
    )
    return sorted(session.scalars(newest.limit(NAMES_SUGGESTED)), key=text.folded)


def _named(session: Session, agency_id: int, name: str) -> AuthorisingAgent | None:
    same = (AuthorisingAgent.agency_id == agency_id, AuthorisingAgent.folded_name == text.folded(name)[:200])
    return session.scalar(select(AuthorisingAgent).where(*same).order_by(AuthorisingAgent.id).limit(1))


def _checked(values: Mapping[str, Any]) -> dict[str, Any]:
    checked = editing.cleaned(
        AuthorisingAgent, {name: values[name] for name in AGENT_FIELDS if name in values}, ["name"]
    )
    if checked.get("email"):
        checked["email"] = text.mail_address(checked["email"], field="email")
    if checked.get("fax") and not fax_digits(checked["fax"]):
        raise Invalid("Write the fax number in digits, such as +64 4 555 0100.", field="fax")
    return checked


def fax_digits(number: str) -> str:
    """Empty if it is not a number."""
    digits = "".join(each for each in number.removeprefix("+") if each not in " ()-./")
    return digits if digits.isascii() and digits.isdecimal() else ""


def _add(session: Session, actor: Actor, agency_id: int, values: Mapping[str, Any]) -> AuthorisingAgent:
    return editing.create(
        session, actor, AuthorisingAgent, {**values, "agency_id": agency_id}, "Added the authorising agent."
    )


def agent_for(session: Session, actor: Actor, agency_id: int, values: Mapping[str, Any]) -> AuthorisingAgent:
    """The agent of that name, made if it is new. Callers check authority over the permission it is for."""
    given = {name: value for name, value in _checked(values).items() if value}
    known = _named(session, agency_id, given["name"])
    if known is None:
        return _add(session, actor, agency_id, given)
    news = {name: value for name, value in given.items() if name != "name" and value != getattr(known, name)}
    # Other permissions share the record, so a passing form may fill its gaps but not overwrite it.
    if taken := [name for name in news if getattr(known, name)]:
        raise Invalid(
            f"{known} is recorded already, with “{getattr(known, taken[0])}” here. Leave this empty to use "
            "that, or change it under Authorising agents.",
            field=taken[0],
        )
    editing.amend(session, actor, known, news, "Added to the authorising agent's details.")
    return known


def _refuse_namesake(
    session: Session, agency_id: int, name: str, agent: AuthorisingAgent | None = None
) -> None:
    if (known := _named(session, agency_id, name)) not in (None, agent):
        raise Invalid(
            f"There is an authorising agent called {known} already. Use that one, or give another name.",
            field="name",
        )


def create_agent(
    session: Session, actor: Actor, agency_id: int, values: Mapping[str, Any]
) -> AuthorisingAgent:
    actor.require(Privilege.CREATE_AUTHORISATION, over=InAgency(agency_id))
    values = _checked({"name": "", **values})
    _refuse_namesake(session, agency_id, values["name"])
    return _add(session, actor, agency_id, values)


def change_agent(
    session: Session, actor: Actor, agent_id: int, values: Mapping[str, Any], *, revision: int | None = None
) -> None:
    agent = get_agent(session, actor, agent_id, Privilege.MODIFY_AUTHORISATION, lock=True)
    values = _checked(values)
    _refuse_namesake(session, agent.agency_id, values.get("name", agent.name), agent)
    if values.get("name", agent.name) != agent.name:
        _prepare_renaming(session, actor, agent)
    editing.amend(session, actor, agent, values, "Changed the authorising agent.", revision=revision)


def _prepare_renaming(session: Session, actor: Actor, agent: AuthorisingAgent) -> None:
    """Who answered is one of the terms of each of its permissions."""
    theirs = select(Permission).where(Permission.authorising_agent_id == agent.id).order_by(Permission.id)
    for permission in session.scalars(theirs.with_for_update()).all():
        if permission.was_ever_decided and not actor.may(Privilege.CONFIRM_PERMISSION, agent):
            raise Invalid(
                f"{agent} has answered permission {permission.id}, so changing the name takes the privilege "
                f"“{Privilege.CONFIRM_PERMISSION.label}”. Keep the name, or ask someone who has it.",
                field="name",
            )
        permission.revision += 1


def delete_agent(session: Session, actor: Actor, agent_id: int) -> None:
    agent = get_agent(session, actor, agent_id, Privilege.MODIFY_AUTHORISATION, lock=True)
    if session.scalar(select(func.count()).where(Permission.authorising_agent_id == agent.id)):
        raise Conflict(
            f"{agent} is named in a permission. Give that permission another authorising agent first."
        )
    editing.delete(session, actor, agent, f"Deleted the authorising agent {agent}.")
