"""Which pages a step has loaded, and which of them are pictured."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

from core_server.harvests.aftercare import SCREENSHOT, is_auto_patched
from core_server.harvests.models import Result
from core_server.review.api import Review
from core_server.workflow.robots import Assignment
from harvestry_common.errors import Conflict
from harvestry_common.profile import make_profile
from wsdl.exploring import UrlOutcome
from wsdl.inspecting import PAGES_AT_A_TIME, InspectedPage
from wsdl.rendering import MOST_PAGES, PageToRender, Side

SEEDS_PICTURED = 10
FURTHER_PAGES = 20
_SEEDS_CONSIDERED = 200
_PAGE_TYPES = ("text/html", "application/xhtml+xml")


@dataclass(frozen=True)
class Brief:
    url: str = ""
    """The one page that a reviewer has asked for."""
    further: int = 0
    """How many pages to load beside the seeds."""
    pictures: bool = False
    live: bool = False
    """If it is permitted."""


def brief_for(result: Result, assignment: Assignment) -> Brief | None:
    if assignment.name == SCREENSHOT:
        return Brief(url=assignment.parameters["url"], pictures=True, live=True)
    profile = make_profile(result.attempt.ran_with["settings"])
    # Auto-patch needs all the pages that a browser can load, even if no pictures are wanted.
    to_patch = is_auto_patched(result) and not result.successor
    if not (profile.render or to_patch):
        return None
    further = MOST_PAGES if to_patch else FURTHER_PAGES
    return Brief(further=further, pictures=profile.render, live=profile.render and result.parent is None)


def pages_for(review: Review, brief: Brief) -> list[PageToRender]:
    """With no live pictures yet."""

    def page(url: str, timestamp: str, *, pictured: bool) -> PageToRender:
        archived = f"{review.replay.base}/{timestamp or review.replay.timestamp}mp_/{url}"
        return PageToRender(url=url, archived=archived, pictured=[Side.ARCHIVED] if pictured else [])

    if brief.url:
        return [page(brief.url, each.timestamp, pictured=True) for each in review.explain([brief.url])]
    landings = {
        landing.url: page(landing.url, landing.timestamp, pictured=brief.pictures)
        for seed in review.describe_seeds(review.seeds[:_SEEDS_CONSIDERED])
        if (landing := seed.destination).outcome is UrlOutcome.CAPTURED and landing.media_type in _PAGE_TYPES
    }
    seeds = dict(islice(landings.items(), SEEDS_PICTURED))
    others = (each for each in _inspected(review) if each.url not in seeds)
    further = islice(others, min(brief.further, MOST_PAGES - len(seeds)))
    return [*seeds.values(), *(page(each.url, each.timestamp, pictured=False) for each in further)]


def _inspected(review: Review) -> Iterator[InspectedPage]:
    for offset in count(0, PAGES_AT_A_TIME):
        try:
            found = review.pages(offset=offset).pages
        except Conflict:
            # The inspection is lost, which need not cost the seeds their pictures.
            return
        yield from found
        if len(found) < PAGES_AT_A_TIME:
            return
