"""What a report is made of. The page, print, files and mail all read these."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy.orm import Session

from core_server.reports.criteria import Inquiry, Parameter
from core_server.reports.periods import Period, Span, day_in_words
from harvestry_common import wording

Row = Sequence[Any]
MOST_BARS = 10


class Kind(Enum):
    TEXT = auto()
    NAME = auto()
    """Text that is short enough to keep on one line."""
    ID = auto()
    DAY = auto()
    TIME = auto()
    COUNT = auto()
    BYTES = auto()
    SECONDS = auto()
    PERCENT = auto()

    @property
    def is_figure(self) -> bool:
        return self in (Kind.COUNT, Kind.BYTES, Kind.SECONDS, Kind.PERCENT)

    def in_words(self, value: Any, zone: ZoneInfo) -> str:
        if value is None or isinstance(value, str | Link):
            return str(value or "")
        match self:
            case Kind.DAY:
                return day_in_words(value)
            case Kind.TIME:
                local = value.astimezone(zone)
                return f"{day_in_words(local)}, {local:%H:%M}"
            case Kind.COUNT:
                return f"{value:,}"
            case Kind.BYTES:
                return wording.size(value)
            case Kind.SECONDS:
                return wording.duration(value)
            case Kind.PERCENT:
                return f"{value:.1f}%"
        return str(value)


@dataclass(frozen=True)
class Link:
    """A cell that leads to a page. A file gets only its value."""

    value: str | int
    path: str

    def __str__(self) -> str:
        return str(self.value)


@dataclass(frozen=True)
class Column:
    heading: str
    kind: Kind = Kind.TEXT
    is_aside: bool = False
    """On a page it goes under the column before it, to save width. Files keep it as a column."""


@dataclass(frozen=True)
class Chart:
    title: str
    bars: Sequence[tuple[str, int]]
    kind: Kind = Kind.COUNT
    over_time: bool = False


def timeline(what: str, period: Period, measure: Callable[[Period], Any], kind: Kind = Kind.COUNT) -> Chart:
    unit, parts = period.parts()
    bars = [(name, int(measure(part) or 0)) for name, part in parts.items()]
    return Chart(f"{what} by {unit}", bars, kind, over_time=True)


def ranking(title: str, bars: Iterable[tuple[str, int]], kind: Kind = Kind.COUNT) -> Chart:
    return Chart(title, sorted((each for each in bars if each[1]), key=lambda bar: -bar[1])[:MOST_BARS], kind)


@dataclass(frozen=True)
class Findings:
    """Rows and charts are fetched when asked for, in the same transaction."""

    count: int
    rows: Callable[[int, int], Iterable[Row]]
    """Takes an offset and a limit."""
    charts: Callable[[], Sequence[Chart]] = tuple
    total: Row | None = None
    notes: Sequence[str] = ()

    @classmethod
    def of(
        cls, rows: Sequence[Row], charts: Sequence[Chart], total: Row | None = None, notes: Sequence[str] = ()
    ) -> "Findings":
        return cls(
            len(rows), lambda offset, limit: rows[offset : offset + limit], lambda: charts, total, notes
        )


@dataclass(frozen=True)
class Report:
    name: str
    title: str
    summary: str
    parameters: tuple[Parameter, ...]
    columns: tuple[Column, ...]
    find: Callable[[Session, Inquiry], Findings]
    usual_period: Span = Span.PAST_30_DAYS

    @property
    def path(self) -> str:
        return f"/reports/{self.name}"

    @property
    def has_period(self) -> bool:
        return Parameter.PERIOD in self.parameters
