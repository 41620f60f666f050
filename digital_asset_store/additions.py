"""What a derived result's own files hold, and which of it must not take the place of its parent's."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from digital_asset_store.catalogue.logs import fetches_in
from digital_asset_store.catalogue.overlay import Reservations
from digital_asset_store.failover.paths import ArchivePath, SalvagedPath
from digital_asset_store.manifests import index_name
from digital_asset_store.results import Result
from harvestry_common.cdxj import Entry, entries_in, read_index
from harvestry_common.errors import Malformed
from harvestry_common.warc.reader import record_at


def is_success(entry: Entry) -> bool:
    return entry.status is None or 200 <= entry.status < 300


def reservations_about(result: Result) -> Reservations:
    return Reservations(unasked=_unasked(result), cut_short=_cut_short(result))


def _cut_short(result: Result) -> set[str]:
    cut: set[str] = set()
    whole: set[str] = set()
    for warc, entry in own_entries(result):
        if is_success(entry):
            (whole if entry.status != 206 and _is_whole(warc, entry) else cut).add(entry.url)
    return cut - whole


def _is_whole(warc: Path, entry: Entry) -> bool:
    with suppress(Malformed, FileNotFoundError), record_at(warc, entry.offset) as record:
        return not record.field("warc-truncated")
    return False


def _unasked(result: Result) -> set[str]:
    logs = [SalvagedPath(result.path(name)) for name in _names(result) if name.startswith("logs/")]
    unasked: set[str] = set()
    asked: set[str] = set()
    for url, _, _, hops, _, _ in fetches_in(logs):
        # A named URL is one hop from its page, and what it redirects to is asked for too.
        (unasked if len(hops.rstrip("R")) > 1 else asked).add(url)
    if unasked:
        asked.update(entry.url for _, entry in own_entries(result, "warcs/import-"))
    return unasked - asked


def own_entries(result: Result, start: str = "warcs/") -> Iterator[tuple[Path, Entry]]:
    """Of the WARC files whose names begin with `start`."""
    for name in sorted(name for name in _names(result) if name.startswith(start)):
        warc, index = ArchivePath(result.path(name)), index_name(name)
        for entry in _entries_of(warc, result.source(index)):
            if isinstance(entry, Entry) and entry.url.startswith(("http://", "https://")):
                yield warc, entry


def _entries_of(warc: Path, index: Path) -> Iterable[object]:
    with suppress(Malformed, FileNotFoundError):
        return list(read_index(index))
    return entries_in(warc)


def _names(result: Result) -> set[str]:
    return set(result.sealed_with().files) if result.sealed else {file.name for file in result.files()}
