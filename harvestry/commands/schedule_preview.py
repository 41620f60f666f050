import sys
from datetime import UTC, datetime
from itertools import islice
from zoneinfo import ZoneInfo

from core_server.schedules.cron import parse
from core_server.schedules.firings import firings, zone_named
from harvestry_common.errors import Invalid


def run(cron: str, zone: str, after: str | None, count: int) -> None:
    expression, place = parse(cron), zone_named(zone)
    start = _time(after, place) if after is not None else datetime.now(UTC)
    found = list(islice(firings(expression, place, start), count))
    sys.stdout.writelines(f"{each.astimezone(place).isoformat()}\n" for each in found)
    if len(found) < count:
        last = (found[-1].astimezone(place) if found else start).isoformat(timespec="seconds")
        sys.stderr.write(f"It never fires after {last}.\n")


def _time(text: str, zone: ZoneInfo) -> datetime:
    try:
        time = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise Invalid(
            f"--from cannot be “{text}”. Give a time in ISO 8601, such as 2031-04-25T09:00 or "
            "2031-04-25T09:00+12:00."
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=zone)
