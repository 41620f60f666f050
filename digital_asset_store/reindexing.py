"""Making every index again from the stored files. Each replaces the old in one step, so replay goes on."""

import sqlite3
import tempfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from uuid import UUID

from digital_asset_store.borrowing import catalogue_alone, catalogue_with_loans, is_readable
from digital_asset_store.copies import layout
from digital_asset_store.copies.listing import index_again
from digital_asset_store.digests import note_digests
from digital_asset_store.failover.paths import SalvagedPath
from digital_asset_store.inspecting.building import inspect
from digital_asset_store.placing import put_file
from digital_asset_store.results import Result, results_in
from digital_asset_store.search.rebuilding import extract_again
from harvestry_common.cdxj import write_index
from harvestry_common.errors import ChecksumMismatch, FormatTooNew, HarvestryError, Malformed, NotFound
from harvestry_common.files import blocks_of, sha256_of
from harvestry_common.sqlite_files import is_sound
from wsdl.asset_store import StoredFile
from wsdl.copies import RESTORED_INDEX, RESTORED_PREFIX

_RESTORE = "Have it repaired from a replica, or restore it from a backup."


@dataclass
class Reindexed:
    result: UUID
    rebuilt: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failure: str = ""


@dataclass(frozen=True)
class _Distrusting(Result):
    unusable: Collection[str] = ()

    def indexes(self) -> dict[str, Path]:
        return {name: path for name, path in super().indexes().items() if name not in self.unusable}


def results_in_order(store: Path, chosen: Collection[UUID] = ()) -> list[UUID]:
    """The sealed ones, each after those that it needs. Of those chosen, with the repairs made of them."""
    needs: dict[UUID, list[UUID]] = {}
    wanted = set(chosen)
    for result in results_in(store):
        # Only a sealed result gets a catalogue.
        if result.sealed or (result.catalogue.exists() and not result.purged):
            needs[result.id] = []
            # One whose manifest cannot be read is named when its turn comes.
            with suppress(HarvestryError, OSError, LookupError, TypeError, ValueError):
                needs[result.id] = result.sealed_with().needs
                if not wanted.isdisjoint(result.sealed_with().ancestors):
                    wanted.add(result.id)
    if unknown := [each for each in chosen if each not in needs]:
        raise NotFound(f"The store has no sealed result {unknown[0]}.")
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError:
        order = list(needs)
    return _by_family(store, [each for each in order if each in needs and (each in wanted or not chosen)])


def _by_family(store: Path, order: list[UUID]) -> list[UUID]:
    """A repair's catalogue rests on its parent's, so it follows as soon as it can."""
    left, repairs = set(order), dict[UUID, list[Result]]()
    for result in (Result(store, each) for each in order):
        with suppress(HarvestryError, OSError, LookupError, TypeError):
            if parent := result.sealed_with().parent:
                repairs.setdefault(parent, []).append(result)
    arranged, stack = [], order[::-1]
    while stack:
        if (each := stack.pop()) in left:
            left.remove(each)
            arranged.append(each)
            stack += (it.id for it in repairs.get(each, ()) if left.isdisjoint(it.sealed_with().needs))
    return arranged


def reindex(result: Result, *, only_damaged: bool = False, min_free: int = 0) -> Reindexed:
    """It never raises, so that one result cannot keep the others from their turn."""
    outcome = Reindexed(result.id)
    was_purged = result.purged
    try:
        _rebuild(result, outcome, only_damaged, min_free)
    except (HarvestryError, OSError, sqlite3.Error) as error:
        outcome.failure = str(error)
    except Exception as error:
        outcome.failure = f"An unexpected error: {error!r}."
    if result.purged and not was_purged:
        # A purge does not wait for this, and would not have seen the new files.
        if not result.sealed:
            result.catalogue.unlink(missing_ok=True)
        return Reindexed(result.id, notes=["It was purged meanwhile."])
    return outcome


def _rebuild(result: Result, outcome: Reindexed, only_damaged: bool, min_free: int) -> None:
    _require_whole(result)
    unusable = [name for name in _damaged_indexes(result) if not _restore(result, name, outcome, min_free)]
    holder = _Distrusting(result.store, result.id, tuple(unusable))
    # A catalogue that was made from a damaged index opens like any other.
    stale = not only_damaged or bool(outcome.rebuilt or unusable)
    if stale := stale or not (is_sound(result.catalogue) and is_readable(result.catalogue)):
        _refuse_newer(result)
        _mind_decay(result, outcome)
        # What is purged stays only for the results that need it, and they read just its catalogue.
        (catalogue_alone if result.purged else catalogue_with_loans)(holder)
        outcome.rebuilt.append("catalogue")
        for comparison in result.comparisons():
            comparison.unlink(missing_ok=True)
    if result.purged:
        return
    _restore_index_of_copies(result, outcome, min_free)
    if stale or not is_sound(result.digests):
        note_digests(result)
        outcome.rebuilt.append("digests")
    if stale or not is_sound(result.inspection):
        inspect(result)
        outcome.rebuilt.append("inspection")
    if extract_again(result, min_free, only_if_missing=not stale):
        outcome.rebuilt.append("search")


def _require_whole(result: Result) -> None:
    """A catalogue of half a WARC would take the place of a better one."""
    if not result.sealed:
        raise NotFound(f"Its manifest is missing. {_RESTORE}")
    for each in (result, *map(result.other, () if result.purged else result.sealed_with().needs)):
        if not each.sealed:
            raise NotFound(f"It needs the result {each.id}, which is not in the store. {_RESTORE}")
        for name, file in each.sealed_with().files.items():
            if name.startswith("warcs/") and not each.can_read(file):
                whose = "" if each is result else f" of the result {each.id}, which it needs,"
                raise ChecksumMismatch(f"{name}{whose} is missing or cut short. {_RESTORE}")
    if not (result.purged or result.holds_its_crawl_logs()) and is_readable(result.catalogue):
        raise ChecksumMismatch(f"Its crawl.log is missing or cut short, so its catalogue stays. {_RESTORE}")


def _mind_decay(result: Result, outcome: Reindexed) -> None:
    """What is made of a decayed WARC lacks records, and would go on lacking them after its repair."""
    for name, file in result.sealed_with().files.items():
        if name.startswith("warcs/") and sha256_of(SalvagedPath(result.path(name))) != file.sha256:
            changed = f"{name} has changed since it was stored"
            if is_sound(result.catalogue) and is_readable(result.catalogue):
                raise ChecksumMismatch(f"{changed}, so its indexes stay. {_RESTORE}")
            outcome.notes.append(f"{changed}, so its indexes may lack records. {_RESTORE} Then reindex it.")


def _refuse_newer(result: Result) -> None:
    with suppress(FormatTooNew):
        is_readable(result.catalogue)
        return
    raise FormatTooNew("Its catalogue was made by a later Harvestry. Upgrade, or delete the catalogue.")


def _damaged_indexes(result: Result) -> list[str]:
    """By the base names of their archives."""
    files = result.sealed_with().files
    archives = (name.removeprefix("warcs/") for name in files if name.startswith("warcs/"))
    return [it for it in archives if (file := files.get(f"indexes/{it}.cdxj")) and not _matches(result, file)]


def _matches(result: Result, file: StoredFile) -> bool:
    result.require_mounted(file.name)
    with suppress(OSError):
        return sha256_of(result.path(file.name)) == file.sha256
    return False


def _restore(result: Result, archive: str, outcome: Reindexed, min_free: int) -> bool:
    """A sealed result never changes, so a new index is stored only if it has the old one's checksum."""
    files = result.sealed_with().files
    index, warc = files[f"indexes/{archive}.cdxj"], files[f"warcs/{archive}"]
    if not _matches(result, warc):
        raise ChecksumMismatch(f"{warc.name} has changed since it was stored, as has its index. {_RESTORE}")
    with tempfile.NamedTemporaryFile(dir=result.catalogue.parent, prefix=".", suffix=".tmp") as draft:
        with suppress(Malformed):
            write_index([result.path(warc.name)], draft)
        draft.flush()
        try:
            put_file(result, index, blocks_of(Path(draft.name), 0, draft.tell()), min_free=min_free)
        except ChecksumMismatch:
            outcome.notes.append(
                f"{index.name} is damaged, and a new one would differ from the one that was sealed. The "
                f"catalogue is made without it. {_RESTORE}"
            )
            return False
    outcome.rebuilt.append(index.name)
    return True


def _restore_index_of_copies(result: Result, outcome: Reindexed, min_free: int) -> None:
    files = result.sealed_with().files
    restored = RESTORED_INDEX in files
    if not (index := files.get(RESTORED_INDEX if restored else layout.INDEX)) or _matches(result, index):
        return
    folder = RESTORED_PREFIX if restored else "warcs/"
    failures = RESTORED_PREFIX + Path(layout.FAILURES).name if restored else layout.FAILURES
    warcs = {
        name.removeprefix(folder): SalvagedPath(result.path(name))
        for name in files
        if name.startswith(folder) and name.endswith(".warc.gz")
    }
    with tempfile.NamedTemporaryFile(dir=result.catalogue.parent, prefix=".", suffix=".tmp") as draft:
        try:
            draft.writelines(index_again(warcs, SalvagedPath(result.path(failures))))
            draft.flush()
            put_file(result, index, blocks_of(Path(draft.name), 0, draft.tell()), min_free=min_free)
        except (ChecksumMismatch, FileNotFoundError):
            raise ChecksumMismatch(
                f"{index.name} is damaged, and the other files do not give it again. {_RESTORE} Or make the "
                "preservation copies again."
            ) from None
    outcome.rebuilt.append(index.name)
