"""The rules that bind a crawl whatever its profile says, kept up with its directions."""

from collections.abc import Iterable

from harvest_agent.builtin import failures
from harvest_agent.builtin.failures import Failure
from harvest_agent.harvester import Directions
from harvestry_common.restrictions import Restrictions
from harvestry_common.rulebook import Rulebook


class Exclusions:
    def __init__(self, patterns: Iterable[str], directions: Directions | None = None) -> None:
        self._patterns = tuple(patterns)
        directions = directions or Directions()
        self._take(directions.restrictions, directions.exclusions)

    def _take(self, restrictions: Restrictions, added: tuple[str, ...]) -> None:
        self._taken = (restrictions, added)
        rulebook = Rulebook(restrictions, (*self._patterns, *added))
        self.covering = rulebook.refusal
        self.rest_for = rulebook.rest_for

    def follow(self, directions: Directions) -> bool:
        """Whether the rules have changed."""
        if changed := self._taken != (directions.restrictions, directions.exclusions):
            self._take(directions.restrictions, directions.exclusions)
        return changed

    def failure_of(self, url: str) -> Failure | None:
        return failures.excluded(refusal) if (refusal := self.covering(url)) else None
