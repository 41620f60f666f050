"""What a harvest runs with. It is frozen when an agent takes the harvest."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from core_server.authorisations.models import Authorisation, Permission, UrlPattern
from core_server.authorisations.patterns import Pattern, hosts_above
from core_server.authorisations.site_exclusions import excluded_sites
from core_server.crawler_beans.models import TemplateVersion
from core_server.database import fetch
from core_server.groups.members import Selection, members_to_harvest
from core_server.harvests.models import Harvest, Reliance
from core_server.paging import batches
from core_server.targets.models import Target
from harvestry_common.expressions import MAX_EXPRESSIONS
from harvestry_common.profile import make_profile

TEST_LIMITS = {"max_documents": 50, "max_bytes": 50 * 10**6, "max_time": 300}


@dataclass(frozen=True)
class Material:
    seeds: list[str]
    permissions: list[dict[str, Any]]
    exclusions: list[str]
    left_out: list[dict[str, Any]]


def material_of(session: Session, target: Target, only_seeds: Collection[str] = ()) -> Material:
    """As it would be today."""
    sites = members_to_harvest(session, target, target.agency_id) if target.is_group else Selection([target])
    only = set(only_seeds)
    seeds = [seed for site in sites.targets for seed in site.active_seeds if not only or seed.url in only]
    urls = list(dict.fromkeys(seed.url for seed in seeds))
    in_force: dict[Permission, list[str]] = {}
    for seed in seeds:
        for permission in seed.permissions:
            if permission.in_force:
                in_force.setdefault(permission, []).append(seed.url)
    exclusions = exclusions_for(session, target.agency_id, urls, in_force)
    return Material(
        seeds=urls,
        permissions=[described(permission, its_urls) for permission, its_urls in in_force.items()],
        exclusions=exclusions,
        left_out=[_named(member, target) | {"reason": why} for member, why in sites.left_out],
    )


def _material_of_job(session: Session, harvest: Harvest) -> Material:
    """The snapshot has chosen the seeds and the permission, and may have excluded more."""
    permissions = [fetch(session, Permission, each["permission_id"]) for each in harvest.permissions]
    excluded = exclusions_for(session, harvest.agency_id, harvest.seeds, permissions)
    return Material(
        seeds=harvest.seeds,
        permissions=[described(each, harvest.seeds) for each in permissions],
        exclusions=sorted({*harvest.exclusions, *excluded}),
        left_out=[],
    )


def freeze(session: Session, harvest: Harvest) -> None:
    """From here on, changes to the target, its profile or its permissions do not reach the harvest."""
    for attempt in harvest.attempts:
        attempt.frozen = attempt.ran_with
    target = harvest.target
    material = (
        _material_of_job(session, harvest)
        if harvest.in_snapshot
        else material_of(session, target, harvest.only_seeds)
    )
    harvest.seeds, harvest.permissions = material.seeds, material.permissions
    harvest.exclusions, harvest.left_out = material.exclusions, material.left_out
    for each in material.permissions:
        session.merge(Reliance(permission_id=each["permission_id"], harvest_id=harvest.id))
    if not harvest.in_snapshot:
        harvest.profile = f"{target.profile.name}, version {target.profile.version}"
    harvest.settings = planned_settings(harvest)
    template = planned_template(harvest)
    harvest.template, harvest.template_id = template, template.id if template else None


def planned_template(harvest: Harvest) -> TemplateVersion | None:
    """A snapshot's job, like a harvest with a file of its own, has what it was queued with."""
    if harvest.in_snapshot or (harvest.template and not harvest.template.version):
        return harvest.template
    return harvest.target.profile.template_for(harvest.target.settings | harvest.overrides)


def planned_settings(harvest: Harvest) -> dict[str, Any]:
    settings = make_profile(harvest.target.settings | harvest.overrides).model_dump(mode="json")
    # A harvest that is moved or retried starts again, but need not be amended again.
    for amendment in (each for attempt in harvest.attempts for each in attempt.amendments):
        if len((amended := amendment.made_to(settings))["exclude"]) <= MAX_EXPRESSIONS:
            settings = amended
    if harvest.is_test:
        settings |= {name: min(settings[name] or limit, limit) for name, limit in TEST_LIMITS.items()}
    return settings


def exclusions_for(
    session: Session, agency_id: int, urls: Collection[str], linked: Iterable[Permission]
) -> list[str]:
    """What an owner has excluded stays excluded, whichever permission the seed is linked to."""
    by_host: dict[str, list[str]] = {}
    for url in urls:
        for host in hosts_above(url):
            by_host.setdefault(host, []).append(url)
    excluding = (
        select(UrlPattern.host, UrlPattern.pattern, Permission)
        .join_from(UrlPattern, Permission)
        .join(Permission.authorisation)
        .where(Authorisation.agency_id == agency_id, Permission.exclusions.any())
        .options(selectinload(Permission.exclusions))
    )
    hosts, permissions = list(by_host), set(linked)
    for batch in batches(hosts):
        near = excluding.where(UrlPattern.host.in_(batch))
        for host, pattern, permission in session.execute(near):
            if any(map(Pattern.parse(pattern).covers, by_host.get(host, ()))):
                permissions.add(permission)
    patterns = {each.pattern for permission in permissions for each in permission.exclusions}
    return sorted(patterns.union(excluded_sites(session, agency_id)))


def _named(member: Target, group: Target) -> dict[str, Any]:
    """Whoever may see the harvest reads this, and may have no right to see another agency's records."""
    if member.agency_id != group.agency_id:
        return {"id": None, "name": "A member"}
    return {"id": member.id, "name": member.name}


def described(permission: Permission, seeds: list[str]) -> dict[str, Any]:
    """In the form of the package's description."""
    return {
        "permission_id": permission.id,
        "authorisation_id": permission.authorisation_id,
        "authorisation": permission.authorisation.title,
        "authorising_agent": permission.authorising_agent.name,
        "starts": permission.starts_on.isoformat(),
        "ends": permission.ends_on and permission.ends_on.isoformat(),
        "access_status": permission.access_status.label,
        "evidence": permission.evidence,
        "patterns": [each.pattern for each in permission.patterns],
        "exclusions": [each.pattern for each in permission.exclusions],
        "seeds": seeds,
    }
