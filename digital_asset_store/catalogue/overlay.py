"""The fate of each URL in a derived result, and the totals of what a result shows."""

import sqlite3
import zlib
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from digital_asset_store.catalogue.columns import Row
from digital_asset_store.catalogue.layer import PAGE_TYPES, Column, Fate, Layer, Mask, Totals, path_to
from digital_asset_store.catalogue.records import ANSWERS, SUCCESSES, Entry, entries_of
from digital_asset_store.catalogue.selecting import select
from wsdl.exploring import Selection, UrlOutcome

_TABLES = """
    CREATE TABLE layers (path BLOB, fingerprint TEXT NOT NULL, fates BLOB NOT NULL, shown BLOB NOT NULL);
    CREATE TABLE totals (captures INTEGER NOT NULL, pages INTEGER NOT NULL, hosts INTEGER NOT NULL);
    CREATE TABLE tallies (
        kind TEXT, name TEXT, captures INTEGER NOT NULL, bytes INTEGER NOT NULL, PRIMARY KEY (kind, name)
    );
"""


class Reservations(NamedTuple):
    """URLs among a repair's additions that count for less."""

    unasked: Collection[str] = ()
    """Its patch fetched them only because another URL needs them."""
    cut_short: Collection[str] = ()
    """It has only a part of each."""


class Overlay:
    """Starts as the parent, or as nothing. Prune first, then add."""

    def __init__(self, layers: Sequence[Layer], reservations: Reservations | None = None) -> None:
        self._layers = layers
        self._unasked, self._cut_short = reservations or Reservations()
        self._fates = {layer: layer.fates.copy() for layer in layers}
        self._added = bytearray()

    def prune(self, selection: Selection) -> None:
        if selection == Selection(url=selection.url) and (exact := entries_of(self._layers, selection.url)):
            # A spreadsheet may name thousands, each of which would otherwise cost a pass over the columns.
            for entry in exact:
                if entry.speaks and entry.record.outcome is not UrlOutcome.LEFT_OUT:
                    self._fates[entry.layer][entry.number] = Fate.PRUNED
            return
        for layer, mask in zip(self._layers, select(self._layers, selection), strict=True):
            self._fates[layer][mask] = Fate.PRUNED

    def follow_prunes(self) -> None:
        """A URL's other rows go with the one that speaks for it. Only repairs make such rows."""
        for layer in self._layers[1:]:
            for (url,) in layer.query("SELECT url FROM urls"):
                entries = entries_of(self._layers, url)
                if any(self._fate(entry) == Fate.PRUNED for entry in entries):
                    self._change(entries, {Fate.SUPERSEDED: Fate.GONE, Fate.MENDED: Fate.GONE})

    def add(self, row: Row) -> Row:
        """Call for each row of the new layer, in order. It keeps the path by which the crawl found it."""
        entries = entries_of(self._layers, row.url)
        earlier = next((entry for entry in entries if entry.speaks), None)
        self._added.append(self._settle(row, earlier, entries) if earlier else Fate.CURRENT)
        if earlier:
            return row._replace(via=earlier.record.via, hops=earlier.record.hops, seed=earlier.record.seed)
        sources = entries_of(self._layers, row.via) if row.via else []
        return row._replace(seed=sources[0].record.seed if sources else "")

    def _settle(self, row: Row, earlier: Entry, entries: list[Entry]) -> Fate:
        was_pruned, had = self._fate(earlier) == Fate.PRUNED, earlier.record.outcome
        # What a curator has pruned or replaced comes back only by name, not as some page's requisite.
        if row.url in self._unasked and any(self._fate(it) in (Fate.PRUNED, Fate.GONE) for it in entries):
            return Fate.GONE
        if row.url in self._cut_short and had is UrlOutcome.CAPTURED and not was_pruned:
            return Fate.SUPERSEDED
        if row.outcome in SUCCESSES:
            changes = {Fate.CURRENT: Fate.MENDED, Fate.SUPERSEDED: Fate.MENDED, Fate.PRUNED: Fate.GONE}
            self._change(entries, changes)
            return Fate.CURRENT
        if was_pruned:
            return Fate.GONE
        if had in SUCCESSES:
            return Fate.MENDED
        if had in ANSWERS and row.outcome not in ANSWERS:
            return Fate.SUPERSEDED
        self._change(entries, {Fate.CURRENT: Fate.SUPERSEDED})
        return Fate.CURRENT

    def _fate(self, entry: Entry) -> Fate:
        return Fate(self._fates[entry.layer][entry.number])

    def _change(self, entries: list[Entry], changes: dict[Fate, Fate]) -> None:
        for entry in entries:
            fate = self._fate(entry)
            self._fates[entry.layer][entry.number] = changes.get(fate, fate)

    def write(self, db: sqlite3.Connection, path: Path, own: Layer) -> Totals:
        """`own` is read from the file that `db` writes, so all reading comes first."""
        fates = self._fates | {own: np.frombuffer(self._added or bytes(own.size), np.uint8)}
        captures: Counter[tuple[str, str]] = Counter()
        lengths: Counter[tuple[str, str]] = Counter()
        pages, layers = 0, []
        for layer, its_fates in fates.items():
            shown = _shown(layer, its_fates)
            if self._layers:
                where = None if layer is own else path_to(layer.path, path)
                packed = [zlib.compress(each.tobytes(), 1) for each in (its_fates, shown)]
                layers.append((where, layer.fingerprint, *packed))
            pages += _tally(layer, shown, captures, lengths)
        db.executescript(_TABLES)
        db.executemany("INSERT INTO layers VALUES (?, ?, ?, ?)", layers)
        rows = ((*key, count, lengths[key]) for key, count in captures.items())
        db.executemany("INSERT INTO tallies VALUES (?, ?, ?, ?)", rows)
        by_host = [count for (kind, _), count in captures.items() if kind == "host"]
        totals = Totals(sum(by_host), pages, len(by_host))
        db.execute("INSERT INTO totals VALUES (?, ?, ?)", (totals.captures, totals.pages, totals.hosts))
        return totals


def _shown(layer: Layer, fates: Column) -> Mask:
    """For each capture."""
    fate = fates[layer.column("capture_url")]
    mended = (fate == Fate.MENDED) & (layer.column("capture_status") >= 400)
    hidden: Mask = mended | (fate == Fate.PRUNED) | (fate == Fate.GONE)
    return ~hidden


def _tally(
    layer: Layer, shown: Mask, captures: Counter[tuple[str, str]], lengths: Counter[tuple[str, str]]
) -> int:
    """Add to the counters, and return the number of pages."""
    types, sizes = layer.column("capture_type")[shown], layer.column("capture_length")[shown]
    hosts = layer.column("host")[layer.column("capture_url")[shown]]
    for kind, numbers in (("host", hosts), ("media_type", types)):
        counts, sums = np.bincount(numbers).tolist(), np.bincount(numbers, sizes).tolist()
        for name, count, size in zip(layer.names(kind), counts, sums, strict=False):
            if count:
                captures[kind, name] += count
                lengths[kind, name] += int(size)
    is_html = np.array([name in PAGE_TYPES for name in layer.names("media_type")])
    statuses = layer.column("capture_status")[shown]
    return int(np.count_nonzero(is_html[types] & (statuses >= 200) & (statuses < 300)))
