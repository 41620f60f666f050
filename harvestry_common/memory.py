"""Keeping a process that runs for months near the memory that it needs now."""

import ctypes
import gc
import time

TRIM_SECONDS = 5.0
MOST_SHARE_OF_TIME = 0.02
IDLE_OBJECTS = 1000

# Only glibc has it, and only glibc keeps so much.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", lambda _: 0)


def collect_garbage_seldom() -> None:
    """At Python's own pace, collections take a third of a service's start-up, and stall its pages."""
    gc.set_threshold(20_000)


class FreedMemory:
    """The C library keeps what threads have freed, so each rush of work would leave the process larger."""

    def __init__(self, *, with_garbage: bool = False) -> None:
        """Collecting garbage stalls every thread, so it is not for a process that serves pages."""
        self._with_garbage = with_garbage
        self._due = 0.0

    def give_back(self) -> None:
        if time.monotonic() < self._due:
            return
        began = time.thread_time()
        new_objects, young_collections, _ = gc.get_count()
        if self._with_garbage and (young_collections or new_objects > IDLE_OBJECTS):
            gc.collect()
        _trim(0)
        self._due = time.monotonic() + max(TRIM_SECONDS, (time.thread_time() - began) / MOST_SHARE_OF_TIME)
