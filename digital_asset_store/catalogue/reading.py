"""A result's captures, through all the layers of its catalogue."""

import heapq
import zlib
from collections.abc import Callable, Iterator
from operator import attrgetter
from pathlib import Path

from digital_asset_store.catalogue import records
from digital_asset_store.catalogue.layer import IS_PAGE, Capture, Layer, Totals, Values, path_from
from harvestry_common.errors import Malformed
from wsdl.exploring import UrlRecord

_UNRESOLVED = """
    revisit AND NOT EXISTS (SELECT 1 FROM borrowed WHERE digest = captures.digest)
    AND NOT EXISTS (SELECT 1 FROM captures AS original WHERE digest = captures.digest AND NOT revisit)
"""
_ROWS_AT_A_TIME = 5000
_WHEN = attrgetter("timestamp")


class Catalogue:
    """A catalogue opened for reading. Threads may share it. What is pruned serves only as an original."""

    def __init__(self, path: Path) -> None:
        self._own = Layer(path)
        self.layers = [self._own]
        """The crawl's first, then each repair's."""
        try:
            self.totals = Totals(*self._own.query("SELECT captures, pages, hosts FROM totals")[0])
            for relative, fingerprint, fates, shown in self._own.query("SELECT * FROM layers ORDER BY rowid"):
                if relative:
                    self.layers.insert(-1, Layer(path_from(self._own.path, relative)))
                layer = self.layers[-2 if relative else -1]
                if layer.fingerprint != fingerprint:
                    raise Malformed(
                        "The catalogue of the result that this one is derived from has changed. "
                        "Index this result again."
                    )
                layer.see_through(zlib.decompress(fates), zlib.decompress(shown))
                layer.is_added = layer is not self.layers[0]
        except zlib.error as error:
            self.close()
            raise Malformed(f"The catalogue is damaged ({error}). Index the result again.") from None
        except BaseException:
            self.close()
            raise
        self._holders = [layer for layer in self.layers if layer.size]

    def close(self) -> None:
        for layer in self.layers:
            layer.close()

    def explain(self, url: str) -> UrlRecord:
        return records.explain(self._holders, url)

    def around(self, key: str, timestamp: str, count: int, url: str | None = None) -> list[Capture]:
        """Up to `count` captures of `key` on each side of `timestamp`, oldest first; of `url` if given."""
        match = "key = :key AND (:url IS NULL OR url = :url)"
        values = {"key": key, "url": url, "timestamp": timestamp, "count": count}
        before = self._captures(
            f"{match} AND timestamp <= :timestamp ORDER BY timestamp DESC LIMIT :count", values
        )
        after = self._captures(f"{match} AND timestamp > :timestamp ORDER BY timestamp LIMIT :count", values)
        # Captures of the same second stay in the order of their files.
        before.reverse()
        return sorted(before, key=_WHEN)[-count:] + sorted(after, key=_WHEN)[:count]

    def original_with(self, digest: str, key: str) -> Capture | None:
        """A capture that holds the payload with this digest: one of `key` if there is one."""
        # The plus keeps SQLite off the index of digests, where one value may have thousands of rows.
        found = self._originals("key = ? AND +digest = ? AND NOT revisit LIMIT 1", (key, digest))
        found = found or self._originals("digest = ? AND NOT revisit LIMIT 1", (digest,))
        return found[0] if found else self.borrowed_with(digest, key)

    def borrowed_with(self, digest: str, key: str, timestamp: str | None = None) -> Capture | None:
        """The same, among the originals that lie in other results."""
        wishes = ("digest = :digest", "key = :key", "timestamp = :timestamp")
        values = {"digest": digest, "key": key, "timestamp": timestamp}
        for count in (3, 2, 1):
            for layer in self._holders:
                if found := layer.borrowed(f"{' AND '.join(wishes[:count])} LIMIT 1", values):
                    return found[0]
        return None

    def latest_in_full(self, key: str, timestamp: str, url: str) -> Capture | None:
        """The last successful capture up to `timestamp` that is no revisit, of `url` if there is one."""
        found = self._originals(
            "key = ? AND timestamp <= ? AND NOT revisit AND status BETWEEN 200 AND 299 "
            "ORDER BY url = ? DESC, timestamp DESC LIMIT 1",
            (key, timestamp, url),
        )
        return max(found, key=lambda capture: (capture.url == url, capture.timestamp), default=None)

    def in_key_order(self, start: str = "", end: str = "") -> Iterator[Capture]:
        """By key and then time, from the key `start` up to but not including `end`, if that is given."""
        walks = [_in_key_order(layer, start, end) for layer in self._holders]
        return heapq.merge(*walks, key=attrgetter("key", "timestamp"))

    def in_file_order(self, *, borrowed: bool = False) -> Iterator[Capture]:
        for layer in self._holders:
            if borrowed:
                yield from _walk(layer, "borrowed", layer.borrowed, "true")
            else:
                yield from _walk(layer, "captures", layer.captures, "true")

    def pruned_in(self, archive: Path) -> frozenset[str]:
        """The URLs whose captures in this stored file are all hidden."""
        return frozenset(url for layer in self._holders for url in layer.pruned_in(archive))

    def unresolved(self) -> Iterator[Capture]:
        """The revisits whose digests belong to no original."""
        alone = len(self._holders) == 1
        return (x for x in self._where(_UNRESOLVED) if alone or not self.original_with(x.digest, x.key))

    def ambiguous(self) -> Iterator[Capture]:
        """The revisits whose payloads lie in more than one borrowed record."""
        return self._where(
            "revisit AND (SELECT 1 FROM borrowed WHERE digest = captures.digest LIMIT 1 OFFSET 1)"
        )

    def starting_pages(self, count: int) -> list[Capture]:
        """The first capture of the pages with the shortest addresses, which tend to be front pages."""
        found = self._captures(f"{IS_PAGE} ORDER BY length(key), key, timestamp LIMIT ?", (count * 50,))
        pages: dict[str, Capture] = {}
        for capture in sorted(found, key=lambda each: (len(each.key), each.key, each.timestamp)):
            pages.setdefault(capture.key, capture)
        return list(pages.values())[:count]

    def tallies(self, offset: int, count: int) -> list[tuple[str, str, int, int]]:
        """Rows of `host` or `media_type`, a name, its captures, and the bytes of their records."""
        return self._own.query("SELECT * FROM tallies ORDER BY kind, name LIMIT ? OFFSET ?", (count, offset))

    def _where(self, condition: str) -> Iterator[Capture]:
        for layer in self._holders:
            yield from _walk(layer, "captures", layer.captures, condition)

    def _captures(self, condition: str, values: Values) -> list[Capture]:
        return [each for layer in self._holders for each in layer.captures(condition, values)]

    def _originals(self, condition: str, values: Values) -> list[Capture]:
        """Pruned ones too."""
        return [x for layer in self._holders for x in layer.captures(condition, values, even_hidden=True)]


def _walk(
    layer: Layer, table: str, read: Callable[[str, Values], list[Capture]], condition: str
) -> Iterator[Capture]:
    last = layer.query(f"SELECT coalesce(max(rowid), 0) FROM {table}")[0][0]
    rows = f"rowid > ? AND rowid <= ? AND {condition} ORDER BY rowid"
    for start in range(0, last, _ROWS_AT_A_TIME):
        yield from read(rows, (start, start + _ROWS_AT_A_TIME))


def _in_key_order(layer: Layer, start: str, end: str) -> Iterator[Capture]:
    """Each batch ends with a whole key. The first is small, since a caller may want only a few."""
    bound, size = "AND key < :end" if end else "", 100
    while True:
        values = {"start": start, "end": end}
        batch = layer.captures(f"key >= :start {bound} ORDER BY key, timestamp LIMIT {size}", values)
        if len(batch) < size:
            yield from batch
            return
        last = batch[-1].key
        yield from (capture for capture in batch if capture.key != last)
        yield from layer.captures("key = ? ORDER BY timestamp", (last,))
        start, size = last + "\x01", min(size * 4, _ROWS_AT_A_TIME)
