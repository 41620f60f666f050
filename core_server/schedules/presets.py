"""The usual frequencies, as cron expressions and in words."""

import re
from calendar import month_name
from dataclasses import dataclass
from datetime import time

from core_server.schedules.cron import WEEKDAYS
from core_server.schedules.models import Frequency

LAST_DAY = "L"
USUAL_TIME = time(21)
DAY_NAMES = dict(
    zip(WEEKDAYS, ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"), strict=True)
)
MONTHS_APART = {
    Frequency.MONTHLY: 1,
    Frequency.BI_MONTHLY: 2,
    Frequency.QUARTERLY: 3,
    Frequency.HALF_YEARLY: 6,
    Frequency.ANNUALLY: 12,
}

_SHAPE = re.compile(r"0 (\d+) (\d+) (\d+|[L*?]) (\*|\d+)(?:/\d)? (\?|[A-Z]{3}) \*")


@dataclass(frozen=True)
class Preset:
    """Each frequency reads only the parts that it needs."""

    frequency: Frequency
    at: time = USUAL_TIME
    weekday: str = "MON"
    day: str = "1"
    month: int = 1
    """Any of the months in which it fires."""

    @classmethod
    def of(cls, frequency: Frequency, cron: str) -> "Preset | None":
        """None unless the expression is just what such a preset gives."""
        found = _SHAPE.fullmatch(cron)
        if frequency is Frequency.CUSTOM or not found:
            return None
        minute, hour, day, month, weekday = found.groups()
        preset = cls(
            frequency,
            time(int(hour), int(minute)),
            weekday if weekday != "?" else cls.weekday,
            day if day not in "*?" else cls.day,
            int(month) if month != "*" else cls.month,
        )
        return preset if preset.cron == cron else None

    @property
    def months(self) -> range:
        apart = MONTHS_APART[self.frequency]
        return range((self.month - 1) % apart + 1, 13, apart)

    @property
    def cron(self) -> str:
        match self.frequency:
            case Frequency.DAILY:
                days = "* * ?"
            case Frequency.WEEKLY:
                days = f"? * {self.weekday}"
            case Frequency.MONTHLY:
                days = f"{self.day} * ?"
            case Frequency.ANNUALLY:
                days = f"{self.day} {self.month} ?"
            case _:
                days = f"{self.day} {self.months.start}/{self.months.step} ?"
        return f"0 {self.at.minute} {self.at.hour} {days} *"

    def __str__(self) -> str:
        day = "the last day" if self.day == LAST_DAY else f"day {self.day}"
        match self.frequency:
            case Frequency.DAILY:
                days = "Every day"
            case Frequency.WEEKLY:
                days = f"Every {DAY_NAMES[self.weekday]}"
            case Frequency.MONTHLY:
                days = f"On {day} of every month"
            case _:
                days = f"On {day} of {listed([month_name[each] for each in self.months])}"
        return f"{days} at {self.at:%H:%M}"


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
