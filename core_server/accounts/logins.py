"""Logins live in the database, so that they survive a restart and any core can honour them."""

import hashlib
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from core_server.accounts.models import Login, User
from core_server.accounts.services import actor_for
from core_server.audit.services import audit
from core_server.authority import Actor
from core_server.columns import now
from core_server.database import Database, fetch
from core_server.system.parameters import parameters
from harvestry_common.errors import Unavailable

_SEEN_EVERY = timedelta(minutes=1)
_CLOSED_AT_ONCE = 200


@dataclass(frozen=True)
class LoggedIn:
    id: int
    actor: Actor
    form_token: str
    zone: ZoneInfo
    must_change_password: bool = False


def mark_of(token: str) -> str:
    """All that is stored of a token. It shows that a browser once had the login, but cannot resume it."""
    return hashlib.sha256(token.encode()).hexdigest()


def idle_limit(session: Session) -> timedelta:
    return timedelta(minutes=parameters(session).idle_minutes)


def _with_token(tokens: Iterable[str]) -> ColumnElement[bool]:
    return Login.token_hash.in_([mark_of(token) for token in tokens])


def _idle(session: Session) -> ColumnElement[bool]:
    return Login.ended_at.is_(None) & (Login.last_seen_at <= now() - idle_limit(session))


def start(session: Session, user: User, address: str = "") -> str:
    """Returns the token. The caller has made sure of who the user is."""
    token = secrets.token_urlsafe(32)
    session.add(
        Login(
            user=user, token_hash=mark_of(token), form_token=secrets.token_urlsafe(24), address=address[:64]
        )
    )
    audit(session, actor_for(user), "log_in", user, "Logged in.")
    return token


def resume(database: Database, tokens: Iterable[str], *, by_hand: bool) -> LoggedIn | None:
    """A page that refreshes itself is not `by_hand`, and does not keep a login alive."""
    with database.reading() as session:
        limit = idle_limit(session)
        login = session.scalar(
            select(Login).where(
                _with_token(tokens), Login.ended_at.is_(None), Login.last_seen_at > now() - limit
            )
        )
        if login is None or not (user := login.user).active:
            return None
        resumed = LoggedIn(
            login.id, actor_for(user), login.form_token, user.agency.zone, user.must_change_password
        )
        stale = login.last_seen_at < now() - min(_SEEN_EVERY, limit / 20)
    if stale and by_hand:
        # Pages stay readable on a full disk.
        with suppress(Unavailable), database.writing() as session:
            session.execute(
                update(Login)
                .where(Login.id == resumed.id, Login.ended_at.is_(None))
                .values(last_seen_at=now())
            )
    return resumed


def has_timed_out(session: Session, tokens: Iterable[str]) -> bool:
    query = select(Login.id).where(_with_token(tokens), Login.timed_out | _idle(session))
    return session.scalar(query) is not None


def anyone_has_logged_in(session: Session) -> bool:
    return session.scalar(select(Login.id).limit(1)) is not None


def log_out(session: Session, logged_in: LoggedIn) -> None:
    login = fetch(session, Login, logged_in.id)
    login.ended_at = now()
    audit(session, logged_in.actor, "log_out", login.user, "Logged out.")


def end_logins(session: Session, user: User, *, keep: int = 0) -> None:
    _close_idle(session, Login.user_id == user.id)
    session.execute(
        update(Login)
        .where(Login.user_id == user.id, Login.ended_at.is_(None), Login.id != keep)
        .values(ended_at=now())
    )


def close_timed_out(database: Database) -> bool:
    """Returns whether there may be more."""
    with database.reading() as session:
        if session.scalar(select(Login.id).where(_idle(session)).limit(1)) is None:
            return False
    with database.writing() as session:
        return _close_idle(session) == _CLOSED_AT_ONCE


def _close_idle(session: Session, *conditions: ColumnElement[bool]) -> int:
    query = select(Login).where(_idle(session), *conditions).order_by(Login.id)
    idle = session.scalars(query.limit(_CLOSED_AT_ONCE).with_for_update()).all()
    for login in idle:
        login.ended_at, login.timed_out = login.last_seen_at, True
        audit(session, Actor(login.user.username, {}, login.user_id), "time_out", login.user, "Timed out.")
    return len(idle)
