"""Whole files to and from the store: checked by SHA-256, and resumed when called again after a break."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from harvestry_common.errors import ChecksumMismatch, Invalid
from harvestry_common.files import rename_durably, sha256_of
from wsdl.asset_store import FILES_PER_PAGE, AssetStore, FileContent, StoredFile
from wsdl.mtom import Attachment


def describe(path: Path, name: str) -> StoredFile:
    return StoredFile(name, path.stat().st_size, sha256_of(path))


def upload(store: AssetStore, result: UUID, file: StoredFile, path: Path) -> None:
    """Returns only when the store has acknowledged the file."""
    holding = store.offer_file(result, file)
    while not holding.stored:
        rest = Attachment.of_file(path, holding.offset, file.size - holding.offset)
        holding = store.save_file(result, file, holding.offset, rest)


def download(store: AssetStore, result: UUID, name: str, path: Path) -> StoredFile:
    return _download(lambda offset: store.fetch_file(result, name, offset, None), path)


def download_digests(store: AssetStore, result: UUID, path: Path) -> StoredFile:
    return _download(lambda offset: store.fetch_digests(result, offset), path)


def _download(fetch_from: Callable[[int], FileContent], path: Path) -> StoredFile:
    partial = path.with_name(f"{path.name}.part")
    if partial.exists():
        # What an earlier download left may be too long for this file, or the beginning of another.
        with suppress(Invalid):
            return _download_rest(fetch_from(partial.stat().st_size), partial, path)
        partial.unlink(missing_ok=True)
    return _download_rest(fetch_from(0), partial, path)


def _download_rest(fetched: FileContent, partial: Path, path: Path) -> StoredFile:
    with partial.open("a+b") as out:
        out.seek(0)
        digest = hashlib.file_digest(out, "sha256")
        for block in fetched.content.blocks:
            digest.update(block)
            out.write(block)
        out.flush()
        os.fsync(out.fileno())
    if digest.hexdigest() != fetched.file.sha256:
        partial.unlink()
        raise ChecksumMismatch(f"{fetched.file.name} arrived with the wrong SHA-256. Download it again.")
    rename_durably(partial, path)
    return fetched.file


def all_files(store: AssetStore, result: UUID) -> Iterator[StoredFile]:
    page = store.list_files(result, None)
    yield from page
    while len(page) == FILES_PER_PAGE:
        page = store.list_files(result, page[-1].name)
        yield from page
