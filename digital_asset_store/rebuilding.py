"""Building the catalogues that sealed results lack or cannot open, as after a restore of results/ alone."""

import logging
import threading
from contextlib import closing
from functools import partial
from pathlib import Path
from uuid import UUID

from digital_asset_store import tasks
from digital_asset_store.borrowing import lacking_log
from digital_asset_store.catalogue import Catalogue
from digital_asset_store.jobs import Jobs
from digital_asset_store.results import Result, open_store, results_in
from harvestry_common.errors import FormatTooNew, HarvestryError
from wsdl.asset_store import JobStatus

REST_SECONDS = 300.0

log = logging.getLogger(__name__)


class Rebuilder:
    """One at a time, which leaves room for the core's jobs."""

    def __init__(self, store: Path, jobs: Jobs, stop: threading.Event) -> None:
        self._store = store
        self._jobs = jobs
        self._stop = stop
        self._failed: dict[UUID, int] = {}
        self._sound: dict[int, int] = {}
        """When the files of each catalogue that has opened last changed. Numbers, to save memory."""
        self._layers: dict[int, list[Path]] = {}
        """The files of those that have several."""

    def keep_up(self) -> None:
        while not self._stop.is_set():
            try:
                self.rebuild()
            except Exception:
                log.exception("The store could not look for missing catalogues, and will try again.")
            self._stop.wait(REST_SECONDS)

    def rebuild(self) -> None:
        open_store(self._store)
        for result in results_in(self._store):
            if self._stop.is_set():
                return
            if result.purged or not result.sealed:
                self._forget(result.id)
                continue
            if self._is_catalogued(result):
                continue
            # A result that failed is tried again once its manifest has been restored.
            edition = result.manifest_path.stat().st_ctime_ns
            if self._failed.get(result.id) == edition or not _is_whole(result):
                continue
            job = self._jobs.run(result.id, partial(tasks.index, result), self._stop)
            if job.status is JobStatus.FAILED:
                self._failed[result.id] = edition
                log.warning("The catalogue of the result %s cannot be rebuilt. %s", result.id, job.message)

    def _forget(self, result: UUID) -> None:
        self._failed.pop(result, None)
        self._sound.pop(result.int, None)
        self._layers.pop(result.int, None)

    def _is_catalogued(self, result: Result) -> bool:
        """A derived result's catalogue is no use without those of its ancestors, purged or not."""
        key = result.id.int
        if self._sound.get(key) != _stamp(self._layers.get(key, [result.catalogue])):
            try:
                with closing(Catalogue(result.catalogue)) as catalogue:
                    layers = [it.path for it in catalogue.layers]
                    self._sound[key] = _stamp(layers)
                    if len(layers) > 1:
                        self._layers[key] = layers
            except HarvestryError as error:
                return isinstance(error, FormatTooNew)
        return True


def _stamp(layers: list[Path]) -> int:
    return hash(tuple(map(_changed_at, layers)))


def _changed_at(path: Path) -> int | None:
    try:
        return path.stat().st_ctime_ns
    except FileNotFoundError:
        return None


def _is_whole(result: Result) -> bool:
    """A restore may be under way, and a catalogue of half a WARC would stay."""
    try:
        needed = [result, *map(result.other, result.manifest().needs)]
        return all(each.holds_its_warcs() for each in needed) and not any(map(lacking_log, result.lineage()))
    except (HarvestryError, OSError):
        # The job meets the same fault, and puts it into words.
        return True
