"""Two rules for users and roles: nobody gives more than they hold, and an administrator remains."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session

from core_server.accounts.models import Agency, Role, RolePrivilege, User
from core_server.accounts.services import actor_for
from core_server.authority import Actor, InAgency, Privilege, Scope
from harvestry_common.errors import Conflict, Forbidden


def may_grant(actor: Actor, agency_id: int, privilege: Privilege, scope: Scope) -> bool:
    """Whether the actor may give it to the users of that agency."""
    held = actor.scopes.get(privilege)
    if held is None or held.width < scope.width:
        return False
    return held is Scope.ALL or agency_id == actor.agency_id


def beyond(actor: Actor, agency_id: int, scopes: Mapping[Privilege, Scope]) -> list[Privilege]:
    return [each for each, scope in scopes.items() if not may_grant(actor, agency_id, each, scope)]


def within_reach(actor: Actor, role: Role) -> bool:
    return not beyond(actor, role.agency_id, role.scopes)


def require_within_reach(actor: Actor, role: Role, doing: str) -> None:
    if excess := beyond(actor, role.agency_id, role.scopes):
        raise Forbidden(
            f"You cannot {doing} the role “{role}”, as it allows more than you hold: {named(excess)}. "
            "Ask an administrator who holds all of it."
        )


def stronger_in(actor: Actor, user: User) -> list[Privilege]:
    """What the actor would gain by becoming the user."""
    theirs = InAgency(user.agency_id, owner_id=user.id)
    return [
        privilege
        for privilege, scope in actor_for(user).scopes.items()
        if not (may_grant(actor, user.agency_id, privilege, scope) and actor.may(privilege, theirs))
    ]


def require_charge_of(actor: Actor, user: User) -> None:
    actor.require(Privilege.MANAGE_USERS, over=user)
    if excess := stronger_in(actor, user):
        raise Forbidden(
            f"You cannot change {user}, who holds more than you do: {named(excess)}. "
            "Ask an administrator who holds all of it."
        )


def named(privileges: Iterable[Privilege]) -> str:
    labels = sorted(f"“{each.label}”" for each in privileges)
    return ", ".join(labels[:3]) + (f" and {len(labels) - 3} more" if len(labels) > 3 else "")


def take_turn(session: Session) -> None:
    """Changes to people go one at a time, so that two administrators cannot each remove the other."""
    session.execute(select(Agency.id).order_by(Agency.id).limit(1).with_for_update(key_share=True))


@contextmanager
def keeping_an_administrator(session: Session) -> Iterator[None]:
    """A privilege that nobody holds could never be granted again, and a directory may be down."""
    had_one = _has_administrator(session)
    yield
    session.flush()
    if had_one and not _has_administrator(session):
        raise Conflict(
            "That would leave no administrator: an active user with a local password who holds every "
            "privilege over all agencies. Make another first."
        )


def _has_administrator(session: Session) -> bool:
    query = (
        select(User.id)
        .join(User.roles)
        .join(Role.privileges)
        .where(User.active, ~User.in_directory, RolePrivilege.scope == Scope.ALL)
        .group_by(User.id)
        .having(func.count(distinct(RolePrivilege.privilege)) == len(Privilege))
    )
    return session.scalar(query.limit(1)) is not None
