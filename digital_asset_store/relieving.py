"""Moving WARC files off the store's own disk when it runs short, since catalogues can lie nowhere else."""

import logging
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

from digital_asset_store.erasing.tombstones import next_manifest_path
from digital_asset_store.intake import Intake
from digital_asset_store.jobs import Jobs
from digital_asset_store.placing import put_file
from digital_asset_store.results import Result, results_in
from digital_asset_store.volumes import Volume, volumes_of, writable_volumes
from harvestry_common.errors import HarvestryError
from harvestry_common.files import blocks_of, sync_folder
from wsdl.asset_store import JobStatus, StoredFile, StoreJob

REST_SECONDS = 300.0
LONG_REST_SECONDS = 24 * 3600.0

log = logging.getLogger(__name__)


def keep_relieving(store: Path, intake: Intake, jobs: Jobs, stop: threading.Event) -> None:
    while not stop.is_set():
        is_spent = False
        try:
            is_spent = relieve(store, intake, jobs, stop)
        except Exception:
            log.exception("The store could not move files to another volume, and will try again.")
        # It has read every manifest, and new files go elsewhere.
        stop.wait(LONG_REST_SECONDS if is_spent else REST_SECONDS)


def relieve(store: Path, intake: Intake, jobs: Jobs, stop: threading.Event) -> bool:
    """Each result is moved by a job, which keeps a purge from it. True if none has a file to move."""
    floors = intake.min_free, intake.warn_free
    results, is_spent = results_in(store), True
    while not stop.is_set() and _refuge(store, 0, *floors):
        if (result := next(results, None)) is None:
            return is_spent
        if any(_refuge(store, file.size, *floors) for file in _movable(result)):
            is_spent = False
            job = jobs.run(result.id, partial(move_off, result, *floors), stop, in_background=True)
            if job.status is JobStatus.FAILED:
                log.warning("The result %s stays on the store's own disk. %s", result.id, job.message)
    return False


def move_off(result: Result, min_free: int, warn_free: int) -> StoreJob:
    for file in _movable(result):
        if volume := _refuge(result.store, file.size, min_free, warn_free):
            put_file(result, file, blocks_of(result.source(file.name), 0, file.size), onto=volume)
    # An earlier try may have made a link, and died before this.
    sync_folder(result.folder / "warcs")
    return StoreJob(JobStatus.DONE)


def _refuge(store: Path, size: int, min_free: int, warn_free: int) -> Volume | None:
    """None unless the store's own disk is short, and another would not be."""
    own = volumes_of(store)[0]
    if own.spare(min_free) >= warn_free:
        return None
    others = [it for it in writable_volumes(store) if it.disk != own.disk]
    roomy = [it for it in others if it.spare(min_free) - size > warn_free]
    return max(roomy, key=lambda it: it.spare(min_free), default=None)


def _movable(result: Result) -> list[StoredFile]:
    if next_manifest_path(result).exists():
        # An erasure looks for its drafts on the volumes of their files.
        return []
    with suppress(HarvestryError, OSError):
        warcs = [file for file in result.manifest().files.values() if file.name.startswith("warcs/")]
        return [it for it in warcs if not result.path(it.name).is_symlink() and result.holds_whole(it)]
    return []
