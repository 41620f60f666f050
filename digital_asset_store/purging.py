"""Removing a result for good. An empty file stays in its place, so that late uploads are turned away.

While another result needs it, a purged result keeps its WARC files, with what it takes to find their records.
"""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from digital_asset_store.archives.outgoing import drop_outgoing
from digital_asset_store.backups.holds import is_held
from digital_asset_store.inspecting.inspection import forget_inspections
from digital_asset_store.intake import Intake
from digital_asset_store.jobs import Jobs
from digital_asset_store.pins import dependants_of, has_descendant, pins_of, unpin
from digital_asset_store.placing import NO_SPACE
from digital_asset_store.results import Result
from digital_asset_store.search.feeding import drop_result
from digital_asset_store.settings import MAIN
from digital_asset_store.volumes import changeable_folders, volume_behind
from harvestry_common.errors import Malformed, NoSpace, Unavailable
from harvestry_common.files import make_folder, minding_space, sync_folder
from wsdl.asset_store import DEPENDANTS_NAMED, Dependant
from wsdl.volumes import VolumeAway

_NO_SPACE = "The store's disk has no room even to note the purge. Free some space on it."


def purge(result: Result, intake: Intake, jobs: Jobs, *, remember: bool) -> list[Dependant]:
    """Returns some of the results for which its WARC files stay, if any."""
    with intake.naming:
        family = [result]
        while (further := family[-1].further).folder.exists() or further.purged:
            family.append(further)
        lenders = {lender for each in family for lender in _needed_by(each)}
        with jobs.kept_from([each.id for each in family]):
            try:
                _mark(family)
            except NoSpace:
                with suppress(NoSpace), minding_space(_NO_SPACE):
                    _remove(family, intake, remember)
                _mark(family)
    # Nothing pins a purged result, so once it has no dependant it never gets one.
    with minding_space(NO_SPACE):
        _sweep(result, lenders, intake)
        dependants = _remove(family, intake, remember)
    # Last, since it takes room. If it has to wait, the core asks for the purge again.
    for each in family:
        drop_result(each)
    return dependants[:DEPENDANTS_NAMED]


def purge_taken(fetched: Result, intake: Intake, jobs: Jobs) -> None:
    """Of a patch, once a derived result has its files. The core never asks for this purge.

    Waiting for a backup or a volume would hold up the repair, so a note is left for `purge_noted`.
    """
    note = fetched.store / "taken" / str(fetched.id)
    # A backup may have listed the derived result before it had the files.
    if not is_held(fetched.store):
        with suppress(VolumeAway):
            purge(fetched, intake, jobs, remember=False)
            note.unlink(missing_ok=True)
            return
    with minding_space(NO_SPACE):
        make_folder(note.parent)
        note.touch()
        sync_folder(note.parent)


def purge_noted(store: Path, intake: Intake, jobs: Jobs) -> None:
    for note in store.glob("taken/*-*-*-*-*"):
        with suppress(Unavailable):
            purge_taken(Result(store, UUID(note.name)), intake, jobs)


def release(result: Result, intake: Intake) -> None:
    with minding_space(NO_SPACE):
        with intake.naming:
            pinned = unpin(result)
        # Otherwise they go when the core next asks for their purge.
        if pinned and not is_held(result.store):
            _sweep(result, pinned, intake)


def _sweep(dependant: Result, lenders: Iterable[UUID], intake: Intake) -> None:
    """Go on with the purge of those that kept something for this one."""
    for lender in map(dependant.other, lenders):
        if lender.purged:
            # The core asks again for the purge of a result that had dependants.
            with suppress(VolumeAway):
                _remove_unneeded(lender, intake)


def _remove_unneeded(result: Result, intake: Intake) -> list[Dependant]:
    # Without the lock, a need could be missed as it passes from a crawl's pins to a manifest.
    with intake.naming:
        dependants = dependants_of(result, DEPENDANTS_NAMED)
    # A derived result's catalogue and package draw on its ancestors' logs, and its review on the rest.
    if not (dependants and has_descendant(result)):
        result.misses.unlink(missing_ok=True)
        shutil.rmtree(result.screenshots, ignore_errors=True)
        for part in ("logs", "reports"):
            _remove_everywhere(result, part)
    if not dependants:
        _remove_files(result)
    return dependants


def _needed_by(result: Result) -> list[UUID]:
    try:
        return [*(pins_of(result) or ()), *(result.sealed_with().needs if result.sealed else ())]
    except Malformed:
        # They go when the core next asks for their purge.
        return []


def _mark(family: list[Result]) -> None:
    with minding_space(_NO_SPACE):
        for result in family:
            result.purge_marker.touch()
        sync_folder(family[0].purge_marker.parent)


def _remove(family: list[Result], intake: Intake, remember: bool) -> list[Dependant]:
    dependants = []
    # The last goes first, so that a purge which is cut short still finds the rest.
    for result in reversed(family):
        intake.drop_parts_of(result)
        result.package_record.unlink(missing_ok=True)
        drop_outgoing(result)
        result.wacz.unlink(missing_ok=True)
        result.digests_for_crawl.unlink(missing_ok=True)
        result.inspection.unlink(missing_ok=True)
        forget_inspections()
        for comparison in result.comparisons():
            comparison.unlink(missing_ok=True)
        if not remember:
            result.digests.unlink(missing_ok=True)
        shutil.rmtree(result.package_folder, ignore_errors=True)
        dependants += _remove_unneeded(result, intake)
    return dependants


def _remove_files(result: Result) -> None:
    result.catalogue.unlink(missing_ok=True)
    _remove_everywhere(result, "")
    for volume_folder in changeable_folders(result.store):
        shutil.rmtree(volume_folder / "attic" / str(result.id), ignore_errors=True)


def _remove_everywhere(result: Result, part: str) -> None:
    """The links go last: they are how a purge that is repeated knows which volumes to wait for."""
    links = [path for path in result.folder.glob(f"{part or '*'}/*") if path.is_symlink()]
    for volume in {volume_behind(result.store, link) for link in links}:
        if volume and volume.name != MAIN and not volume.writable:
            raise VolumeAway(
                volume.absence()
                or f"The result has files on the store's volume {volume.name}, which is read-only. "
                "Make it writable, and the purge goes on."
            )
    for volume_folder in reversed(changeable_folders(result.store)):
        folder = volume_folder / "results" / str(result.id) / part
        # Two purges may be at it together.
        while folder.exists():
            with suppress(FileNotFoundError):
                shutil.rmtree(folder)
        with suppress(FileNotFoundError):
            sync_folder(folder.parent)
