"""Users and their passwords."""

from collections.abc import Sequence

from sqlalchemy import select, update
from sqlalchemy.orm import Session, selectinload

from core_server.accounts import passwords
from core_server.accounts.models import Login, Role, RolePrivilege, User
from core_server.audit.services import audit
from core_server.authority import Actor, Owned, Privilege, Scope
from core_server.columns import now
from core_server.database import Database, fetch
from harvestry_common.errors import Forbidden, Invalid, NotFound

ADMIN = "admin"


def actor_for(user: User, *, via: str = "") -> Actor:
    granted = [each for role in user.roles for each in role.privileges]
    granted.sort(key=lambda each: list(Scope).index(each.scope))
    name = f"{user.username} ({via})" if via else user.username
    return Actor(name, {each.privilege: each.scope for each in granted}, user.id, user.agency_id)


def users_who_may(session: Session, privilege: Privilege, over: Owned) -> list[User]:
    """The active users of the record's agency who hold the privilege over it."""
    holding = User.roles.any(Role.privileges.any(RolePrivilege.privilege == privilege))
    query = select(User).where(User.agency_id == over.agency_id, User.active, holding).order_by(User.username)
    users = session.scalars(query.options(selectinload(User.roles)))
    return [user for user in users if actor_for(user).may(privilege, over)]


def colleagues(session: Session, agency_id: int) -> Sequence[User]:
    """Those to whom an agency's records can be given."""
    return session.scalars(
        select(User).where(User.agency_id == agency_id, User.active).order_by(User.username)
    ).all()


def user_of(session: Session, actor: Actor) -> User:
    if actor.user_id is None:
        raise Forbidden("Only a user can own records.")
    return fetch(session, User, actor.user_id)


def find_user(session: Session, username: str) -> User | None:
    username = username.strip().lower()
    return session.scalar(select(User).where(User.username == username)) if username.isprintable() else None


def change_password(database: Database, actor: Actor, current: str, new: str, *, keep_login: int) -> None:
    with database.reading() as session:
        old_hash = user_of(session, actor).password_hash
    if not passwords.matches(old_hash, current):
        raise Invalid("That is not your current password.", field="current_password")
    passwords.check_strength(new)
    new_hash = passwords.hash_password(new)
    with database.writing() as session:
        _set_password(session, actor, user_of(session, actor), new_hash, keep_login)


def reset_password(database: Database, actor: Actor, username: str, new: str) -> None:
    new_hash = passwords.hash_password(new)
    with database.writing() as session:
        user = find_user(session, username)
        if user is None:
            raise NotFound(f"There is no user called {username!r}.")
        actor.require(Privilege.MANAGE_USERS, over=user)
        _set_password(session, actor, user, new_hash, keep_login=0)


def _set_password(session: Session, actor: Actor, user: User, password_hash: str, keep_login: int) -> None:
    user.password_hash = password_hash
    session.execute(
        update(Login)
        .where(Login.user_id == user.id, Login.ended_at.is_(None), Login.id != keep_login)
        .values(ended_at=now())
    )
    audit(session, actor, "set_password", user, "Set a new password, and ended other logins.")
