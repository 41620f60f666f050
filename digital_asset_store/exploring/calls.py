"""The `Exploring` operations."""

from contextlib import closing
from uuid import UUID

from digital_asset_store.calls import Call
from digital_asset_store.catalogue import Catalogue
from digital_asset_store.catalogue.selecting import select
from digital_asset_store.exploring.folders import branches_of
from digital_asset_store.exploring.listing import discoveries_of, page_of
from digital_asset_store.exploring.payloads import payload_at
from digital_asset_store.exploring.seeds import details_of, seed_records
from digital_asset_store.exploring.totals import host_links, shares_of, total_of
from harvestry_common.errors import Invalid
from wsdl.exploring import (
    URLS_EXPLAINED,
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


class ExploringCalls(Call):
    def explain_urls(self, result: UUID, urls: list[str]) -> list[UrlRecord]:
        with self._catalogue_of(result) as catalogue:
            return [catalogue.explain(url) for url in _few(urls)]

    def describe_url(self, result: UUID, url: str) -> UrlDetails:
        with self._catalogue_of(result) as catalogue:
            return details_of(catalogue, url)

    def list_urls(self, result: UUID, selection: Selection, after: str) -> UrlPage:
        with self._catalogue_of(result) as catalogue:
            return page_of(catalogue.layers, select(catalogue.layers, selection), after)

    def count_urls(self, result: UUID, selection: Selection) -> UrlTotals:
        with self._catalogue_of(result) as catalogue:
            return total_of(catalogue.layers, select(catalogue.layers, selection))

    def list_shares(self, result: UUID, selection: Selection, facet: Facet, offset: int) -> Shares:
        with self._catalogue_of(result) as catalogue:
            return shares_of(catalogue.layers, selection, facet, offset)

    def list_branches(self, result: UUID, selection: Selection, after: str) -> Branches:
        with self._catalogue_of(result) as catalogue:
            return branches_of(catalogue.layers, selection, after)

    def list_discoveries(self, result: UUID, via: str, after: str) -> Discoveries:
        with self._catalogue_of(result) as catalogue:
            return discoveries_of(catalogue.layers, via, after)

    def list_host_links(self, result: UUID, host: str, offset: int) -> HostLinks:
        with self._catalogue_of(result) as catalogue:
            return host_links(catalogue.layers, host.strip().lower(), offset)

    def describe_seeds(self, result: UUID, seeds: list[str]) -> list[SeedRecord]:
        with self._catalogue_of(result) as catalogue:
            return seed_records(catalogue, _few(seeds))

    def fetch_payload(self, result: UUID, url: str, timestamp: str | None = None) -> Payload:
        return payload_at(self._for_core(result).indexed_catalogue(), url, timestamp)

    def _catalogue_of(self, result: UUID) -> closing[Catalogue]:
        return closing(Catalogue(self._for_core(result).indexed_catalogue()))


def _few(urls: list[str]) -> list[str]:
    if len(urls) > URLS_EXPLAINED:
        raise Invalid(f"Ask about at most {URLS_EXPLAINED:,} URLs in one call.")
    return urls
