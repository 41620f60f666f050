"""What a feed harvest owes the next: entries that failed or were not reached, which may soon be unlisted."""

from collections.abc import Iterator
from http import HTTPStatus

from harvest_agent.builtin.earlier import Earlier
from harvest_agent.builtin.failures import FORBIDDEN_BY_ROBOTS, Failure
from harvest_agent.builtin.frontier import LINK, REDIRECT, Candidate, Frontier
from harvest_agent.builtin.response import Response
from harvest_agent.builtin.state import State
from harvestry_common.earlier.digest_file import DigestFile
from harvestry_common.earlier.feed_log import Owed
from harvestry_common.left_out_rules import QUOTAS

MOST_FAILURES = 5
"""After this many harvests have tried a URL in vain, it is tried again only while it is listed."""

_AT_A_TIME = 500
_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class Debts:
    def __init__(self, state: State, frontier: Frontier, earlier: Earlier) -> None:
        self._db = state.db
        self._frontier = frontier
        self._earlier = earlier
        self._seeds = state.seeds
        self._numbers = {seed: number for number, seed in enumerate(state.seeds)}
        self._offered = 0
        self._db.execute("CREATE TABLE IF NOT EXISTS failed (url TEXT PRIMARY KEY, hops, via, seed, tried)")

    def is_owed(self, url: str) -> bool:
        return self._earlier.ask(DigestFile.failures_of, url) is not None

    def note_response(self, candidate: Candidate, response: Response) -> None:
        passing = response.status >= 500 or response.status in _PASSING
        # A page is often listed a moment before it is published, but a missing image stays missing.
        missing = response.status >= 400 and candidate.hops.rstrip(REDIRECT).endswith(LINK)
        if passing or missing or response.exchange.truncated in ("time", "disconnect"):
            self._owe(candidate, tried=True)
        else:
            self._db.execute("DELETE FROM failed WHERE url = ?", (candidate.url,))

    def note_failure(self, candidate: Candidate, failure: Failure) -> None:
        # What a rule refuses is not owed, unless that was a quota, or a robots.txt that could not be read.
        if failure.rule in ("", "robots", *QUOTAS) and failure.status != FORBIDDEN_BY_ROBOTS.status:
            self._owe(candidate, tried=failure.rule not in QUOTAS)

    def _owe(self, candidate: Candidate, *, tried: bool) -> None:
        row = (candidate.url, candidate.hops, candidate.via, candidate.seed, tried)
        self._db.execute("REPLACE INTO failed VALUES (?, ?, ?, ?, ?)", row)

    def next_batch(self) -> list[Candidate] | None:
        """Of what earlier harvests owed. None when there is no more."""
        if not (rows := self._earlier.ask(DigestFile.owed, self._offered, _AT_A_TIME)):
            return None
        self._offered = rows[-1][0]
        return [
            Candidate(debt.url, debt.hops, debt.via, self._numbers.get(debt.seed, 0))
            for _, debt in rows
            # Without its seed, only a URL that the scope must answer for is still wanted.
            if debt.seed in self._numbers or debt.hops.endswith(LINK)
        ]

    def outstanding(self) -> Iterator[Owed]:
        for query in ("SELECT url, hops, via, seed, 0 FROM queue", "SELECT * FROM failed"):
            for *row, tried in self._db.execute(query):
                candidate = Candidate(*row)
                # Every harvest finds these again.
                if candidate.is_seed or candidate.is_listing or candidate.is_guess:
                    continue
                failures = tried + (self._earlier.ask(DigestFile.failures_of, candidate.url) or 0)
                if failures < MOST_FAILURES:
                    seed = self._seeds[candidate.seed]
                    yield Owed(candidate.url, candidate.hops, candidate.via, seed, failures)
        after = self._offered
        while rows := self._earlier.ask(DigestFile.owed, after, _AT_A_TIME):
            after = rows[-1][0]
            yield from (debt for _, debt in rows if not self._frontier.is_taken(debt.url))
