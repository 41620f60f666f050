"""Finding the users, profiles, permissions and groups that cells name, for one actor and one import."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property, wraps
from typing import Any, TypeVar

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.accounts.models import Agency, User
from core_server.accounts.services import find_user
from core_server.audit.editing import cleaned
from core_server.authorisations.models import Authorisation, AuthorisingAgent, Permission, UrlPattern
from core_server.authorisations.patterns import Pattern, hosts_above
from core_server.authorisations.services import linkable_permissions
from core_server.authority import Actor, InAgency, Privilege
from core_server.importing.schedule_cells import read_schedule
from core_server.importing.sheets import name_key
from core_server.paging import batches
from core_server.profiles.choosing import profiles_to_offer
from core_server.profiles.models import HarvestProfile
from core_server.schedules.timetables import Timetable
from core_server.selection.groups import group_to_fill
from core_server.selection.targets import first_owner
from core_server.targets.models import Target
from harvestry_common.errors import Forbidden, Invalid

T = TypeVar("T")


@dataclass(frozen=True)
class Named:
    id: int
    name: str


@dataclass(frozen=True)
class GroupChoice:
    agency_id: int
    name: str
    id: int | None = None
    """None if it is to be made."""


def permission_cell(permission: Permission) -> str:
    """The number tells apart two that have one name. In another installation, the name must do."""
    return f"{permission.title} (#{permission.id})"


def remembering(find: Callable[[str], T]) -> Callable[[str], T]:
    """Like `cache`, but of refusals too. One for want of authority becomes a problem of its row."""

    @cache
    def outcome(typed: str) -> tuple[Any, str]:
        try:
            return find(typed), ""
        except (Invalid, Forbidden) as error:
            return None, str(error)

    @wraps(find)
    def remembered(typed: str) -> T:
        found: T
        found, refusal = outcome(typed)
        if refusal:
            raise Invalid(refusal)
        return found

    return remembered


def owner_called(session: Session, actor: Actor, typed: str) -> User:
    """By username, full name or email address. If none is given, the actor."""
    if not typed:
        return first_owner(session, actor, Privilege.CREATE_TARGET, None)
    everywhere = actor.may_everywhere(Privilege.CREATE_TARGET)
    user = find_user(session, typed)
    if user and (everywhere or user.agency_id == actor.agency_id):
        matches = [user.id]
    else:
        people = select(User.id, User.full_name, User.email).where(
            User.agency_id == actor.agency_id, User.active
        )
        matches = [key for key, *names in session.execute(people) if name_key(typed) in map(name_key, names)]
    if len(matches) != 1:
        raise Invalid(
            f"{'More than one' if matches else 'No'} user is called “{typed}”. Give the owner's username."
        )
    return first_owner(session, actor, Privilege.CREATE_TARGET, matches[0])


class References:
    """Within one agency. Letter case matters only between two names that differ by it alone."""

    def __init__(self, session: Session, actor: Actor, agency: Agency) -> None:
        self._session, self._actor, self._agency = session, actor, agency
        self._linked: dict[frozenset[int], list[Named]] = {}
        self._new_groups: dict[str, GroupChoice] = {}
        self.profile = remembering(self._profile)
        self.schedule = remembering(self._schedule)
        self.permissions = remembering(lambda typed: self._several(typed, self._permission))
        self.groups = remembering(self._groups)

    @cached_property
    def _profiles(self) -> list[HarvestProfile]:
        return list(profiles_to_offer(self._session, self._actor, self._agency.id))

    def _profile(self, typed: str) -> Named:
        offered = sorted(self._profiles, key=lambda each: each.name != typed)
        for each in offered:
            if name_key(each.name) == name_key(typed) or (each.is_default and not typed):
                return Named(each.id, each.name)
        names = ", ".join(f"“{each}”" for each in offered[:10])
        raise Invalid(f"There is no profile “{typed}” that you may use. Choose from: {names}.")

    def _schedule(self, typed: str) -> Timetable:
        return read_schedule(typed.removesuffix("."), zone=self._agency.time_zone, today=self._agency.today)

    def _several(self, typed: str, find: Callable[[str], T]) -> list[T]:
        """A name may hold a semicolon, so that separates only when the whole is no name."""
        try:
            return [find(typed)]
        except Invalid:
            return [find(each.strip()) for each in typed.split(";") if each.strip()]

    @cached_property
    def _permission_names(self) -> dict[str, dict[int, Named]]:
        names: dict[str, dict[int, Named]] = {}
        query = (
            select(Permission.id, Permission.quick_pick, Authorisation.title, AuthorisingAgent.name)
            .join(Permission.authorisation)
            .join(Permission.authorising_agent)
            .where(Authorisation.agency_id == self._agency.id)
        )
        for key, quick_pick, title, agent in self._session.execute(query):
            named = Named(key, quick_pick or f"{title}, from {agent}")
            for name in (named.name, title, agent, f"{named.name} (#{key})", f"#{key}", str(key)):
                names.setdefault(name_key(name), {})[key] = named
        return names

    def _permission(self, typed: str) -> Named:
        names = self._permission_names
        wanted = name_key(typed)
        found = list((names.get(wanted) or names.get(re.sub(r" \(#\d+\)$", "", wanted), {})).values())
        found = [each for each in found if name_key(each.name) == wanted] or found
        if len(found) == 1:
            return found[0]
        if found:
            numbers = ", ".join(f"#{each.id}" for each in found[:10])
            raise Invalid(f"More than one permission is called “{typed[:200]}”. Give its number: {numbers}.")
        raise Invalid(
            f"There is no permission “{typed[:200]}”. Give a quick pick's name, an authorisation's title "
            "or a number such as #12; or leave it empty, and link the targets afterwards."
        )

    def covering(self, urls: Iterable[str]) -> dict[str, list[Named]]:
        """What each would be linked to automatically, without a query for each."""
        hosts = {url: hosts_above(url) for url in urls}
        patterns: dict[str, list[tuple[int, Pattern]]] = {}
        for batch in batches({host for above in hosts.values() for host in above}):
            query = (
                select(UrlPattern.host, UrlPattern.permission_id, UrlPattern.pattern)
                .join(Permission)
                .join(Permission.authorisation)
                .where(Authorisation.agency_id == self._agency.id, UrlPattern.host.in_(batch))
            )
            for host, key, pattern in self._session.execute(query):
                patterns.setdefault(host, []).append((key, Pattern.parse(pattern)))
        found = {}
        for url, above in hosts.items():
            keys = frozenset(
                key for host in above for key, each in patterns.get(host, []) if each.covers(url)
            )
            if keys not in self._linked:
                linkable = linkable_permissions(self._session, self._agency.id, url)
                self._linked[keys] = [Named(each.id, str(each)) for each in linkable]
            found[url] = self._linked[keys]
        return found

    @cached_property
    def _group_ids(self) -> dict[str, int]:
        query = select(Target.name, Target.id).where(Target.agency_id == self._agency.id, Target.is_group)
        groups = {row.name: row.id for row in self._session.execute(query)}
        return {name_key(name): key for name, key in groups.items()} | groups

    def _groups(self, typed: str) -> list[GroupChoice]:
        names = [typed] if name_key(typed) in self._group_ids else typed.split(";")
        return [self._group(each.strip()) for each in names if each.strip()]

    def _group(self, name: str) -> GroupChoice:
        if key := self._group_ids.get(name) or self._group_ids.get(name_key(name)):
            return GroupChoice(self._agency.id, group_to_fill(self._session, self._actor, key).name, key)
        if not self._actor.may(Privilege.CREATE_GROUP, InAgency(self._agency.id, self._actor.user_id)):
            raise Invalid(
                f"There is no group “{name[:200]}”, and you may not create one. Name one that exists."
            )
        name = cleaned(Target, {"name": name})["name"]
        return self._new_groups.setdefault(name_key(name), GroupChoice(self._agency.id, name))
