"""What a patch may fetch under the permissions as they are now, not as they were for the harvest."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.authorisations.lifecycle import REFUSED
from core_server.authorisations.models import Authorisation, Permission, UrlPattern
from core_server.authorisations.services import linkable_permissions
from core_server.database import fetch
from core_server.harvests.freezing import planned_settings
from core_server.harvests.models import Harvest, Result
from core_server.paging import batches
from harvestry_common.errors import Conflict, Invalid
from harvestry_common.profile import Profile, make_profile
from harvestry_common.url_patterns import Pattern, hosts_above


@dataclass(frozen=True)
class Coverage:
    """An agency's permissions on the hosts of some URLs, read at once since the URLs may be thousands."""

    session: Session
    agency_id: int
    by_host: dict[str, list[tuple[Pattern, Permission]]]

    @classmethod
    def near(cls, session: Session, agency_id: int, urls: Collection[str]) -> "Coverage":
        hosts = list({host for url in urls for host in hosts_above(url)})
        query = (
            select(UrlPattern.host, UrlPattern.pattern, Permission)
            .join_from(UrlPattern, Permission)
            .join(Permission.authorisation)
            .where(Authorisation.agency_id == agency_id)
        )
        by_host: dict[str, list[tuple[Pattern, Permission]]] = {}
        for batch in batches(hosts):
            some = query.where(UrlPattern.host.in_(batch))
            for host, pattern, permission in session.execute(some):
                by_host.setdefault(host, []).append((Pattern.parse(pattern), permission))
        return cls(session, agency_id, by_host)

    def _covering(self, url: str) -> list[Permission]:
        near = (each for host in hosts_above(url) for each in self.by_host.get(host, ()))
        return [permission for pattern, permission in near if pattern.covers(url)]

    def in_force(self, url: str) -> list[Permission]:
        return [each for each in self._covering(url) if each.in_force]

    def refusal(self, url: str) -> str:
        """Why it may not be fetched as a page. An owner's no outweighs a wider permission, as for a seed."""
        covering = self._covering(url)
        if any(each.status in REFUSED for each in covering):
            for each in linkable_permissions(self.session, self.agency_id, url):
                if each.status in REFUSED:
                    return f"The permission “{each}”, which covers this page, was {each.status}."
        if any(each.in_force for each in covering):
            return ""
        if covering:
            return f"The permission “{covering[-1]}”, which covers this page, is {covering[-1].standing}."
        return "No permission covers this page. Record one that does, and fetch it again."


def standing_permissions(session: Session, result: Result) -> Sequence[Permission]:
    """Those that allow the harvest's seeds today. It refuses if a seed is left without one."""
    harvest = result.harvest
    if harvest.hold:
        raise Conflict(f"Harvest {harvest.id} is held: {harvest.hold.rstrip('.')}. Release it first.")
    return permissions_for_seeds(session, result)


def permissions_for_seeds(session: Session, result: Result) -> Sequence[Permission]:
    if result.harvest.is_import:
        return _permissions_for_import(session, result.harvest)
    standing: dict[int, Permission] = {}
    allowed: set[str] = set()
    ended: dict[str, Permission] = {}
    for used in result.attempt.ran_with["permissions"]:
        permission = fetch(session, Permission, used["permission_id"])
        if permission.in_force:
            standing[permission.id] = permission
            allowed.update(used["seeds"])
        else:
            ended |= dict.fromkeys(used["seeds"], permission)
    coverage = Coverage.near(session, result.harvest.agency_id, ended)
    for seed, permission in ended.items():
        # A renewal is often a new permission.
        if coverage.refusal(seed) and (seed not in allowed or permission.status in REFUSED):
            raise Conflict(
                f"The permission “{permission}”, which the harvest ran under, is {permission.standing} now, "
                "so nothing more may be fetched. Renew it, or record another that covers the seeds."
            )
        standing |= {each.id: each for each in coverage.in_force(seed)}
    return list(standing.values())


def _permissions_for_import(session: Session, harvest: Harvest) -> Sequence[Permission]:
    """It ran under none, and the right to hold its files allows no visit to the live site."""
    coverage = Coverage.near(session, harvest.agency_id, harvest.seeds)
    for seed in harvest.seeds:
        if coverage.refusal(seed):
            raise Conflict(
                f"The harvest was imported, and no permission allows {seed} to be harvested now, so nothing "
                "may be fetched. Record one that covers the seeds, or import the missing files."
            )
    return list(dict.fromkeys(each for seed in harvest.seeds for each in coverage.in_force(seed)))


def refusals_within(session: Session, agency_id: int, permissions: Collection[Permission]) -> list[str]:
    """The patterns of standing refusals that overlap these permissions. A redirect may lead into one."""
    return sorted({each.pattern for each in standing_refusals(session, agency_id, permissions)})


def standing_refusals(
    session: Session, agency_id: int, permissions: Collection[Permission]
) -> list[UrlPattern]:
    hosts = {each.host for permission in permissions for each in permission.patterns}
    above = {each for host in hosts for each in hosts_above(f"https://{host}/")}
    refusing = (
        select(UrlPattern)
        .join(Permission)
        .join(Permission.authorisation)
        .where(Authorisation.agency_id == agency_id, Permission.status.in_(REFUSED))
    )
    found = []
    for each in session.scalars(refusing).all():
        if each.host in above or not hosts.isdisjoint(hosts_above(f"https://{each.host}/")):
            top = f"https://{each.pattern.removeprefix('*.')}/"
            if any(it.id == each.permission_id for it in linkable_permissions(session, agency_id, top)):
                found.append(each)
    return found


def profile_now(result: Result) -> Profile:
    """The harvest's own. What its profile or target excludes now binds too, even if it had its own list."""
    harvest, ran_with = result.harvest, result.attempt.ran_with["settings"]
    lists = (make_profile(harvest.target.settings).exclude, planned_settings(harvest)["exclude"])
    exclude = list(dict.fromkeys(chain(*lists, ran_with["exclude"])))
    try:
        return make_profile(ran_with | {"exclude": exclude})
    except Invalid:
        raise Conflict(
            "The expressions that the harvest excluded and those that its target excludes now are too many "
            "to obey together, so nothing may be fetched. Shorten the target's list, or harvest it again."
        ) from None
