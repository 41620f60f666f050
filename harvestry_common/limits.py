"""Counting requests and transfers against their limits. docs/operating/limits.md has the table."""

import logging
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate

from harvestry_common.errors import Busy, HarvestryError, TooLarge, TooManyRequests
from harvestry_common.listener.lanes import leave_lane
from harvestry_common.wording import counted

MAX_NESTING = 64
MAX_TRANSFERS = 32
MOST_CALLERS = 50_000
RETRY_SECONDS = 5

_NOTE_SECONDS = 600
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))

log = logging.getLogger(__name__)

_noted: dict[str, float] = {}


def note_reached(limit: str, words: str) -> None:
    """Warn the operator, but not so often that a flood fills the log."""
    now = time.monotonic()
    if now - _noted.get(limit, -math.inf) >= _NOTE_SECONDS:
        _noted[limit] = now
        log.warning("%s", words)


def retry_headers(error: HarvestryError) -> dict[str, str]:
    if not isinstance(error, Busy):
        return {}
    return {"Retry-After": str(error.seconds if isinstance(error, TooManyRequests) else RETRY_SECONDS)}


class Rate:
    """Each caller may spend a minute's allowance at once, and gets it back evenly. 0 is no limit."""

    def __init__(self, per_minute: int, each: str, setting: str) -> None:
        self._per_minute, self._each, self._setting = per_minute, each, setting
        self._lock = threading.Lock()
        self._repaid_at: OrderedDict[str, float] = OrderedDict()

    def spend(self, caller: str, requests: int = 1) -> None:
        if not self._per_minute:
            return
        cost = 60 * min(requests, self._per_minute) / self._per_minute
        with self._lock:
            now = time.monotonic()
            owed = max(0.0, self._repaid_at.pop(caller, now) - now)
            excess = round(owed + cost - 60, 6)
            self._repaid_at[caller] = now + owed + (0 if excess > 0 else cost)
            # Those heard from longest ago come first.
            while len(self._repaid_at) > MOST_CALLERS or next(iter(self._repaid_at.values())) < now:
                self._repaid_at.popitem(last=False)
        if excess > 0:
            note_reached(self._setting, f"{caller} has reached {self._setting}, and is being asked to wait.")
            seconds = math.ceil(excess)
            raise TooManyRequests(
                f"{self._each} may make {counted(self._per_minute, 'request')} a minute. Try again in "
                f"{counted(seconds, 'second')}, or ask the operator to raise {self._setting}.",
                seconds=seconds,
            )


class Transfers:
    def __init__(self, noun: str, most: int = MAX_TRANSFERS, setting: str = "") -> None:
        self._places = threading.Semaphore(most)
        self._noun = noun
        remedy = f", or ask the operator to raise {setting}" if setting else ""
        self._refusal = f"There is room for {counted(most, noun)} at one time. Try again shortly{remedy}."

    @contextmanager
    def place(self) -> Iterator[None]:
        if not self._places.acquire(blocking=False):
            note_reached(self._noun, f"A transfer was refused. {self._refusal}")
            raise Busy(self._refusal)
        # However long transfers take, short calls keep all the turns.
        leave_lane()
        try:
            yield
        finally:
            self._places.release()


def too_deep(what: str) -> TooLarge:
    return TooLarge(f"{what} may be nested {MAX_NESTING} levels deep. Check what wrote it.")


def check_json_nesting(text: bytes) -> None:
    outside_strings = text.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"')[::2]
    brackets = b"".join(outside_strings).translate(None, _NOT_BRACKETS)
    if any(depth > MAX_NESTING for depth in accumulate(1 if each in b"[{" else -1 for each in brackets)):
        raise too_deep("JSON")
