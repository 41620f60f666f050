"""What the archive adapters have in common."""

import hashlib
from collections.abc import Callable, Iterable, Iterator

from digital_asset_store.packaging import Package, PackageFile
from harvestry_common.errors import ChecksumMismatch, Invalid, Unavailable
from harvestry_common.files import blocks_of
from wsdl.digital_archive import MANIFEST


def refuse_destination(destination: str | None) -> None:
    if destination:
        raise Invalid(
            f"The store cannot deposit in {destination}: only the adapter filesystem takes a folder. "
            "Withdraw the submission, and submit it without one."
        )


def manifest_of(package: Package) -> PackageFile:
    return next(file for file in package.files if file.path == MANIFEST)


def require_present(file: PackageFile) -> None:
    if not file.source.exists():
        raise damaged(file, "is missing")


def checked_blocks(file: PackageFile) -> Iterator[bytes]:
    require_present(file)
    digest = hashlib.sha256()
    for block in blocks_of(file.source, 0, file.size):
        digest.update(block)
        yield block
    if digest.hexdigest() != file.sha256:
        raise damaged(file)


def resuming(blocks: Iterable[bytes], rest_from: Callable[[int], Iterable[bytes]]) -> Iterator[bytes]:
    """A broken line costs no more than a new request, for as long as each brings something."""
    offset = 0
    while True:
        began_at = offset
        try:
            for block in blocks:
                offset += len(block)
                yield block
            return
        except Unavailable:
            if offset == began_at:
                raise
        blocks = rest_from(offset)


def damaged(file: PackageFile, how: str = "has changed since it was stored") -> ChecksumMismatch:
    return ChecksumMismatch(
        f"{file.source} {how}, so nothing was deposited. Restore it from a backup, then retry."
    )
