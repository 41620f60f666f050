"""The lists as a whole, and the version by which agents know whether theirs are current."""

from uuid import uuid4

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from core_server.authority import Actor, Privilege
from core_server.restrictions.models import Edition, Entry, Kind, TrapList
from harvestry_common import restrictions_file
from harvestry_common.restrictions import Ban, Restrictions, SlowDown, Trap
from harvestry_common.rulebook import Rulebook

_rulebooks: dict[str, Rulebook] = {}


def require_keeper(actor: Actor) -> None:
    actor.require_everywhere(Privilege.MANAGE_RESTRICTIONS)


def begin_change(session: Session, actor: Actor) -> None:
    """Gives the lists a new version, which also makes any other change wait for this one."""
    require_keeper(actor)
    session.execute(update(Edition).values(version=uuid4()))


def current_version(session: Session) -> str:
    return str(session.execute(select(Edition.version)).scalar_one())


def traps_of(trap_list: TrapList) -> list[Trap]:
    reason = f"in the list “{trap_list.name}”"
    return [Trap(expression=each, reason=reason) for each in trap_list.expressions]


def current_restrictions(session: Session) -> Restrictions:
    # The version first: lists that are newer than their version are only fetched once more.
    version = current_version(session)
    columns = select(Entry.kind, Entry.pattern, Entry.seconds, Entry.reason)
    rows = session.execute(columns.order_by(Entry.id)).all()
    trap_lists = session.scalars(select(TrapList).where(TrapList.active).order_by(TrapList.id))
    return Restrictions(
        version=version,
        bans=[Ban(pattern=pattern, reason=why) for kind, pattern, _, why in rows if kind is Kind.BAN],
        slow_downs=[
            SlowDown(pattern=pattern, seconds=seconds, reason=why)
            for kind, pattern, seconds, why in rows
            if kind is Kind.SLOW_DOWN
        ],
        traps=[trap for each in trap_lists for trap in traps_of(each)],
    )


def export_restrictions(session: Session, actor: Actor) -> bytes:
    require_keeper(actor)
    return restrictions_file.encode(current_restrictions(session))


def current_rulebook(session: Session) -> Rulebook:
    """Made once for each version."""
    version = current_version(session)
    if (rulebook := _rulebooks.get(version)) is None:
        rulebook = Rulebook(current_restrictions(session))
        _rulebooks.clear()
        _rulebooks[version] = rulebook
    return rulebook
