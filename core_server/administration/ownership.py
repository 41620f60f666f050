"""Moving what one user owns to another, in bulk: a claim, or the hand-over when someone leaves."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.resources import files
from typing import Any

from sqlalchemy import ColumnElement, Table, exists, func, insert, literal, select, true, update
from sqlalchemy.orm import Session

from core_server.accounts import granting, logins, tokens
from core_server.accounts.models import Agency, User
from core_server.accounts.services import ADMIN, actor_for, colleagues
from core_server.accounts.users import user_to_change
from core_server.administration import leavers
from core_server.audit import editing
from core_server.audit.models import AuditEntry
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege, fetch_for
from core_server.columns import Base, now
from core_server.harvests.models import Harvest, Result
from core_server.intray.models import Task
from core_server.intray.telling import notify
from core_server.targets.models import Target
from core_server.workflow.models import Step
from harvestry_common import wording
from harvestry_common.errors import Conflict, Invalid

CLAIMED_TASKS = "claimed_tasks"
_MAILINGS = "report_mailings"
# Runs act with their owner's privileges, so moving one would lend it the successor's. A tombstone is history.
_STAYING = {"batch_runs", "bulk_runs", "tombstones"}


@dataclass(frozen=True)
class _Kind:
    table: Table
    owner: ColumnElement[Any]
    which: ColumnElement[bool]

    def owned_by(self, user: User, *, at_home: bool) -> ColumnElement[bool]:
        """Someone with privileges over all agencies may own records outside their own."""
        owned, columns = (self.owner == user.id) & self.which, self.table.c
        if at_home and "agency_id" in columns:
            return owned & (columns.agency_id == user.agency_id)
        if at_home and "target_id" in columns:
            return owned & exists().where(Target.id == columns.target_id, Target.agency_id == user.agency_id)
        return owned


@cache
def _kinds() -> dict[str, _Kind]:
    """Any table with an `owner_id` takes part, so a new feature cannot be left behind."""
    for feature in files("core_server").iterdir():
        if (feature / "models.py").is_file():
            import_module(f"core_server.{feature.name}.models")
    tables = Base.metadata.tables.items()
    others = {name: table for name, table in tables if "owner_id" in table.c and name not in _STAYING}
    targets, tasks = others.pop(Target.__tablename__), others.pop(Task.__tablename__)
    return {
        "targets": _Kind(targets, targets.c.owner_id, ~targets.c.is_group),
        "groups": _Kind(targets, targets.c.owner_id, targets.c.is_group),
        **{
            name: _Kind(table, table.c.owner_id, _not_deleted(table))
            for name, table in sorted(others.items())
        },
        CLAIMED_TASKS: _Kind(tasks, tasks.c.claimant_id, true()),
    }


def _not_deleted(table: Table) -> ColumnElement[bool]:
    return table.c.deleted_at.is_(None) if "deleted_at" in table.c else true()


def described(counts: Mapping[str, int]) -> str:
    parts = [
        wording.counted(count, kind.replace("_", " ").removesuffix("s")) for kind, count in counts.items()
    ]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]])) or "nothing"


def holdings(session: Session, user: User, *, at_home: bool = False) -> dict[str, int]:
    """How many of each kind they own, leaving out kinds of which they have none."""
    counts = {
        name: session.scalar(
            select(func.count()).select_from(kind.table).where(kind.owned_by(user, at_home=at_home))
        )
        for name, kind in _kinds().items()
    }
    return {name: count for name, count in counts.items() if count}


def colleague_to_claim_from(session: Session, actor: Actor, user_id: int) -> User:
    return fetch_for(session, actor, Privilege.TAKE_OWNERSHIP, User, user_id)


def claimable(session: Session, actor: Actor, user: User) -> dict[str, int]:
    return holdings(session, user, at_home=not actor.may_everywhere(Privilege.TAKE_OWNERSHIP))


def successors_to(session: Session, user: User) -> list[User]:
    return [each for each in colleagues(session, user.agency_id) if each.id != user.id]


def claimants_of(session: Session, actor: Actor, user: User) -> list[User]:
    """The actor, and with the privilege to give records away, any other colleague."""
    may_give = actor.may(Privilege.GIVE_OWNERSHIP, over=user)
    return [each for each in successors_to(session, user) if may_give or each.id == actor.user_id]


def claim(
    session: Session,
    actor: Actor,
    user_id: int,
    kinds: Collection[str] | None = None,
    *,
    successor_id: int | None = None,
) -> dict[str, int]:
    """All kinds, unless some are named; for the actor, unless a successor is."""
    user = colleague_to_claim_from(session, actor, user_id)
    if successor_id and successor_id != actor.user_id:
        actor.require(Privilege.GIVE_OWNERSHIP, over=user)
    granting.take_turn(session)
    successor = _successor(session, user, successor_id or actor.user_id)
    if kinds is not None and not (kinds and set(kinds) <= _kinds().keys()):
        raise Invalid("Choose the kinds of record to claim.", field="kinds")
    at_home = not actor.may_everywhere(Privilege.TAKE_OWNERSHIP)
    return _hand_over(session, actor, user, successor, kinds or _kinds(), at_home=at_home)


def deactivate(
    session: Session, actor: Actor, user_id: int, successor_id: int | None = None
) -> dict[str, int]:
    """Ends their logins and hands over all that they own. Whoever owns nothing needs no successor."""
    user = user_to_change(session, actor, user_id)
    if user.id == actor.user_id:
        raise Conflict("You cannot deactivate yourself. Ask another administrator.")
    if not user.active:
        raise Conflict(f"{user} is already deactivated.")
    successor = _successor(session, user, successor_id) if successor_id or holdings(session, user) else None
    with granting.keeping_an_administrator(session):
        values = {"active": False, "deactivated_at": now()}
        message = "Deactivated the user, and ended their logins."
        editing.amend(session, actor, user, values, message, action="deactivate")
    return _leave(session, actor, user, successor)


def move_to_agency(
    session: Session, actor: Actor, user_id: int, agency_id: int, successor_id: int | None = None
) -> dict[str, int]:
    """Their records and roles are the old agency's, so they leave it as when they are deactivated."""
    actor.require_everywhere(Privilege.MANAGE_USERS)
    user = user_to_change(session, actor, user_id)
    if user.id == actor.user_id:
        raise Conflict("You cannot move yourself, as you would lose your roles. Ask another administrator.")
    if user.username == ADMIN:
        raise Conflict(f"The commands act as {ADMIN}, so that user must stay in {user.agency}.")
    if agency_id == user.agency_id or not (agency := session.get(Agency, agency_id)):
        raise Invalid(f"Choose an agency other than {user.agency}.", field="agency_id")
    successor = _successor(session, user, successor_id) if successor_id or holdings(session, user) else None
    moved = _leave(session, actor, user, successor)
    with granting.keeping_an_administrator(session):
        message = f"Moved the user from {user.agency} to {agency}."
        editing.amend(session, actor, user, {"agency": agency, "roles": []}, message, action="move")
    return moved


def _leave(session: Session, actor: Actor, user: User, successor: User | None) -> dict[str, int]:
    logins.end_logins(session, user)
    tokens.revoke_all(session, actor, user.id)
    mailings = _kinds()[_MAILINGS].table
    received = leavers.mailings_to(session, actor, mailings, user)
    moved = _hand_over(session, actor, user, successor, _kinds(), at_home=False) if successor else {}
    for number in received:
        leavers.drop_address(session, actor, mailings, number, user)
    return moved


def _successor(session: Session, user: User, successor_id: int | None) -> User:
    successor = next((each for each in successors_to(session, user) if each.id == successor_id), None)
    if successor is None:
        raise Invalid(
            f"Choose another active user of {user.agency} to take over from {user}.", field="successor_id"
        )
    return successor


def _hand_over(
    session: Session, actor: Actor, user: User, successor: User, kinds: Collection[str], *, at_home: bool
) -> dict[str, int]:
    moved = {}
    for name, kind in _kinds().items():
        owned = kind.owned_by(user, at_home=at_home)
        if name not in kinds:
            continue
        if name == _MAILINGS and not actor_for(successor).may_everywhere(Privilege.VIEW_REPORTS):
            # They could not send one about another agency, and should not read it.
            owned &= func.coalesce(kind.table.c.agency_id, successor.agency_id) == successor.agency_id
        if name == CLAIMED_TASKS:
            _release_tasks_beyond(session, successor, owned)
        else:
            _audit_each(session, actor, kind.table, owned, user, successor)
            _redirect_tasks(session, kind.table, owned, user, successor)
        values: dict[Any, Any] = {kind.owner: successor.id}
        if "revision" in kind.table.c:
            values[kind.table.c.revision] = kind.table.c.revision + 1
        if count := session.connection().execute(update(kind.table).where(owned).values(values)).rowcount:
            moved[name] = count
    if moved:
        what = described(moved)
        audit(
            session, actor, "hand_over", user, f"Handed {what} to {successor}.", {"owner": (user, successor)}
        )
        audit(
            session,
            actor,
            "take_over",
            successor,
            f"Received {what} from {user}.",
            {"owner": (user, successor)},
        )
        notify(session, [successor, user], f"{successor} has taken over {what} from {user}", by=actor)
        session.flush()
        session.expire_all()
    return moved


def _audit_each(
    session: Session, actor: Actor, table: Table, owned: ColumnElement[bool], user: User, successor: User
) -> None:
    """Each record's own history shows its change of owner."""
    entries = AuditEntry.__table__.c
    constants = {
        "made_at": now(),
        "user_id": actor.user_id,
        "actor": actor.name,
        "agency_id": user.agency_id,
        "action": "change_owner",
        "subject_type": table.name,
        "message": f"Handed it from {user} to {successor}.",
        "changes": {"owner": [user.username, successor.username]},
    }
    values: dict[str, Any] = {name: literal(each, entries[name].type) for name, each in constants.items()}
    values |= {"subject_id": table.c.id, "agency_id": table.c.get("agency_id", values["agency_id"])}
    session.execute(insert(AuditEntry).from_select(list(values), select(*values.values()).where(owned)))


def _redirect_tasks(
    session: Session, table: Table, owned: ColumnElement[bool], user: User, successor: User
) -> None:
    """A task is offered to its subject's owner, among others."""
    subjects = [Step.subject_id == table.c.uuid] if "uuid" in table.c else []
    if table.name == Harvest.__tablename__:
        # A review is a step of one of the harvest's results.
        subjects.append((Step.subject_id == Result.id) & (Result.harvest_id == table.c.id))
    for subject in subjects:
        about = exists().where(Step.id == Task.step_id, subject, owned).correlate(Task)
        session.connection().execute(
            update(Task).where(Task.owner_id == user.id, about).values(owner_id=successor.id)
        )


def _release_tasks_beyond(session: Session, successor: User, claimed: ColumnElement[bool]) -> None:
    """A task that the successor could not do goes back to all who can."""
    theirs = actor_for(successor)
    for task in session.scalars(select(Task).where(claimed).execution_options(populate_existing=True)).all():
        if not task.is_for(theirs):
            task.claimant_id = None
    session.flush()
