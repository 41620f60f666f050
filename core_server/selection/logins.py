"""Changing a target's logins. The audit says which part changed, and never holds a user name or password."""

from dataclasses import replace
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.audit.editing import amend
from core_server.audit.services import audit
from core_server.authority import Actor
from core_server.columns import now
from core_server.selection.consequences import after_substantive_edit
from core_server.settings import CoreSettings
from core_server.site_logins.models import SiteLogin
from core_server.site_logins.sealing import opened
from core_server.targets.finding import get_target, target_to_change
from core_server.targets.models import Target
from harvestry_common.errors import Conflict, EditedMeanwhile, Invalid, NotFound
from harvestry_common.site_logins import Login, make_login, seal

MOST_LOGINS = 20
NO_SECRET = "Logins cannot be stored until the operator sets logins_secret in the core's settings."

_IN_CLEAR = ("site", "page", "proof", "any_certificate")
_EDIT = "Its logins were changed"


def logins_of(session: Session, actor: Actor, target_id: int) -> list[SiteLogin]:
    get_target(session, actor, target_id)
    return _stored(session, target_id)


def _stored(session: Session, target_id: int) -> list[SiteLogin]:
    return list(
        session.scalars(select(SiteLogin).where(SiteLogin.target_id == target_id).order_by(SiteLogin.id))
    )


def login_to_change(
    session: Session, actor: Actor, target_id: int, login_id: int, *, lock: bool = True
) -> SiteLogin:
    target = target_to_change(session, actor, target_id, lock=lock)
    stored = session.get(SiteLogin, login_id)
    if stored is None or stored.target_id != target.id:
        raise NotFound(f"“{target}” has no login {login_id}. Somebody may have deleted it.")
    return stored


def add_login(
    session: Session, actor: Actor, settings: CoreSettings, target_id: int, **typed: Any
) -> SiteLogin:
    """`typed` is as for `make_login`."""
    target = target_to_change(session, actor, target_id)
    if target.is_group:
        raise Conflict(f"“{target}” is a group, which uses the logins of its members.")
    if len(_stored(session, target_id)) >= MOST_LOGINS:
        raise Conflict(f"A target can have {MOST_LOGINS} logins. Delete one first.")
    login = make_login(**typed)
    _check_free(session, target, login)
    stored = SiteLogin(target=target, sealed=_sealed(settings, login), **_in_clear(login))
    session.add(stored)
    given = {name: (None, value) for name, value in _in_clear(login).items() if value}
    audit(session, actor, "add_login", target, f"Added a login for {login.site}", given)
    after_substantive_edit(session, actor, target, _EDIT)
    return stored


def change_login(
    session: Session,
    actor: Actor,
    settings: CoreSettings,
    target_id: int,
    login_id: int,
    *,
    revision: int | None = None,
    password: str = "",
    **typed: Any,
) -> None:
    """Without a password it keeps the old one, unless that would then go somewhere new."""
    stored = login_to_change(session, actor, target_id, login_id)
    was = opened(settings, stored)
    login = make_login(**typed, password=password or was.password)
    if not password and replace(login, proof=was.proof) != was:
        raise Invalid("Give the password again: only the words can change without it.", field="password")
    if revision not in (None, stored.revision):
        raise EditedMeanwhile(
            "Someone changed this login while you were editing. To replace theirs, save again.",
            revision=stored.revision,
        )
    _check_free(session, stored.target, login, besides=stored)
    stored.sealed = _sealed(settings, login)
    message = f"Changed the login for {stored.site}"
    amend(session, actor, stored, _in_clear(login), message, action="change_login", under=stored.target)
    if password:
        # Said even if they are the same, or the audit would confirm a guess.
        stored.password_set_at, stored.revision = now(), stored.revision + 1
        audit(
            session, actor, "change_login", stored.target, f"Set the user name and password for {login.site}"
        )
    if (login.site, login.username) != (was.site, was.username or login.username):
        after_substantive_edit(session, actor, stored.target, _EDIT)


def set_login(session: Session, actor: Actor, settings: CoreSettings, target_id: int, login: Login) -> None:
    """Add it, or put it in the place of the one of its kind for that site."""
    typed: dict[str, Any] = _in_clear(login) | {"username": login.username, "password": login.password}
    if rival := _rival(session, target_id, login):
        change_login(session, actor, settings, target_id, rival.id, **typed)
    else:
        add_login(session, actor, settings, target_id, **typed)


def delete_login(session: Session, actor: Actor, target_id: int, login_id: int) -> None:
    stored = login_to_change(session, actor, target_id, login_id)
    audit(session, actor, "delete_login", stored.target, f"Deleted the login for {stored.site}")
    session.delete(stored)


def _in_clear(login: Login) -> dict[str, Any]:
    return {name: getattr(login, name) for name in _IN_CLEAR}


def _sealed(settings: CoreSettings, login: Login) -> str:
    if not settings.logins_secret:
        raise Conflict(NO_SECRET)
    return seal(settings.logins_secret.get_secret_value(), login).sealed


def _rival(session: Session, target_id: int, login: Login) -> SiteLogin | None:
    """A site may have both kinds, as when a staging server guards a form."""
    kind = (login.site, bool(login.page))
    return next((each for each in _stored(session, target_id) if (each.site, bool(each.page)) == kind), None)


def _check_free(session: Session, target: Target, login: Login, besides: SiteLogin | None = None) -> None:
    if _rival(session, target.id, login) not in (None, besides):
        raise Invalid("This target has a login of that kind for that address. Edit it instead.", field="site")
