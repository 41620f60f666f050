"""Which pages a step has loaded, and which of them are pictured.

A `render` step may have these parameters:
`pages`, how many to load beside the seeds. A step that gives it runs whatever the setting `render` says.
`pictures`, false to take no screenshots, so that nothing at all is asked of the live site.
"""

from collections.abc import Iterator
from itertools import count, islice

from core_server.rendering.services import SCREENSHOT
from core_server.review.api import Review
from core_server.workflow.robots import Assignment
from harvestry_common.errors import Conflict
from wsdl.exploring import UrlOutcome
from wsdl.inspecting import PAGES_AT_A_TIME, InspectedPage
from wsdl.rendering import MOST_PAGES, PageToRender, Side

SEEDS_PICTURED = 10
FURTHER_PAGES = 20
_SEEDS_CONSIDERED = 200
_PAGE_TYPES = ("text/html", "application/xhtml+xml")


def pages_for(review: Review, assignment: Assignment, *, live: bool) -> list[PageToRender]:
    def page(url: str, timestamp: str, pictured: list[Side]) -> PageToRender:
        archived = f"{review.replay.base}/{timestamp or review.replay.timestamp}mp_/{url}"
        return PageToRender(url=url, archived=archived, pictured=pictured)

    given, sides = assignment.parameters, list(Side) if live else [Side.ARCHIVED]
    if assignment.name == SCREENSHOT:
        return [page(each.url, each.timestamp, sides) for each in review.explain([given["url"]])]
    landings = {
        landing.url: page(landing.url, landing.timestamp, sides if given.get("pictures", True) else [])
        for seed in review.describe_seeds(review.seeds[:_SEEDS_CONSIDERED])
        if (landing := seed.destination).outcome is UrlOutcome.CAPTURED and landing.media_type in _PAGE_TYPES
    }
    seeds = dict(islice(landings.items(), SEEDS_PICTURED))
    others = (each for each in _inspected(review) if each.url not in seeds)
    further = islice(others, min(given.get("pages", FURTHER_PAGES), MOST_PAGES - len(seeds)))
    return [*seeds.values(), *(page(each.url, each.timestamp, []) for each in further)]


def _inspected(review: Review) -> Iterator[InspectedPage]:
    for offset in count(0, PAGES_AT_A_TIME):
        try:
            found = review.pages(offset=offset).pages
        except Conflict:
            # The inspection was skipped, which need not cost the seeds their pictures.
            return
        yield from found
        if len(found) < PAGES_AT_A_TIME:
            return
