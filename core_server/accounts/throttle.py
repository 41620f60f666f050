"""Limits on guessing passwords. They know names only as typed, so they treat unknown names like any other."""

import hashlib
import math
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm import Session

from core_server.accounts.models import Guess
from core_server.accounts.services import plain_name
from core_server.columns import now
from core_server.locks.services import hold_lock
from harvestry_common import wording
from harvestry_common.errors import Busy

WINDOW = timedelta(minutes=10)
FOR_A_NAME_FROM_A_SOURCE = 5
FOR_A_NAME = 20
FROM_A_SOURCE = 50
MOST_KEPT = 50_000

# Stands for all browsers where that user has logged in before. Strangers cannot use up its allowance.
OWN_BROWSER = "own browser"


class Throttled(Busy):
    code = "throttled"


def _name_hash(username: str) -> str:
    return hashlib.sha256(plain_name(username).encode(errors="replace")).hexdigest()


def check(session: Session, username: str, source: str) -> None:
    for_name, from_source = Guess.name_hash == _name_hash(username), Guess.source == source
    limits: list[tuple[ColumnElement[bool], int]] = [(for_name & from_source, FOR_A_NAME_FROM_A_SOURCE)]
    if source != OWN_BROWSER:
        limits += [(for_name, FOR_A_NAME), (from_source, FROM_A_SOURCE)]
    seconds = max(_wait(session, which, limit) for which, limit in limits)
    if seconds > 0:
        minutes = wording.counted(math.ceil(seconds / 60), "minute")
        raise Throttled(f"There have been too many wrong passwords. Try again in {minutes}.")


def _wait(session: Session, which: ColumnElement[bool], limit: int) -> float:
    query = select(Guess.made_at).where(which).order_by(Guess.made_at.desc())
    oldest = session.scalar(query.offset(limit - 1).limit(1))
    return (oldest + WINDOW - now()).total_seconds() if oldest else 0


def count_guess(session: Session, username: str, source: str) -> int:
    """It is counted before it is checked, so that guesses sent all at once are limited too."""
    hold_lock(session, "guesses")
    check(session, username, source)
    _drop_old(session)
    guess = Guess(name_hash=_name_hash(username), source=source)
    session.add(guess)
    session.flush()
    return guess.id


def _drop_old(session: Session) -> None:
    newest = session.scalar(select(func.max(Guess.id))) or 0
    expired = session.scalar(select(func.max(Guess.id)).where(Guess.made_at < now() - WINDOW)) or 0
    last = max(expired, newest + 1 - MOST_KEPT)
    if last > 0:
        session.execute(delete(Guess).where(Guess.id <= last))


def withdraw(session: Session, guess_id: int) -> None:
    session.execute(delete(Guess).where(Guess.id == guess_id))


def forgive(session: Session, username: str, source: str | None = None) -> None:
    from_source = [Guess.source == source] if source else []
    session.execute(delete(Guess).where(Guess.name_hash == _name_hash(username), *from_source))


def forgive_all(session: Session) -> None:
    session.execute(delete(Guess))
