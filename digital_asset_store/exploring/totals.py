"""Totals of the selected URLs: in all, by a facet, and by the hosts that led to one another."""

from collections.abc import Sequence

import numpy as np

from digital_asset_store.catalogue.layer import Column, Fate, Layer, Mask
from digital_asset_store.catalogue.records import SUCCESSES
from digital_asset_store.catalogue.selecting import having, select, whatever_the_outcome, with_outcome
from wsdl.exploring import (
    URLS_PER_PAGE,
    Facet,
    HostLink,
    HostLinks,
    Selection,
    Share,
    Shares,
    UrlOutcome,
    UrlTotals,
)


def sums_of(layer: Layer, rows: Column, groups: Column, count: int) -> Column:
    """A line for each of `count` groups, with the figures of UrlTotals. `groups` has one for each row."""
    succeeded = np.array([name in SUCCESSES for name in layer.names("outcome")])
    outcomes, faults, sizes = (layer.column(name).take(rows) for name in ("outcome", "is_fault", "size"))
    groups = groups.astype(np.intp, copy=False)
    weights = (None, succeeded.take(outcomes), faults, sizes)
    return np.stack([np.bincount(groups, each, count) for each in weights], axis=1).astype(np.int64)


def totals_from(sums: Column) -> UrlTotals:
    urls, succeeded, failed, size = sums.tolist()
    return UrlTotals(urls=urls, succeeded=succeeded, failed=failed, bytes=size)


def total_of(layers: Sequence[Layer], masks: Sequence[Mask]) -> UrlTotals:
    sums = np.zeros(4, np.int64)
    for layer, mask in zip(layers, masks, strict=True):
        succeeded = mask & having(layer, "outcome", SUCCESSES.__contains__)
        faults = mask & layer.column("is_fault").astype(bool)
        size = (layer.column("size") * mask).sum()
        sums += np.array([*map(np.count_nonzero, (mask, succeeded, faults)), int(size)])
    return totals_from(sums)


def by_facet(layers: Sequence[Layer], masks: Sequence[Mask], facet: str) -> tuple[list[str], Column]:
    """Names, and a line of sums for each."""
    names, numberings = _numbered_alike(layers, facet)
    sums = np.zeros((len(names), 4), np.int64)
    for layer, mask, numbering in zip(layers, masks, numberings, strict=True):
        rows = np.flatnonzero(mask)
        sums[numbering] += sums_of(layer, rows, layer.column(facet).take(rows), len(numbering))
    return names, sums


def shares_of(layers: Sequence[Layer], selection: Selection, facet: Facet, offset: int) -> Shares:
    if facet is Facet.OUTCOME:
        names, sums = _by_outcome(layers, selection)
    else:
        names, sums = by_facet(layers, select(layers, selection), facet.value)
    total = int(np.count_nonzero(sums[:, 0]))
    shown = _largest(sums[:, 0], total, offset)
    return Shares(total=total, shares=[Share(names[each], totals_from(sums[each])) for each in shown])


def host_links(layers: Sequence[Layer], host: str, offset: int) -> HostLinks:
    names, numberings = _numbered_alike(layers, "host")
    if host and host not in names:
        return HostLinks(total=0)
    pairs, tried = [], []
    for layer, numbering in zip(layers, numberings, strict=True):
        sources, targets = layer.column("via_host"), layer.column("host")
        rows = np.flatnonzero((sources != targets) & (sources != 0) & (layer.fates == Fate.CURRENT.value))
        sources, targets = numbering[sources[rows]], numbering[targets[rows]]
        wanted = (sources == names.index(host)) | (targets == names.index(host)) if host else slice(None)
        pairs.append((sources * len(names) + targets)[wanted])
        tried.append(with_outcome(layer, None)[rows][wanted])
    links, groups, counts = np.unique(np.concatenate(pairs), return_inverse=True, return_counts=True)
    fetched = np.bincount(groups, np.concatenate(tried), len(links)).astype(np.int64)
    found = []
    for each in _largest(fetched * (counts.max(initial=0) + 1) + counts, len(links), offset):
        source, target = divmod(int(links[each]), len(names))
        urls = int(fetched[each])
        found.append(HostLink(names[source], names[target], urls, int(counts[each]) - urls))
    return HostLinks(total=len(links), links=found)


def _by_outcome(layers: Sequence[Layer], selection: Selection) -> tuple[list[str], Column]:
    masks = list(zip(layers, whatever_the_outcome(layers, selection), strict=True))
    names, sums = by_facet(layers, [x & (layer.fates == Fate.CURRENT.value) for layer, x in masks], "outcome")
    pruned = total_of(layers, [x & with_outcome(layer, UrlOutcome.PRUNED) for layer, x in masks])
    line = [pruned.urls, pruned.succeeded, pruned.failed, pruned.bytes]
    return [*names, UrlOutcome.PRUNED.value], np.vstack([sums, line])


def _largest(sizes: Column, total: int, offset: int) -> Column:
    start = max(offset, 0)
    return np.argsort(-sizes, kind="stable")[:total][start : start + URLS_PER_PAGE]


def _numbered_alike(layers: Sequence[Layer], facet: str) -> tuple[list[str], list[Column]]:
    """The names in all layers, and for each layer what its own numbers are among them."""
    first = layers[0].names(facet)
    numbers = dict(zip(first, range(len(first)), strict=True))
    later = [[numbers.setdefault(name, len(numbers)) for name in each.names(facet)] for each in layers[1:]]
    return list(numbers), [np.arange(len(first)), *map(np.array, later)]
