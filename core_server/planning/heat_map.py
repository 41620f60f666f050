"""How many harvests each day of a month has."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from enum import StrEnum
from itertools import pairwise
from zoneinfo import ZoneInfo

from sqlalchemy import bindparam, func, literal, select
from sqlalchemy.orm import Session

from core_server.authority import Actor
from core_server.harvests.models import Harvest
from core_server.schedules.firings import instant
from core_server.system.parameters import Parameters, parameters

MOST_COUNTED = 5000


class Load(StrEnum):
    NONE = "none"
    LIGHT = "light"
    BUSY = "busy"
    VERY_BUSY = "very_busy"


@dataclass(frozen=True)
class DayLoad:
    harvests: int
    load: Load

    @property
    def has_uncounted(self) -> bool:
        return self.harvests >= MOST_COUNTED


def month_load(session: Session, actor: Actor, month: date, zone: ZoneInfo) -> dict[date, DayLoad]:
    """It counts what the list of harvests shows for each day, and reads nothing but an index."""
    in_day = (Harvest.due_at >= bindparam("start"), Harvest.due_at < bindparam("end"))
    due = select(literal(1)).select_from(Harvest).where(actor.sees(Harvest), *in_day)
    count = select(func.count()).select_from(due.limit(MOST_COUNTED).subquery())
    first, limits = datetime.combine(month.replace(day=1), time.min), parameters(session)
    midnights = [first + timedelta(days) for days in range(monthrange(month.year, month.month)[1] + 1)]
    days = {}
    for start, end in pairwise(midnights):
        harvests = session.scalar(count, {"start": instant(start, zone), "end": instant(end, zone)}) or 0
        days[start.date()] = DayLoad(harvests, _load(harvests, limits))
    return days


def _load(harvests: int, limits: Parameters) -> Load:
    if harvests >= min(limits.very_busy_day, MOST_COUNTED):
        return Load.VERY_BUSY
    if harvests >= limits.busy_day:
        return Load.BUSY
    return Load.LIGHT if harvests else Load.NONE
