"""Reading Quartz cron expressions. The command's preview imports this, so it needs no database."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

from harvestry_common.errors import Invalid

MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
SUNDAY, SATURDAY = 1, 7
LAST_YEAR = 2199
LONGEST = 255

DayRule = Callable[[int, int], int]
"""Picks a day, given the weekday of a month's first and its length. A day that it lacks is passed over."""


@dataclass(frozen=True)
class Cron:
    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    months: tuple[int, ...]
    years: tuple[int, ...]
    day_rules: tuple[DayRule, ...]
    named_days: tuple[int, ...]
    """The days of the month that are asked for by number, not by a range or a step."""

    @property
    def times_a_day(self) -> int:
        return len(self.seconds) * len(self.minutes) * len(self.hours)

    def days(self, first_weekday: int, length: int) -> list[int]:
        picked = {rule(first_weekday, length) for rule in self.day_rules}
        return sorted(day for day in picked if 1 <= day <= length)


@dataclass(frozen=True)
class _Field:
    name: str
    low: int
    high: int
    names: tuple[str, ...] = ()
    note: str = ""

    def refusal(self, part: str, remedy: str) -> Invalid:
        return Invalid(f"The {self.name} field cannot have “{part}”. {remedy}", field="cron")

    def value(self, word: str, part: str) -> int:
        if word in self.names:
            return self.names.index(word) + 1
        if word.isascii() and word.isdecimal() and self.low <= int(word) <= self.high:
            return int(word)
        names = f" or {self.names[0]} to {self.names[-1]}" if self.names else ""
        raise self.refusal(part, f"Its values are {self.low} to {self.high}{names}{self.note}.")


_SECONDS = _Field("seconds", 0, 59)
_MINUTES = _Field("minutes", 0, 59)
_HOURS = _Field("hours", 0, 23)
_DAY = _Field("day-of-month", 1, 31, note=", or such as L, L-3, LW or 15W")
_MONTH = _Field("month", 1, 12, MONTHS)
_WEEKDAY = _Field("day-of-week", 1, 7, WEEKDAYS, ", where 1 is Sunday")
_YEAR = _Field("year", 1970, LAST_YEAR)


@lru_cache(4096)
def parse(text: str) -> Cron:
    fields = text.upper().split()
    if len(text) > LONGEST:
        raise Invalid(f"Shorten the cron expression to {LONGEST} characters.", field="cron")
    if len(fields) not in (6, 7):
        raise Invalid(_wrong_length(fields), field="cron")
    second, minute, hour, day, month, weekday, year = (*fields, "*")[:7]
    times = _values(_SECONDS, second), _values(_MINUTES, minute), _values(_HOURS, hour)
    rules = (*_days_of_month(day), *_days_of_week(weekday))
    months, years = _values(_MONTH, month), _values(_YEAR, year)
    if (day == "?") == (weekday == "?"):
        raise Invalid(
            "Exactly one of the day-of-month and day-of-week fields must be ?, so that the other chooses "
            "the days. For every day, write * in one and ? in the other.",
            field="cron",
        )
    named = {int(each) for part in day.split(",") if (each := part.removesuffix("W")).isdecimal()}
    return Cron(*times, months, years, rules, tuple(sorted(named)))


def _wrong_length(fields: list[str]) -> str:
    rule = (
        "A Quartz cron expression has 6 or 7 fields: seconds, minutes, hours, day-of-month, month, "
        f"day-of-week and, if you like, year. This has {len(fields)}"
    )
    if len(fields) != 5:
        return f"{rule}. For Mondays at 21:00, write 0 0 21 ? * MON."
    return (
        f"{rule}, like Unix cron. Put 0 in front for the seconds, write ? in one of the two day fields, "
        "and give weekdays by name, since 1 is Sunday here."
    )


@lru_cache(4096)
def _values(field: _Field, text: str) -> tuple[int, ...]:
    return tuple(sorted({value for part in text.split(",") for value in _span(field, part)}))


def _span(field: _Field, part: str) -> list[int]:
    if not part:
        raise field.refusal(",", "A list needs a value on both sides of each comma.")
    if "?" in part:
        raise field.refusal(part, "A ? stands alone, in the day-of-month or the day-of-week field.")
    span, slash, typed_step = part.partition("/")
    step = int(typed_step) if typed_step.isascii() and typed_step.isdecimal() else 0
    if slash and not 1 <= step <= field.high:
        raise field.refusal(part, f"The step after / must be 1 to {field.high}.")
    if span in ("*", ""):
        first, last = field.low, field.high
    else:
        start, dash, end = span.partition("-")
        first = field.value(start, part)
        last = field.value(end, part) if dash else field.high if slash else first
    size = field.high - field.low + 1
    if last < first:
        if field is _YEAR:
            raise field.refusal(part, "Put the earlier year first.")
        last += size
    return [(each - field.low) % size + field.low for each in range(first, last + 1, step or 1)]


def _days_of_month(text: str) -> list[DayRule]:
    rules: list[DayRule] = []
    for part in text.split(",") if text != "?" else ():
        if last := re.fullmatch(r"L(?:-([0-9]+))?(W?)", part):
            if (before := int(last[1] or 0)) > 30:
                raise _DAY.refusal(part, "At most 30 days can be counted back from the last.")
            rule = partial(_before_last, before)
            rules.append(partial(_nearest_weekday, rule) if last[2] else rule)
        elif part.endswith("W"):
            rules.append(partial(_nearest_weekday, partial(_numbered, _DAY.value(part[:-1], part))))
        else:
            rules += [partial(_numbered, day) for day in _span(_DAY, part)]
    return rules


def _days_of_week(text: str) -> list[DayRule]:
    if text == "?":
        return []
    if "," in text and ("#" in text or "L" in text):
        raise _WEEKDAY.refusal(text, "L and # cannot be part of a list. Add a schedule for each.")
    if "#" in text:
        name, _, nth = text.partition("#")
        if nth not in ("1", "2", "3", "4", "5"):
            raise _WEEKDAY.refusal(text, "After # comes 1 to 5, as in MON#2 for the second Monday.")
        return [partial(_nth, _WEEKDAY.value(name, text), int(nth))]
    if text != "L" and text.endswith("L"):
        return [partial(_last, _WEEKDAY.value(text[:-1], text))]
    weekdays = (SATURDAY,) if text == "L" else _values(_WEEKDAY, text)
    return [partial(_nth, weekday, nth) for weekday in weekdays for nth in range(1, 6)]


def _numbered(day: int, _first: int, _length: int) -> int:
    return day


def _before_last(days: int, _first: int, length: int) -> int:
    return length - days


def _nth(weekday: int, nth: int, first: int, _length: int) -> int:
    return (weekday - first) % 7 + 1 + 7 * (nth - 1)


def _last(weekday: int, first: int, length: int) -> int:
    fifth = _nth(weekday, 5, first, length)
    return fifth if fifth <= length else fifth - 7


def _nearest_weekday(rule: DayRule, first: int, length: int) -> int:
    """It never crosses into another month."""
    day = rule(first, length)
    if not 1 <= day <= length:
        return day
    weekday = (first + day - 2) % 7 + 1
    if weekday == SATURDAY:
        return day - 1 if day > 1 else day + 2
    if weekday == SUNDAY:
        return day + 1 if day < length else day - 2
    return day
