"""The list of pages on the review screen, and the reviewer's place in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from core_server.review.api import Review
from core_server.review.seeds import SeedOutcome, seeds_of
from harvestry_common.errors import HarvestryError
from harvestry_common.url_keys import url_key
from webapp.addresses import readable
from webapp.pages.harvests.frame import from_afar
from wsdl.inspecting import PAGES_AT_A_TIME, InspectedPage


class Source(StrEnum):
    PAGES = "pages"
    SEEDS = "seeds"
    NOTED = "noted"


@dataclass(frozen=True)
class Row:
    url: str
    at: int
    inspected: InspectedPage | None = None
    outcome: SeedOutcome | None = None

    @property
    def key(self) -> str:
        return url_key(self.url)


@dataclass(frozen=True)
class PageList:
    source: Source
    rows: list[Row]
    total: int
    start: int
    gaps: int = 0
    """Of the whole result."""
    trouble: HarvestryError | None = None
    """Why the seeds stand in for the pages."""

    @property
    def end(self) -> int:
        return self.start + len(self.rows)

    def row_at(self, at: int) -> Row | None:
        return self.rows[at - self.start] if self.start <= at < self.end else None

    def row_of(self, url: str) -> Row | None:
        key = url_key(url)
        alike = [row for row in self.rows if row.key == key]
        return min(alike, key=lambda row: row.url != url, default=None)


def page_list(review: Review, source: Source, text: str, at: int, noted: list[str]) -> PageList:
    """The stretch that holds that place, or else the first."""
    start = at - at % PAGES_AT_A_TIME
    try:
        if source is Source.PAGES:
            listed = _pages(review, text, start)
        else:
            seeds = source is Source.SEEDS
            outcomes = {each.url: each.outcome for each in seeds_of(review)} if seeds else {}
            gaps, _ = from_afar(lambda: review.gaps(count=0).total, 0)
            listed = replace(
                _stretch(source, list(outcomes) if seeds else noted, text, start, outcomes), gaps=gaps
            )
    except HarvestryError as trouble:
        listed = replace(_stretch(Source.SEEDS, review.seeds, text, start, {}), trouble=trouble)
    return page_list(review, source, text, 0, noted) if start and not listed.rows else listed


def _pages(review: Review, text: str, start: int) -> PageList:
    found = review.pages(text, start)
    rows = [Row(page.url, place, page) for place, page in enumerate(found.pages, start)]
    return PageList(Source.PAGES, rows, found.total, start, found.gaps)


def _stretch(
    source: Source, every: Sequence[str], text: str, start: int, outcomes: Mapping[str, SeedOutcome]
) -> PageList:
    wanted = readable(text).casefold()
    urls = [url for url in every if wanted in readable(url).casefold()]
    shown = enumerate(urls[start : start + PAGES_AT_A_TIME], start)
    return PageList(source, [Row(url, at, outcome=outcomes.get(url)) for at, url in shown], len(urls), start)
