"""What a backup needs of the store. Catalogues, indexes and checksums' notes are made again from it."""

import hashlib
import heapq
import os
import re
import threading
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from digital_asset_store.erasing.tombstones import next_manifest_path, tombstones_in
from digital_asset_store.manifests import FILE_NAME, read_manifest
from digital_asset_store.results import Result
from digital_asset_store.volumes import volumes_of
from harvestry_common.errors import Busy, Invalid, Malformed
from wsdl.asset_store import StoredFile
from wsdl.backing_up import HOLDINGS_PER_PAGE, HeldFile, HeldTogether, HoldingsPage

FILES_PER_PAGE = 20_000
"""A page ends with the holding that passes this."""
NAMES_AHEAD = 50 * HOLDINGS_PER_PAGE

# What tells of a result comes after it, and so is never the older.
_SHELVES = (
    *("results", "attic", "screenshots", "misses", "batches", "digests", "erasures", "suspects"),
    *("packages", "deposits", "replicas", ""),
)
_LOOSE = ("archive-mount.json", "offers.sqlite", "primary.json", "proxy-authority.pem")
_PASSING = re.compile(r"\..*|.*(\.lock|-wal|-shm|-journal)", re.DOTALL)
_MADE_AGAIN = ("checksums", "block-sums")

_ahead: dict[tuple[Path, str], list[str]] = {}
_reading = threading.Lock()


def check_path(path: str) -> None:
    steps = path.split("/")
    is_shelved = path in _LOOSE or (len(steps) > 1 and steps[0] in _SHELVES)
    if not is_shelved or "\0" in path or any(not each or each.startswith(".") for each in steps):
        raise Invalid(f"{path[:300]!r} is no file that a backup holds. Give a path from the store's list.")


def stored_file(store: Path, path: str) -> tuple[Result, str] | None:
    """The result and the name, if it is one of those that a manifest lists."""
    match path.split("/", 2):
        case ["results", result, name] if FILE_NAME.fullmatch(name):
            with suppress(ValueError):
                return Result(store, UUID(result)), name
    return None


def places_of(store: Path, path: str) -> list[Path]:
    """Each volume has an attic of its own."""
    if path.partition("/")[0] != "attic":
        return [store / path]
    return [volume.folder / path for volume in volumes_of(store)]


def list_holdings(store: Path, start: str, most: int) -> HoldingsPage:
    most, page, files = min(max(most, 1), HOLDINGS_PER_PAGE), list[HeldTogether](), 0
    for path in _paths(store, start, most + 1):
        if len(page) == most or files >= FILES_PER_PAGE:
            return HoldingsPage(page, path)
        page.append(_holding(store, path))
        files += len(page[-1].files)
    return HoldingsPage(page, "")


def _paths(store: Path, start: str, count: int) -> Iterator[str]:
    shelf, _, first = start.rpartition("/")
    if shelf not in _SHELVES:
        raise Invalid(f"No list starts at {start[:300]!r}. Give the `following` of the page before.")
    for each in _SHELVES[_SHELVES.index(shelf) if start else 0 :]:
        yield from (f"{each}/{name}".lstrip("/") for name in _names_from(store, each, first, count))
        first = ""


def _names_from(store: Path, shelf: str, first: str, count: int) -> list[str]:
    """Reading a shelf of a million for each page would be quadratic, so one reading serves many pages.

    A list that comes to a shelf, or starts within one, reads it anew, and so sees all that was there then.
    """
    with _reading:
        ahead = _ahead.pop((store, shelf), [])
        at = bisect_left(ahead, first)
        if not (at and at + count <= len(ahead) and ahead[at] == first):
            found = {
                name
                for place in places_of(store, shelf)
                for name in heapq.nsmallest(
                    NAMES_AHEAD, (it for it in _names(store, shelf, place) if it >= first)
                )
            }
            ahead, at = sorted(found)[:NAMES_AHEAD], 0
        if at + count < len(ahead):
            _ahead[store, shelf] = ahead
        return ahead[at : at + count]


def _names(store: Path, shelf: str, place: Path) -> Iterator[str]:
    # A store without results/ is not in place, and must not pass for an empty one.
    if shelf == "results" or place.is_dir():
        with os.scandir(place) as entries:
            yield from (each.name for each in entries if _is_wanted(store, shelf, each.name))


def _is_wanted(store: Path, shelf: str, name: str) -> bool:
    match shelf:
        case "":
            return name in _LOOSE
        case "results":
            # A restored store lays its files out on the volumes that it has.
            return name != "volumes.json" and not name.startswith(".")
        case "packages":
            return name.endswith(".json")
        case "digests":
            # A running crawl's, and what is remembered of a purged feed harvest.
            return name.endswith(".earlier.sqlite") or (
                name.endswith(".sqlite") and (store / "results" / f"{name[:-7]}.purged").exists()
            )
    return not _PASSING.fullmatch(name)


def _holding(store: Path, path: str) -> HeldTogether:
    if path.startswith("results/") and (store / path).is_dir():
        with suppress(ValueError):
            return _result(Result(store, UUID(path.removeprefix("results/"))), path)
    return HeldTogether(path, [each for place in places_of(store, path) for each in _stamped(place, path)])


def _result(result: Result, path: str) -> HeldTogether:
    try:
        manifest = result.manifest_path.read_bytes()
    except FileNotFoundError:
        manifest = None
    if next_manifest_path(result).exists():
        raise Busy(f"An erasure is changing the result {result.id}. Let it end, and then back up again.")
    recorded: dict[str, StoredFile] = {}
    with suppress(Malformed):
        recorded = read_manifest(manifest, result.id)["files"] if manifest else {}
    files = {each.path: each for each in _stamped(result.folder, path, but=_MADE_AGAIN)}
    for link in result.folder.glob("*/*"):
        name = f"{link.parent.name}/{link.name}"
        if name not in recorded and FILE_NAME.fullmatch(name) and (noted := result.noted(name)):
            recorded[name] = noted
    for name, file in recorded.items():
        if not result.purged or os.path.lexists(result.path(name)):
            files[f"{path}/{name}"] = HeldFile(f"{path}/{name}", file.size, file.sha256)
    files.pop(f"{path}/manifest.json", None)
    if manifest is None:
        return HeldTogether(path, list(files.values()))
    last = HeldFile(f"{path}/manifest.json", len(manifest), hashlib.sha256(manifest).hexdigest())
    superseded = [each["supersedes"] for each in tombstones_in(manifest, result.id)]
    return HeldTogether(path, [*files.values(), last], superseded)


def _stamped(place: Path, path: str, but: tuple[str, ...] = ()) -> Iterator[HeldFile]:
    with suppress(FileNotFoundError):
        if place.is_dir():
            for name in sorted(each.name for each in place.iterdir()):
                if name not in but and not _PASSING.fullmatch(name):
                    yield from _stamped(place / name, f"{path}/{name}")
        elif place.is_file():
            stats = [place.stat()]
            if place.suffix == ".sqlite":
                with suppress(FileNotFoundError):
                    stats.append(Path(f"{place}-wal").stat())
            stamp = " ".join(f"{each.st_size}-{each.st_mtime_ns}-{each.st_ino}" for each in stats)
            yield HeldFile(path, stats[0].st_size, stamp=stamp)
