"""How fast a crawl downloads, and how much more it could use. What it cannot use goes to other harvests."""

import math
from collections import deque
from itertools import pairwise

MEMORY_SECONDS = 10.0
HUNGRY_SECONDS, HUNGRY_PART = 2.0, 0.7
"""A crawl that uses this part of its share for this long is held back by it."""

_HEADROOM = 2


class Appetite:
    def __init__(self, now: float) -> None:
        self._samples = deque([(now, 0)])
        # A crawl has to show that it needs little.
        self._hungry_at = now

    def note(self, now: float, received: int, share: int) -> None:
        """Call about twice a second."""
        self._samples.append((now, received))
        while now - self._samples[1][0] >= MEMORY_SECONDS:
            self._samples.popleft()
        if share and self.rate(HUNGRY_SECONDS) >= HUNGRY_PART * share:
            self._hungry_at = now

    def rate(self, seconds: float = MEMORY_SECONDS) -> int:
        """The mean of about the last `seconds`."""
        now, received = self._samples[-1]
        then, before = next(each for each in self._samples if now - each[0] <= seconds + 0.5)
        return int((received - before) / max(now - then, 1))

    def wanted(self, max_rate: int) -> int:
        """0 for as much as it can get."""
        if self._samples[-1][0] - self._hungry_at < MEMORY_SECONDS:
            return max_rate
        peak = max(
            (after - before) / max(end - start, 0.5)
            for (start, before), (end, after) in pairwise(self._samples)
        )
        # In steps, or every heartbeat would change every harvest's share.
        wanted: int = 2 ** math.ceil(math.log2(max(_HEADROOM * peak, 1)))
        return min(wanted, max_rate or wanted)
