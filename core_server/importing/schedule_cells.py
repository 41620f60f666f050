"""A schedule in a cell: a preset's name or a cron expression, and any details in brackets after it."""

import re
from dataclasses import replace
from datetime import date
from typing import Any

from core_server.schedules.models import Frequency, WhenBusy
from core_server.schedules.timetables import Timetable, read_timetable
from harvestry_common.errors import Invalid

_SKIP = "skip when busy"


def written(timetable: Timetable) -> str:
    details = [timetable.frequency.value, timetable.time_zone, f"from {timetable.starts_on}"]
    if timetable.ends_on:
        details.append(f"until {timetable.ends_on}")
    if timetable.when_busy is WhenBusy.SKIP:
        details.append(_SKIP)
    return f"{timetable.cron} ({', '.join(details)})"


def read_schedule(text: str, *, zone: str, today: date) -> Timetable:
    """One that has ended is read all the same, as an export may hold it."""
    rule, bracket, rest = text.removesuffix(")").partition("(")
    details: dict[str, Any] = dict(_detail(each.strip()) for each in rest.split(",")) if bracket else {}
    if "frequency" in details and len(rule.split()) > 2:
        timetable = Timetable(details["frequency"], rule, zone, today)
    else:
        timetable = read_timetable(rule.strip(), zone=zone, today=today)
    return replace(timetable, **details).checked(may_be_over=True)


def _detail(text: str) -> tuple[str, object]:
    if limit := re.fullmatch(r"(?i)(from|until) (.*)", text):
        try:
            return "starts_on" if limit[1].lower() == "from" else "ends_on", date.fromisoformat(limit[2])
        except ValueError:
            raise Invalid(f"Give the day in “{text}” as year-month-day, such as 2031-04-25.") from None
    if text.lower() == _SKIP:
        return "when_busy", WhenBusy.SKIP
    return ("frequency", Frequency(text)) if text in set(Frequency) else ("time_zone", text)
