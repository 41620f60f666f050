"""A crawl's search for URLs: what each response names, the sites' sitemaps, and how much to guess."""

import logging
from collections.abc import Generator

from harvest_agent.builtin.detours import returned_to
from harvest_agent.builtin.extract import Outlinks, Search, is_front_page, outlinks
from harvest_agent.builtin.frontier import GUESSED, LINK, LISTING, Candidate, Frontier
from harvest_agent.builtin.marks import Marks, Parking
from harvest_agent.builtin.remarks import Remarks
from harvest_agent.builtin.resolving import resolve_all
from harvest_agent.builtin.response import Response
from harvest_agent.builtin.robots import Robots
from harvest_agent.builtin.seeds import Seeds
from harvest_agent.builtin.state import State
from harvestry_common.links import PartlyRead
from harvestry_common.urls import origin_of

MAX_LINKS, MAX_CHARACTERS = 250_000, 50_000_000
"""From one document, to the nearest batch. What they add to the logs is in memory until a checkpoint."""
GUESSES_BY_DEPTH = (2000, 500, 20)
"""New guesses from one document, by the number of guesses that led to it."""
UNPROVEN_GUESSES = 2000
"""Those that may be waiting or have failed, beside one for each URL captured."""

logger = logging.getLogger(__name__)


class Finder:
    def __init__(
        self, state: State, frontier: Frontier, robots: Robots, remarks: Remarks, seeds: Seeds
    ) -> None:
        self._state = state
        self._tally = state.tally
        self._is_taken = frontier.is_taken
        self._forget = frontier.forget
        self._marks = Marks(state.db)
        self._robots = robots
        self._remarks = remarks
        self._seeds = seeds
        self._parking = Parking(state.db)
        self.note = ""
        """For crawl.log, about the last response, once its links have all been taken."""

    def links_in(self, candidate: Candidate, response: Response) -> Outlinks:
        """Offer each batch before asking for the next, as what follows depends on what was taken."""
        self.note = ""
        if response.location and (again := returned_to(candidate, response, self._marks)):
            self._forget(again)
        profile, depth = self._state.profile, candidate.hops.count(GUESSED)
        room = GUESSES_BY_DEPTH[depth] if profile.guess_links and depth < len(GUESSES_BY_DEPTH) else 0
        if depth and response.ok and candidate.is_guess and not candidate.is_listing:
            self._tally.unproven_guesses -= 1
        # Feed mode reads sitemaps and feeds itself, to tell what is new in them.
        is_taken = None if profile.mode == "feed" else self._is_taken
        search = Search(room > 0, is_taken, self._tally.module_folders, self._page_of)
        found = characters = 0
        try:
            for hop, urls in outlinks(candidate, response, search):
                if found >= MAX_LINKS and urls:
                    raise PartlyRead(f"it has more than {MAX_LINKS:,} links")
                if characters >= MAX_CHARACTERS and urls:
                    raise PartlyRead(f"its links have more than {MAX_CHARACTERS:,} characters in all")
                if not hop.startswith(GUESSED):
                    found += len(urls)
                    # Left out or queued, each is kept with the address of its page.
                    characters += sum(map(len, urls)) + len(urls) * len(candidate.url)
                    yield hop, urls
                elif new := [url for url in urls if not self._is_taken(url)]:
                    room = yield from self._guess(hop, new, room)
        except PartlyRead as error:
            self.note = "linksTrunc"
            self._remarks.note_unread(candidate.url, str(error))
        except OSError:
            raise
        except Exception as error:
            # The document is safe in the WARC, and one odd page must not end the crawl.
            logger.warning("The links in %s could not be read: %r", candidate.url, error)
            self.note = f"err={type(error).__name__}"
        if response.ok and is_front_page(candidate):
            yield from self._sitemaps(candidate)

    def _page_of(self, script: Candidate) -> str:
        """Handed down from script to script, as one that another loads is led to by that alone."""
        page = next(iter(self._parking.look(f"page of {script.via}")), Candidate(script.via))
        self._parking.park(f"page of {script.url}", [page])
        return page.url

    def _is_in_scope(self, url: str) -> bool:
        verdict = self._seeds.scope.decide(Candidate(url, LINK))
        return verdict.accepted and verdict.rule == "scope"

    def _guess(self, hop: str, urls: list[str], room: int) -> Generator[tuple[str, list[str]], None, int]:
        """Returns the room that is left."""
        allowed = max(0, min(room, UNPROVEN_GUESSES + self._tally.captured - self._tally.unproven_guesses))
        if len(urls) > allowed:
            self.note = self.note or "guessesTrunc"
        offered = urls[:allowed]
        yield hop, offered
        self._tally.unproven_guesses += sum(map(self._is_taken, offered))
        return room - len(offered)

    def _sitemaps(self, page: Candidate) -> Outlinks:
        profile = self._state.profile
        wanted = profile.sitemaps and (profile.scope != "page" or profile.mode == "feed")
        if not wanted or not (page.is_seed or self._is_in_scope(page.url)):
            return
        origin = origin_of(page.url)
        if rules := self._robots.rules_of(origin):
            yield LISTING, resolve_all(f"{origin}/", rules.parsed.sitemaps)
        elif profile.robots == "ignore":
            yield GUESSED + LISTING, [f"{origin}/robots.txt"]
        yield GUESSED + LISTING, [f"{origin}/sitemap.xml"]
