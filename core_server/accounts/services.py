"""What every feature asks about users."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from core_server.accounts.models import Agency, Role, RolePrivilege, User
from core_server.authority import Actor, InAgency, Owned, Privilege, Scope
from core_server.database import fetch
from harvestry_common.errors import Forbidden

ADMIN = "admin"


def actor_for(user: User, *, via: str = "") -> Actor:
    granted = [each for role in user.roles for each in role.privileges]
    granted.sort(key=lambda each: list(Scope).index(each.scope))
    name = f"{user.username} ({via})" if via else user.username
    scopes = {each.privilege: each.scope for each in granted}
    return Actor(name, scopes, user.id, user.agency_id, frozenset(role.id for role in user.roles))


def users_who_may(session: Session, privilege: Privilege, over: Owned) -> list[User]:
    """The active users of the record's agency who hold the privilege over it."""
    holding = User.roles.any(Role.privileges.any(RolePrivilege.privilege == privilege))
    query = select(User).where(User.agency_id == over.agency_id, User.active, holding).order_by(User.username)
    users = session.scalars(query.options(selectinload(User.roles)))
    return [user for user in users if actor_for(user).may(privilege, over)]


def users_who_may_everywhere(session: Session, privilege: Privilege) -> Sequence[User]:
    """The active users, of any agency, who look after something that all agencies share."""
    held = Role.privileges.any((RolePrivilege.privilege == privilege) & (RolePrivilege.scope == Scope.ALL))
    return session.scalars(select(User).where(User.active, User.roles.any(held))).all()


def colleagues(session: Session, agency_id: int) -> Sequence[User]:
    """Those to whom an agency's records can be given."""
    return session.scalars(
        select(User).where(User.agency_id == agency_id, User.active).order_by(User.username)
    ).all()


def user_of(session: Session, actor: Actor) -> User:
    if actor.user_id is None:
        raise Forbidden("Only a user can own records.")
    return fetch(session, User, actor.user_id)


def plain_name(typed: str) -> str:
    return typed.strip().lower()


def find_user(session: Session, username: str) -> User | None:
    username = plain_name(username)
    user = session.scalar(select(User).where(User.username == username)) if username.isprintable() else None
    # A database may match other spellings, each of which would have its own allowance of guesses.
    return user if user and user.username == username else None


def agencies_for(session: Session, actor: Actor, privilege: Privilege) -> Sequence[Agency]:
    return session.scalars(select(Agency).where(actor.sees(Agency, privilege)).order_by(Agency.name)).all()


def agency_for(session: Session, actor: Actor, privilege: Privilege, agency_id: int | None) -> Agency:
    """The agency named, or else the actor's own."""
    actor.require(privilege, over=InAgency(agency_id or actor.agency_id or 0))
    return fetch(session, Agency, agency_id or actor.agency_id)
