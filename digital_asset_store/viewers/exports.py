"""Results' WACZ files: made by a job when asked for, and removed when nobody has asked for a while."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from uuid import UUID, uuid5

from digital_asset_store.calls import Call
from digital_asset_store.catalogue import Catalogue
from digital_asset_store.converting import arc_as_warc, is_arc
from digital_asset_store.failover.paths import CheckedPath
from digital_asset_store.results import Result
from digital_asset_store.self_contained import WholeWarc, whole_warcs
from digital_asset_store.viewers.wacz import Contents, write_wacz
from digital_asset_store.volumes import changeable_folders
from harvestry_common import wording
from harvestry_common.errors import Busy, NoSpace, NotFound
from harvestry_common.files import make_folder, rename_durably
from harvestry_common.leavings import is_older
from wsdl.asset_store import JobStatus, StoreJob
from wsdl.exporting import Export, ExportContent, ExportDescription, ExportState, Viewers
from wsdl.mtom import Attachment

KEEP_SECONDS = 3 * 24 * 3600

# A job that ended waiting ran out of space. No robot tries it again, so whoever asked must.
_STATES = {
    JobStatus.RUNNING: ExportState.MAKING,
    JobStatus.WAITING: ExportState.FAILED,
    JobStatus.FAILED: ExportState.FAILED,
    JobStatus.DONE: ExportState.ABSENT,
}


class ExportingCalls(Call):
    def describe_viewers(self) -> Viewers:
        self._require_core()
        return self.store.viewers

    def start_export(self, result: UUID, description: ExportDescription) -> Export:
        held = self._kept(result)
        if (export := self.describe_export(result)).state in (ExportState.READY, ExportState.MAKING):
            # It is kept for as long as it is asked for.
            with suppress(FileNotFoundError):
                os.utime(held.wacz)
            return export
        if not held.catalogue.exists():
            raise NotFound("This result has not been indexed yet. Try again when it has.")
        self.store.jobs.forget(_key(result))
        work = partial(export_wacz, held.readable(), description, self.store.intake.min_free)
        job = self.store.jobs.start(_key(result), result, work)
        return Export(
            ExportState.WAITING if job.status is JobStatus.WAITING else ExportState.MAKING, job.message
        )

    def describe_export(self, result: UUID) -> Export:
        held = self._kept(result)
        try:
            # First, or a job that ended between the two looks would seem never to have run.
            job = self.store.jobs.get(_key(result))
            export = Export(_STATES[job.status], job.message)
        except NotFound:
            export = Export(ExportState.ABSENT)
        if export.state is ExportState.MAKING:
            return export
        if export.state is ExportState.FAILED:
            # A job that was killed has left its half of the file.
            with suppress(Busy), self.store.jobs.kept_from([result]):
                shutil.rmtree(held.package_folder, ignore_errors=True)
        with suppress(FileNotFoundError):
            return Export(ExportState.READY, size=held.wacz.stat().st_size)
        return export

    def fetch_export(self, result: UUID) -> ExportContent:
        if (export := self.describe_export(result)).state is not ExportState.READY:
            raise NotFound("The store has no WACZ file of this result. Start its export.")
        return ExportContent(export.size, Attachment.of_file(self._kept(result).wacz, 0, export.size))


def _key(result: UUID) -> UUID:
    return uuid5(result, "wacz")


@contextmanager
def _workspace(result: Result) -> Iterator[Path]:
    """Only one job at a time works on a result. A purge removes this folder, as does the store's start."""
    folder = result.package_folder
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def export_wacz(result: Result, description: ExportDescription, min_free: int) -> StoreJob:
    with _workspace(result) as folder:
        _require_room(folder, [path for each in result.lineage() for path in each.warcs()], min_free)
        warcs = [_on_disk(warc, folder, min_free) for warc in whole_warcs(result)]
        _require_room(folder, warcs, min_free)
        with closing(Catalogue(result.catalogue)) as catalogue, (folder / "wacz").open("wb") as out:
            # Records that arrived damaged are the check's to report, and the readable ones are worth having.
            write_wacz(out, Contents(description.title, warcs, catalogue, description.seeds), folder)
            out.flush()
            os.fsync(out.fileno())
        make_folder(result.wacz.parent)
        rename_durably(folder / "wacz", result.wacz)
    return StoreJob(JobStatus.DONE)


def _on_disk(warc: WholeWarc, folder: Path, min_free: int) -> Path:
    path = folder / "warcs" / warc.name
    path.parent.mkdir(exist_ok=True)
    if warc.stored:
        holder, file = warc.stored
        path.symlink_to(holder.path(file.name).absolute())
        path = CheckedPath(path)
    else:
        warc.write(path, min_free)
    if not is_arc(path):
        return path
    # A WACZ holds only WARC.
    converted = folder / "warcs" / f"{path.name.removesuffix('.gz')}.warc.gz"
    WholeWarc(converted.name, arc_as_warc(path)).write(converted, min_free)
    return converted


def _require_room(folder: Path, warcs: list[Path], min_free: int) -> None:
    size, free = sum(path.stat().st_size for path in warcs if path.exists()), shutil.disk_usage(folder).free
    if free - size < min_free:
        raise NoSpace(
            f"The WACZ file needs {wording.size(size)} in the store, which has {wording.size(free)} free and "
            f"keeps {wording.size(min_free)} in reserve. Free some space on its disk."
        )


def remove_stale(store: Path) -> None:
    for path in (it for volume in changeable_folders(store) for it in volume.glob("exports/*.wacz")):
        if is_older(path, KEEP_SECONDS):
            path.unlink(missing_ok=True)
