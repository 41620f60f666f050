"""Telling a job that hangs, as on a network disk that has gone, from one that is only long."""

import time
from contextlib import suppress

import psutil

STALL_SECONDS = 7200
LOOK_SECONDS = 60


class Stall:
    def __init__(self) -> None:
        self._looked_at = self._moved_at = time.monotonic()
        self._spent: dict[int, float] = {}

    def has_lasted(self, pid: int) -> bool:
        """Whether neither the process nor any that it started has used the processor for too long."""
        now = time.monotonic()
        if now < self._looked_at + LOOK_SECONDS:
            return False
        self._looked_at = now
        if (spent := _seconds_spent(pid)) != self._spent:
            self._spent, self._moved_at = spent, now
        return now > self._moved_at + STALL_SECONDS


def _seconds_spent(pid: int) -> dict[int, float]:
    spent = {}
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for each in (process, *process.children(recursive=True)):
            spent[each.pid] = sum(each.cpu_times()[:4])
    return spent
