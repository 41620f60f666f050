"""The `Searching` operations."""

from functools import partial
from uuid import UUID

from digital_asset_store.access.rules import current_access
from digital_asset_store.calls import Call
from digital_asset_store.search.feeding import extract
from digital_asset_store.search.finding import find, of_results
from digital_asset_store.search.index import SearchIndex
from digital_asset_store.search.readers import of_reader
from harvestry_common.errors import Invalid, TooLarge
from wsdl.access import Viewer
from wsdl.mtom import Attachment, whole
from wsdl.searching import EDITIONS_AT_A_TIME, MOST_RESULTS, Edition, Found, Search, SiteRecord
from wsdl.store_jobs import StoreJob


class SearchingCalls(Call):
    def start_extracting(self, key: UUID, result: UUID, record: SiteRecord) -> StoreJob:
        work = partial(extract, self._kept(result).readable(), record, self.store.intake.min_free)
        # One at a time, as the index has one writer, and in no place that an inspection may need.
        return self.store.jobs.start(key, "the search index", work, in_background=True, apart=True)

    def list_unextracted(self, wanted: list[Edition]) -> list[UUID]:
        self._require_core()
        if len(wanted) > EDITIONS_AT_A_TIME:
            raise TooLarge(f"Ask about {EDITIONS_AT_A_TIME} results at a time.")
        index = SearchIndex(self.store.folder)
        return [it.result for it in wanted if not index.exists or index.edition_of(it.result) != it.edition]

    def search_collections(self, search: Search, viewer: Viewer, collections: list[UUID]) -> Found:
        self._require_core()
        scope = of_reader(current_access(self.store.folder), viewer, collections or None)
        return find(self.store.folder, search, scope)

    def search_results(self, search: Search, results: Attachment) -> Found:
        self._require_core()
        ids = whole(results, 16 * MOST_RESULTS, f"A search may name {MOST_RESULTS:,} results. Name fewer.")
        if len(ids) % 16:
            raise Invalid("Give the results as UUIDs of 16 bytes each, with nothing between them.")
        return find(self.store.folder, search, of_results(ids.hex(" ", 16).split()))
