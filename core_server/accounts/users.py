"""Users, as their managers and they themselves keep them."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload, selectinload

from core_server import text
from core_server.accounts import granting, logins
from core_server.accounts.models import Login, Role, User
from core_server.accounts.passwords import Hash
from core_server.accounts.roles import roles_of
from core_server.accounts.services import ADMIN, agency_for, plain_name, user_of
from core_server.audit import editing
from core_server.authority import Actor, Privilege, fetch_for
from core_server.database import fetch
from core_server.paging import Page, page_of
from harvestry_common.errors import Conflict, Invalid

BY_EMAIL = ("tasks_by_email", "notifications_by_email")
OWN_DETAILS = frozenset({"full_name", "email", "phone", "address", "general_notifications", *BY_EMAIL})


def get_user(session: Session, actor: Actor, user_id: int) -> User:
    return fetch_for(session, actor, Privilege.MANAGE_USERS, User, user_id)


def user_to_change(session: Session, actor: Actor, user_id: int, *, lock: bool = True) -> User:
    actor.require(Privilege.MANAGE_USERS)
    if lock:
        granting.take_turn(session)
    user = fetch(session, User, user_id, lock=lock)
    granting.require_charge_of(actor, user)
    return user


def list_users(
    session: Session,
    actor: Actor,
    *,
    words: str = "",
    agency_id: int = 0,
    active: bool | None = None,
    page: int = 1,
    privilege: Privilege = Privilege.MANAGE_USERS,
) -> Page[User]:
    query = select(User).where(actor.sees(User, privilege))
    if agency_id:
        query = query.where(User.agency_id == agency_id)
    if active is not None:
        query = query.where(User.active == active)
    for word in words.split()[:10]:
        query = query.where(
            (User.username + " " + User.full_name + " " + User.email).icontains(word, autoescape=True)
        )
    query = query.options(joinedload(User.agency), selectinload(User.roles).lazyload(Role.privileges))
    return page_of(session, query.order_by(User.username), page)


def logins_of(session: Session, actor: Actor, user_id: int, page: int = 1) -> Page[Login]:
    user = get_user(session, actor, user_id)
    return page_of(session, select(Login).where(Login.user_id == user.id).order_by(Login.id.desc()), page)


def create_user(
    session: Session,
    actor: Actor,
    *,
    username: str,
    password_hash: Hash | None,
    role_ids: Collection[int] = (),
    agency_id: int | None = None,
    **details: Any,
) -> User:
    """Without a password, it is a directory user. With one, they must change it when they first log in."""
    agency = agency_for(session, actor, Privilege.MANAGE_USERS, agency_id)
    granting.take_turn(session)
    roles = _roles(session, actor, agency.id, role_ids)
    username = _free_username(session, username)
    values = {"username": username, "agency": agency, "roles": roles, "in_directory": password_hash is None}
    user = editing.create(session, actor, User, values | _checked(details), f"Created the user {username}.")
    if password_hash:
        user.password_hash, user.must_change_password = password_hash, True
    return user


def change_user(
    session: Session,
    actor: Actor,
    user_id: int,
    *,
    username: str | None = None,
    role_ids: Collection[int] | None = None,
    revision: int | None = None,
    **details: Any,
) -> None:
    user = user_to_change(session, actor, user_id)
    values: dict[str, Any] = {}
    if role_ids is not None and set(role_ids) != {each.id for each in user.roles}:
        values["roles"] = _roles(session, actor, user.agency_id, role_ids)
    if username is not None and plain_name(username) != user.username:
        if user.username == ADMIN:
            raise Invalid(f"The commands act as {ADMIN}, so that name must stay.", field="username")
        values["username"] = _free_username(session, username)
    values |= _checked(details, user)
    message = "Changed the user's roles." if "roles" in values else "Changed the user's details."
    with granting.keeping_an_administrator(session):
        changed = editing.amend(session, actor, user, values, message, revision=revision)
    if changed and user.in_directory and "username" in values:
        # The name says who they are in the directory.
        logins.end_logins(session, user)


def change_own_details(
    session: Session, actor: Actor, *, revision: int | None = None, **details: Any
) -> None:
    user = fetch(session, User, user_of(session, actor).id, lock=True)
    editing.amend(
        session, actor, user, _checked(details, user), "Changed their own details.", revision=revision
    )


def reactivate(session: Session, actor: Actor, user_id: int) -> None:
    user = user_to_change(session, actor, user_id)
    if user.active:
        raise Conflict(f"{user} is already active.")
    values = {"active": True, "deactivated_at": None}
    editing.amend(session, actor, user, values, "Reactivated the user.", action="reactivate")


def _checked(details: Mapping[str, Any], user: User | None = None) -> dict[str, Any]:
    if unknown := details.keys() - OWN_DETAILS:
        raise TypeError(f"These are not among a user's details: {sorted(unknown)}")
    values = dict(details)
    if "email" in values:
        typed = (values["email"] or "").strip()
        values["email"] = typed and text.mail_address(typed, field="email")
    after = {name: values.get(name, getattr(user, name, None)) for name in ("email", *BY_EMAIL)}
    if not after["email"] and any(after[name] for name in BY_EMAIL):
        raise Invalid("Give an email address, or choose to have nothing sent by email.", field="email")
    return values


def _roles(session: Session, actor: Actor, agency_id: int, role_ids: Collection[int]) -> list[Role]:
    roles = [each for each in roles_of(session, agency_id) if each.id in role_ids]
    for role in roles:
        granting.require_within_reach(actor, role, "give")
    if len(roles) != len(set(role_ids)):
        raise Invalid("Choose among the roles of the user's own agency.", field="role_ids")
    return roles


def _free_username(session: Session, typed: str) -> str:
    username = plain_name(typed)
    if not re.fullmatch(r"\w[\w.@'+-]{0,79}", username):
        raise Invalid(
            "Give a username of up to 80 letters, digits and the marks . _ - + ' @, without spaces.",
            field="username",
        )
    if session.scalar(select(User.id).where(User.username == username)):
        raise Invalid(f"The username {username} is taken. Choose another.", field="username")
    return username
