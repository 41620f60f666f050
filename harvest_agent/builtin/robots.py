"""Each origin's robots.txt (RFC 9309), kept with the crawl so that resuming does not ask again."""

import re
import time
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from protego import Protego

from harvest_agent.builtin import failures
from harvest_agent.builtin.failures import Failure
from harvest_agent.builtin.frontier import PREREQUISITE, REDIRECT, Candidate
from harvest_agent.builtin.response import Response
from harvest_agent.builtin.scope import Scope
from harvest_agent.builtin.state import State
from harvestry_common.identity import PRODUCT
from harvestry_common.urls import resolve

MAX_REDIRECTS = 5
MAX_BYTES = 500 * 1024
LIFETIME_SECONDS = 24 * 3600

_KEPT, _KEPT_CHARACTERS = 4096, 4 * 1024 * 1024
_AGENT_LINE = re.compile(
    r"(?<![^\r\n])[ \t]*user[- ]?agent[ \t]*:[ \t]*(\*(?![^\s#])|[\w-]*)[^\r\n]*", re.IGNORECASE
)
_LINE = re.compile(r"(?<![^\r\n])[ \t]*+([\w -]{1,30}+)[ \t]*+:[ \t]*+([^\r\n#]*+)")
_LITERAL_START = re.compile(r"[\w/.-]*", re.ASCII)
_MOST_TRIED, _LONGEST_QUOTED = 200, 200


def _exact_agent(line: re.Match[str]) -> str:
    """Protego would take the group of "Harvest" for ours, and miss that of "Harvestry/1.0"."""
    return f"User-agent: {line[1] if line[1].lower() in ('*', PRODUCT.lower()) else 'other'}"


@dataclass(frozen=True, slots=True)
class Rules:
    text: str
    parsed: Protego
    fetched: float

    @classmethod
    def of(cls, text: str, fetched: float) -> "Rules":
        return cls(text, Protego.parse(_AGENT_LINE.sub(_exact_agent, text)), fetched)

    @property
    def stale(self) -> bool:
        return time.time() - self.fetched > LIFETIME_SECONDS

    @property
    def crawl_delay(self) -> float:
        return self.parsed.crawl_delay(PRODUCT) or 0

    def allow(self, url: str) -> bool:
        return self.parsed.can_fetch(url, PRODUCT)

    def line_against(self, url: str) -> str:
        """For a URL that is not allowed. Protego does not tell, so it is asked about each likely line."""
        likely = (path for start, path in _disallowed(self.text) if start in url)
        path = next((x for x in islice(likely, _MOST_TRIED) if not _alone(x).can_fetch(url, PRODUCT)), "")
        return path and f"Disallow: {''.join(filter(str.isprintable, path[:_LONGEST_QUOTED]))}"


@lru_cache(maxsize=8)
def _disallowed(text: str) -> list[tuple[str, str]]:
    """The paths in the groups that apply, each after its literal start. Longest first, as that decides."""
    groups: dict[str, list[str]] = {}
    agents: set[str] = set()
    ruled = False
    for name, value in _LINE.findall(_AGENT_LINE.sub(_exact_agent, text)):
        name, value = name.strip().lower(), value.strip()
        if name == "user-agent":
            agents = {value.lower()} | (set() if ruled else agents)
            groups.setdefault(value.lower(), [])
        elif name == "disallow":
            for agent in agents:
                groups[agent].append(value)
        ruled = name != "user-agent"
    paths = sorted(groups.get(PRODUCT.lower(), groups.get("*", [])), key=len, reverse=True)
    return [(start[0], path) for path in paths if path and (start := _LITERAL_START.match(path))]


@lru_cache(maxsize=_MOST_TRIED)
def _alone(path: str) -> Protego:
    return Protego.parse(f"User-agent: *\nDisallow: {path}")


def read_answer(candidate: Candidate, response: Response, scope: Scope) -> str | Candidate | Failure:
    """The rules' text, or where to ask next, or why there are none to be had."""
    # RFC 9309 would let a 429 allow everything, but a server that is overrun has not said so.
    if response.status >= 500 or response.status == 429:
        return failures.robots_unavailable(f"HTTP {response.status}")
    if response.ok and response.exchange.truncated not in (None, "length"):
        return failures.robots_unavailable("it broke off")
    if response.ok:
        content = response.content(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            # Half a rule would match more than the whole.
            content = content[: max(content.rfind(b"\n"), content.rfind(b"\r"), 0)]
        return content.decode("utf-8-sig", "replace")
    # A redirect that cannot be followed counts, as RFC 9309 allows, as there being no robots.txt.
    url = response.location and resolve(candidate.url, response.location)
    redirects = candidate.hops.rpartition(PREREQUISITE)[2] + REDIRECT
    if not url or len(redirects) > MAX_REDIRECTS:
        return ""
    target = Candidate(
        url, candidate.hops + REDIRECT, candidate.url, candidate.seed, robots_of=candidate.robots_of
    )
    return "" if scope.decide(target).rule in ("offsite", "long_url") else target


def explain_failure(candidate: Candidate, failure: Failure) -> Failure:
    """A server that cannot be reached at all is better explained without mention of robots.txt."""
    plain = failure.of_server or failure == failures.NOT_HTTP
    direct = plain and candidate.hops.endswith(PREREQUISITE)
    return failure if direct else failures.robots_unavailable(failure.cause)


class Robots:
    def __init__(self, state: State) -> None:
        self._db = state.db
        self._parsed: dict[str, Rules] = {}
        self._characters = 0

    def rules_of(self, origin: str) -> Rules | None:
        return self._parsed.get(origin) or self._load(origin)

    def _load(self, origin: str) -> Rules | None:
        row = self._db.execute("SELECT rules, fetched FROM robots WHERE origin = ?", (origin,)).fetchone()
        if not row:
            return None
        self._characters += len(row[0])
        while self._parsed and (len(self._parsed) >= _KEPT or self._characters > _KEPT_CHARACTERS):
            self._forget(next(iter(self._parsed)))
        rules = self._parsed[origin] = Rules.of(*row)
        return rules

    def _forget(self, origin: str) -> None:
        if rules := self._parsed.pop(origin, None):
            self._characters -= len(rules.text)

    def learn(self, origin: str, text: str) -> None:
        self._db.execute("REPLACE INTO robots VALUES (?, ?, ?)", (origin, text, time.time()))
        self._forget(origin)
