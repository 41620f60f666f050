"""What a list of authorisations or permissions can be narrowed by."""

from dataclasses import dataclass
from datetime import date, timedelta

from sqlalchemy import ColumnElement, and_, false, or_, select

from core_server.authorisations.models import (
    Authorisation,
    AuthorisingAgent,
    Permission,
    PermissionStatus,
    UrlPattern,
)
from core_server.authorisations.patterns import Pattern
from core_server.text import folded
from harvestry_common.errors import Invalid

STANDINGS = {
    "pending": "Pending",
    "requested": "Requested",
    "approved": "Approved",
    "future": "Approved (future)",
    "expired": "Approved (expired)",
    "disabled": "Approved (disabled)",
    "rejected": "Rejected",
    "revoked": "Revoked",
}
LAPSING = "lapsing"
MOST_WORDS = 10


def unexpired(today: date) -> ColumnElement[bool]:
    return or_(Permission.ends_on.is_(None), Permission.ends_on >= today)


def standing_is(standing: str, today: date, warning_days: int = 0) -> ColumnElement[bool]:
    """`Permission.standing` in SQL, for a query that has both tables."""
    approved = Permission.status == PermissionStatus.APPROVED
    enabled = and_(approved, Authorisation.active)
    return {
        **{each.value: Permission.status == each for each in PermissionStatus},
        "approved": and_(enabled, Permission.starts_on <= today, unexpired(today)),
        "future": and_(enabled, Permission.starts_on > today),
        "expired": and_(enabled, Permission.ends_on < today),
        "disabled": and_(approved, ~Authorisation.active),
        LAPSING: and_(enabled, Permission.ends_on.between(today, today + timedelta(warning_days))),
    }.get(standing, false())


def _as_in_patterns(word: str) -> str:
    """A pasted address has a scheme, and perhaps www, which patterns leave out."""
    try:
        return str(Pattern.parse(word)) if "." in word else word
    except Invalid:
        return word


def mentions(words: str) -> list[ColumnElement[bool]]:
    """Each word is somewhere in the permission or its authorisation."""
    return [
        or_(
            Authorisation.folded_title.contains(folded(word), autoescape=True),
            Authorisation.order_number.icontains(word, autoescape=True),
            Permission.file_reference.icontains(word, autoescape=True),
            Permission.quick_pick.icontains(word, autoescape=True),
            Permission.authorising_agent_id.in_(
                select(AuthorisingAgent.id).where(
                    AuthorisingAgent.folded_name.contains(folded(word), autoescape=True)
                )
            ),
            Permission.id.in_(
                select(UrlPattern.permission_id).where(
                    UrlPattern.pattern.icontains(_as_in_patterns(word), autoescape=True)
                )
            ),
            Authorisation.id == int(word) if word.isdecimal() and len(word) < 10 else false(),
        )
        for word in words.split()[:MOST_WORDS]
    ]


@dataclass(frozen=True, kw_only=True)
class PermissionFilter:
    words: str = ""
    standing: str = ""
    """One of STANDINGS, or LAPSING."""
    agency_id: int = 0
    agent_id: int = 0
    active: bool | None = None
    quick_picks: bool = False

    def conditions(self, today: date, warning_days: int) -> list[ColumnElement[bool]]:
        wanted = mentions(self.words)
        if self.standing:
            wanted.append(standing_is(self.standing, today, warning_days))
        if self.agency_id:
            wanted.append(Authorisation.agency_id == self.agency_id)
        if self.agent_id:
            wanted.append(Permission.authorising_agent_id == self.agent_id)
        if self.active is not None:
            wanted.append(Authorisation.active == self.active)
        if self.quick_picks:
            wanted.append(Permission.quick_pick != "")
        return wanted
