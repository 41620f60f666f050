from calendar import day_abbr

from sqlalchemy import BigInteger, String
from sqlalchemy.orm import Mapped, mapped_column

from core_server.columns import Base, JsonText, Revised
from harvestry_common import wording
from harvestry_common.bandwidth.week import DAY, WEEK, Span


class BandwidthRules(Revised, Base):
    """One row, made with the first change. It is locked to change the table or to admit a harvest."""

    __tablename__ = "bandwidth_rules"

    id: Mapped[int] = mapped_column(primary_key=True)
    time_zone: Mapped[str] = mapped_column(String(64))
    minimum: Mapped[int] = mapped_column(BigInteger)
    max_percent: Mapped[int]


class Window(Revised, Base):
    """A limit at the same hours of one or more days."""

    __tablename__ = "bandwidth_windows"

    id: Mapped[int] = mapped_column(primary_key=True)
    days: Mapped[list[int]] = mapped_column(JsonText)
    """Those on which it starts. Monday is 0."""
    starts: Mapped[str] = mapped_column(String(5))
    ends: Mapped[str] = mapped_column(String(5))
    """As HH:MM. Unless it is later than the start, it is on the next day."""
    bytes_per_second: Mapped[int] = mapped_column(BigInteger)
    early_starts: Mapped[bool] = mapped_column(default=True)
    """Whether idle agents may start harvests before their time."""

    @property
    def spans(self) -> list[Span]:
        """Sunday night's is cut in two, where the week ends."""
        start = _second_of_day(self.starts)
        length = (_second_of_day(self.ends) - start) % DAY or DAY
        whole = [(day * DAY + start, day * DAY + start + length) for day in self.days]
        cut = [(first, min(last, WEEK)) for first, last in whole]
        cut += [(0, last - WEEK) for _, last in whole if last > WEEK]
        return [Span(start=first, end=last, bytes_per_second=self.bytes_per_second) for first, last in cut]

    @property
    def day_names(self) -> str:
        if len(self.days) == 7:
            return "Every day"
        if len(self.days) > 2 and self.days[-1] - self.days[0] == len(self.days) - 1:
            return f"{day_abbr[self.days[0]]} to {day_abbr[self.days[-1]]}"
        return ", ".join(day_abbr[day] for day in self.days)

    @property
    def hours(self) -> str:
        if (self.starts, self.ends) == ("00:00", "24:00"):
            return "all day"
        return f"{self.starts} to {self.ends}{' the next day' if self.ends <= self.starts else ''}"

    def __str__(self) -> str:
        return f"{self.day_names}, {self.hours}: {wording.rate(self.bytes_per_second)}"


def _second_of_day(time: str) -> int:
    return int(time[:2]) * 3600 + int(time[3:]) * 60
