"""An outside archive that serves the `digital_archive` contract."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

from pydantic import BaseModel, ConfigDict, SecretStr

from digital_asset_store.archives.adapting import (
    damaged,
    manifest_of,
    refuse_destination,
    require_present,
    resuming,
)
from digital_asset_store.packaging import Package, PackageFile
from digital_asset_store.settings import read_options
from harvestry_common.errors import ChecksumMismatch, Conflict, NotFound, Unavailable, WrongOffset
from harvestry_common.files import sha256_of
from harvestry_common.settings import ServiceUrl
from wsdl.client import connect
from wsdl.digital_archive import DIGITAL_ARCHIVE, BagFile, DepositStatus, DigitalArchive, Receipt
from wsdl.mtom import Attachment


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: ServiceUrl
    name: str = "harvestry"
    secret: SecretStr
    authority: Path | None = None


class SoapArchive:
    def __init__(self, options: Mapping[str, Any], store: Path) -> None:
        self._options = read_options(_Options, "archive", options)

    def deposit(self, package: Package, destination: str | None) -> str | None:
        refuse_destination(destination)
        archive, checksum = self._connect(600), manifest_of(package).sha256
        receipt = archive.open_deposit(package.id, checksum)
        if receipt.status is DepositStatus.OPEN:
            for file in package.files:
                _send(archive, package.id, file)
            receipt = archive.close_deposit(package.id)
        return _identifier_in(receipt, checksum)

    def receipt(self, package: UUID, manifest_sha256: str) -> str | None:
        return _identifier_in(self._connect(10).get_receipt(package), manifest_sha256)

    def fetch(self, package: UUID, identifier: str, path: str) -> Attachment:
        fetch = partial(self._connect(600).fetch_file, package, path)
        first = fetch(0, None)
        blocks = resuming(first.content.blocks, lambda offset: fetch(offset, None).content.blocks)
        return Attachment(blocks, first.file.size)

    def _connect(self, patience: float) -> DigitalArchive:
        given = self._options
        url, secret = given.url.removesuffix(DIGITAL_ARCHIVE.path), given.secret.get_secret_value()
        return connect(DIGITAL_ARCHIVE, url, given.name, secret, authority=given.authority, patience=patience)


def _send(archive: DigitalArchive, package: UUID, file: PackageFile) -> None:
    about = BagFile(file.path, file.size, file.sha256)
    arrival = archive.offer_file(package, about)
    while not arrival.whole:
        require_present(file)
        if file.source.stat().st_size < file.size:
            raise damaged(file)
        offset = arrival.offset
        try:
            arrival = archive.save_file(
                package, about, offset, Attachment.of_file(file.source, offset, file.size - offset)
            )
        except WrongOffset as error:
            raise Unavailable(str(error)) from None
        except ChecksumMismatch:
            if sha256_of(file.source) != file.sha256:
                raise damaged(file) from None
            raise
        if not arrival.whole and arrival.offset <= offset:
            raise Conflict(f"The archive keeps nothing of {file.path}. Ask its operators why, then retry.")


def _identifier_in(receipt: Receipt, manifest_sha256: str) -> str | None:
    if receipt.status in (DepositStatus.UNKNOWN, DepositStatus.OPEN):
        raise NotFound("The archive does not have the whole package, so it is sent again.")
    if receipt.status is DepositStatus.REJECTED:
        raise Conflict(f"The archive rejected the package. {receipt.message[:3000]}")
    if receipt.manifest_sha256.lower() != manifest_sha256:
        raise Conflict("The archive has another package under this result's id. Have it removed, then retry.")
    if receipt.status is DepositStatus.CHECKING:
        return None
    if not receipt.identifier.strip():
        raise Conflict("The archive's receipt has no identifier. Ask its operators why, then retry.")
    return receipt.identifier.strip()
