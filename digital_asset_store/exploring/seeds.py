"""What became of each seed, and the paths that lead to a URL and on from it."""

from collections.abc import Sequence
from contextlib import suppress

from digital_asset_store.catalogue import Catalogue
from digital_asset_store.catalogue.records import entries_of
from digital_asset_store.catalogue.selecting import having, select, with_outcome
from digital_asset_store.exploring.totals import by_facet, totals_from
from harvestry_common.errors import Malformed
from harvestry_common.left_out_rules import QUOTAS
from harvestry_common.url_keys import url_key
from harvestry_common.urls import resolve
from harvestry_common.warc.http import read_http_head
from harvestry_common.warc.reader import record_at
from wsdl.exploring import (
    HOPS_SHOWN,
    URLS_PER_PAGE,
    SeedRecord,
    Selection,
    UrlCapture,
    UrlDetails,
    UrlOutcome,
    UrlRecord,
    UrlTotals,
)

MOST_REDIRECTS = 20

_LIMITS = (*QUOTAS, "max_subdomains", "max_documents", "max_bytes", "max_time", "stopped")


def seed_records(catalogue: Catalogue, seeds: Sequence[str]) -> list[SeedRecord]:
    layers = catalogue.layers
    names, reached = by_facet(layers, select(layers, Selection()), "seed")
    cut = [with_outcome(x, UrlOutcome.LEFT_OUT) & having(x, "rule", _LIMITS.__contains__) for x in layers]
    _, unfinished = by_facet(layers, cut, "seed")
    numbers = {name: number for number, name in enumerate(names) if name}
    records = []
    for seed in seeds:
        record, number = catalogue.explain(seed), numbers.get(seed)
        records.append(
            SeedRecord(
                seed=record,
                destination=_destination(catalogue, record),
                totals=UrlTotals() if number is None else totals_from(reached[number]),
                unfinished=0 if number is None else int(unfinished[number, 0]),
            )
        )
    return records


def details_of(catalogue: Catalogue, url: str) -> UrlDetails:
    record = catalogue.explain(url)
    # Another spelling's record speaks for it, but its own path is the one to show.
    own = next((entry.record for entry in entries_of(catalogue.layers, url) if entry.speaks), record)
    path: list[UrlRecord] = []
    seen, via = {url}, own.via
    while via and via not in seen and len(path) < HOPS_SHOWN:
        seen.add(via)
        path.append(catalogue.explain(via))
        via = path[-1].via
    captures = [
        UrlCapture(
            url=capture.url,
            timestamp=capture.timestamp,
            status=capture.status or 0,
            media_type=capture.mime,
            digest=capture.digest,
            is_revisit=capture.revisit,
            file=capture.archive.name,
            offset=capture.offset,
            length=capture.length,
        )
        for capture in reversed(catalogue.around(url_key(url), "9" * 14, URLS_PER_PAGE))
    ]
    return UrlDetails(
        record=record, path=path[::-1], captures=captures, location=_location(catalogue, record)
    )


def _destination(catalogue: Catalogue, record: UrlRecord) -> UrlRecord:
    seen = {record.url}
    while len(seen) <= MOST_REDIRECTS and (target := _location(catalogue, record)) and target not in seen:
        seen.add(target)
        record = catalogue.explain(target)
    return record


def _location(catalogue: Catalogue, record: UrlRecord) -> str:
    if record.outcome is not UrlOutcome.REDIRECTED:
        return ""
    near = catalogue.around(url_key(record.url), record.timestamp, MOST_REDIRECTS)
    fitting = [each for each in near if (each.timestamp, each.status) == (record.timestamp, record.status)]
    for capture in sorted(fitting, key=lambda each: each.url != record.url):
        # The result's check reports damage. Here it only hides where a redirect led.
        with suppress(Malformed, OSError), record_at(capture.archive, capture.offset) as stored:
            if (head := read_http_head(stored)) and (location := head.get("location")):
                return resolve(capture.url, location) or ""
    return ""
