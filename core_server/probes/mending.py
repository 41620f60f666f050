"""Acting on what a check found. Seeds are changed as on the target's own pages, with the same effects."""

from collections.abc import Collection

from sqlalchemy.orm import Session

from core_server.authority import Actor
from core_server.probes.services import check_of, request_check
from core_server.selection.seeds import change_seed, seeds_numbered
from core_server.targets.finding import target_to_change
from core_server.targets.models import Seed
from harvestry_common.errors import Conflict, Invalid
from wsdl.probes import Finding, Reach


def destination_of(finding: Finding | None) -> str | None:
    """The address that could stand in for a seed that redirects."""
    return finding.hops[-1].url if finding and finding.reach in (Reach.REDIRECTED, Reach.MOVED) else None


def take_destination(session: Session, actor: Actor, target_id: int, seed_id: int, url: str) -> Seed:
    """`url` is what the curator was shown. The target is then checked again."""
    target = target_to_change(session, actor, target_id)
    (seed,) = seeds_numbered(target, [seed_id])
    check = check_of(session, target)
    if not check or destination_of(check.findings.get(seed.url)) != url:
        raise Conflict("The seed or its check has changed since you opened the page. Look at it again.")
    change_seed(session, actor, target_id, seed_id, url=url)
    request_check(session, actor, target_id)
    return seed


def deactivate_seeds(session: Session, actor: Actor, target_id: int, seed_ids: Collection[int]) -> None:
    target = target_to_change(session, actor, target_id)
    if not (seeds := seeds_numbered(target, seed_ids)):
        raise Invalid("Choose the seeds to deactivate.")
    if all(seed in seeds for seed in target.active_seeds):
        raise Conflict("That would leave no seed to harvest. Correct the seeds, or check again later.")
    for seed in seeds:
        change_seed(session, actor, target_id, seed.id, active=False)
    if check := check_of(session, target):
        check.judge()
