"""A replica in a folder. It is laid out like a store's, so that it can be promoted where it lies."""

import errno
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import disk_usage, rmtree
from typing import IO, Any
from uuid import UUID

from pydantic import BaseModel, ByteSize, ConfigDict

from digital_asset_store.attic import discard, in_attic, keep_in_attic
from digital_asset_store.incoming import size_of
from digital_asset_store.replicas import MANIFEST, PINS, Source
from digital_asset_store.replicas.labels import LABEL, PRIMARY_LABEL, read_label, write_label
from digital_asset_store.replicas.reading import DECAY, check_copy_name, examine_path, mismatch, read_range
from digital_asset_store.settings import read_options
from harvestry_common import wording
from harvestry_common.amounts import Size
from harvestry_common.errors import (
    BadSetting,
    Busy,
    ChecksumMismatch,
    Invalid,
    NoSpace,
    NotFound,
    Unavailable,
    WrongOffset,
)
from harvestry_common.files import (
    lock,
    make_folder,
    rename_durably,
    sha256_of,
    sync_folder,
    sync_part,
    write_durably,
)
from wsdl.asset_store import Purged, StoredFile
from wsdl.auditing import SetAside
from wsdl.replica_store import Listed, Offer
from wsdl.replicating import Label, Standing

_COPIES = (MANIFEST, PINS, "warcs/[!.]*", "indexes/[!.]*", "logs/[!.]*", "reports/[!.]*")


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    folder: Path
    min_free: Size = ByteSize(200 * 10**6)


class DiskReplica:
    holds_bytes = True
    _shelf = "results"

    def __init__(self, name: str, options: Mapping[str, Any], store: Path | None) -> None:
        """Without a `store`, it is the folder of a store that acts as a replica."""
        given = read_options(_Options, f"replicas.{name}", options)
        self.name, self.min_free = name, int(given.min_free)
        self.folder = Path(os.path.normpath((store or Path()).absolute() / given.folder))
        if store and self.folder.resolve().is_relative_to(store.resolve()):
            raise BadSetting(f"The replica {name} cannot lie in the store's own folder. Give it another.")

    def label(self) -> Label | None:
        with self._minding_the_disk():
            return read_label(self.folder / PRIMARY_LABEL) or read_label(self.folder / LABEL)

    def set_label(self, label: Label) -> None:
        with self._minding_the_disk():
            if any((self.folder / marker).exists() for marker in ("store.json", "volume.json")):
                raise Unavailable(
                    f"The replica {self.name} cannot use {self.folder}, where a store keeps its own files. "
                    "Give it an empty folder."
                )
            if not self.folder.parent.is_dir():
                # Or a slip in the path would put the copies on the system's disk.
                raise Unavailable(
                    f"The replica {self.name} cannot use {self.folder}: there is no {self.folder.parent}. "
                    "Mount its disk, or correct the setting folder."
                )
            make_folder(self.folder / self._shelf)
            write_label(self.folder / LABEL, label)

    def put(self, result: UUID, file: StoredFile, source: Source) -> None:
        offer = self.offer(result, file)
        if offer.has_one and self.examine(result, file.name) == file:
            return
        if offer.offset:
            # What an earlier try left may be the bad part.
            with suppress(ChecksumMismatch):
                if self.save(result, file, offer.offset, source(offer.offset)):
                    return
        if not self.save(result, file, 0, source(0)):
            self._part(result, file).unlink(missing_ok=True)
            raise mismatch(file)

    def offer(self, result: UUID, file: StoredFile) -> Offer:
        self._require_wanted(result)
        path = self._path(result, file.name)
        with self._at_hand():
            offset = self._settled_size(self._part(result, file), file)
            if self._size(path) == file.size:
                # The call that named it may not have got as far as this.
                sync_folder(path.parent)
                return Offer(has_one=True, offset=offset)
            free = disk_usage(self.folder).free
        if free - (file.size - offset if self.holds_bytes else 0) < self.min_free:
            raise NoSpace(
                f"The replica {self.name} is out of space: it has {wording.size(free)} free and keeps "
                f"{wording.size(self.min_free)} in reserve. Free some space on its disk."
            )
        return Offer(has_one=False, offset=offset)

    def _settled_size(self, part: Path, file: StoredFile) -> int:
        """A transfer that its sender has given up may still be writing what it was sent."""
        if not part.exists():
            return 0
        with self._locked(part, file):
            return size_of(part)

    def _locked(self, part: Path, file: StoredFile) -> IO[bytes]:
        return lock(part, f"The replica {self.name} is receiving {file.name} already.")

    def save(self, result: UUID, file: StoredFile, offset: int, blocks: Iterable[bytes]) -> bool:
        """Content that stops short is kept, for the next call to go on from. An offset of 0 starts afresh."""
        part = self._part(result, file)
        with self._at_hand():
            make_folder(part.parent)
            out = self._locked(part, file)
        with self._minding_the_disk(), out:
            if not (part.exists() and os.path.samestat(part.stat(), os.fstat(out.fileno()))):
                raise Busy(f"The replica {self.name} has just received {file.name}. Ask again.")
            if offset == 0:
                out.truncate(0)
            if offset != (size := size_of(part)):
                raise WrongOffset(f"The replica has {size} bytes of {file.name}. Send the rest from there.")
            digest = hashlib.sha256() if offset == 0 else None
            for block in blocks:
                if (size := size + len(block)) > file.size:
                    part.unlink()
                    raise mismatch(file)
                if digest:
                    digest.update(block)
                out.write(block)
            sync_part(out, part)
            if size < file.size:
                return False
            if (digest.hexdigest() if digest else sha256_of(part)) != file.sha256:
                part.unlink()
                raise mismatch(file)
            self._name(part, result, file.name)
        return True

    def _name(self, part: Path, result: UUID, name: str) -> None:
        path = self._path(result, name)
        if path.exists():
            keep_in_attic(self.folder, result, name, path)
        if name == MANIFEST:
            # It comes last, so these are of no more use, and may hold what has since been erased.
            for unfinished in set(self.folder.glob(f"arriving/{result}.*")) - {part}:
                unfinished.unlink(missing_ok=True)
        make_folder(path.parent)
        rename_durably(part, path)
        try:
            # Asked afterwards: a purge marks first, and so either finds this file or is found here.
            self._require_wanted(result)
        except Purged:
            self.remove(result, name)
            raise
        path.chmod(path.stat().st_mode & 0o444)

    def read(self, result: UUID, name: str, offset: int = 0, length: int | None = None) -> Iterator[bytes]:
        with self._at_hand():
            try:
                return self._minded(read_range(self._path(result, name), offset, length))
            except FileNotFoundError:
                raise NotFound(f"The replica {self.name} has no {name} of the result {result}.") from None

    def _minded(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        with self._minding_the_disk():
            yield from blocks

    def examine(self, result: UUID, name: str, rate: int = 0) -> StoredFile | None:
        with self._at_hand():
            try:
                return examine_path(self._path(result, name), name, rate)
            except OSError as error:
                if error.errno not in DECAY or not self.label():
                    raise
                # The disk answers, but not for this file: the copy is damaged, and has no checksum.
                return StoredFile(name, 0, "")

    def attic(self, after: str) -> Iterator[SetAside]:
        with self._at_hand():
            yield from in_attic(self.folder, after)

    def discard(self, key: str) -> None:
        with self._at_hand():
            discard(self.folder, key)

    def files(self, result: UUID) -> dict[str, int]:
        home = self._home(result)
        with self._at_hand():
            paths = sorted(path for pattern in _COPIES for path in home.glob(pattern))
            return {path.relative_to(home).as_posix(): self._size(path) or 0 for path in paths}

    def results(self) -> Iterator[Listed]:
        with self._at_hand():
            names = {path.name for path in (self.folder / self._shelf).iterdir()}
        for name in sorted({name.removesuffix(".purged") for name in names}):
            try:
                result = UUID(name)
            except ValueError:
                continue
            yield Listed(result, self._standing(result) if f"{name}.purged" in names else Standing.KEPT)

    def mark(self, result: UUID, standing: Standing) -> None:
        marker = self._marker(result)
        with self._at_hand():
            if standing is Standing.KEPT and not marker.exists():
                return
            if standing is Standing.KEPT:
                marker.unlink(missing_ok=True)
            elif standing is Standing.LENT:
                write_durably(marker, b"lent\n")
            else:
                # Empty, so that a full disk can be purged.
                marker.write_bytes(b"")
                for part in self.folder.glob(f"arriving/{result}.*"):
                    part.unlink(missing_ok=True)
                with suppress(FileNotFoundError):
                    rmtree(self._attic(result))
                    sync_folder(self._attic(result).parent)
                # An earlier removal may have stopped short of syncing.
                for folder in (*self._home(result).glob("*/"), self._home(result)):
                    with suppress(FileNotFoundError):
                        sync_folder(folder)
            sync_folder(marker.parent)

    def remove(self, result: UUID, name: str) -> None:
        with self._at_hand():
            for path in (self._path(result, name), *self._attic(result).glob(f"*/{name}")):
                path.unlink(missing_ok=True)
                with suppress(FileNotFoundError):
                    sync_folder(path.parent)
                with suppress(OSError):
                    while path.parent.parent != self.folder:
                        path = path.parent
                        path.rmdir()

    def size(self, result: UUID, name: str) -> int | None:
        with self._at_hand():
            return self._size(self._path(result, name))

    def _size(self, path: Path) -> int | None:
        return path.stat().st_size if path.is_file() else None

    def _standing(self, result: UUID) -> Standing:
        with self._minding_the_disk():
            try:
                return Standing.LENT if self._marker(result).stat().st_size else Standing.GONE
            except FileNotFoundError:
                return Standing.KEPT

    def _require_wanted(self, result: UUID) -> None:
        if self._standing(result) is Standing.GONE:
            raise Purged(f"The result {result} was purged, so the replica takes none of its files.")

    def _home(self, result: UUID) -> Path:
        return self.folder / self._shelf / str(result)

    def _path(self, result: UUID, name: str) -> Path:
        check_copy_name(name)
        return self._home(result) / name

    def _marker(self, result: UUID) -> Path:
        return self.folder / self._shelf / f"{result}.purged"

    def _attic(self, result: UUID) -> Path:
        return self.folder / "attic" / str(result)

    def _part(self, result: UUID, file: StoredFile) -> Path:
        check_copy_name(file.name)
        if file.size < 0:
            raise Invalid("Give a file's size in bytes.")
        key = hashlib.sha256(repr((file.name, file.size, file.sha256)).encode()).hexdigest()[:32]
        return self.folder / "arriving" / f"{result}.{key}.part"

    @contextmanager
    def _at_hand(self) -> Iterator[None]:
        """Checked afterwards too, as a disk that goes away on the way makes every file seem missing."""
        with self._minding_the_disk():
            self._require_label()
            yield
            self._require_label()

    def _require_label(self) -> None:
        if not (self.folder / LABEL).exists():
            raise Unavailable(f"The replica {self.name} has no {LABEL} in {self.folder}. Is it mounted?")

    @contextmanager
    def _minding_the_disk(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise NoSpace(f"The replica {self.name} is out of space. Free some on its disk.") from error
            raise Unavailable(
                f"The replica {self.name} cannot use {self.folder}: {error.strerror}."
            ) from error
