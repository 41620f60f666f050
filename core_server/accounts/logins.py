"""Logins live in the database, so that they survive a restart and any core can honour them."""

import hashlib
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.accounts import passwords
from core_server.accounts.models import Login, User
from core_server.accounts.services import actor_for, find_user
from core_server.audit.services import audit
from core_server.authority import Actor
from core_server.columns import now
from core_server.database import Database, fetch
from harvestry_common.errors import NotAuthenticated, Unavailable

IDLE_LIMIT = timedelta(hours=8)
_SEEN_EVERY = timedelta(minutes=1)


@dataclass(frozen=True)
class LoggedIn:
    id: int
    actor: Actor
    form_token: str
    zone: ZoneInfo


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def log_in(database: Database, username: str, password: str) -> str:
    """Returns the token for the browser to keep. Only its hash is stored."""
    with database.reading() as session:
        user = find_user(session, username)
        user_id, password_hash = (user.id, user.password_hash) if user else (None, None)
    accepted = passwords.matches(password_hash, password)
    token = secrets.token_urlsafe(32)
    if user_id is not None:
        with database.writing() as session:
            user = fetch(session, User, user_id)
            if accepted:
                session.add(Login(user=user, token_hash=_hashed(token), form_token=secrets.token_urlsafe(24)))
                audit(session, actor_for(user), "log_in", user, "Logged in.")
            else:
                audit(session, Actor("Someone", {}), "log_in_refused", user, "Gave a wrong password.")
    if not accepted:
        raise NotAuthenticated("The username or the password is wrong.")
    return token


def resume(database: Database, tokens: Iterable[str], *, by_hand: bool) -> LoggedIn | None:
    """A page that refreshes itself is not `by_hand`, and does not keep a login alive."""
    with database.reading() as session:
        login = session.scalar(
            select(Login).where(
                Login.token_hash.in_([_hashed(token) for token in tokens]),
                Login.ended_at.is_(None),
                Login.last_seen_at > now() - IDLE_LIMIT,
            )
        )
        if login is None:
            return None
        resumed = LoggedIn(login.id, actor_for(login.user), login.form_token, login.user.agency.zone)
        stale = login.last_seen_at < now() - _SEEN_EVERY
    if stale and by_hand:
        # Pages stay readable on a full disk.
        with suppress(Unavailable), database.writing() as session:
            fetch(session, Login, resumed.id).last_seen_at = now()
    return resumed


def log_out(session: Session, logged_in: LoggedIn) -> None:
    login = fetch(session, Login, logged_in.id)
    login.ended_at = now()
    audit(session, logged_in.actor, "log_out", login.user, "Logged out.")
