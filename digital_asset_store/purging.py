"""Removing a result for good. An empty file stays in its place, so that late uploads are turned away."""

import shutil
from contextlib import suppress

from digital_asset_store.intake import Intake
from digital_asset_store.jobs import Jobs
from digital_asset_store.results import Result
from harvestry_common.errors import NoSpace
from harvestry_common.files import minding_space, sync_folder

_NO_SPACE = "The store's disk has no room even to note the purge. Free some space on it."


def purge(result: Result, intake: Intake, jobs: Jobs) -> None:
    with intake.naming:
        family = [result]
        while (further := family[-1].further).folder.exists() or further.purged:
            family.append(further)
        with jobs.kept_from([each.id for each in family]):
            try:
                _mark(family)
            except NoSpace:
                _remove(family, intake)
                _mark(family)
    _remove(family, intake)


def _mark(family: list[Result]) -> None:
    with minding_space(_NO_SPACE):
        for result in family:
            result.purge_marker.touch()
        sync_folder(family[0].purge_marker.parent)


def _remove(family: list[Result], intake: Intake) -> None:
    # The last goes first, so that a purge which is cut short still finds the rest.
    for result in reversed(family):
        intake.drop_parts_of(result)
        result.catalogue.unlink(missing_ok=True)
        result.package_record.unlink(missing_ok=True)
        for folder in (result.package_folder, result.folder):
            with suppress(FileNotFoundError):
                shutil.rmtree(folder)
