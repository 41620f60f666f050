"""Pages that look whole, but that a script in a file may add to. Only rendering some of them can tell."""

from functools import lru_cache
from hashlib import sha256
from urllib.parse import urlsplit

from harvest_agent.browser import calls, needs
from harvest_agent.browser.backlog import Backlog, Page
from harvest_agent.browser.messages import Ask
from harvest_agent.browser.shelf import Shelf
from harvest_agent.builtin.frontier import Candidate, Frontier
from harvest_agent.builtin.marks import Marks, Parking
from harvest_agent.builtin.response import Response
from harvest_agent.builtin.state import State
from harvestry_common.urls import folder_of, resolve

REASON = "scripts"
IN_VAIN = 3
"""After so many in a row have brought nothing new, pages like them are only sampled."""
ONE_IN = 20

_resolve = lru_cache(2000)(resolve)


class Trials:
    def __init__(self, state: State, backlog: Backlog, shelf: Shelf, frontier: Frontier) -> None:
        self._backlog, self._shelf, self._frontier = backlog, shelf, frontier
        self._marks, self._parking = Marks(state.db), Parking(state.db)
        self._makes_calls = lru_cache(2000)(self._look_up)

    def _look_up(self, script: str) -> bool | None:
        """None while it is still to come."""
        if self._marks.count(f"calls in {script}"):
            return True
        return None if self._frontier.is_taken(script) and self._shelf.status_of(script) is None else False

    def consider(self, page: Candidate, markup: bytes) -> bool:
        """Whether it is to be tried. If its scripts are still to come, they decide when they do."""
        folder = folder_of(page.url)
        base, sources = needs.script_files(markup)
        folder = (base and _resolve(folder, base)) or folder
        scripts = {url: self._makes_calls(url) for each in sources if (url := _resolve(folder, each))}
        if any(scripts.values()):
            return True
        for url, makes_calls in scripts.items():
            if makes_calls is None:
                self._parking.park(f"script {url}", [page])
        return False

    def read(self, url: str, response: Response | None) -> None:
        """Call for each requisite, once it is on the shelf."""
        is_awaited = self._parking.holds(f"script {url}")
        if not is_awaited and not (response and "script" in response.media_type):
            return
        pages = self._parking.release(f"script {url}")
        # Where it redirects to is not known to be its page's, so it has the benefit of the doubt.
        if response and (response.location or (response.ok and needs.makes_calls(url, response))):
            self._marks.add(f"calls in {url}")
            for page in pages:
                self._backlog.add(Page(page, REASON))
        else:
            self._parking.clear(f"script {url}")
        self._makes_calls.cache_clear()

    def is_news(self, ask: Ask, response: Response) -> bool:
        """Whether a call has brought what no page had before. Those that count visits bring nothing."""
        if ask.kind not in calls.CALLS or not response.ok or response.size <= len("{}"):
            return False
        if response.media_type.startswith("image/"):
            return False
        return self._marks.add(f"call {calls.key_for(ask, calls.without_cache_busters(ask.url))}") == 1

    def is_worth_it(self, page: Page) -> bool:
        if page.reason != REASON or self._marks.count(f"in vain {(kind := self._kind_of(page))}") < IN_VAIN:
            return True
        return self._marks.add(f"spared {kind}") % ONE_IN == 0

    def note(self, page: Page, *, brought_news: bool) -> None:
        if page.reason == REASON:
            name = f"in vain {self._kind_of(page)}"
            self._marks.add(name, -self._marks.count(name) if brought_news else 1)

    def _kind_of(self, page: Page) -> str:
        """Pages are alike if they have the same scripts, and are as deep in the same top folder."""
        url = urlsplit(page.candidate.url)
        steps = url.path.strip("/").split("/")
        plain = self._shelf.get(page.candidate.url)
        sources = needs.script_files(plain.content(needs.LONGEST))[1] if plain else []
        names = sorted(each.partition("?")[0].rpartition("/")[2] for each in sources)
        return sha256(repr((url.netloc, steps[:-1][:1], len(steps), names)).encode()).hexdigest()[:32]
