"""Removing a result for good. An empty file stays in its place, so that late uploads are turned away.

While another result needs it, a purged result keeps its WARC files, with what it takes to find their records.
"""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from uuid import UUID

from digital_asset_store.inspecting.inspection import forget_inspections
from digital_asset_store.intake import Intake
from digital_asset_store.jobs import Jobs
from digital_asset_store.pins import dependants_of, has_descendant, pins_of, unpin
from digital_asset_store.results import Result
from harvestry_common.errors import Malformed, NoSpace
from harvestry_common.files import minding_space, sync_folder
from wsdl.asset_store import DEPENDANTS_NAMED, Dependant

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
                _remove(family, intake, remember)
                _mark(family)
    # Nothing pins a purged result, so once it has no dependant it never gets one.
    _sweep(result, lenders, intake)
    return _remove(family, intake, remember)[:DEPENDANTS_NAMED]


def release(result: Result, intake: Intake) -> None:
    with intake.naming:
        pinned = unpin(result)
    _sweep(result, pinned, intake)


def _sweep(dependant: Result, lenders: Iterable[UUID], intake: Intake) -> None:
    """Go on with the purge of those that kept something for this one."""
    for lender in map(dependant.other, lenders):
        if lender.purged:
            _remove_unneeded(lender, intake)


def _remove_unneeded(result: Result, intake: Intake) -> list[Dependant]:
    # Without the lock, a need could be missed as it passes from a crawl's pins to a manifest.
    with intake.naming:
        dependants = dependants_of(result, DEPENDANTS_NAMED)
    # A derived result's catalogue and package draw on its ancestors' logs, and its review on the rest.
    if not (dependants and has_descendant(result)):
        result.misses.unlink(missing_ok=True)
        for folder in (result.screenshots, result.folder / "logs", result.folder / "reports"):
            shutil.rmtree(folder, ignore_errors=True)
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
    # Two purges may be at it together.
    while result.folder.exists():
        with suppress(FileNotFoundError):
            shutil.rmtree(result.folder)
