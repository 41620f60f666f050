"""The review API: one result, as review tools and indicators see it. See docs/interfaces/plug-ins.md."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy.orm import Session

from core_server.authority import Actor, Privilege
from core_server.comparing.baselines import previous_of, reference_of
from core_server.core import Core
from core_server.harvests.finding import get_harvest, result_numbered
from core_server.harvests.models import Harvest, Result
from core_server.repairs import changes, imports, staging
from core_server.repairs.explaining import explain, in_parts
from core_server.review.services import ReplayLinks, replay_links
from harvestry_common.errors import Conflict
from wsdl.comparing import Change, Comparison, Differences
from wsdl.exploring import (
    Branches,
    Discoveries,
    Facet,
    HostLinks,
    Payload,
    SeedRecord,
    Selection,
    Shares,
    UrlDetails,
    UrlPage,
    UrlRecord,
    UrlTotals,
)
from wsdl.inspecting import Gaps, InspectedPages, Survey

EVERYTHING = Selection()


@dataclass(frozen=True)
class Review:
    """Its methods call the store, so use them outside a transaction."""

    core: Core
    actor: Actor
    harvest_id: int
    number: int
    result: UUID
    seeds: list[str]
    replay: ReplayLinks

    def explain(self, urls: Sequence[str]) -> list[UrlRecord]:
        return explain(self.core.store, self.result, urls)

    def list_urls(self, selection: Selection = EVERYTHING, after: str = "") -> UrlPage:
        return self.core.store.list_urls(self.result, selection, after)

    def urls(self, selection: Selection = EVERYTHING) -> Iterator[UrlRecord]:
        page = self.list_urls(selection)
        yield from page.urls
        while page.more:
            page = self.list_urls(selection, page.more)
            yield from page.urls

    def count(self, selection: Selection = EVERYTHING) -> UrlTotals:
        return self.core.store.count_urls(self.result, selection)

    def describe(self, url: str) -> UrlDetails:
        return self.core.store.describe_url(self.result, url)

    def shares(self, facet: Facet, selection: Selection = EVERYTHING, offset: int = 0) -> Shares:
        return self.core.store.list_shares(self.result, selection, facet, offset)

    def branches(self, selection: Selection = EVERYTHING, after: str = "") -> Branches:
        return self.core.store.list_branches(self.result, selection, after)

    def discoveries(self, via: str = "", after: str = "") -> Discoveries:
        return self.core.store.list_discoveries(self.result, via, after)

    def host_links(self, host: str = "", offset: int = 0) -> HostLinks:
        return self.core.store.list_host_links(self.result, host, offset)

    def describe_seeds(self, seeds: Sequence[str]) -> list[SeedRecord]:
        return [
            each for part in in_parts(seeds) for each in self.core.store.describe_seeds(self.result, part)
        ]

    def payload(self, url: str, timestamp: str | None = None) -> Payload:
        return self.core.store.fetch_payload(self.result, url, timestamp)

    def pages(self, text: str = "", offset: int = 0) -> InspectedPages:
        return self.core.store.list_pages(self.result, text, offset)

    def gaps(self, page: str = "", offset: int = 0, count: int | None = None) -> Gaps:
        return self.core.store.list_gaps(self.result, page, offset, count)

    def compare(self, other: "Review") -> Comparison:
        return self.core.store.compare_results(self.result, other.result)

    def differences(self, other: "Review", change: Change, text: str = "", offset: int = 0) -> Differences:
        return self.core.store.list_differences(self.result, other.result, change, text, offset)

    def survey(self) -> Survey:
        return self.core.store.survey_result(self.result)

    def previous(self) -> "Review | None":
        return self._baseline(previous_of)

    def reference(self) -> "Review | None":
        return self._baseline(reference_of)

    def _baseline(self, find: Callable[[Session, Harvest], Result | None]) -> "Review | None":
        with self.core.database.reading() as session:
            other = find(session, get_harvest(session, self.actor, self.harvest_id))
            if not other or other.purged or not self.actor.may(Privilege.VIEW_RECORDS, other.harvest):
                return None
            harvest_id, number = other.harvest_id, other.number
        return open_review(self.core, self.actor, harvest_id, number)

    def stage_prune(self, *selections: Selection) -> None:
        wanted = [changes.prune(each) for each in selections]
        with self.core.database.writing() as session:
            staging.stage(session, self.actor, self.harvest_id, self.number, wanted)

    def stage_fetch(self, urls: Iterable[str]) -> None:
        # A generator may be calling the store.
        wanted = list(urls)
        with self.core.database.writing() as session:
            staging.stage_fetch(session, self.actor, self.harvest_id, self.number, wanted)

    def stage_import(self, url: str, content: bytes, *, filename: str = "", media_type: str = "") -> None:
        with self.core.database.writing() as session:
            imports.stage_import(
                session,
                self.actor,
                self.harvest_id,
                self.number,
                url,
                filename,
                content,
                media_type=media_type,
            )

    def undo(self) -> None:
        with self.core.database.writing() as session:
            staging.undo(session, self.actor, self.harvest_id, self.number)

    def apply(self, note: str) -> int:
        """The number of the derived result, which steps go on to build."""
        with self.core.database.writing() as session:
            return staging.apply(session, self.actor, self.harvest_id, self.number, note).number


def open_review(core: Core, actor: Actor, harvest_id: int, number: int) -> Review:
    with core.database.reading() as session:
        result = result_numbered(get_harvest(session, actor, harvest_id), number)
        if result.purged or result.captures is None:
            why = "its files have been purged" if result.purged else "it is not indexed yet"
            raise Conflict(f"Result {number} cannot be reviewed: {why}.")
        seeds, replay = result.attempt.ran_with["seeds"], replay_links(core.settings, actor, result)
        return Review(core, actor, harvest_id, number, result.id, seeds, replay)
