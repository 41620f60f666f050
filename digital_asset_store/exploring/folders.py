"""What lies directly in a folder, each with the totals of all below it."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from digital_asset_store.catalogue.layer import Column, Layer, Mask
from digital_asset_store.catalogue.places import END, QUERY, STEP, place_of, steps_to
from digital_asset_store.catalogue.records import Entry, entries_numbered
from digital_asset_store.catalogue.selecting import first_from, select
from digital_asset_store.exploring.listing import cursor_at, entry_at
from digital_asset_store.exploring.totals import sums_of, totals_from
from wsdl.exploring import URLS_PER_PAGE, Branch, Branches, Selection

_ORIGIN_AND_PATH = re.compile(r"([^/]*//[^/?#]*)([^?#]*)")


def branches_of(layers: Sequence[Layer], selection: Selection, after: str) -> Branches:
    """With no subtree, the sites."""
    depth = len(steps_to(place_of(selection.subtree))) if selection.subtree else 0
    start = _branch(entry_at(layers, after), depth) + END if after else ""
    firsts: dict[str, Entry] = {}
    sums: dict[str, Column] = {}
    for layer, mask in zip(layers, select(layers, selection), strict=True):
        for entry, its_sums in _branches_in(layer, mask, depth, start):
            place = _branch(entry, depth)
            firsts.setdefault(place, entry)
            sums[place] = sums.get(place, 0) + its_sums
    places = sorted(firsts)
    more = cursor_at(layers, firsts[places[URLS_PER_PAGE - 1]]) if len(places) > URLS_PER_PAGE else ""
    branches = [_describe(firsts[place], depth, sums[place]) for place in places[:URLS_PER_PAGE]]
    return Branches(branches=branches, more=more)


def _branches_in(layer: Layer, mask: Mask, depth: int, start: str) -> Iterator[tuple[Entry, Column]]:
    mask = mask & (layer.column("depth") > depth)
    mask[: first_from(layer, start)] = False
    rows = np.flatnonzero(mask)
    # Rows are in the tree's order, so a branch begins wherever one parts from the last at this depth.
    branches = np.cumsum(layer.column("shared_depth") <= depth, dtype=np.int32).take(rows)
    begins = np.diff(branches, prepend=-1) != 0
    firsts = np.flatnonzero(begins)
    end = firsts[URLS_PER_PAGE + 1] if len(firsts) > URLS_PER_PAGE + 1 else len(rows)
    firsts = firsts[: URLS_PER_PAGE + 1]
    sums = sums_of(layer, rows[:end], np.cumsum(begins[:end]) - 1, len(firsts))
    return zip(entries_numbered(layer, rows[firsts]), sums, strict=True)


def _branch(entry: Entry, depth: int) -> str:
    return STEP.join(steps_to(entry.place)[: depth + 1])


def _describe(first: Entry, depth: int, sums: Column) -> Branch:
    place, totals = _branch(first, depth), totals_from(sums)
    parts = _ORIGIN_AND_PATH.match(first.record.url)
    assert parts
    steps = [parts[1], *filter(None, parts[2].split("/"))][: depth + 1]
    # A key drops dot segments and sees through escapes, so the URL's own steps may lead elsewhere.
    if place_of("/".join(steps)) != place:
        steps = [parts[1], *steps_to(place)[1:]]
    name = steps[-1] if depth else parts[1].partition("//")[2].rpartition("@")[2]
    is_leaf = totals.urls == 1 and first.place.partition(QUERY)[0] == place
    return Branch(name, "/".join(steps) + "/", totals, first.record.url if is_leaf else "")
