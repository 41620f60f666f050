"""An archive that is a folder: one bag per result, named by the result's id."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import UUID

from pydantic import BaseModel, ByteSize, ConfigDict

from digital_asset_store.archives.adapting import checked_blocks
from digital_asset_store.archives.bags import file_in
from digital_asset_store.packaging import Package, PackageFile
from digital_asset_store.settings import read_options
from harvestry_common import wording
from harvestry_common.amounts import Size
from harvestry_common.errors import (
    Conflict,
    Forbidden,
    HarvestryError,
    Invalid,
    NoSpace,
    NotFound,
    Unavailable,
)
from harvestry_common.files import (
    make_folder,
    minding_space,
    read_versioned,
    rename_durably,
    sha256_of,
    sync_folder,
    write_versioned,
)
from harvestry_common.service_status import Disk, disk_at
from wsdl.mtom import Attachment

FORMAT = 1
_MOUNT_NOTE = "archive-mount.json"


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    folder: Path = Path("archive")
    allow_other_folders: bool = False
    min_free: Size = ByteSize(500 * 10**6)


class FileSystemArchive:
    def __init__(self, options: Mapping[str, Any], store: Path) -> None:
        self._options = read_options(_Options, "archive", options)
        self._store, self._folder = store, store / self._options.folder

    def deposit(self, package: Package, destination: str | None) -> str:
        if destination and not self._options.allow_other_folders:
            raise Forbidden(
                f"The store may not deposit in {destination}. "
                "Set archive.allow_other_folders in its settings."
            )
        if destination and not Path(destination).is_absolute():
            raise Invalid(f"Name the destination by its absolute path, not as {destination}.")
        folder = Path(destination or self._folder).resolve()
        if not destination:
            self._require_mounted(folder)
        bag = folder / str(package.id)
        if bag.exists():
            _check_same(bag, package)
            # The call that named it may not have got as far as this.
            sync_folder(folder)
        else:
            try:
                with minding_space(f"The archive's disk, at {folder}, is full. Free some space on it."):
                    self._write(bag, package)
            except OSError as error:
                raise Conflict(
                    f"Cannot write the package in {folder}: {error.strerror} ({error.filename}). "
                    "Mend that, then retry."
                ) from None
        return str(bag)

    def receipt(self, package: UUID, manifest_sha256: str) -> str:
        raise NotFound("A folder gives its receipt with the deposit.")

    def fetch(self, package: UUID, identifier: str, path: str) -> Attachment:
        self._require_mounted(self._folder.resolve())
        return file_in(self._folder / str(package), path)

    def disk(self) -> Disk:
        folder = self._folder.resolve()
        try:
            self._known_mount(folder)
        except HarvestryError as error:
            return Disk(name="archive", folder=str(folder), trouble=str(error))
        # The first deposit makes the folder.
        nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
        return replace(disk_at("archive", nearest, self._options.min_free), folder=str(folder))

    def _known_mount(self, folder: Path) -> dict[str, Any]:
        note = self._store / _MOUNT_NOTE
        known = read_versioned(note, FORMAT) if note.exists() else {}
        if known.get("folder") == str(folder) and not os.path.ismount(known["mount"]):
            raise Unavailable(
                f"The archive's disk is not mounted at {known['mount']}. Mount it. "
                f"If {folder} has moved to another disk for good, remove {note}."
            )
        return known

    def _require_mounted(self, folder: Path) -> None:
        """A bare mount point would take bags on the wrong disk, and the next mount would hide them."""
        known = self._known_mount(folder)
        mount = next(each for each in (folder, *folder.parents) if os.path.ismount(each))
        found = {"folder": str(folder), "mount": str(mount)}
        if found != known and not self._store.resolve().is_relative_to(mount):
            write_versioned(self._store / _MOUNT_NOTE, FORMAT, found)

    def _write(self, bag: Path, package: Package) -> None:
        make_folder(bag.parent)
        # The bag gets its name only when whole, so whoever watches the archive never sees half of one.
        draft = bag.with_name(f".{bag.name}.incoming")
        shutil.rmtree(draft, ignore_errors=True)
        needed = sum(file.size for file in package.files) + self._options.min_free
        if (free := shutil.disk_usage(bag.parent).free) < needed:
            raise NoSpace(
                f"The archive's disk, at {bag.parent}, has {wording.size(free)} free, and needs "
                f"{wording.size(needed)} for this package and its reserve. Free some space on it."
            )
        try:
            for file in package.files:
                _copy(file, draft / file.path)
            rename_durably(draft, bag)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _copy(file: PackageFile, target: Path) -> None:
    make_folder(target.parent)
    with target.open("xb") as out:
        out.writelines(checked_blocks(file))
        out.flush()
        os.fsync(out.fileno())
    sync_folder(target.parent)


def _check_same(bag: Path, package: Package) -> None:
    for file in package.files:
        if not (bag / file.path).is_file() or sha256_of(bag / file.path) != file.sha256:
            raise Conflict(
                f"{bag} exists, but its {file.path} is not this package's. Move it away, then retry."
            )
