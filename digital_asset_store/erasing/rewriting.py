"""Erasing from one result.

The new files are drafted beside the old. Writing the next manifest decides it: a job that is cut short
before that begins again, and one that is cut short after it only finishes the renaming.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

from digital_asset_store.block_sums import Sums
from digital_asset_store.copies import layout
from digital_asset_store.copies.listing import index_again
from digital_asset_store.erasing.cutting import cuts_in, page_of, without
from digital_asset_store.erasing.derived import catalogue_again, drop_derived, with_dependants
from digital_asset_store.erasing.register import Erasure
from digital_asset_store.erasing.tombstones import (
    BEING_ERASED,
    empty_attic,
    is_overtaken,
    next_manifest_path,
    payload_mark,
    rewritten_files,
    tombstones_of,
)
from digital_asset_store.fixity.notes import suspect
from digital_asset_store.fixity.places import Primary
from digital_asset_store.manifests import FORMAT, index_name, read_manifest, with_checksum
from digital_asset_store.placing import NO_SPACE, confirm, settle
from digital_asset_store.results import Result
from digital_asset_store.volumes import Volume, changeable_folders, volumes_of
from harvestry_common import wording
from harvestry_common.cdxj import read_index, write_index
from harvestry_common.errors import ChecksumMismatch, HarvestryError, Malformed, NoSpace, Unavailable
from harvestry_common.files import (
    make_folder,
    minding_space,
    rename_durably,
    sha256_of,
    sync_folder,
    write_durably,
    write_versioned,
)
from wsdl.asset_store import JobStatus, StoredFile, StoreJob
from wsdl.copies import RESTORED_INDEX, RESTORED_PREFIX
from wsdl.volumes import VolumeAway


def erase(result: Result, erasure: UUID, manifest_sha256: str, min_free: int = 0) -> StoreJob:
    if result.purged and not result.sealed:
        _drop_drafts(result)
        return StoreJob(JobStatus.DONE, "The result has been purged.")
    with minding_space(NO_SPACE):
        _rewrite(result, Erasure.read(result.store, erasure), manifest_sha256, min_free)
    # So that replay is soon back. A fault is met again, and told, when the indexes are cleared.
    with suppress(HarvestryError):
        catalogue_again(result)
    count = sum(each["records"] for each in tombstones_of(result) if each["erasure"] == str(erasure))
    message = f"{wording.counted(count, 'record')} erased."
    return StoreJob(JobStatus.DONE, message, manifest_sha256=sha256_of(result.manifest_path))


def erase_again(result: Result, erasures: Iterable[UUID], min_free: int) -> None:
    """From what a restore has brought back: its package may be older than an erasure."""
    for erasure in erasures:
        with minding_space(NO_SPACE):
            _rewrite(result.other(result.id), Erasure.read(result.store, erasure), "", min_free)


def _rewrite(result: Result, erasure: Erasure, vouched: str, min_free: int) -> None:
    _require_changeable(result)
    _finish(result)
    if not result.sealed:
        raise _unsound(result, "manifest.json")
    content = result.manifest_path.read_bytes()
    current = hashlib.sha256(content).hexdigest()
    done = [each["supersedes"] for each in tombstones_of(result) if each["erasure"] == str(erasure.id)]
    if vouched not in ("", current, *done):
        # Or a changed manifest would come out of the erasure as a trusted one.
        raise (
            Unavailable(BEING_ERASED) if is_overtaken(result, vouched) else _unsound(result, "manifest.json")
        )
    if not done:
        try:
            _Draft(result.other(result.id), erasure, min_free).write(json.loads(content), current)
        finally:
            if not next_manifest_path(result).exists():
                _drop_drafts(result)
        _finish(result)
    result.confirm()
    _drop_drafts(result)
    if rewritten := rewritten_files(result):
        empty_attic(Primary(result.store), result.id, rewritten)
        for folder in changeable_folders(result.store):
            for part in folder.glob(f"incoming/{result.id}.*"):
                part.unlink(missing_ok=True)


def _require_changeable(result: Result) -> None:
    for volume in volumes_of(result.store):
        volume.require_mounted()
        # The store's own folder has the manifest and the links even when it is read-only.
        stored = (it for it in result.folder_on(volume).glob("*/*") if it.is_file() and not it.is_symlink())
        if not volume.writable and (
            any(it.parent.name != result.claims.name for it in stored)
            or (volume.folder / "attic" / str(result.id)).exists()
        ):
            raise VolumeAway(
                f"The result has files on the store's volume {volume.name}, which is read-only. "
                "Make it writable, and the erasure goes on."
            )


def _unsound(result: Result, name: str) -> Unavailable:
    suspect(result.store, result.id, f"An erasure could not use {name}.")
    return Unavailable(
        f"No sound copy of {name} of the result {result.id} is within reach, and a new checksum would hide "
        "the damage. The erasure goes on once the file is mended, or the result is purged."
    )


class _Draft:
    def __init__(self, result: Result, erasure: Erasure, min_free: int) -> None:
        self._result, self._erasure, self._min_free = result, erasure, min_free
        self._old = result.sealed_with().files
        self._new: dict[str, StoredFile] = {}
        self._payloads: set[str] = set()

    def write(self, manifest: dict[str, object], manifest_sha256: str) -> None:
        date, count = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", 0
        for name in self._old:
            is_copies = name.startswith(RESTORED_PREFIX) and name.endswith(".warc.gz")
            if is_copies or name.startswith("warcs/"):
                try:
                    count += self._cut(name, date)
                except (Malformed, FileNotFoundError):
                    raise _unsound(self._result, name) from None
        if not count:
            return
        self._index_copies(layout.INDEX, "warcs/", layout.FAILURES)
        self._index_copies(RESTORED_INDEX, RESTORED_PREFIX, RESTORED_PREFIX + Path(layout.FAILURES).name)
        tombstone = {
            "erasure": str(self._erasure.id),
            "erased_at": date,
            "records": count,
            "supersedes": manifest_sha256,
            "files": {name: self._old[name].sha256 for name in self._new},
            "payloads": sorted(self._payloads),
        }
        manifest["files"] = [asdict(each) for each in (self._old | self._new).values()]
        manifest["erasures"] = [*tombstones_of(self._result), tombstone]
        write_versioned(next_manifest_path(self._result), FORMAT, with_checksum(manifest))

    def _cut(self, name: str, date: str) -> int:
        source, index = self._result.source(name), index_name(name)
        if index in self._old:
            with suppress(Malformed, FileNotFoundError):
                entries = read_index(self._result.source(index))
                if not any(self._erasure.touches(page_of(each.url)) for each in entries):
                    return 0
        if not (cuts := cuts_in(source, self._erasure)):
            return 0
        if sha256_of(source) != self._old[name].sha256:
            raise _unsound(self._result, name)
        self._add(name, without(source, cuts, self._erasure.id, date))
        if index in self._old:
            # A fault that the file arrived with stays, and the check has reported it.
            with self._begin(index).open("wb") as out, suppress(Malformed):
                write_index([_draft_path(self._result, name)], out)
            self._keep(index)
        self._payloads.update(payload_mark(each.payload) for each in cuts if each.payload)
        return len(cuts)

    def _index_copies(self, index: str, folder: str, failures: str) -> None:
        if index in self._old:
            warcs = {
                name.removeprefix(folder): (
                    _draft_path(self._result, name) if name in self._new else self._result.source(name)
                )
                for name in self._old
                if name.startswith(folder) and name.endswith(".warc.gz")
            }
            self._add(index, index_again(warcs, self._result.source(failures)))

    def _add(self, name: str, blocks: Iterable[bytes]) -> None:
        with self._begin(name).open("wb") as out:
            out.writelines(blocks)
        self._keep(name)

    def _begin(self, name: str) -> Path:
        make_folder((path := _draft_path(self._result, name)).parent)
        if shutil.disk_usage(path.parent).free - self._old[name].size < self._min_free:
            raise NoSpace(f"The erasure needs room for a second copy of {name}, on its own disk. {NO_SPACE}")
        return path

    def _keep(self, name: str) -> None:
        with (path := _draft_path(self._result, name)).open("rb") as file:
            os.fsync(file.fileno())
        write_durably(_sums_path(path), Sums.of(path).listed())
        self._new[name] = StoredFile(name, path.stat().st_size, sha256_of(path))


def _finish(result: Result) -> None:
    if not (decided := next_manifest_path(result)).exists():
        return
    manifest = read_manifest(decided.read_bytes(), result.id)
    # Their offsets are about to be wrong, and might lead to another record.
    for each in with_dependants([result]):
        drop_derived(each)
    # Or a crawl would leave out a payload that the result no longer has.
    result.digests.unlink(missing_ok=True)
    sync_folder(result.catalogue.parent)
    for name in manifest["erasures"][-1]["files"]:
        file, draft = manifest["files"][name], _draft_path(result, name)
        if draft.exists():
            settle(result, file, _volume_of(result, name), draft, _sums_path(draft).read_bytes())
        elif sha256_of(result.path(name)) == file.sha256:
            sync_folder(result.path(name).resolve().parent)
            confirm(result, file)
        else:
            raise ChecksumMismatch(f"The erasure's draft of {name} is lost. Restore {draft} from a backup.")
    rename_durably(decided, result.manifest_path)


def _volume_of(result: Result, name: str) -> Volume:
    return result.volume_of(name) or volumes_of(result.store)[0]


def _draft_path(result: Result, name: str) -> Path:
    """On the file's own volume, so that one rename replaces it."""
    return _volume_of(result, name).folder / "erasing" / str(result.id) / name


def _sums_path(draft: Path) -> Path:
    return draft.with_name(f".{draft.name}.sums")


def _drop_drafts(result: Result) -> None:
    for folder in changeable_folders(result.store):
        shutil.rmtree(folder / "erasing" / str(result.id), ignore_errors=True)
