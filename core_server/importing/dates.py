"""A column of dates, which a spreadsheet saves in its user's own way."""

import re
from contextlib import suppress
from datetime import datetime

_DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
_CLOCK = re.compile(r" \d\d?:\d\d(?P<seconds>:\d\d)?(?P<half> [AP]M)?$", re.IGNORECASE)


def read_dates(written: set[str]) -> dict[str, datetime]:
    """Those in ISO 8601, and the rest if there is just one way to read them all."""
    dates = {}
    for typed in written:
        with suppress(ValueError):
            dates[typed] = datetime.fromisoformat(typed)
    rest, readings = list(written - dates.keys()), set()
    for day in _DAYS:
        with suppress(ValueError):
            readings.add(tuple(_read(each, day) for each in rest))
    return dates | dict(zip(rest, readings.pop(), strict=True)) if len(readings) == 1 else dates


def _read(typed: str, form: str) -> datetime:
    if clock := _CLOCK.search(typed):
        minutes = "%M:%S" if clock["seconds"] else "%M"
        form += f" %I:{minutes} %p" if clock["half"] else f" %H:{minutes}"
    return datetime.strptime(typed, form)  # noqa: DTZ007
