"""Files on their way in. Their senders still have them, so dropping one loses only time."""

import hashlib
import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import UUID

from harvestry_common.errors import Busy, Invalid, WrongOffset
from harvestry_common.files import sha256_of
from wsdl.asset_store import StoredFile

ABANDONED_SECONDS = 24 * 3600


class Incoming:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._under_way: dict[Path, StoredFile] = {}

    def part_for(self, result: UUID, file: StoredFile) -> Path:
        key = hashlib.sha256(repr((file.name, file.size, file.sha256)).encode()).hexdigest()[:32]
        return self._folder / f"{result}.{key}.part"

    @contextmanager
    def receiving(self, result: UUID, file: StoredFile) -> Iterator[Path]:
        """Claims the name. A lock on the file would not do, since the file is removed and made again."""
        part = self.part_for(result, file)
        with self._lock:
            if part in self._under_way:
                raise Busy(f"{file.name[:250]} is being received already. Try again shortly.")
            self._under_way[part] = file
        try:
            yield part
        finally:
            with self._lock:
                del self._under_way[part]

    def awaited(self, *, besides: Path) -> int:
        """The bytes that uploads under way have still to bring."""
        with self._lock:
            begun = [part for part in self._under_way if part != besides and part.exists()]
            return sum(self._under_way[part].size - size_of(part) for part in begun)

    def drop_parts_of(self, result: UUID) -> None:
        with self._lock:
            for part in self._idle(f"{result}.*.part"):
                part.unlink()

    def drop_abandoned(self) -> None:
        with self._lock:
            for part in self._idle("*.part"):
                if time.time() - part.lstat().st_mtime > ABANDONED_SECONDS:
                    part.unlink()

    def _idle(self, pattern: str) -> list[Path]:
        return [part for part in self._folder.glob(pattern) if part not in self._under_way]


def size_of(part: Path) -> int:
    try:
        return part.stat().st_size
    except FileNotFoundError:
        return 0


def append(part: Path, file: StoredFile, offset: int, blocks: Iterable[bytes]) -> str | None:
    """Returns the SHA-256 once the part has the file's size."""
    received = size_of(part)
    if offset != received:
        raise WrongOffset(f"The store has {received} bytes of {file.name}. Send the rest from there.")
    # A file that comes in pieces is read back once at the end, not at every piece.
    digest = hashlib.sha256() if offset == 0 else None
    with part.open("ab") as out:
        for block in blocks:
            received += len(block)
            if received > file.size:
                part.unlink()
                raise Invalid(f"{file.name} is longer than the {file.size} bytes announced.")
            if digest:
                digest.update(block)
            out.write(block)
        out.flush()
        os.fsync(out.fileno())
    if received < file.size:
        return None
    return digest.hexdigest() if digest else sha256_of(part)
