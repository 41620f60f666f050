"""Where a chart's bars, lines and labels go. templates/reports/parts.html draws them."""

from dataclasses import dataclass
from itertools import count
from zoneinfo import ZoneInfo

from core_server.reports.declaring import Chart

WIDTH = 480
_HEIGHT, _LEFT, _TOP, _FLOOR = 200, 64, 10, 176
_MOST_LABELS = 6
_WIDEST_COLUMN = 48
_ROW, _NAMES, _LONGEST_BAR, _LONGEST_NAME = 24, 176, 224, 26


@dataclass(frozen=True)
class Bar:
    name: str
    amount: str
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float
    anchor: str


@dataclass(frozen=True)
class Drawing:
    title: str
    summary: str
    """For those who cannot see it."""
    height: int
    bars: list[Bar]
    labels: list[Label]
    rules: list[tuple[float, float]]
    """Where each horizontal line begins."""


def draw(chart: Chart, zone: ZoneInfo) -> Drawing | None:
    """None if there is nothing to draw."""
    if not any(value > 0 for _, value in chart.bars):
        return None
    name, highest = max(chart.bars, key=lambda bar: bar[1])
    summary = f"{chart.title}: a bar chart. The most is {chart.kind.in_words(highest, zone)}, for {name}."
    return (_columns if chart.over_time else _rows)(chart, zone, summary, highest)


def round_step(least: float) -> int:
    return next(step for power in count() for each in (1, 2, 5) if (step := int(each * 10**power)) >= least)


def _columns(chart: Chart, zone: ZoneInfo, summary: str, highest: int) -> Drawing:
    step = round_step(highest / 4)
    marks = range(0, highest + step, step)
    scale, slot = (_FLOOR - _TOP) / marks[-1], (WIDTH - _LEFT - 12) / len(chart.bars)
    width, every = min(slot * 0.8, _WIDEST_COLUMN), -(-len(chart.bars) // _MOST_LABELS)
    rules = [(_LEFT * 1.0, _FLOOR - mark * scale) for mark in marks]
    labels = [
        Label(chart.kind.in_words(mark, zone) if mark else "0", x - 6, y + 4, "end")
        for mark, (x, y) in zip(marks, rules, strict=True)
    ]
    bars = []
    for place, (name, value) in enumerate(chart.bars):
        middle, height = _LEFT + (place + 0.5) * slot, max(value * scale, 1) if value > 0 else 0
        bars.append(
            Bar(name, chart.kind.in_words(value, zone), middle - width / 2, _FLOOR - height, width, height)
        )
        if place % every == 0:
            labels.append(Label(name, min(middle, WIDTH - 28), _FLOOR + 17, "middle"))
    return Drawing(chart.title, summary, _HEIGHT, bars, labels, rules)


def _rows(chart: Chart, zone: ZoneInfo, summary: str, highest: int) -> Drawing:
    bars, labels = [], []
    for place, (name, value) in enumerate(chart.bars):
        top, length = place * _ROW + 4, max(value * _LONGEST_BAR / highest, 1) if value > 0 else 0
        bar = Bar(name, chart.kind.in_words(value, zone), _NAMES, top, length, _ROW - 8)
        short = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
        bars.append(bar)
        labels += [
            Label(short, _NAMES - 8, top + 12, "end"),
            Label(bar.amount, _NAMES + length + 6, top + 12, "start"),
        ]
    return Drawing(chart.title, summary, len(bars) * _ROW, bars, labels, [])
