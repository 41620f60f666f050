"""What became of each of a harvest's seeds."""

import threading
from collections import OrderedDict
from collections.abc import Collection
from enum import StrEnum
from http.client import responses
from typing import NamedTuple
from uuid import UUID

from core_server.authority import Privilege
from core_server.harvests.finding import get_harvest
from core_server.harvests.starting import Asked, ask_for_harvest
from core_server.review.api import Review
from harvestry_common import wording
from harvestry_common.errors import Conflict
from harvestry_common.left_out_rules import LIMITS
from wsdl.exploring import SeedRecord, UrlOutcome, UrlRecord

MOST_REMEMBERED = 100_000
"""Seeds, of all results together."""

_NOT_FOLLOWED = ("scope", "offsite", "max_hops")
_REFUSALS = (401, 403, 407, 429, 451, -5001, -5002, -9998)
_OVER_QUOTA = -5003


class SeedOutcome(StrEnum):
    """The worst first."""

    DEAD = "dead"
    BLOCKED = "blocked"
    LIMIT_REACHED = "limit_reached"
    PRUNED = "pruned"
    REDIRECTED = "redirected"
    CAPTURED = "captured"


FAILED = (SeedOutcome.DEAD, SeedOutcome.BLOCKED)


class Seed(NamedTuple):
    url: str
    outcome: SeedOutcome
    status: int
    destination: str
    """Empty unless it redirects."""
    reason: str
    urls: int
    failed: int
    bytes: int


_remembered: OrderedDict[UUID, list[Seed]] = OrderedDict()
_lock = threading.Lock()


def seeds_of(review: Review) -> list[Seed]:
    """The worst first. A result never changes, so the store is asked once."""
    with _lock:
        if review.result in _remembered:
            _remembered.move_to_end(review.result)
            return _remembered[review.result]
    order = list(SeedOutcome)
    seeds = [_seed(*each) for each in zip(review.seeds, review.describe_seeds(review.seeds), strict=True)]
    seeds.sort(key=lambda each: order.index(each.outcome))
    with _lock:
        _remembered[review.result] = seeds
        while len(_remembered) > 1 and sum(map(len, _remembered.values())) > MOST_REMEMBERED:
            _remembered.popitem(last=False)
    return seeds


def _seed(url: str, record: SeedRecord) -> Seed:
    end, totals = record.destination, record.totals
    moved = record.seed.outcome is UrlOutcome.REDIRECTED or end.url != record.seed.url
    outcome, reason = _outcome(end, moved), end.reason
    if outcome in (SeedOutcome.CAPTURED, SeedOutcome.REDIRECTED) and record.unfinished:
        outcome = SeedOutcome.LIMIT_REACHED
        reason = f"A limit kept out {wording.counted(record.unfinished, 'URL')} that it led to."
    elif end.outcome is UrlOutcome.REDIRECTED:
        reason = "Its redirects never reach a page."
    elif end.outcome is UrlOutcome.UNSEEN and not moved:
        reason = "The crawl ended before it came to this seed."
    elif end.outcome is UrlOutcome.ERROR and not reason:
        reason = f"The server answered {end.status} {responses.get(end.status, '')}".strip() + "."
    return Seed(
        url, outcome, end.status, end.url if moved else "", reason, totals.urls, totals.failed, totals.bytes
    )


def _outcome(end: UrlRecord, moved: bool) -> SeedOutcome:
    reached = SeedOutcome.REDIRECTED if moved else SeedOutcome.CAPTURED
    if end.outcome is UrlOutcome.CAPTURED or end.rule == "unchanged":
        return reached
    if end.outcome is UrlOutcome.PRUNED:
        return SeedOutcome.PRUNED
    if moved and (end.outcome is UrlOutcome.UNSEEN or end.rule in _NOT_FOLLOWED):
        return SeedOutcome.REDIRECTED
    if end.outcome is UrlOutcome.UNSEEN or end.rule in LIMITS or end.status == _OVER_QUOTA:
        return SeedOutcome.LIMIT_REACHED
    if end.status in _REFUSALS or (end.outcome is UrlOutcome.LEFT_OUT and end.rule != "redirects"):
        return SeedOutcome.BLOCKED
    return SeedOutcome.DEAD


def harvest_again(review: Review, outcomes: Collection[SeedOutcome] = FAILED) -> Asked:
    """A new harvest of the target, of those seeds alone."""
    with review.core.database.reading() as session:
        harvest = get_harvest(session, review.actor, review.harvest_id)
        target, is_test = harvest.target, harvest.is_test
        review.actor.require(target.to_modify if is_test else Privilege.LAUNCH_HARVEST, over=target)
        target_id = target.id
    seeds = sorted(each.url for each in seeds_of(review) if each.outcome in outcomes)
    if not seeds:
        raise Conflict(
            "No seed of this harvest had such an outcome. Tick another, or harvest the whole target."
        )
    with review.core.database.writing() as session:
        return ask_for_harvest(session, review.actor, target_id, is_test=is_test, only_seeds=seeds)
