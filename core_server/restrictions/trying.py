"""What the lists say of one address. Any curator may ask, as any harvest's log would tell them."""

from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from core_server.authority import Actor, Privilege
from core_server.restrictions.editions import traps_of
from core_server.restrictions.models import Entry, Kind, TrapList
from core_server.restrictions.trap_lists import all_trap_lists
from harvestry_common.pattern_index import PatternIndex
from harvestry_common.rulebook import is_robots_txt
from harvestry_common.trap_index import TrapIndex
from harvestry_common.url_patterns import Pattern, hosts_above
from harvestry_common.urls import parse_seed


@dataclass(frozen=True)
class Trial:
    url: str
    bans: list[Entry]
    slow_downs: list[Entry]
    traps: list[tuple[TrapList, str]]
    """With those of lists that are switched off, so that a list can be tried before it binds."""

    @property
    def trapped(self) -> bool:
        return any(trap_list.active for trap_list, _ in self.traps)

    @property
    def rest(self) -> float:
        return max((each.seconds for each in self.slow_downs), default=0)


def try_url(session: Session, actor: Actor, typed: str) -> Trial:
    actor.require(Privilege.VIEW_RECORDS)
    url = parse_seed(typed)
    near = session.scalars(select(Entry).where(Entry.host.in_(hosts_above(url))).order_by(Entry.id))
    entries = PatternIndex((Pattern.parse(each.pattern), each) for each in near).covering(url)
    return Trial(
        url,
        bans=[each for each in entries if each.kind is Kind.BAN],
        slow_downs=[each for each in entries if each.kind is Kind.SLOW_DOWN],
        traps=[
            (trap_list, trap.expression)
            for trap_list in ([] if is_robots_txt(url) else all_trap_lists(session))
            for trap in TrapIndex(traps_of(trap_list)).matching(url)
        ],
    )


def sizes_of_lists(session: Session, actor: Actor) -> tuple[int, int, int]:
    """The bans, the slow-downs, and the expressions that are switched on."""
    actor.require(Privilege.VIEW_RECORDS)
    counts = dict(session.execute(select(Entry.kind, func.count()).group_by(Entry.kind)).all())
    traps = sum(len(each.expressions) for each in all_trap_lists(session) if each.active)
    return counts.get(Kind.BAN, 0), counts.get(Kind.SLOW_DOWN, 0), traps
