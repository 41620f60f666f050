"""Changing the table. All agencies share the line, so it takes the privilege to manage agents everywhere."""

import re
from collections.abc import Iterable, Sequence
from typing import Any
from zoneinfo import available_timezones

from pydantic import TypeAdapter, ValidationError
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from core_server.accounts.models import Agency
from core_server.audit.editing import amend, create, delete
from core_server.audit.models import AuditEntry
from core_server.authority import Actor, Privilege
from core_server.bandwidth.models import BandwidthRules, Window
from core_server.bandwidth.table import all_windows
from core_server.database import fetch
from core_server.system.records import changes_to
from harvestry_common import wording
from harvestry_common.amounts import Rate
from harvestry_common.bandwidth.week import BandwidthTable
from harvestry_common.errors import Conflict, Invalid

MAX_WINDOWS = 200
SLOWEST, FASTEST = 1000, 10**12

_RATE: TypeAdapter[int] = TypeAdapter(Rate)


def get_rules(session: Session, actor: Actor, *, lock: bool = False) -> BandwidthRules:
    """Until the first change, the defaults, in the time zone of the actor's agency."""
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    if rules := session.get(BandwidthRules, 1, with_for_update=lock or None, populate_existing=lock):
        return rules
    usual = BandwidthTable()
    zone = fetch(session, Agency, actor.agency_id).time_zone if actor.agency_id else usual.zone
    rules = BandwidthRules(
        id=1, time_zone=zone, minimum=usual.minimum, max_percent=usual.max_percent, revision=1
    )
    if lock:
        session.add(rules)
        try:
            session.flush()
        except IntegrityError:
            raise Conflict("Someone changed the table at the same moment. Save again.") from None
    return rules


def get_window(session: Session, actor: Actor, window_id: int, *, lock: bool = False) -> Window:
    actor.require_everywhere(Privilege.MANAGE_AGENTS)
    return fetch(session, Window, window_id, lock=lock)


def history(session: Session, actor: Actor) -> Sequence[AuditEntry]:
    return changes_to(session, get_rules(session, actor))


def set_rules(
    session: Session,
    actor: Actor,
    *,
    time_zone: str,
    minimum: str,
    max_percent: str,
    revision: int | None = None,
) -> None:
    rules = get_rules(session, actor, lock=True)
    # Another machine's "localtime" is another zone.
    if time_zone == "localtime" or time_zone not in available_timezones():
        raise Invalid("Choose a time zone such as Pacific/Auckland.", field="time_zone")
    values = {
        "time_zone": time_zone,
        "minimum": _rate(minimum, "minimum"),
        "max_percent": read_percent(max_percent, "max_percent", most=99),
    }
    amend(session, actor, rules, values, "Changed the rules of the bandwidth table.", revision=revision)


def add_window(session: Session, actor: Actor, **typed: Any) -> Window:
    """`typed` are the arguments of `_checked`."""
    rules = get_rules(session, actor, lock=True)
    others = all_windows(session)
    if len(others) >= MAX_WINDOWS:
        raise Invalid(f"The table may have {MAX_WINDOWS} windows. Let one window cover several days.")
    values = _checked(others, **typed)
    return create(session, actor, Window, values, f"Added the window “{Window(**values)}”.", under=rules)


def change_window(
    session: Session, actor: Actor, window_id: int, *, revision: int | None = None, **typed: Any
) -> None:
    rules = get_rules(session, actor, lock=True)
    window = get_window(session, actor, window_id, lock=True)
    values = _checked([each for each in all_windows(session) if each is not window], **typed)
    message = f"Changed the window “{window}” to “{Window(**values)}”."
    amend(session, actor, window, values, message, revision=revision, under=rules)


def delete_window(session: Session, actor: Actor, window_id: int) -> None:
    rules = get_rules(session, actor, lock=True)
    window = get_window(session, actor, window_id, lock=True)
    delete(session, actor, window, f"Deleted the window “{window}”.", under=rules)


def _checked(
    others: Iterable[Window],
    *,
    days: Iterable[int],
    starts: str,
    ends: str,
    limit: str,
    early_starts: bool = True,
) -> dict[str, Any]:
    if not (days := sorted(set(days))) or not set(days) <= set(range(7)):
        raise Invalid("Choose one or more days.", field="days")
    values = {
        "days": days,
        "starts": _time(starts, "starts", midnight="00:00"),
        "ends": _time(ends, "ends", midnight="24:00"),
        "bytes_per_second": _rate(limit, "limit"),
        "early_starts": early_starts,
    }
    spans = Window(**values).spans
    for other in others:
        if any(own.start < its.end and its.start < own.end for its in other.spans for own in spans):
            raise Invalid(f"This overlaps the window “{other}”. Choose other times, or change that first.")
    return values


def _time(typed: str, field: str, *, midnight: str) -> str:
    match = re.fullmatch(r"([0-9]{1,2})(?:[:.]?([0-5][0-9]))?", typed.strip())
    if not match or (time := f"{int(match[1]):02}:{match[2] or '00'}") > "24:00":
        raise Invalid("Give a time on the 24-hour clock, such as 08:30 or 24:00.", field=field)
    if time == "24:00" and midnight != time:
        raise Invalid("To start at midnight, give 00:00 on the day that it begins.", field=field)
    return midnight if time == "00:00" else time


def _rate(typed: str, field: str) -> int:
    try:
        rate = _RATE.validate_python(typed)
    except ValidationError:
        raise Invalid("Give a rate such as 500 kB/s, 2.5 MB/s or 100 Mbit/s.", field=field) from None
    if not SLOWEST <= rate <= FASTEST:
        bounds = f"{wording.rate(SLOWEST)} to {wording.rate(FASTEST)}"
        raise Invalid(f"Give a rate from {bounds}, with its unit.", field=field)
    return int(rate)


def read_percent(typed: str, field: str, *, most: int) -> int:
    match = re.fullmatch(r"([0-9]{1,3}) *%?", typed.strip())
    if not match or not 1 <= int(match[1]) <= most:
        raise Invalid(f"Give a whole number from 1 to {most}.", field=field)
    return int(match[1])
