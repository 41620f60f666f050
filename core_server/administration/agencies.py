"""Agencies: the libraries, or parts of one, that share an installation."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from core_server import text
from core_server.accounts import granting
from core_server.accounts.models import Agency, User
from core_server.administration.setting_up import furnish
from core_server.audit import editing
from core_server.authority import Actor, InAgency, Privilege
from core_server.database import fetch
from core_server.paging import Page, page_of
from harvestry_common.amounts import Size
from harvestry_common.errors import Invalid

MOST_DAYS_KEPT = 36500

_SIZE = TypeAdapter[int](Size)


@cache
def time_zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


def get_agency(session: Session, actor: Actor, agency_id: int, *, lock: bool = False) -> Agency:
    actor.require(Privilege.MANAGE_AGENCIES, over=InAgency(agency_id))
    if lock:
        granting.take_turn(session)
    return fetch(session, Agency, agency_id, lock=lock)


def list_agencies(session: Session, actor: Actor, *, words: str = "", page: int = 1) -> Page[Agency]:
    query = select(Agency).where(actor.sees(Agency, Privilege.MANAGE_AGENCIES))
    if words:
        query = query.where(Agency.name.icontains(words, autoescape=True))
    return page_of(session, query.order_by(Agency.name), page)


def active_users(session: Session, agencies: Sequence[Agency]) -> dict[int, int]:
    query = select(User.agency_id, func.count()).where(
        User.active, User.agency_id.in_([each.id for each in agencies])
    )
    return dict(session.execute(query.group_by(User.agency_id)).all())


def create_agency(session: Session, actor: Actor, *, name: str, **details: Any) -> Agency:
    """`details` are the agency's columns. The budget may be typed, as in 2 TB."""
    actor.require_everywhere(Privilege.MANAGE_AGENCIES)
    granting.take_turn(session)
    values = _checked(session, {"name": name, **details})
    agency = editing.create(session, actor, Agency, values, f"Created the agency {values['name']}.")
    furnish(session, agency)
    return agency


def change_agency(
    session: Session, actor: Actor, agency_id: int, *, revision: int | None = None, **details: Any
) -> None:
    agency = get_agency(session, actor, agency_id, lock=True)
    values = _checked(session, details, agency)
    editing.amend(session, actor, agency, values, "Changed the agency.", revision=revision)


def read_budget(typed: str | int | None) -> int:
    try:
        return int(_SIZE.validate_python((typed.strip() if isinstance(typed, str) else typed) or 0))
    except ValidationError:
        raise Invalid(
            "Give a size such as 500 GB or 1.5 TB, or leave it empty for no budget.", field="yearly_budget"
        ) from None


def _checked(session: Session, details: Mapping[str, Any], agency: Agency | None = None) -> dict[str, Any]:
    values = editing.cleaned(Agency, details, required=["name"])
    if "name" in values and values["name"] != (agency and agency.name):
        others = session.scalars(select(Agency.name).where(Agency.id != (agency.id if agency else 0)))
        if text.folded(values["name"]) in map(text.folded, others):
            raise Invalid(
                f"There is already an agency called {values['name']}. Choose another name.", field="name"
            )
    if values.get("time_zone", "UTC") not in time_zones():
        raise Invalid("Choose a time zone such as Pacific/Auckland.", field="time_zone")
    if values.get("email"):
        values["email"] = text.mail_address(values["email"], field="email")
    for field in ("url", "logo_url"):
        if values.get(field) and not re.fullmatch(r"(?i)https?://[^\s/]\S*", values[field]):
            raise Invalid("Give an address that begins with https:// or http://.", field=field)
    if "yearly_budget" in values:
        values["yearly_budget"] = read_budget(values["yearly_budget"])
    days = values.get("keep_archived_days")
    if days is not None and not 1 <= days <= MOST_DAYS_KEPT:
        raise Invalid(
            f"Give 1 to {MOST_DAYS_KEPT:,} days, or leave it empty to keep them for good.",
            field="keep_archived_days",
        )
    return values
