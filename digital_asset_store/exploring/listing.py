"""Pages of URLs, in the order of the folder tree."""

import re
from collections.abc import Sequence

import numpy as np

from digital_asset_store.catalogue.columns import mark_of
from digital_asset_store.catalogue.layer import Fate, Layer, Mask
from digital_asset_store.catalogue.records import Entry, entries_numbered
from digital_asset_store.catalogue.selecting import first_from
from harvestry_common.errors import Invalid
from wsdl.exploring import URLS_PER_PAGE, Discoveries, Discovery, UrlPage

_CURSOR = re.compile(r"([0-9]{1,6})\.([0-9]{1,12})")


def page_of(layers: Sequence[Layer], masks: Sequence[Mask], after: str) -> UrlPage:
    last = entry_at(layers, after) if after else None
    entries: list[Entry] = []
    for layer, mask in zip(layers, masks, strict=True):
        start = _first_after(layer, last) if last else 0
        entries += entries_numbered(layer, np.flatnonzero(mask[start:])[: URLS_PER_PAGE + 1] + start)
    entries.sort(key=lambda entry: (entry.place, entry.record.url))
    more = cursor_at(layers, entries[URLS_PER_PAGE - 1]) if len(entries) > URLS_PER_PAGE else ""
    return UrlPage(urls=[entry.record for entry in entries[:URLS_PER_PAGE]], more=more)


def discoveries_of(layers: Sequence[Layer], via: str, after: str) -> Discoveries:
    speaking = [layer.fates <= Fate.PRUNED for layer in layers]
    vias = [layer.column("via").astype(np.int64) for layer in layers]
    masks = [mask & (column == mark_of(via)) for mask, column in zip(speaking, vias, strict=True)]
    page = page_of(layers, masks, after)
    marks = [mark_of(record.url) for record in page.urls]
    found = np.concatenate([column[mask] for mask, column in zip(speaking, vias, strict=True)])
    found.sort()
    counts = found.searchsorted(marks, "right") - found.searchsorted(marks, "left")
    return Discoveries(
        total=sum(int(np.count_nonzero(mask)) for mask in masks),
        urls=[Discovery(record, count) for record, count in zip(page.urls, counts.tolist(), strict=True)],
        more=page.more,
    )


def cursor_at(layers: Sequence[Layer], entry: Entry) -> str:
    return f"{layers.index(entry.layer)}.{entry.number}"


def entry_at(layers: Sequence[Layer], cursor: str) -> Entry:
    parts = _CURSOR.fullmatch(cursor)
    if parts and int(parts[1]) < len(layers):
        for entry in entries_numbered(layers[int(parts[1])], [int(parts[2])]):
            return entry
    raise Invalid("That is no position in this list. Start again from its first page.", field="after")


def _first_after(layer: Layer, last: Entry) -> int:
    if layer is last.layer:
        return last.number + 1
    query = "SELECT max(id) FROM urls WHERE place = ? AND url <= ?"
    [(number,)] = layer.query(query, (last.place, last.record.url))
    return first_from(layer, last.place) if number is None else int(number) + 1
