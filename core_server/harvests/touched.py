"""Which targets and running harvests have seeds under some entries of the restrictions."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from core_server.authority import Actor, InAgency, Privilege
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Harvest
from core_server.restrictions.models import Entry
from core_server.targets.models import Seed, Target
from harvestry_common.pattern_index import PatternIndex
from harvestry_common.url_patterns import Pattern

MOST_SHOWN = 200

_HOSTS_SOUGHT_IN_SQL = 50


@dataclass
class Touched:
    seeds: list[Seed] = field(default_factory=list)
    more_seeds: int = 0
    """Past those shown, or of targets that the actor may not see."""
    harvests: list[tuple[Harvest, list[str]]] = field(default_factory=list)
    more_harvests: int = 0


def touched_by(session: Session, actor: Actor, entries: Sequence[Entry]) -> Touched:
    touched = Touched()
    if not entries:
        return touched
    index = PatternIndex((Pattern.parse(each.pattern), each.id) for each in entries)
    seeds = select(Seed.id, Seed.url, Target.agency_id, Target.owner_id).join(Seed.target).where(Seed.active)
    if len(hosts := {each.host for each in entries}) <= _HOSTS_SOUGHT_IN_SQL:
        seeds = seeds.where(or_(*(Seed.url.contains(host, autoescape=True) for host in hosts)))
    shown: list[int] = []
    for seed_id, url, agency_id, owner_id in session.execute(seeds.order_by(Seed.id)):
        if not index.covering(url):
            continue
        if len(shown) < MOST_SHOWN and actor.may(Privilege.VIEW_RECORDS, InAgency(agency_id, owner_id)):
            shown.append(seed_id)
        else:
            touched.more_seeds += 1
    touched.seeds += session.scalars(select(Seed).where(Seed.id.in_(shown)).order_by(Seed.target_id, Seed.id))
    running = select(Harvest).where(Harvest.state.in_((State.RUNNING, State.PAUSED))).order_by(Harvest.id)
    for harvest in session.scalars(running):
        if not (urls := [url for url in harvest.seeds if index.covering(url)]):
            continue
        if actor.may(Privilege.VIEW_RECORDS, harvest):
            touched.harvests.append((harvest, urls))
        else:
            touched.more_harvests += 1
    return touched
