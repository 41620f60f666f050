"""Changing how a user logs in. Every change ends their other logins."""

from sqlalchemy.orm import Session

from core_server.accounts import granting, logins, passwords, throttle
from core_server.accounts.models import User
from core_server.accounts.passwords import Hash
from core_server.accounts.services import ADMIN, find_user, plain_name, user_of
from core_server.accounts.users import reactivate, user_to_change
from core_server.audit import editing
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.database import Database, fetch
from harvestry_common.errors import Conflict, Invalid, NotFound


def change_password(database: Database, actor: Actor, current: str, new: str, *, keep_login: int) -> None:
    with database.writing() as session:
        user = user_of(session, actor)
        if user.in_directory:
            raise Conflict("Your password is kept in your organisation's directory. Change it there.")
        throttle.count_guess(session, user.username, throttle.OWN_BROWSER)
    if not passwords.matches(old_hash := user.password_hash, current):
        raise Invalid("That is not your current password.", field="current_password")
    with database.writing() as session:
        throttle.forgive(session, user.username, throttle.OWN_BROWSER)
    if new == current or plain_name(new) == user.username:
        raise Invalid(
            "Choose a password other than your current one and your username.", field="new_password"
        )
    new_hash = passwords.chosen(new)
    with database.writing() as session:
        user = fetch(session, User, user.id, lock=True)
        if user.password_hash != old_hash:
            raise Conflict("Your password was changed by someone else just now. Log in again.")
        _set_password(session, actor, user, new_hash, must_change=False, keep_login=keep_login)


def set_password(session: Session, actor: Actor, user_id: int, password_hash: Hash) -> None:
    """For another user, who must then choose their own. A directory user becomes a local one."""
    _set_password(session, actor, _another(session, actor, user_id), password_hash, must_change=True)


def force_password_change(session: Session, actor: Actor, user_id: int) -> None:
    user = user_to_change(session, actor, user_id)
    if user.in_directory:
        raise Conflict(f"The password of {user} is kept in the directory, and must be changed there.")
    values = {"must_change_password": True}
    editing.amend(session, actor, user, values, "Required a new password.", action="force_password_change")


def use_directory(session: Session, actor: Actor, user_id: int) -> None:
    """The local password goes, or it would let in someone whom the directory has since removed."""
    user = _another(session, actor, user_id)
    values = {"in_directory": True, "must_change_password": False}
    with granting.keeping_an_administrator(session):
        if editing.amend(
            session, actor, user, values, "Made the user a directory user, and ended their logins."
        ):
            user.password_hash = ""
            logins.end_logins(session, user)


def reset_password(database: Database, actor: Actor, username: str, new: str) -> list[str]:
    """The operator's way back in, whatever stands in it. Returns what else the operator should know."""
    actor.require_everywhere(Privilege.MANAGE_USERS)
    new_hash = passwords.hash_password(new)
    with database.writing() as session:
        found = find_user(session, username)
        if found is None:
            raise NotFound(f"There is no user called {username!r}.")
        user = user_to_change(session, actor, found.id)
        remarks = {
            f"{user} was deactivated, and is active again.": not user.active,
            f"{user} was a directory user, and now has a local password.": user.in_directory,
            f"{user} must choose another password on logging in.": user.username != ADMIN,
        }
        if not user.active:
            reactivate(session, actor, user.id)
        _set_password(session, actor, user, new_hash, must_change=user.username != ADMIN)
        # The user's address may be over its limit too, and there is no telling which it is.
        throttle.forgive_all(session)
    return [remark for remark, applies in remarks.items() if applies]


def _another(session: Session, actor: Actor, user_id: int) -> User:
    user = user_to_change(session, actor, user_id)
    if user.id == actor.user_id:
        # Or a browser left unattended would be enough to take the account.
        raise Conflict("Change your own password under Your account, or ask another administrator.")
    return user


def _set_password(
    session: Session, actor: Actor, user: User, password_hash: Hash, *, must_change: bool, keep_login: int = 0
) -> None:
    after = {"must_change_password": must_change, "in_directory": False}
    changes = {name: (old, new) for name, new in after.items() if (old := getattr(user, name)) != new}
    user.password_hash, user.must_change_password, user.in_directory = password_hash, must_change, False
    logins.end_logins(session, user, keep=keep_login)
    throttle.forgive(session, user.username)
    audit(session, actor, "set_password", user, "Set a new password, and ended other logins.", changes)
