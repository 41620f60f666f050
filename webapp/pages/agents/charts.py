"""Where the lines and labels of a chart over time go. templates/agents/parts.html draws them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from math import ceil
from zoneinfo import ZoneInfo

from core_server.agents.history import HOUR, SPANS, Point, Span
from core_server.system.parameters import Parameters
from harvestry_common import wording
from webapp.pages.reports.charts import WIDTH, Label, round_step
from webapp.visit import Visit

HEIGHT, TOP, FLOOR = 170, 10, 146
_LEFT, _RIGHT = 64, WIDTH - 18
_TICKS = {
    "hour": (timedelta(minutes=10), "%H:%M"),
    "day": (timedelta(hours=4), "%H:%M"),
    "week": (timedelta(days=1), "%a"),
    "month": (timedelta(days=5), "{day} %b"),
}


@dataclass(frozen=True)
class Series:
    name: str
    title: str
    in_words: Callable[[float], str]
    is_share: bool = False


_PERCENT = "{:.0f}%".format
THROUGHPUT = (
    Series("bytes_per_second", "Bytes a second", wording.size),
    Series("urls_per_second", "URLs a second", lambda rate: f"{rate:,.1f}".removesuffix(".0")),
)
MACHINE = (
    Series("memory_percent", "Memory in use", _PERCENT, is_share=True),
    Series("processor_percent", "Processor in use", _PERCENT, is_share=True),
    Series("disk_percent", "Disk in use", _PERCENT, is_share=True),
)


@dataclass(frozen=True)
class Plot:
    title: str
    summary: str
    labels: list[Label]
    rules: str
    """This and the rest are SVG paths."""
    line: str
    area: str
    gaps: str
    threshold: str


@dataclass(frozen=True)
class Charts:
    span: Span
    series: Sequence[Series]
    points: list[Point]
    plots: list[Plot]
    view_box: str = f"0 0 {WIDTH} {HEIGHT}"


def chosen_span(visit: Visit) -> Span:
    return SPANS.get(visit.query.words("span"), HOUR)


def chart(
    points: list[Point], span: Span, series: Sequence[Series], zone: ZoneInfo, limits: Parameters
) -> Charts:
    """A series that nobody measured is left out."""
    measured = [each for each in series if any(getattr(it, each.name) is not None for it in points)]
    times = list(_times(points[0].start, span, zone))
    return Charts(span, measured, points, [_plot(points, span, each, times, limits) for each in measured])


def _plot(points: list[Point], span: Span, series: Series, times: list[Label], limits: Parameters) -> Plot:
    values: list[float | None] = [getattr(point, series.name) for point in points]
    known = [each for each in values if each is not None]
    step = 25 if series.is_share else round_step(max(known) / 4)
    marks = range(0, (100 if series.is_share else max(ceil(max(known)), 1)) + step, step)

    def x(place: int) -> str:
        return f"{_LEFT + place * (_RIGHT - _LEFT) / len(values):.1f}"

    def y(value: float) -> float:
        return round(FLOOR - value * (FLOOR - TOP) / marks[-1], 1)

    line = area = gaps = ""
    for _, run in groupby(enumerate(values), lambda each: each[1] is None):
        (first, opening), *_ = stretch = list(run)
        if opening is None:
            gaps += f"M{x(first)} {TOP}H{x(first + len(stretch))}V{FLOOR}H{x(first)}Z"
        else:
            steps = "".join(f"V{y(value or 0)}H{x(place + 1)}" for place, value in stretch)
            line += f"M{x(first)} {y(opening)}{steps}"
            area += f"M{x(first)} {FLOOR}{steps}V{FLOOR}Z"

    warning = getattr(limits, series.name.replace("_", "_warning_")) if series.is_share else 100
    amounts = [Label(series.in_words(mark) if mark else "0", _LEFT - 6, y(mark) + 4, "end") for mark in marks]
    return Plot(
        title=series.title,
        summary=f"In the last {span.name}, the highest was {series.in_words(max(known))} and the mean "
        f"{series.in_words(sum(known) / len(known))}.",
        labels=amounts + times,
        rules="".join(f"M{_LEFT} {y(mark)}H{_RIGHT}" for mark in marks),
        line=line,
        area=area,
        gaps=gaps,
        threshold=f"M{_LEFT} {y(warning)}H{_RIGHT}" if warning < 100 else "",
    )


def _times(start: datetime, span: Span, zone: ZoneInfo) -> Iterator[Label]:
    """At round times of the reader's day."""
    every, form = _TICKS[span.name]
    length = span.step_seconds * span.steps
    tick = start.astimezone(zone).replace(hour=0, minute=0)
    while (share := (tick.timestamp() - start.timestamp()) / length) <= 1:
        if share >= 0:
            words = tick.strftime(form).format(day=tick.day)
            yield Label(words, _LEFT + share * (_RIGHT - _LEFT), FLOOR + 17, "middle")
        tick += every
