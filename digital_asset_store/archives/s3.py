"""An archive that is a bucket: one bag per result, under the result's id."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

from digital_asset_store.archives.adapting import checked_blocks, refuse_destination, resuming
from digital_asset_store.packaging import Package, PackageFile
from digital_asset_store.s3 import Bucket, S3Object, S3Options
from digital_asset_store.settings import read_options
from harvestry_common.errors import Conflict, NotFound
from wsdl.mtom import Attachment

# A bucket has no rename. Without this file the objects are no bag, so it is put last.
_DECLARATION = "bagit.txt"


class S3Archive:
    def __init__(self, options: Mapping[str, Any], store: Path) -> None:
        self._bucket = Bucket(read_options(S3Options, "archive", options))

    def deposit(self, package: Package, destination: str | None) -> str:
        refuse_destination(destination)
        # First, as some servers would make a bucket that is missing, wherever a typing mistake led.
        present = set(self._bucket.keys(f"{package.id}/"))
        files = {f"{package.id}/{file.path}": file for file in package.files}
        address = self._bucket.address(f"{package.id}/")
        lacking = [key for key, file in files.items() if key not in present or not self._holds(key, file)]
        if lacking and f"{package.id}/{_DECLARATION}" in present:
            raise Conflict(
                f"{address} exists, but its {files[lacking[0]].path} is not this package's. "
                "Move it away, then retry."
            )
        if lacking:
            # Left by half a deposit of an earlier package of this result.
            for key in present - files.keys():
                self._bucket.delete(key)
        for key in sorted(lacking, key=lambda each: files[each].path == _DECLARATION):
            self._bucket.put(key, checked_blocks(files[key]), files[key].size, files[key].sha256)
        return address

    def receipt(self, package: UUID, manifest_sha256: str) -> str:
        raise NotFound("A bucket gives its receipt with the deposit.")

    def fetch(self, package: UUID, identifier: str, path: str) -> Attachment:
        key = f"{package}/{path}"
        if (found := self._bucket.find(key)) is None:
            self._bucket.check()
            raise NotFound(f"There is no object {self._bucket.address(key)}.")
        return Attachment(resuming(self._bucket.blocks(key), partial(self._bucket.blocks, key)), found.size)

    def _holds(self, key: str, file: PackageFile) -> bool:
        return self._bucket.find(key) == S3Object(file.size, file.sha256)
