"""From a name and a password to a login. Passwords are checked between transactions, never inside one."""

import logging
from collections.abc import Sequence

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from core_server.accounts import logins, passwords, throttle
from core_server.accounts.authenticators import Authenticator
from core_server.accounts.models import Guess, Login, User
from core_server.accounts.services import find_user, plain_name
from core_server.audit.services import audit
from core_server.authority import Actor
from core_server.columns import now
from core_server.database import Database, fetch
from harvestry_common.errors import NotAuthenticated, Unavailable
from harvestry_common.forwarding import source_at

log = logging.getLogger(__name__)


class DirectoryDown(Unavailable):
    code = "directory_down"


def log_in(
    database: Database,
    username: str,
    password: str,
    *,
    address: str = "",
    marks: Sequence[str] = (),
    directory: Authenticator | None = None,
) -> str:
    """Returns the token for the browser to keep. `marks` are the browser's, from earlier logins."""
    with database.reading() as session:
        source = _source(session, username, address, marks)
        # A flood of refused guesses stays out of the writers' queue.
        throttle.check(session, username, source)
    with database.writing() as session:
        guess = throttle.count_guess(session, username, source)
        known = find_user(session, username)

    # A directory user has no hash, and takes as long here as anyone.
    accepted = passwords.matches(known.password_hash if known else None, password)
    if known and known.in_directory:
        try:
            accepted = _ask(directory, known.username, password)
        except DirectoryDown:
            with database.writing() as session:
                throttle.withdraw(session, guess)
            raise
    outdated = accepted and known and not known.in_directory and passwords.is_outdated(known.password_hash)
    fresh_hash = passwords.hash_password(password) if outdated else None

    with database.writing() as session:
        checked = known and _credentials(known)
        user = known and fetch(session, User, known.id, lock=True)
        # Its password may have been replaced while this one was being checked.
        accepted = accepted and user is not None and _credentials(user) == checked
        if user and accepted and user.active:
            user.password_hash = fresh_hash or user.password_hash
            throttle.forgive(session, username, source)
            return logins.start(session, user, address)
        # An unknown name costs a write too, so that the time taken gives no names away.
        session.execute(update(Guess).where(Guess.id == guess).values(made_at=now()))
        if user:
            message = "Tried to log in while deactivated." if accepted else "Gave a wrong password."
            audit(
                session,
                Actor(f"Someone at {address}" if address else "Someone", {}),
                "log_in_refused",
                user,
                message,
            )
    if not user:
        log.info("Someone at %s tried to log in under an unknown name.", address or "an unknown address")
    raise NotAuthenticated(
        "This account has been deactivated." if accepted else "The username or the password is wrong."
    )


def _credentials(user: User) -> tuple[str, str, bool]:
    return user.username, user.password_hash, user.in_directory


def _source(session: Session, username: str, address: str, marks: Sequence[str]) -> str:
    query = (
        select(User.username)
        .join(Login)
        .where(Login.token_hash.in_([each for each in marks if each.isalnum()]))
    )
    familiar = marks and plain_name(username) in session.scalars(query).all()
    return throttle.OWN_BROWSER if familiar else source_at(address)


def _ask(directory: Authenticator | None, username: str, password: str) -> bool:
    try:
        if directory is None:
            raise Unavailable("The core's settings have no [ldap].")
        return bool(password) and directory.accepts(username, password)
    except Unavailable as error:
        log.error("The directory could not check the password of %s. %s", username, error)
        raise DirectoryDown(
            "The directory that checks your password is not available, so your password was not checked. "
            "Try again later."
        ) from error
