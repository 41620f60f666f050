"""When a cron expression fires in a time zone."""

from calendar import monthrange
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import product
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from core_server.schedules.cron import Cron
from harvestry_common.errors import Invalid

_SECOND = timedelta(seconds=1)
_EARLIEST, _LATEST = datetime(1969, 1, 1, tzinfo=UTC), datetime(2201, 1, 1, tzinfo=UTC)


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    # The name is tried as one of tzdata's packages too, which gives the last two.
    except (ZoneInfoNotFoundError, ValueError, OSError, TypeError, RecursionError):
        raise Invalid(
            f"There is no time zone “{name[:100]}”. Give one such as Pacific/Auckland or UTC.",
            field="time_zone",
        ) from None


def firings(
    cron: Cron, zone: ZoneInfo, after: datetime, first_day: date = date.min, last_day: date | None = None
) -> Iterator[datetime]:
    """In UTC, in order, and strictly after `after`. The days are the zone's, and both count."""
    latest = min(max(after, _EARLIEST), _LATEST).astimezone(UTC)
    start = max(latest.astimezone(zone).replace(tzinfo=None), datetime.combine(first_day, time.min))
    for day in _days(cron, start.date()):
        if last_day and day > last_day:
            return
        hours = [hour for hour in cron.hours if day > start.date() or hour >= start.hour]
        for hour, minute, second in product(hours, cron.minutes, cron.seconds):
            # Several skipped times come to the same instant, which fires once.
            if (firing := instant(datetime.combine(day, time(hour, minute, second)), zone)) > latest:
                yield (latest := firing)


def instant(clock: datetime, zone: ZoneInfo) -> datetime:
    """The first moment at which the zone's clocks show this time, or have passed it."""
    late = clock.replace(tzinfo=zone, fold=0).astimezone(UTC)
    early = clock.replace(tzinfo=zone, fold=1).astimezone(UTC)
    # Only for a skipped time is `early` the earlier, and then the clocks jump between the two.
    while late - early > _SECOND:
        middle = early + (late - early) // _SECOND // 2 * _SECOND
        if middle.astimezone(zone).replace(tzinfo=None) < clock:
            early = middle
        else:
            late = middle
    return late


def _days(cron: Cron, start: date) -> Iterator[date]:
    for year, month in product([year for year in cron.years if year >= start.year], cron.months):
        if (year, month) >= (start.year, start.month):
            from_monday, length = monthrange(year, month)
            days = (date(year, month, day) for day in cron.days((from_monday + 1) % 7 + 1, length))
            yield from (day for day in days if day >= start)
