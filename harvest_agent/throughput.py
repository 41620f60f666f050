"""An agent's download rates over the last few seconds, from its jobs' running totals."""

import time
from collections import deque
from uuid import UUID

from wsdl.jobs import JobReport

WINDOW_SECONDS = 5.0


class Throughput:
    def __init__(self) -> None:
        self._seen: dict[UUID, JobReport] = {}
        self._bytes = self._urls = 0
        self._samples = deque([(time.monotonic(), 0, 0)])

    def start_from(self, report: JobReport) -> None:
        """What a resumed job fetched before is not new traffic."""
        self._seen[report.attempt] = report

    def rates(self, reports: list[JobReport]) -> tuple[float, float]:
        """Bytes and URLs a second."""
        for report in reports:
            before = self._seen.get(report.attempt, report)
            self._bytes += max(report.bytes - before.bytes, 0)
            self._urls += max(report.downloaded - before.downloaded, 0)
        self._seen = {report.attempt: report for report in reports}
        now = time.monotonic()
        self._samples.append((now, self._bytes, self._urls))
        while now - self._samples[1][0] >= WINDOW_SECONDS:
            self._samples.popleft()
        then, bytes_then, urls_then = self._samples[0]
        seconds = max(now - then, 1.0)
        return (self._bytes - bytes_then) / seconds, (self._urls - urls_then) / seconds
