"""What a schedule says, apart from whose it is."""

import re
from calendar import month_name, monthrange
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from core_server.columns import now
from core_server.schedules.cron import LAST_YEAR, WEEKDAYS, parse
from core_server.schedules.firings import firings, zone_named
from core_server.schedules.models import Frequency, Schedule, WhenBusy
from core_server.schedules.presets import LAST_DAY, Preset, listed
from harvestry_common.errors import Invalid

MOST_A_DAY = 24

_NAMES = {each.replace("_", ""): each for each in Frequency if each is not Frequency.CUSTOM} | {
    "annual": Frequency.ANNUALLY,
    "yearly": Frequency.ANNUALLY,
}


@dataclass(frozen=True)
class Timetable:
    frequency: Frequency
    cron: str
    time_zone: str
    starts_on: date
    ends_on: date | None = None
    when_busy: WhenBusy = WhenBusy.WAIT

    @classmethod
    def of(cls, schedule: Schedule) -> "Timetable":
        return cls(**{each.name: getattr(schedule, each.name) for each in fields(cls)})

    @property
    def zone(self) -> ZoneInfo:
        return zone_named(self.time_zone)

    def firings(self, after: datetime) -> Iterator[datetime]:
        return firings(parse(self.cron), self.zone, after, self.starts_on, self.ends_on)

    def next_firing(self, after: datetime) -> datetime | None:
        return next(self.firings(after), None)

    def within(self, starts_on: date | None, ends_on: date | None) -> "Timetable":
        return replace(
            self,
            starts_on=max(self.starts_on, starts_on or date.min),
            ends_on=min(filter(None, (self.ends_on, ends_on)), default=None),
        )

    def checked(self, *, may_be_over: bool = False) -> "Timetable":
        """Tidied, or refused with the name of the field at fault."""
        tidy = replace(self, cron=" ".join(self.cron.upper().split()), time_zone=self.zone.key)
        if (times := parse(tidy.cron).times_a_day) > MOST_A_DAY:
            raise Invalid(
                f"This would fire {times:,} times in a day and flood the queue; the limit is {MOST_A_DAY}. "
                "The first two fields are seconds and minutes: for every hour, write 0 0 * * * ?",
                field="cron",
            )
        if self.starts_on.year > LAST_YEAR:
            raise Invalid(f"Give a first day in {LAST_YEAR} or earlier.", field="starts_on")
        if self.ends_on and self.ends_on < self.starts_on:
            raise Invalid("The last day cannot be before the first.", field="ends_on")
        if not may_be_over and tidy.next_firing(now()) is None:
            if replace(tidy, ends_on=None).next_firing(now()):
                raise Invalid(
                    "The schedule would not fire between now and this day. Give a later one, or none.",
                    field="ends_on",
                )
            raise Invalid(
                "The schedule would never fire: no such day is still to come. Check its day, month and year.",
                field="cron" if self.frequency is Frequency.CUSTOM else "day",
            )
        return tidy

    @property
    def warning(self) -> str:
        """Of months that are passed over because they are too short."""
        cron = parse(self.cron)
        day = max(cron.named_days, default=1)
        # 2001 has the shorter February.
        short = [month for month in cron.months if monthrange(2001, month)[1] < day]
        if not short:
            return ""
        months = listed([month_name[each] for each in short])
        leap = ", except in leap years" if day == 29 else ""
        return f"There is no day {day} in {months}{leap}, so no harvest is made for it then."


def read_timetable(text: str, *, zone: str | ZoneInfo, today: date) -> Timetable:
    """A preset's name or a cron expression. A preset fires at 21:00, on tomorrow's day of week or month."""
    if frequency := _NAMES.get(re.sub(r"[\s_-]", "", text.casefold())):
        return Timetable(
            frequency, preset_from(frequency, today + timedelta(1)).cron, str(zone), today
        ).checked()
    if len(text.split()) < 3:
        raise Invalid(
            f"“{text[:100]}” is not a schedule. Give daily, weekly, monthly, bi-monthly, quarterly, "
            "half-yearly, annually or a cron expression such as 0 0 21 ? * MON.",
            field="cron",
        )
    return Timetable(Frequency.CUSTOM, text, str(zone), today).checked()


def preset_from(frequency: Frequency, first: date) -> Preset:
    """A day that some months lack becomes the last day."""
    day = str(first.day) if first.day <= 28 else LAST_DAY
    return Preset(frequency, weekday=WEEKDAYS[first.isoweekday() % 7], day=day, month=first.month)


def describe(schedule: Schedule | Timetable) -> str:
    preset = Preset.of(schedule.frequency, schedule.cron)
    return f"{preset or f'Cron {schedule.cron}'} ({schedule.time_zone})"
