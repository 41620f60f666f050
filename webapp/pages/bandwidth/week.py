"""The picture of the week: a row for each day, with a block for each window."""

from collections.abc import Sequence
from dataclasses import dataclass

from core_server.bandwidth.models import Window
from harvestry_common.bandwidth.week import DAY

SHADES = 3


@dataclass(frozen=True)
class Block:
    window: Window
    day: int
    left: float
    width: float
    """In per cent of the day."""
    shade: int
    """From 1. The tighter the limit among the week's, the darker."""


def blocks_of(windows: Sequence[Window]) -> list[Block]:
    limits = sorted({window.bytes_per_second for window in windows}, reverse=True)
    blocks = []
    for window in windows:
        rank = limits.index(window.bytes_per_second) / (len(limits) - 1) if len(limits) > 1 else 0.5
        for span in window.spans:
            for day in range(span.start // DAY, (span.end - 1) // DAY + 1):
                start, end = max(span.start - day * DAY, 0), min(span.end - day * DAY, DAY)
                shade = 1 + round(rank * (SHADES - 1))
                blocks.append(Block(window, day, 100 * start / DAY, 100 * (end - start) / DAY, shade))
    return blocks
