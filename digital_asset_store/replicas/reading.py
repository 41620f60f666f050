"""Bytes on their way to and from a copy."""

import errno
import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

from digital_asset_store.manifests import check_name
from digital_asset_store.replicas import MANIFEST, PINS
from harvestry_common.errors import ChecksumMismatch
from harvestry_common.files import BLOCK, sync_found_folder
from wsdl.asset_store import StoredFile

UNSYNCED_SECONDS = 600
DECAY = (errno.EIO, errno.EBADMSG, getattr(errno, "EUCLEAN", errno.EIO))
"""How a file system says that a file's blocks, or its own notes of them, are bad."""


def check_copy_name(name: str) -> None:
    if name not in (MANIFEST, PINS):
        check_name(name)


def read_range(path: Path, offset: int = 0, length: int | None = None) -> Iterator[bytes]:
    """Opens the file at once, so that the call itself fails if it is missing."""
    file = path.open("rb", buffering=0)
    file.seek(offset)
    return blocks_then_close(file, length)


def blocks_then_close(file: IO[bytes], length: int | None) -> Iterator[bytes]:
    with file:
        while length != 0 and (block := file.read(BLOCK if length is None else min(BLOCK, length))):
            length = length and length - len(block)
            yield block


def measure(name: str, blocks: Iterable[bytes], rate: int = 0) -> StoredFile:
    digest, size, began = hashlib.sha256(), 0, time.monotonic()
    for block in blocks:
        digest.update(block)
        size += len(block)
        if rate and (ahead := size / rate - (time.monotonic() - began)) > 0:
            time.sleep(ahead)
    return StoredFile(name, size, digest.hexdigest())


def examine_path(path: Path, name: str, rate: int = 0) -> StoredFile | None:
    try:
        file = path.open("rb", buffering=0)
    except (FileNotFoundError, NotADirectoryError):
        return None
    with file:
        if time.time() - os.fstat(file.fileno()).st_ctime < UNSYNCED_SECONDS:
            # Whoever named it may have died before syncing the name, and this look will vouch for it.
            for folder in {path.parent, path.resolve().parent}:
                sync_found_folder(folder)
        # Or a recent file would be read from memory, whatever the disk holds.
        _advise(file, "POSIX_FADV_DONTNEED")
        _advise(file, "POSIX_FADV_SEQUENTIAL")
        try:
            return measure(name, iter(partial(file.read, BLOCK), b""), rate)
        finally:
            # An audit should not crowd out what readers use.
            _advise(file, "POSIX_FADV_DONTNEED")


def _advise(file: IO[bytes], advice: str) -> None:
    """Not every system has the call."""
    with suppress(AttributeError, OSError):
        os.posix_fadvise(file.fileno(), 0, 0, getattr(os, advice))


def verified(file: StoredFile, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Fails at the end, unless the blocks were the whole file."""
    digest, size = hashlib.sha256(), 0
    for block in blocks:
        digest.update(block)
        size += len(block)
        if size > file.size:
            break
        yield block
    if (size, digest.hexdigest()) != (file.size, file.sha256):
        raise mismatch(file)


def mismatch(file: StoredFile) -> ChecksumMismatch:
    return ChecksumMismatch(
        f"The bytes given for {file.name} do not have the size and SHA-256 that it was stored with, "
        "so no copy was made. Audit the result, which repairs it from a good copy."
    )
