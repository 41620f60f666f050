"""The list of pages on the review screen, and the reviewer's place in it."""

from dataclasses import dataclass, replace
from enum import StrEnum

from core_server.review.api import Review
from harvestry_common.errors import HarvestryError
from harvestry_common.url_keys import url_key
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
    if source is Source.PAGES:
        try:
            found = review.pages(text, start)
        except HarvestryError as trouble:
            return replace(page_list(review, Source.SEEDS, text, at, noted), trouble=trouble)
        rows = [Row(page.url, place, page) for place, page in enumerate(found.pages, start)]
        total, gaps = found.total, found.gaps
    else:
        every = review.seeds if source is Source.SEEDS else noted
        urls = [url for url in every if text.casefold() in url.casefold()]
        rows = [Row(url, place) for place, url in enumerate(urls[start : start + PAGES_AT_A_TIME], start)]
        total, gaps = len(urls), 0
    if start and not rows:
        return page_list(review, source, text, 0, noted)
    return PageList(source, rows, total, start, gaps)
