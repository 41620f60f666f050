"""The two checks on permissions: one before approval, and a stricter one before each harvest."""

from datetime import date

from core_server.authorisations.lifecycle import REFUSED
from core_server.authorisations.models import Permission, PermissionStatus
from core_server.targets.models import Seed, Target

_NO_SEEDS = "It has no active seed. Add one, or activate one."


def approval_refusal(target: Target) -> str | None:
    """A permission that is still being sought is enough."""
    if not target.active_seeds:
        return _NO_SEEDS
    for seed in target.active_seeds:
        if not seed.permissions:
            return f"{seed.url} has no permission. Link it to one; one that is still pending will do."
        for permission in seed.permissions:
            if permission.status in REFUSED:
                return (
                    f"The permission “{permission}” for {seed.url} was {permission.status}. "
                    "Link the seed to another instead, or deactivate it."
                )
    return None


def harvest_refusal(target: Target) -> str | None:
    """Every active seed needs a permission for today, and all of its permissions for today must agree."""
    if not target.active_seeds:
        return _NO_SEEDS
    for seed in target.active_seeds:
        if hindrance := _hindrance(seed):
            return f"{seed.url} may not be harvested: {hindrance}"
    return None


def _hindrance(seed: Seed) -> str | None:
    if not seed.permissions:
        return "it has no permission. Link it to one."
    active = [each for each in seed.permissions if each.authorisation.active]
    if not active:
        return "its authorisation is disabled. Enable that, or link the seed to another permission."
    current = [each for each in active if each.covers_today]
    if not current:
        return _out_of_date(active)
    for permission in current:
        if permission.status in REFUSED:
            return f"the permission “{permission}” was {permission.status}. Link the seed to another instead."
        if permission.status is not PermissionStatus.APPROVED:
            return f"the permission “{permission}” is not granted yet. Record the answer when it comes."
    return None


def _out_of_date(permissions: list[Permission]) -> str:
    if coming := [each.starts_on for each in permissions if each.starts_on > each.authorisation.agency.today]:
        return f"its permission starts on {_day(min(coming))}."
    ended = max(each.ends_on for each in permissions if each.ends_on)
    return f"its permission ended on {_day(ended)}. Extend it, or link the seed to a current one."


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"
