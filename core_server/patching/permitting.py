"""What a patch may fetch under the permissions as they are now, not as they were for the harvest."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.authorisations.models import Authorisation, Permission, PermissionStatus, UrlPattern
from core_server.authorisations.services import linkable_permissions
from core_server.database import fetch
from core_server.harvests.models import Result
from harvestry_common.errors import Conflict
from harvestry_common.url_patterns import Pattern, hosts_above

_HOSTS_AT_A_TIME = 500
_REFUSING = (PermissionStatus.REJECTED, PermissionStatus.REVOKED)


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
        for start in range(0, len(hosts), _HOSTS_AT_A_TIME):
            some = query.where(UrlPattern.host.in_(hosts[start : start + _HOSTS_AT_A_TIME]))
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
        if any(each.status in _REFUSING for each in covering):
            for each in linkable_permissions(self.session, self.agency_id, url):
                if each.status in _REFUSING:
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
        if coverage.refusal(seed) and (seed not in allowed or permission.status in _REFUSING):
            raise Conflict(
                f"The permission “{permission}”, which the harvest ran under, is {permission.standing} now, "
                "so nothing more may be fetched. Renew it, or record another that covers the seeds."
            )
        standing |= {each.id: each for each in coverage.in_force(seed)}
    return list(standing.values())
