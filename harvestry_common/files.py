"""Writing files so that a crash leaves the old content or the new, and the versions of stored formats."""

import errno
import fcntl
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from harvestry_common.errors import Busy, FormatTooNew, Invalid, Malformed, NoSpace

BLOCK = 256 * 1024


def sync_file(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_found_folder(folder: Path) -> None:
    """Of one that may be someone else's, or read-only."""
    try:
        sync_folder(folder)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS, errno.EINVAL):
            raise


def make_folder(folder: Path) -> None:
    """Make a folder and its parents so that their names survive a power cut."""
    if folder.is_file():
        raise Invalid(f"{folder} is a file, where a folder is needed. Move it, or name another folder.")
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)
    else:
        # Whoever made it may have died before syncing it.
        sync_found_folder(folder.parent)


def sync_part(file: IO[bytes], path: Path) -> None:
    """Of a file that a later try would go on with.

    A failed sync is reported only once, and what it lost can still be read from memory. So the file goes.
    """
    file.flush()
    try:
        os.fsync(file.fileno())
    except OSError:
        path.unlink(missing_ok=True)
        raise


def rename_durably(source: Path, target: Path) -> None:
    source.replace(target)
    sync_folder(target.parent)


def draft_of(path: Path) -> Path:
    """A temporary name, which `leavings.remove_drafts` knows if a killed process leaves it."""
    return path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")


@contextmanager
def replacing(path: Path, *, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Write under a temporary name, which becomes `path` only if the block ends well."""
    temporary = draft_of(path)
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        rename_durably(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def write_durably(path: Path, content: bytes, *, mode: int = 0o666) -> None:
    with replacing(path, mode=mode) as file:
        file.write(content)


def check_format(found: object, known: int, what: object) -> None:
    if isinstance(found, int) and found > known:
        raise FormatTooNew(
            f"{what} is in format {found}, and this Harvestry reads formats up to {known}. Upgrade Harvestry."
        )


def write_versioned(path: Path, version: int, content: Mapping[str, Any], *, mode: int = 0o666) -> None:
    write_durably(path, json.dumps({"format": version, **content}, indent=1).encode(), mode=mode)


def read_versioned(path: Path, known: int) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        if not isinstance(content, dict) or not isinstance(content.get("format"), int):
            raise ValueError("it names no format")
    except ValueError as error:
        raise Malformed(f"{path} is damaged ({error}). Restore it from a backup.") from None
    check_format(content.pop("format"), known, path)
    return content


def lock(path: Path, refusal: str) -> IO[bytes]:
    """Hold `path` against everyone else until the returned file is closed or the process ends."""
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise Busy(refusal) from None
    return file


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def blocks_of(path: Path, offset: int, length: int) -> Iterator[bytes]:
    with path.open("rb", buffering=0) as file:
        file.seek(offset)
        while length > 0 and (block := file.read(min(BLOCK, length))):
            length -= len(block)
            yield block


@contextmanager
def minding_space(refusal: str) -> Iterator[None]:
    """A full disk is a reason to wait, not a failure."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise NoSpace(refusal) from error
        raise
