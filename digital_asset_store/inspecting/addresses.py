"""What is counted among all of a result's URLs: signs of a trap, and robots.txt's rules."""

import re
from collections import Counter, defaultdict
from contextlib import suppress

from digital_asset_store.catalogue import Capture, Catalogue
from digital_asset_store.replay.selection import nearest
from harvestry_common.errors import HarvestryError
from wsdl.inspecting import EXAMPLES, LONG_URL, Sample

_REPEATED = re.compile(r"/([^/]{1,200}+)/\1(?=/|\Z)")
_DISALLOW = re.compile(rb"^[ \t]*+disallow[ \t]*+:[ \t]*+[^\s#]", re.IGNORECASE | re.MULTILINE)
_MOST_OF_ROBOTS = 512 * 1024


class Census:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._counts: Counter[str] = Counter()
        self._examples: defaultdict[str, list[str]] = defaultdict(list)

    def count(self, capture: Capture) -> None:
        """Once for each URL."""
        url = capture.url
        if len(url) > LONG_URL:
            self._add("long_urls", url)
        path = "/" + url.partition("?")[0].split("/", 3)[-1]
        # Not the 01/01 of a date.
        if any(not found.isdigit() for found in _REPEATED.findall(path)):
            self._add("repeating_urls", url)
        if path == "/robots.txt" and capture.status == 200 and (rules := self._rules_in(capture)):
            self._add("disallowed", url, rules)

    def samples(self) -> dict[str, Sample]:
        names = ("long_urls", "repeating_urls", "disallowed")
        return {name: Sample(self._counts[name], self._examples[name]) for name in names}

    def _add(self, name: str, url: str, count: int = 1) -> None:
        self._counts[name] += count
        if len(self._examples[name]) < EXAMPLES:
            self._examples[name].append(url)

    def _rules_in(self, robots: Capture) -> int:
        with (
            suppress(HarvestryError, OSError),
            nearest(self._catalogue, robots.timestamp, robots.url) as held,
        ):
            return len(_DISALLOW.findall(held.opening(_MOST_OF_ROBOTS)))
        return 0
