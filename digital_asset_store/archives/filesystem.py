"""An archive that is a folder: one bag per result, named by the result's id."""

import hashlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ByteSize, ConfigDict, ValidationError

from digital_asset_store.packaging import Package, PackageFile
from harvestry_common import wording
from harvestry_common.amounts import Size
from harvestry_common.errors import BadSetting, ChecksumMismatch, Conflict, Forbidden, Invalid, NoSpace
from harvestry_common.files import (
    blocks_of,
    make_folder,
    minding_space,
    rename_durably,
    sha256_of,
    sync_folder,
)


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    folder: Path = Path("archive")
    allow_other_folders: bool = False
    min_free: Size = ByteSize(500 * 10**6)


class FileSystemArchive:
    def __init__(self, options: Mapping[str, Any], store: Path) -> None:
        try:
            self._options = _Options.model_validate(options)
        except ValidationError as errors:
            error = errors.errors()[0]
            raise BadSetting(
                f"The setting archive.{error['loc'][0]} cannot be used: {error['msg'].lower()}. "
                f"This adapter takes: {', '.join(_Options.model_fields)}."
            ) from None
        self._folder = store / self._options.folder

    def deposit(self, package: Package, destination: str | None) -> str:
        if destination and not self._options.allow_other_folders:
            raise Forbidden(
                f"The store may not deposit in {destination}. "
                "Set archive.allow_other_folders in its settings."
            )
        if destination and not Path(destination).is_absolute():
            raise Invalid(f"Name the destination by its absolute path, not as {destination}.")
        folder = Path(destination or self._folder).resolve()
        bag = folder / str(package.id)
        if bag.exists():
            _check_same(bag, package)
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
    if not file.source.exists():
        raise _damaged(file, "is missing")
    make_folder(target.parent)
    digest = hashlib.sha256()
    with target.open("xb") as out:
        for block in blocks_of(file.source, 0, file.size):
            digest.update(block)
            out.write(block)
        out.flush()
        os.fsync(out.fileno())
    sync_folder(target.parent)
    if digest.hexdigest() != file.sha256:
        raise _damaged(file, "has changed since it was stored")


def _damaged(file: PackageFile, how: str) -> ChecksumMismatch:
    return ChecksumMismatch(
        f"{file.source} {how}, so nothing was deposited. Restore it from a backup, then retry."
    )


def _check_same(bag: Path, package: Package) -> None:
    for file in package.files:
        if not (bag / file.path).is_file() or sha256_of(bag / file.path) != file.sha256:
            raise Conflict(
                f"{bag} exists, but its {file.path} is not this package's. Move it away, then retry."
            )
