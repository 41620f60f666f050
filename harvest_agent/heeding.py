"""Noticing a harvester that goes on fetching without the lists that should bind it."""

import time

from harvest_agent.harvester import Progress

GRACE_SECONDS = 20.0
"""With a heartbeat's delay, this leaves a change in force within a minute."""

EXPLANATION = (
    "The harvest was stopped: its harvester went on fetching without asking for the do-not-harvest and "
    "slow-down lists. Check its captures against them, and choose another harvester or have this one mended."
)


class Heeding:
    def __init__(self) -> None:
        self.failed = False
        self._grace = 0.0
        self._behind: tuple[float, int] | None = None

    def asked(self) -> None:
        self._grace, self._behind = GRACE_SECONDS, None

    def behind(self, progress: Progress) -> None:
        """The harvester has reported this without having the latest directions."""
        # Only fetching counts against it: it may be waiting, or repairing its files.
        if progress.waiting:
            return
        since, done = self._behind = self._behind or (time.monotonic(), progress.done)
        self.failed |= progress.done > done and time.monotonic() - since >= self._grace
