"""One form for the presets and for cron. styles/schedules.css hides what the frequency does not need."""

from calendar import month_name
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import date, timedelta
from functools import cache
from typing import Any, ClassVar
from zoneinfo import ZoneInfo, available_timezones

from wtforms import RadioField, SelectChoice, SelectField, StringField, TimeField
from wtforms.validators import Optional

from core_server.columns import now
from core_server.schedules.models import Frequency, Schedule, WhenBusy
from core_server.schedules.presets import DAY_NAMES, LAST_DAY, Preset
from core_server.schedules.timetables import Timetable, preset_from
from harvestry_common.errors import Invalid
from webapp.forms import Day, RecordForm, options
from webapp.visit import Fields

FREQUENCIES = {
    Frequency.DAILY: "Daily",
    Frequency.WEEKLY: "Weekly",
    Frequency.MONTHLY: "Monthly",
    Frequency.BI_MONTHLY: "Bi-monthly (every two months)",
    Frequency.QUARTERLY: "Quarterly",
    Frequency.HALF_YEARLY: "Half-yearly",
    Frequency.ANNUALLY: "Annually",
    Frequency.CUSTOM: "Custom (cron)",
}
WHEN_BUSY = {WhenBusy.WAIT: "Wait until it has ended", WhenBusy.SKIP: "Skip this firing"}


@cache
def _zones() -> list[SelectChoice]:
    regions = ("Africa", "America", "Antarctica", "Arctic", "Asia", "Atlantic", "Australia", "Europe")
    names = [
        name
        for name in sorted(available_timezones())
        if name.partition("/")[0] in (*regions, "Indian", "Pacific")
    ]
    return options({name: name for name in ("UTC", *names)})


class TimetableForm(RecordForm):
    frequency = SelectField("How often", choices=options(FREQUENCIES), default=Frequency.WEEKLY)
    weekday = SelectField("Day of the week", choices=options(DAY_NAMES), default=Preset.weekday)
    day = SelectField(
        "Day of the month",
        choices=options({day: str(day) for day in range(1, 32)} | {LAST_DAY: "The last day"}),
        default=Preset.day,
    )
    month = SelectField(
        "Month",
        choices=options(dict(enumerate(month_name[1:], 1))),
        coerce=int,
        default=Preset.month,
        description="Any others follow from it.",
    )
    at = TimeField("Time", [Optional()], format=["%H:%M", "%H:%M:%S"], default=Preset.at)
    cron = StringField(
        "Cron expression",
        description="Seconds, minutes, hours, day of month, month, day of week (1 is Sunday) and, if you "
        "like, year. One of the day fields is ?. For 21:00 on each month's last Friday: 0 0 21 ? * 6L",
        render_kw={"spellcheck": "false", "autocomplete": "off"},
    )
    time_zone = SelectField("Time zone", validate_choice=False)
    starts_on = Day("First day")
    ends_on = Day("Last day", description="If empty, it goes on for good.")
    when_busy = RadioField(
        "If the previous harvest is still queued or running",
        choices=options(WHEN_BUSY),
        default=WhenBusy.WAIT,
    )

    sections: ClassVar[Mapping[str, Sequence[str]]] = {
        "When": ("frequency", "weekday", "day", "month", "at", "cron", "time_zone"),
        "Limits": ("starts_on", "ends_on", "when_busy"),
    }

    def __init__(
        self, formdata: Fields | None = None, *, zone: ZoneInfo | str | None = None, **values: Any
    ) -> None:
        """`zone` is the one to offer: the agency's."""
        zone = str(zone or values.get("time_zone") or "UTC")
        self._today: date = now().astimezone(ZoneInfo(zone)).date()
        usual = asdict(preset_from(Frequency.WEEKLY, self._today + timedelta(1)))
        super().__init__(formdata, **{**usual, "time_zone": zone, "starts_on": self._today, **values})
        chosen = options({self.time_zone.data: self.time_zone.data or ""})
        self.time_zone.choices = _zones() if chosen[0] in _zones() else chosen + _zones()

    @classmethod
    def of(cls, submitted: Fields | None, schedule: Schedule) -> "TimetableForm":
        preset = Preset.of(schedule.frequency, schedule.cron)
        parts = asdict(preset) if preset else {"frequency": Frequency.CUSTOM}
        return cls(submitted, **asdict(Timetable.of(schedule)) | parts, revision=schedule.revision)

    def timetable(self, *, may_be_over: bool = False) -> Timetable:
        """Call it after `validate`, inside `showing_errors`."""
        frequency, cron = Frequency(self.frequency.data), self.cron.data or ""
        if frequency is not Frequency.CUSTOM:
            if self.at.data is None:
                raise Invalid("Give a time of day, such as 21:00.", field="at")
            cron = Preset(frequency, self.at.data, self.weekday.data, self.day.data, self.month.data).cron
        return Timetable(
            frequency,
            cron,
            self.time_zone.data or "",
            self.starts_on.data or self._today,
            self.ends_on.data,
            WhenBusy(self.when_busy.data),
        ).checked(may_be_over=may_be_over)
