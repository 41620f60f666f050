"""The built-in fetcher, for a source that runs in an event loop."""

import asyncio
from itertools import count

from harvest_agent.builtin.failures import Failure
from harvest_agent.builtin.fetch import Attempt, Fetcher
from harvest_agent.builtin.frontier import Candidate
from harvest_agent.builtin.response import Response
from harvest_agent.builtin.transfer import PLAIN, Extras

_GLANCE = 0.005


class AwaitedFetcher:
    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher = fetcher
        self._ended: dict[int, Attempt] = {}
        self._ids = count(1)

    def close(self) -> None:
        self._fetcher.close()

    async def fetch(self, candidate: Candidate, extras: Extras = PLAIN) -> Response | Failure:
        candidate.id = next(self._ids)
        self._fetcher.start(candidate, extras)
        # Each waiting request moves all the transfers along.
        while candidate.id not in self._ended:
            await asyncio.sleep(_GLANCE)
            for attempt in [*self._fetcher.poll(0), *self._fetcher.cut_overdue()]:
                self._ended[attempt.candidate.id] = attempt
        return self._ended.pop(candidate.id).result
