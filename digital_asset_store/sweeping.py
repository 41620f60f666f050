"""Removing what the store can make again and nobody has asked for, and what killed jobs have left."""

import logging
import shutil
import threading
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from uuid import UUID

from digital_asset_store.batch.runs import remove_forgotten
from digital_asset_store.intake import Intake
from digital_asset_store.jobs import Jobs
from digital_asset_store.purging import purge_noted
from digital_asset_store.viewers.exports import remove_stale
from digital_asset_store.volumes import changeable_folders
from harvestry_common.errors import Busy
from harvestry_common.leavings import DRAFT_SECONDS, is_older, remove_drafts

SWEEP_SECONDS = 3600
SWEEPS_TO_A_WALK = 7 * 24
COMPARISON_SECONDS = 30 * 86400
WORKSPACE_SECONDS = 7 * 86400

# By name, since the archive or another volume may lie in the store's folder too.
_WALKED = (
    *("results", "catalogues", "digests", "comparisons", "screenshots", "search", "access"),
    *("packages", "deposits", "batches", "erasures", "suspects", "replicas"),
)

log = logging.getLogger(__name__)


def keep_sweeping(store: Path, intake: Intake, jobs: Jobs, stop: threading.Event) -> None:
    for turn in count():
        chores = [partial(sweep, store, jobs), partial(purge_noted, store, intake, jobs)]
        # Not at the start, which is busy enough.
        if turn % SWEEPS_TO_A_WALK == 1:
            chores.append(partial(walk, store))
        for chore in chores:
            try:
                chore()
            except Exception:
                log.exception("The store could not clear away its temporary files, and will try again.")
        if stop.wait(SWEEP_SECONDS):
            return


def sweep(store: Path, jobs: Jobs) -> None:
    """It only removes, so it works on a full disk."""
    remove_stale(store)
    remove_forgotten(store)
    for path in store.glob("comparisons/*.sqlite"):
        if is_older(path, COMPARISON_SECONDS):
            path.unlink(missing_ok=True)
    for part in ("catalogues", "comparisons", "digests", "incoming"):
        for path in store.glob(f"{part}/.*.tmp"):
            if is_older(path, DRAFT_SECONDS):
                path.unlink(missing_ok=True)
    for folder in (it for volume in changeable_folders(store) for it in volume.glob("packages/*")):
        if is_older(folder, WORKSPACE_SECONDS) and folder.is_dir():
            with suppress(ValueError, Busy), jobs.kept_from([UUID(folder.name)]):
                shutil.rmtree(folder, ignore_errors=True)


def walk(store: Path) -> None:
    """It opens every result's folders, so it is done seldom."""
    for volume in changeable_folders(store):
        remove_drafts(volume, deep=False)
        for part in _WALKED:
            remove_drafts(volume / part)
