"""Taking files in and sealing results. A file is acknowledged only when it is whole, checked and synced."""

import hashlib
import os
import re
import shutil
import threading
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from digital_asset_store.results import Result
from harvestry_common import wording
from harvestry_common.errors import ChecksumMismatch, Conflict, Invalid, NoSpace, WrongOffset
from harvestry_common.files import lock, make_folder, minding_space, rename_durably
from wsdl.asset_store import Holding, ResultSummary, StoredFile


class Intake:
    def __init__(self, folder: Path, min_free: int) -> None:
        self._folder = folder
        self._min_free = min_free
        # Naming a file and sealing its result exclude each other. Receiving bytes needs no lock.
        self._naming = threading.Lock()

    def offer(self, result: Result, file: StoredFile) -> Holding:
        if file.size < 0 or not re.fullmatch("[0-9a-f]{64}", file.sha256):
            raise Invalid("Give a file's size in bytes, and its SHA-256 as 64 lower-case hexadecimal digits.")
        if self._home_for(result, file) is None:
            return Holding(stored=True, offset=file.size)
        partial = self._partial_path(result, file)
        offset = partial.stat().st_size if partial.exists() else 0
        free = shutil.disk_usage(self._folder).free
        if free - (file.size - offset) < self._min_free:
            raise NoSpace(
                f"The store is out of space: it has {wording.size(free)} free, keeps "
                f"{wording.size(self._min_free)} in reserve, and needs "
                f"{wording.size(file.size - offset)} more "
                "for the next file. Free some space on its disk."
            )
        return Holding(stored=False, offset=offset)

    def save(self, result: Result, file: StoredFile, offset: int, blocks: Iterable[bytes]) -> Holding:
        """Content that stops short of the size is kept, so a caller may also send a file in pieces."""
        if (holding := self.offer(result, file)).stored:
            return holding
        partial = self._partial_path(result, file)
        with (
            self._minding_space(),
            lock(partial, f"{file.name} is being received already. Try again shortly."),
        ):
            received, sha256 = _append(partial, file, offset, blocks)
            if received < file.size:
                return Holding(stored=False, offset=received)
            if sha256 != file.sha256:
                partial.unlink()
                raise ChecksumMismatch(f"{file.name} arrived with the wrong SHA-256. Send it again from 0.")
            with self._naming:
                if home := self._home_for(result, file):
                    home.record_checksum(file)
                    make_folder(home.path(file.name).parent)
                    partial.chmod(partial.stat().st_mode & 0o444)
                    rename_durably(partial, home.path(file.name))
                else:
                    partial.unlink()
        return Holding(stored=True, offset=file.size)

    def seal(self, result: Result, files: list[StoredFile]) -> ResultSummary:
        with self._naming, self._minding_space():
            missing = [file.name for file in files if self._home_for(result, file) is not None]
            if missing:
                raise Conflict(f"Save these files before sealing: {', '.join(missing[:10])}.")
            while result.sealed and result.further.folder.exists():
                result = result.further
            if not result.sealed:
                result.write_manifest(partial=False)
        return result.summary()

    def seal_partial(self, result: Result) -> ResultSummary:
        with self._naming, self._minding_space():
            if not result.sealed:
                result.write_manifest(partial=True)
        return result.summary()

    def _home_for(self, result: Result, file: StoredFile) -> Result | None:
        """The result that the file belongs in, or None if it is stored already."""
        while (held := result.file(file.name)) is None:
            if not result.sealed:
                return result
            if not result.manifest().partial:
                raise Conflict(f"The result {result.id} is sealed, and takes no more files.")
            result = result.further
        if held != file:
            raise Conflict(
                f"The result holds another file called {file.name}, and stored files never change."
            )
        return None

    def _partial_path(self, result: Result, file: StoredFile) -> Path:
        key = hashlib.sha256(repr((file.name, file.size, file.sha256)).encode()).hexdigest()[:32]
        return self._folder / "incoming" / f"{result.id}.{key}.part"

    def _minding_space(self) -> AbstractContextManager[None]:
        return minding_space("The store is out of space. Free some space on its disk.")


def _append(partial: Path, file: StoredFile, offset: int, blocks: Iterable[bytes]) -> tuple[int, str]:
    with partial.open("a+b") as out:
        received = out.tell()
        if offset != received:
            raise WrongOffset(f"The store has {received} bytes of {file.name}. Send the rest from there.")
        out.seek(0)
        digest = hashlib.file_digest(out, "sha256")
        for block in blocks:
            received += len(block)
            if received > file.size:
                partial.unlink()
                raise Invalid(f"{file.name} is longer than the {file.size} bytes announced.")
            digest.update(block)
            out.write(block)
        out.flush()
        os.fsync(out.fileno())
    return received, digest.hexdigest()
