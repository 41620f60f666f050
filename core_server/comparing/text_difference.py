"""What changed in a page's text. difflib takes cubic time on some pages, so it gets only small parts."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, islice
from typing import Literal

from core_server.comparing.page_text import PageText

CONTEXT = 2
MOST_SHOWN = 500
_SMALL = 2500
"""Pairs of items that difflib may have to look at."""

Kind = Literal["same", "removed", "added", "skipped"]


@dataclass(frozen=True)
class Line:
    kind: Kind
    parts: Sequence[tuple[str, bool]]
    """Its text, and whether each part is what sets it apart from its counterpart."""
    skipped: int = 0


@dataclass(frozen=True)
class TextDifference:
    lines: list[Line]
    removed: int
    added: int
    is_cut: bool
    """A page was too long to compare whole."""
    has_more: bool


def difference_of(before: PageText, after: PageText) -> TextDifference:
    runs = list(_runs(before.lines, after.lines))
    lines = list(islice(_lines(runs), MOST_SHOWN + 1))
    removed, added = (sum(len(run[side]) for run in runs if run[0] != run[1]) for side in (0, 1))
    is_cut = before.is_cut or after.is_cut
    return TextDifference(lines[:MOST_SHOWN], removed, added, is_cut, len(lines) > MOST_SHOWN)


def _lines(runs: list[tuple[list[str], list[str]]]) -> Iterator[Line]:
    for place, (old, new) in enumerate(runs):
        if old == new:
            head = old[:CONTEXT] if place else []
            tail = old[len(head) :][-CONTEXT:] if place < len(runs) - 1 else []
            yield from (Line("same", [(each, False)]) for each in head)
            if skipped := len(old) - len(head) - len(tail):
                yield Line("skipped", [], skipped)
            yield from (Line("same", [(each, False)]) for each in tail)
        elif len(old) == len(new):
            for was, now in zip(old, new, strict=True):
                words = list(_runs(was.split(), now.split()))
                yield Line("removed", [(" ".join(a), a != b) for a, b in words if a])
                yield Line("added", [(" ".join(b), a != b) for a, b in words if b])
        else:
            yield from (Line("removed", [(each, False)]) for each in old)
            yield from (Line("added", [(each, False)]) for each in new)


def _runs(old: list[str], new: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Both lists cut into stretches that are in turn equal and unequal."""
    for _, group in groupby(_stretches(old, new), lambda pair: pair[0] == pair[1]):
        pairs = list(group)
        yield [each for a, _ in pairs for each in a], [each for _, b in pairs for each in b]


def _stretches(old: list[str], new: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    i = j = 0
    for at_old, at_new in [*_anchors(old, new), (len(old), len(new))]:
        yield from (pair for pair in _between(old[i:at_old], new[j:at_new]) if any(pair))
        i, j = at_old + 1, at_new + 1
        if at_old < len(old):
            yield [old[at_old]], [new[at_new]]


def _between(old: list[str], new: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    most = min(len(old), len(new))
    head = next((at for at in range(most) if old[at] != new[at]), most)
    tail = next((at for at in range(most - head) if old[-1 - at] != new[-1 - at]), most - head)
    yield old[:head], new[:head]
    a, b = old[head : len(old) - tail], new[head : len(new) - tail]
    if 1 < len(a) * len(b) <= _SMALL:
        yield from ((a[i:k], b[j:m]) for _, i, k, j, m in SequenceMatcher(None, a, b).get_opcodes())
    else:
        yield a, b
    yield old[len(old) - tail :], new[len(new) - tail :]


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The longest series of items that occur once in each list, and in the same order: patience diff."""
    in_old, in_new = Counter(old), Counter(new)
    places = {item: at for at, item in enumerate(new) if in_new[item] == 1 == in_old[item]}
    tops: list[int] = []
    earlier: dict[int, tuple[int, int | None]] = {}
    for at_old, item in enumerate(old):
        if (at_new := places.get(item)) is not None:
            pile = bisect_left(tops, at_new)
            earlier[at_new] = at_old, tops[pile - 1] if pile else None
            tops[pile : pile + 1] = [at_new]
    series, last = [], tops[-1] if tops else None
    while last is not None:
        series.append((earlier[last][0], last))
        last = earlier[last][1]
    return series[::-1]
