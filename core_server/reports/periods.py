"""Whole days in one time zone, and their names relative to today."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from enum import StrEnum
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, and_

from core_server.schedules.firings import instant

_DAY = timedelta(1)


def day_in_words(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def _month_start(day: date, months_on: int = 0) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months_on, 12)
    return date(year, month + 1, 1)


class Span(StrEnum):
    YESTERDAY = "yesterday"
    LAST_WEEK = "last_week"
    PAST_30_DAYS = "past_30_days"
    THIS_MONTH = "this_month"
    LAST_MONTH = "last_month"
    LAST_QUARTER = "last_quarter"
    PAST_12_MONTHS = "past_12_months"
    THIS_YEAR = "this_year"
    LAST_YEAR = "last_year"

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize()

    def days(self, today: date) -> tuple[date, date]:
        """The first and the last. A week begins on Monday."""
        monday, month = today - timedelta(today.weekday()), _month_start(today)
        quarter, year = _month_start(today, -((today.month - 1) % 3)), date(today.year, 1, 1)
        return {
            Span.YESTERDAY: (today - _DAY, today - _DAY),
            Span.LAST_WEEK: (monday - 7 * _DAY, monday - _DAY),
            Span.PAST_30_DAYS: (today - 29 * _DAY, today),
            Span.THIS_MONTH: (month, today),
            Span.LAST_MONTH: (_month_start(month, -1), month - _DAY),
            Span.LAST_QUARTER: (_month_start(quarter, -3), quarter - _DAY),
            Span.PAST_12_MONTHS: (_month_start(month, -11), today),
            Span.THIS_YEAR: (year, today),
            Span.LAST_YEAR: (_month_start(year, -12), year - _DAY),
        }[self]


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    zone: ZoneInfo

    @property
    def begins(self) -> datetime:
        return instant(datetime.combine(self.first, time.min), self.zone)

    @property
    def ends(self) -> datetime:
        """The first moment after it."""
        return instant(datetime.combine(self.last + _DAY, time.min), self.zone)

    def holds(self, column: Any) -> ColumnElement[bool]:
        return and_(column >= self.begins, column < self.ends)

    def months(self) -> dict[str, "Period"]:
        """By name. The first and the last may be cut short."""
        count = (self.last.year - self.first.year) * 12 + self.last.month - self.first.month + 1
        starts = (_month_start(self.first, each) for each in range(count))
        return {f"{each:%b %Y}": self._cut(each, _month_start(each, 1) - _DAY) for each in starts}

    def years(self) -> dict[str, "Period"]:
        years = range(self.first.year, self.last.year + 1)
        return {str(each): self._cut(date(each, 1, 1), date(each, 12, 31)) for each in years}

    def parts(self) -> tuple[str, dict[str, "Period"]]:
        """A unit that gives few enough parts for a chart, and those parts."""
        length = (self.last - self.first).days + 1
        if length <= 62:
            days = (self.first + timedelta(each) for each in range(length))
            return "day", {f"{each.day} {each:%b}": self._cut(each, each) for each in days}
        return ("month", self.months()) if length <= 3 * 366 else ("year", self.years())

    def _cut(self, first: date, last: date) -> "Period":
        return Period(max(first, self.first), min(last, self.last), self.zone)

    def __str__(self) -> str:
        return " to ".join(dict.fromkeys(map(day_in_words, (self.first, self.last))))
