"""The limit at each time of the week."""

from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

DAY = 86400
WEEK = 7 * DAY


def second_of_week(moment: datetime, zone: str) -> int:
    """Since Monday 00:00 by the clock on the wall, which daylight saving makes skip or repeat an hour."""
    local = moment.astimezone(ZoneInfo(zone))
    return local.weekday() * DAY + local.hour * 3600 + local.minute * 60 + local.second


@dataclass(frozen=True, kw_only=True)
class Span:
    start: int
    end: int
    """In seconds since Monday 00:00. The start is in the span and the end is not."""
    bytes_per_second: int


@dataclass(frozen=True, kw_only=True)
class BandwidthTable:
    version: str = ""
    """Differs whenever the rest does."""
    zone: str = "UTC"
    spans: list[Span] = field(default_factory=list)
    max_percent: int = 80
    """What several harvests that have a percent get together, beside harvests that have none."""
    minimum: int = 10_000
    """The bytes a second that a harvest needs."""

    def limit_at(self, moment: datetime) -> int:
        """0 means none."""
        second = second_of_week(moment, self.zone)
        return next((span.bytes_per_second for span in self.spans if span.start <= second < span.end), 0)
