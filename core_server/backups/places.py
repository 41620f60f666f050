"""A folder of backups. Each is made under another name and gets its own only when whole.

docs/operating/backups.md has the layout.
"""

import gzip
import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import IO
from uuid import UUID, uuid4

from pydantic import BaseModel, Field, ValidationError

from core_server.columns import now
from harvestry_common.errors import Conflict, Malformed, NotFound
from harvestry_common.files import (
    lock,
    make_folder,
    minding_space,
    read_versioned,
    rename_durably,
    replacing,
    sha256_of,
    write_versioned,
)

FORMAT = 1
DATABASE, STORE, MANIFEST = "database.jsonl.gz", "store.jsonl.gz", "manifest.json"

_LABEL, _LOCK, _DRAFT = "backups.json", "backups.lock", "unfinished"


class Manifest(BaseModel):
    id: UUID = Field(default_factory=uuid4)
    started_at: datetime = Field(default_factory=now)
    software: str = Field(default_factory=lambda: f"Harvestry {version('harvestry')}")
    schema_version: str = ""
    agencies: list[str] = []
    """Their public keys, by which a place knows its installation."""
    erasures: list[UUID] = []
    """Those that were approved."""
    rows: int = 0
    files: int = 0
    bytes: int = 0
    faults: int = 0
    """What the store could not give, and settings that could not be read."""
    parts: dict[str, str] = {}
    """The SHA-256 of each file beside it."""


def _checksum_of(content: dict[str, object]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Kept:
    """One backup."""

    folder: Path

    @cached_property
    def manifest(self) -> Manifest:
        with suppress(FileNotFoundError, Malformed, ValidationError):
            content = read_versioned(self.folder / MANIFEST, FORMAT)
            if content.pop("checksum", None) == _checksum_of(content):
                return Manifest.model_validate(content)
        raise self._damaged(MANIFEST)

    @property
    def has_store(self) -> bool:
        return (self.folder / STORE).exists() or STORE in self.manifest.parts

    def part(self, name: str) -> Path:
        path = self.folder / name
        if not path.is_file() or sha256_of(path) != self.manifest.parts[name]:
            raise self._damaged(name)
        return path

    def lines(self, name: str) -> Iterator[bytes]:
        with gzip.open(self.part(name)) as file:
            yield from file

    def _damaged(self, name: str) -> Malformed:
        return Malformed(
            f"{self.folder / name} is missing or damaged. Name another backup in {self.folder.parent}."
        )


@dataclass(frozen=True)
class Draft:
    folder: Path
    manifest: Manifest

    def add(self, name: str, content: Iterable[bytes]) -> None:
        make_folder((self.folder / name).parent)
        with replacing(self.folder / name, mode=0o600) as file:
            if name.endswith(".gz"):
                with gzip.GzipFile("", "wb", 3, file) as packed:
                    packed.writelines(content)
            else:
                file.writelines(content)
        self.manifest.parts[name] = sha256_of(self.folder / name)

    def finish(self) -> Kept:
        content = self.manifest.model_dump(mode="json")
        write_versioned(self.folder / MANIFEST, FORMAT, {**content, "checksum": _checksum_of(content)})
        name = self.folder.with_name(f"{self.manifest.started_at:%Y%m%dT%H%M%S.%f}Z")
        rename_durably(self.folder, name)
        return Kept(name)


@dataclass(frozen=True)
class Place:
    folder: Path

    def backups(self) -> list[Kept]:
        """Oldest first."""
        return [Kept(each) for each in sorted((self.folder / "backups").glob("*Z"))]

    def readable(self) -> Iterator[Kept]:
        for each in self.backups():
            with suppress(Malformed):
                if each.manifest:
                    yield each

    def locked(self) -> IO[bytes]:
        return lock(self.folder / _LOCK, f"Another backup or restore is using {self.folder}.")

    @contextmanager
    def drafting(self) -> Iterator[Draft]:
        """The place stays locked to the end of the block, so that old backups can be dropped in it."""
        self._lay_out()
        folder = self.folder / "backups" / _DRAFT
        no_space = f"{self.folder} is out of space. Free some, and run the same command again."
        with minding_space(no_space), self.locked():
            shutil.rmtree(folder, ignore_errors=True)
            make_folder(folder)
            try:
                yield Draft(folder, Manifest())
            finally:
                shutil.rmtree(folder, ignore_errors=True)

    def _lay_out(self) -> None:
        if (self.folder / _LABEL).exists():
            read_versioned(self.folder / _LABEL, FORMAT)
            return
        if not self.folder.parent.is_dir():
            raise NotFound(f"There is no {self.folder.parent}. Mount its disk, or correct the path.")
        make_folder(self.folder)
        if any(each.name != "lost+found" and not each.name.startswith(".") for each in self.folder.iterdir()):
            raise Conflict(
                f"{self.folder} has files that are no backups. Name an empty folder, or a new one."
            )
        # It will hold passwords' hashes, secrets, and captures that are closed to the public.
        with suppress(PermissionError):
            self.folder.chmod(0o700)
        write_versioned(self.folder / _LABEL, FORMAT, {})

    def drop_all_but(self, count: int, newest: Kept) -> None:
        """Those with the store and those without count apart. The last without a fault stays too."""
        alike = [each for each in self.readable() if each.has_store == newest.has_store]
        whole = [each for each in alike if not each.manifest.faults][-1:]
        for each in [it for it in alike if it != newest][::-1][count - 1 :]:
            if each not in whole:
                # In one step, so that none is ever left in part.
                rename_durably(each.folder, gone := each.folder.with_name(_DRAFT))
                shutil.rmtree(gone)


def find_backup(folder: Path) -> tuple[Place, Kept]:
    """The newest in a place, or the one whose own folder this is."""
    folder = folder.resolve()
    if folder.parent.name == "backups" and folder.name.endswith("Z") and folder.is_dir():
        return Place(folder.parents[1]), Kept(folder)
    if not (backups := Place(folder).backups()):
        raise NotFound(
            f"There is no finished backup in {folder}. Name the folder given to `harvestry backup`."
        )
    return Place(folder), backups[-1]
