"""How fast a crawl downloads, and whether it could use more. What it cannot use goes to other harvests."""

from collections import deque
from dataclasses import replace

from harvest_agent.harvester import Directions, Progress

MEMORY_SECONDS = 0.9
HELD_BACK_PART = 0.92
"""A crawl that uses this part of its share is held back by it."""


class Appetite:
    def __init__(self, now: float) -> None:
        self._samples = deque([(now, 0, 0.0)])
        self._bytes_per_second = 0
        self._held_back = False

    def note(self, now: float, received: int, directions: Directions | None) -> None:
        """Call about twice a second, with the directions that have applied since the last call."""
        share = directions.bytes_per_second if directions else 0
        last, _, offered = self._samples[-1]
        offered += share * (now - last)
        self._samples.append((now, received, offered))
        while now - self._samples[1][0] >= MEMORY_SECONDS:
            self._samples.popleft()
        then, received_then, offered_then = self._samples[0]
        used = max(received - received_then, 0)
        self._bytes_per_second = int(used / max(now - then, 0.5))
        self._held_back = bool(share and used) and used >= HELD_BACK_PART * (offered - offered_then)

    def added_to(self, progress: Progress) -> Progress:
        return replace(progress, bytes_per_second=self._bytes_per_second, held_back=self._held_back)
