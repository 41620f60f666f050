"""Counting and timing a core's requests, and naming the harvest in whatever its pages log."""

import re
import threading
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from harvestry_common.log_context import about_harvest, harvest_in

BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, float("inf"))

_AREAS = {
    "api": "api",
    "wasapi": "api",
    "oai": "oai",
    "services": "soap",
    "read": "readers",
    "static": "static",
    "health": "monitoring",
    "metrics": "monitoring",
}
_HARVEST = re.compile(r"(?:/api/v1)?/harvests/(\d+)(?:/|$)")


class RequestCounts:
    """Counted here, so that prometheus_client is loaded only where something scrapes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._answers: Counter[tuple[str, str]] = Counter()
        self._buckets: dict[str, list[int]] = {}
        self._seconds: dict[str, float] = {}

    def counting(self, app: WSGIApplication) -> WSGIApplication:
        """Timed until the answer begins, so that a long download is no slow request."""

        def counted(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            path, began = environ["PATH_INFO"], time.monotonic()
            area = _AREAS.get(path[1:].partition("/")[0], "pages")

            def start(status: str, headers: Any, exc_info: Any = None, /) -> Any:
                self._note(area, f"{status[:1]}xx", time.monotonic() - began)
                return start_response(status, headers, exc_info)

            named = _HARVEST.match(path)
            with about_harvest(harvest_in(named and named[1])):
                return app(environ, start)

        return counted

    def _note(self, area: str, status: str, seconds: float) -> None:
        with self._lock:
            self._answers[area, status] += 1
            self._buckets.setdefault(area, [0] * len(BUCKETS))[bisect_left(BUCKETS, seconds)] += 1
            self._seconds[area] = self._seconds.get(area, 0) + seconds

    def answers(self) -> dict[tuple[str, str], int]:
        """By area and class of status. A first failure must show as a rise, so those start at 0."""
        with self._lock:
            return {(area, "5xx"): 0 for area in self._buckets} | self._answers

    def durations(self) -> dict[str, tuple[list[int], float]]:
        """By area: how many fell in each bucket, and their seconds in all."""
        with self._lock:
            return {area: (list(counts), self._seconds[area]) for area, counts in self._buckets.items()}
