"""Where a result's files lie, and its manifest. Every process of the store reads results through this."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import UUID, uuid5

from digital_asset_store.failover.paths import (
    ArchivePath,
    CheckedPath,
    SalvagedPath,
    manifest_for_reading,
)
from digital_asset_store.manifests import (
    FILE_NAME,
    FORMAT,
    PRUNES,
    Manifest,
    block_sums_path,
    check_name,
    note_path,
    noted,
    read_manifest,
    with_checksum,
)
from digital_asset_store.volumes import Volume, changeable_folders, volume_behind, work_folder
from harvestry_common.errors import Conflict, Malformed, NotFound, Unavailable
from harvestry_common.files import (
    make_folder,
    read_versioned,
    sha256_of,
    sync_folder,
    write_durably,
    write_versioned,
)
from wsdl.asset_store import Purged, ResultSummary, StoredFile
from wsdl.exploring import Selection


@dataclass(frozen=True)
class Result:
    store: Path
    id: UUID

    @property
    def folder(self) -> Path:
        return self.store / "results" / str(self.id)

    @property
    def manifest_path(self) -> Path:
        return self.folder / "manifest.json"

    @property
    def purge_marker(self) -> Path:
        return self.store / "results" / f"{self.id}.purged"

    @property
    def catalogue(self) -> Path:
        return self.store / "catalogues" / f"{self.id}.sqlite"

    @property
    def misses(self) -> Path:
        return self.store / "misses" / f"{self.id}.sqlite"

    @property
    def screenshots(self) -> Path:
        return self.store / "screenshots" / str(self.id)

    @property
    def digests(self) -> Path:
        return self.store / "digests" / f"{self.id}.sqlite"

    @property
    def digests_for_crawl(self) -> Path:
        """Of its earlier results. It exists for as long as they are pinned."""
        return self.store / "digests" / f"{self.id}.earlier.sqlite"

    @property
    def pins_path(self) -> Path:
        return self.folder / "pins.json"

    @property
    def released_pins_path(self) -> Path:
        return self.folder / "released-pins.json"

    @property
    def claims(self) -> Path:
        return self.folder / "needed-by"

    @property
    def inspection(self) -> Path:
        return self.store / "catalogues" / f"{self.id}.inspection.sqlite"

    @property
    def wacz(self) -> Path:
        """On the volume where it was made."""
        return self._found("exports", f"{self.id}.wacz") or (
            self.package_folder.parents[1] / "exports" / f"{self.id}.wacz"
        )

    def comparison_with(self, other: UUID) -> Path:
        return self.store / "comparisons" / f"{self.id}.{other}.sqlite"

    def comparisons(self) -> list[Path]:
        """Its own with others, and theirs with it."""
        return list((self.store / "comparisons").glob(f"*{self.id}*.sqlite"))

    def other(self, result: UUID) -> "Result":
        return replace(self, id=result)

    def readable(self) -> "Result":
        """For work that only reads it: if its manifest is lost, a replica's stands in."""
        return _Readable(self.store, self.id)

    @property
    def package_record(self) -> Path:
        return self.store / "packages" / f"{self.id}.json"

    @cached_property
    def package_folder(self) -> Path:
        """On the volume with the most room. It exists only while a job works in it."""
        return self._found("packages", str(self.id)) or work_folder(self.store) / "packages" / str(self.id)

    def _found(self, *steps: str) -> Path | None:
        places = (folder.joinpath(*steps) for folder in changeable_folders(self.store))
        return next((place for place in places if place.exists()), None)

    @cached_property
    def further(self) -> "Result":
        """Takes the files that arrive after this one was sealed as partial."""
        return Result(self.store, uuid5(self.id, "further"))

    @property
    def sealed(self) -> bool:
        return self.manifest_path.exists()

    @property
    def purged(self) -> bool:
        return self.purge_marker.exists()

    def require_kept(self) -> None:
        if self.purged:
            raise Purged(
                f"The result {self.id} was purged: the store no longer holds its files, and takes no more. "
                "If it was archived, the archive has its package."
            )

    def indexed_catalogue(self) -> Path:
        self.require_kept()
        if not self.catalogue.exists():
            raise NotFound(
                "This result is not indexed. Its harvest's page shows the steps that are left. "
                "After a restore, the store indexes its results again by itself."
            )
        return self.catalogue

    def path(self, name: str) -> Path:
        """The store's own copy as it lies, whether sound or not. On another volume, this is a link to it."""
        check_name(name)
        return self.folder / name

    def source(self, name: str) -> Path:
        """The way to read a sealed file: each block is checked, and a bad one comes from a replica."""
        return CheckedPath(self.path(name))

    def volume_of(self, name: str) -> Volume | None:
        """None if its volume was taken out of the settings, which makes the file a lost one."""
        return volume_behind(self.store, self.path(name))

    def require_mounted(self, name: str) -> None:
        """Ask before calling a file missing. Raises VolumeAway."""
        if volume := self.volume_of(name):
            volume.require_mounted()

    def folder_on(self, volume: Volume) -> Path:
        return volume.folder / "results" / str(self.id)

    def block_sums_path(self, name: str) -> Path:
        return block_sums_path(self.folder, name)

    def manifest(self) -> Manifest:
        self.require_kept()
        return self.sealed_with()

    def sealed_with(self) -> Manifest:
        """The manifest, even of a purged result whose WARC files stay for others."""
        if not self.sealed:
            raise Conflict(f"The result {self.id} is not sealed yet. Wait until its agent has delivered it.")
        return self._manifest

    def _stored_manifest(self) -> Mapping[str, Any]:
        return read_manifest(self.manifest_path.read_bytes(), self.id)

    @cached_property
    def _manifest(self) -> Manifest:
        return Manifest.of(self._stored_manifest())

    def lineage(self) -> list["Result"]:
        """The crawl's own result first, and this one last. Read ancestors with `sealed_with`."""
        return [*map(self.other, self.sealed_with().ancestors), self]

    def warcs(self) -> list[Path]:
        return [ArchivePath(self.path(it)) for it in self.sealed_with().files if it.startswith("warcs/")]

    def logs(self) -> list[Path]:
        return [SalvagedPath(self.path(it)) for it in self.sealed_with().files if it.startswith("logs/")]

    def indexes(self) -> dict[str, Path]:
        """By the base names of their archives."""
        return {
            name.removeprefix("indexes/").removesuffix(".cdxj"): self.source(name)
            for name, file in self.sealed_with().files.items()
            if name.startswith("indexes/") and name.endswith(".cdxj") and self.can_read(file)
        }

    def holds_its_warcs(self) -> bool:
        try:
            files = self.sealed_with().files.values()
        except (Conflict, Malformed):
            return False
        return all(self.can_read(file) for file in files if file.name.startswith("warcs/"))

    def holds_its_crawl_logs(self) -> bool:
        files = self.sealed_with().files.values()
        return all(self.can_read(file) for file in files if file.name.endswith("crawl.log"))

    def can_lend(self) -> bool:
        try:
            return not self.purged and self.holds_its_warcs()
        except Unavailable:
            return False

    def file(self, name: str) -> StoredFile | None:
        self.require_kept()
        path = self.path(name)
        if self.sealed:
            return self._manifest.files.get(name)
        if not path.exists():
            self.require_mounted(name)
            return None
        # If its note is lost, the sender's list, at the seal, shows whether the file is still right.
        return self.noted(name) or StoredFile(name, path.stat().st_size, sha256_of(path))

    def noted(self, name: str) -> StoredFile | None:
        return noted(self.folder, name)

    def holds_whole(self, file: StoredFile) -> bool:
        """A cheap look. The check job reads the bytes."""
        return self.file(file.name) == file and self._has_size_of(file)

    def can_read(self, file: StoredFile) -> bool:
        """Whether the store or a replica has a copy of its size. Raises Unavailable if that is unknown."""
        source = self.source(file.name)
        return source.is_file() and source.stat().st_size == file.size

    def _has_size_of(self, file: StoredFile) -> bool:
        path = self.path(file.name)
        if path.is_file():
            return path.stat().st_size == file.size
        self.require_mounted(file.name)
        return False

    def require_file(self, name: str) -> StoredFile:
        if file := self.file(name):
            return file
        raise NotFound(f"The store has no file {name} in the result {self.id}.")

    def files(self) -> list[StoredFile]:
        self.require_kept()
        if self.sealed:
            return list(self.manifest().files.values())
        names = (path.relative_to(self.folder).as_posix() for path in self.folder.glob("*/*"))
        return [file for name in sorted(names) if FILE_NAME.fullmatch(name) and (file := self.file(name))]

    def summary(self) -> ResultSummary:
        if self.purged:
            return ResultSummary(result=self.id, sealed=False, partial=False, files=0, bytes=0, purged=True)
        sealed = self.sealed
        files = self.files()
        return ResultSummary(
            result=self.id,
            sealed=sealed,
            partial=sealed and self.manifest().partial,
            files=len(files),
            bytes=sum(file.size for file in files),
            depends_on=self.manifest().depends_on if sealed else [],
            unresolved=self.manifest().unresolved if sealed else 0,
            manifest_sha256=sha256_of(self.manifest_path) if sealed else "",
        )

    def record_checksum(self, file: StoredFile) -> None:
        """Comes before the file gets its name, so that no stored file is ever without one."""
        path = note_path(self.folder, file.name)
        make_folder(path.parent)
        write_durably(path, f"{file.size} {file.sha256}\n".encode())

    def write_manifest(
        self,
        *,
        partial: bool,
        depends_on: Sequence[UUID] = (),
        unresolved: int = 0,
        ancestors: Sequence[UUID] = (),
        prunes: Sequence[Selection] = (),
    ) -> None:
        make_folder(self.folder)
        content = {
            "result": str(self.id),
            "sealed_at": datetime.now(UTC).isoformat(timespec="seconds"),
            "partial": partial,
            "depends_on": [str(each) for each in depends_on],
            "unresolved": unresolved,
            "files": [asdict(file) for file in self.files()],
        }
        if ancestors:
            content["ancestors"] = [str(each) for each in ancestors]
            content["prunes"] = PRUNES.dump_python(list(prunes), mode="json", exclude_defaults=True)
        write_versioned(self.manifest_path, FORMAT, with_checksum(content))

    def confirm(self) -> None:
        """For a call that finds the manifest or the pins written: an earlier one may not have synced them."""
        sync_folder(self.folder)


class _Readable(Result):
    @property
    def sealed(self) -> bool:
        return super().sealed or manifest_for_reading(self.folder) is not None

    def _stored_manifest(self) -> Mapping[str, Any]:
        return manifest_for_reading(self.folder) or super()._stored_manifest()


def results_in(store: Path) -> Iterator[Result]:
    """Purged ones too. One that is purged and still has a folder comes twice."""
    for path in (store / "results").iterdir():
        with suppress(ValueError):
            yield Result(store, UUID(path.name.removesuffix(".purged")))


def open_store(folder: Path) -> None:
    """Lay out a new store, or check that this release can read the one that is there."""
    marker = folder / "store.json"
    if marker.exists():
        read_versioned(marker, FORMAT)
    for part in ("results", "incoming", "catalogues", "digests", "packages", "jobs"):
        make_folder(folder / part)
    if not marker.exists():
        write_versioned(marker, FORMAT, {})
