"""What someone asks of a report, and the part of that which they may see."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from core_server.accounts.models import Agency, User
from core_server.authority import Actor, Privilege, Scope
from core_server.columns import now
from core_server.database import fetch
from core_server.reports.periods import Period, Span
from harvestry_common.errors import Forbidden, Invalid

YEARS = range(1970, 2200)
LONGEST_YEARS = 50
MOST_DAYS_AHEAD = 3650


class Parameter(StrEnum):
    PERIOD = "period"
    AGENCY = "agency_id"
    USER = "user_id"
    KIND = "kind"
    DAYS_AHEAD = "days_ahead"


KINDS = {"": "Targets and groups", "target": "Targets only", "group": "Groups only"}


@dataclass(frozen=True)
class Criteria:
    """Each report reads only those that it declares."""

    start: date | None = None
    end: date | None = None
    agency_id: int = 0
    user_id: int = 0
    kind: str = ""
    days_ahead: int = 90
    own_only: bool = False
    """As if the privilege were held over one's own records alone."""
    ceiling: Mapping[str, str] | None = None
    """As if no privileges but these were held, and none with a wider scope."""


@dataclass(frozen=True)
class Inquiry:
    """Criteria that have been checked, and narrowed to the scope of the actor's privilege."""

    period: Period
    today: date
    agencies: Sequence[Agency]
    agency_id: int | None
    """None stands for all."""
    user_id: int | None
    kind: str
    days_ahead: int
    description: str
    reader: Actor
    """With no more than the criteria's ceiling."""
    filed_under: int | None
    """The one agency that it concerns, if there is one."""

    @property
    def zone(self) -> ZoneInfo:
        return self.period.zone

    def covers(self, agency_id: Any, user_id: Any) -> list[ColumnElement[bool]]:
        """Conditions on these two columns. Adding 0 keeps SQLite to the index on time, which is narrower."""
        wanted = ((agency_id, self.agency_id), (user_id, self.user_id))
        return [column + 0 == value for column, value in wanted if value]


def _scope(actor: Actor) -> Scope:
    actor.require(Privilege.VIEW_REPORTS)
    return actor.scopes[Privilege.VIEW_REPORTS]


def agencies_open_to(session: Session, actor: Actor) -> Sequence[Agency]:
    within = [] if _scope(actor) is Scope.ALL else [Agency.id == actor.agency_id]
    return session.scalars(select(Agency).where(*within).order_by(Agency.name)).all()


def users_open_to(session: Session, actor: Actor) -> Sequence[User]:
    """Former users too: their work is still on record."""
    within = {
        Scope.ALL: [],
        Scope.AGENCY: [User.agency_id == actor.agency_id],
        Scope.OWNER: [User.id == actor.user_id],
    }[_scope(actor)]
    return session.scalars(select(User).where(*within).order_by(User.username)).all()


def zone_of(session: Session, actor: Actor) -> ZoneInfo:
    return fetch(session, Agency, actor.agency_id).zone if actor.agency_id else ZoneInfo("UTC")


def inquire(
    session: Session, actor: Actor, criteria: Criteria, parameters: Collection[Parameter], usual: Span
) -> Inquiry:
    scope, agencies = _scope(actor), agencies_open_to(session, actor)
    user = None
    if Parameter.AGENCY in parameters and criteria.agency_id:
        agencies = [_among(agencies, criteria.agency_id, "agency", scope)]
    if Parameter.USER in parameters and criteria.user_id:
        user = _among(users_open_to(session, actor), criteria.user_id, "user", scope)
    elif scope is Scope.OWNER or criteria.own_only:
        user = fetch(session, User, actor.user_id)
    everywhere = scope is Scope.ALL and not (Parameter.AGENCY in parameters and criteria.agency_id)

    zone = zone_of(session, actor)
    today = now().astimezone(zone).date()
    period, words = Period(*usual.days(today), zone), []
    if Parameter.PERIOD in parameters:
        period = _checked(Period(criteria.start or period.first, criteria.end or period.last, zone))
        words.append(f"{period} ({zone.key})")
    if Parameter.DAYS_AHEAD in parameters:
        if not 0 <= criteria.days_ahead <= MOST_DAYS_AHEAD:
            raise Invalid(f"Give a number of days from 0 to {MOST_DAYS_AHEAD:,}.", field="days_ahead")
        words.append(f"Today and the next {criteria.days_ahead:,} days")
    words.append("All agencies" if everywhere and len(agencies) != 1 else agencies[0].name)
    if user:
        words.append(f"Only {user.username}")
    if Parameter.KIND in parameters:
        if criteria.kind not in KINDS:
            raise Invalid("Choose targets, groups or both.", field="kind")
        words.append(KINDS[criteria.kind])
    return Inquiry(
        period=period,
        today=today,
        agencies=agencies,
        agency_id=None if everywhere else agencies[0].id,
        user_id=user.id if user else None,
        kind=criteria.kind,
        days_ahead=criteria.days_ahead,
        description=" · ".join(words),
        reader=actor if criteria.ceiling is None else _capped(actor, criteria.ceiling),
        filed_under=None if everywhere or (user and user.agency_id != agencies[0].id) else agencies[0].id,
    )


def _capped(actor: Actor, ceiling: Mapping[str, str]) -> Actor:
    scopes = {
        privilege: min(scope, Scope(ceiling[privilege]), key=lambda each: each.width)
        for privilege, scope in actor.scopes.items()
        if privilege in ceiling
    }
    return replace(actor, scopes=scopes)


def _among(records: Sequence[Any], number: int, noun: str, scope: Scope) -> Any:
    if found := next((each for each in records if each.id == number), None):
        return found
    if scope is Scope.ALL:
        raise Invalid(f"There is no such {noun}. Choose one from the list.", field=f"{noun}_id")
    raise Forbidden(f"The privilege “{Privilege.VIEW_REPORTS.label}” does not reach that {noun}.")


def _checked(period: Period) -> Period:
    for field, day in (("start", period.first), ("end", period.last)):
        if day.year not in YEARS:
            raise Invalid(f"Give a day in the years {YEARS[0]} to {YEARS[-1]}.", field=field)
    if period.last < period.first:
        raise Invalid("The last day cannot be before the first.", field="end")
    if period.last.year - period.first.year > LONGEST_YEARS:
        raise Invalid(
            f"A report covers at most {LONGEST_YEARS} years. Give a later first day.", field="start"
        )
    return period
