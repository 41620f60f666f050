"""From a Selection to the rows of each layer that it covers."""

import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from digital_asset_store.catalogue.columns import searchable
from digital_asset_store.catalogue.layer import Fate, Layer, Mask
from digital_asset_store.catalogue.places import END, place_of
from digital_asset_store.catalogue.records import entries_of
from harvestry_common.errors import Invalid
from harvestry_common.url_search import MAX_LENGTH
from wsdl.exploring import Selection, UrlOutcome

_STATUS = re.compile(r"-?[0-9]{1,5}|[1-5]xx")
_BLOCKS_AT_A_TIME = 20
_SEARCHES_KEPT = 32

# One page asks several questions of one search.
_searches: dict[tuple[str, bytes], Mask] = {}
_searches_lock = threading.Lock()


def select(layers: Sequence[Layer], selection: Selection) -> list[Mask]:
    return [
        mask & with_outcome(layer, selection.outcome)
        for layer, mask in zip(layers, whatever_the_outcome(layers, selection), strict=True)
    ]


def with_outcome(layer: Layer, outcome: UrlOutcome | None) -> Mask:
    if outcome is UrlOutcome.PRUNED:
        return np.equal(layer.fates, Fate.PRUNED.value)
    fits = having(layer, "outcome", UrlOutcome.LEFT_OUT.__ne__ if outcome is None else outcome.__eq__)
    return fits & np.equal(layer.fates, Fate.CURRENT.value)


def tidied(selection: Selection) -> Selection:
    """As it is matched, or else refused."""
    status = selection.status.strip().lower()
    if status and not _STATUS.fullmatch(status):
        raise Invalid(f"“{status[:50]}” is not a status. Give one such as 404, 4xx or -2.", field="status")
    if len(selection.text) > MAX_LENGTH:
        raise Invalid(f"Search for at most {MAX_LENGTH:,} characters.", field="text")
    media_type, host = selection.media_type.strip().lower(), selection.host.strip().lower()
    return replace(selection, status=status, media_type=media_type, host=host)


def whatever_the_outcome(layers: Sequence[Layer], selection: Selection) -> list[Mask]:
    selection = tidied(selection)
    status, media_type, host = selection.status, selection.media_type, selection.host
    masks = _of_url(layers, selection.url) if selection.url else [np.ones(each.size, bool) for each in layers]
    for layer, mask in zip(layers, masks, strict=True):
        if selection.subtree:
            start, end = run_of(layer, place_of(selection.subtree))
            mask[:start] = mask[end:] = False
        if host:
            mask &= having(layer, "host", host.__eq__)
        if media_type:
            family = media_type.removesuffix("*") if media_type.endswith("/*") else None
            mask &= having(layer, "media_type", _starts_with(family) if family else media_type.__eq__)
        if status:
            mask &= having(layer, "status", _starts_with(status[0]) if "x" in status else status.__eq__)
        if selection.seed:
            mask &= having(layer, "seed", selection.seed.__eq__)
        if selection.text:
            mask &= _holding(layer, selection.text)
    return masks


def having(layer: Layer, facet: str, is_wanted: Callable[[str], bool]) -> Mask:
    wanted: Mask = np.fromiter(map(is_wanted, layer.names(facet)), bool)
    return wanted.take(layer.column(facet))


def run_of(layer: Layer, place: str) -> tuple[int, int]:
    """The first row at or below a place, and the first after those."""
    return first_from(layer, place), first_from(layer, place + END)


def first_from(layer: Layer, place: str) -> int:
    found = layer.query("SELECT id FROM urls WHERE place >= ? ORDER BY place, id LIMIT 1", (place,))
    return found[0][0] if found else layer.size


def _starts_with(start: str) -> Callable[[str], bool]:
    return lambda name: name.startswith(start)


def _of_url(layers: Sequence[Layer], url: str) -> list[Mask]:
    """The URL as it is spelled if the result met that, and otherwise all its spellings."""
    masks = [np.zeros(layer.size, bool) for layer in layers]
    exact, place = entries_of(layers, url), place_of(url)
    for entry in exact:
        masks[layers.index(entry.layer)][entry.number] = True
    if not exact:
        for layer, mask in zip(layers, masks, strict=True):
            mask[[row[0] for row in layer.query("SELECT id FROM urls WHERE place = ?", (place,))]] = True
    return masks


def _holding(layer: Layer, text: str) -> Mask:
    # An address pasted from a browser may have a fragment, which no harvested URL has.
    needle = searchable(text.partition("#")[0] if "://" in text else text)
    key = layer.fingerprint, needle
    if (found := _searches.get(key)) is None:
        found = _search(layer, needle)
        with _searches_lock:
            _searches[key] = found
            if len(_searches) > _SEARCHES_KEPT:
                del _searches[next(iter(_searches))]
    return found


def _search(layer: Layer, needle: bytes) -> Mask:
    found, first = np.zeros(layer.size, bool), -1
    query = f"SELECT first, lines FROM texts WHERE first > ? ORDER BY first LIMIT {_BLOCKS_AT_A_TIME}"
    # `in` is several times quicker on text than on bytes, and Latin-1 keeps each byte as it is.
    wanted = needle.decode("latin-1")
    while blocks := layer.query(query, (first,)):
        for first, block in blocks:
            if needle in block:
                lines = block.decode("latin-1").split("\n")
                found[first : first + len(lines)] = np.frombuffer(bytes([wanted in x for x in lines]), bool)
    return found
