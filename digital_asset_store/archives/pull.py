"""An outside archive that comes for its packages, through `asset_store` and under a grant."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from uuid import UUID

from pydantic import BaseModel, ConfigDict

from digital_asset_store.archives.adapting import refuse_destination
from digital_asset_store.archives.ledger import opened
from digital_asset_store.archives.outgoing import drop_outgoing
from digital_asset_store.packaging import Package
from digital_asset_store.results import Result
from digital_asset_store.settings import read_options
from harvestry_common.errors import Conflict, Unavailable
from wsdl.mtom import Attachment


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid")


class PullingArchive:
    def __init__(self, options: Mapping[str, Any], store: Path) -> None:
        read_options(_Options, "archive", options)
        self._store = store

    def deposit(self, package: Package, destination: str | None) -> None:
        """The core offers every package that is deposited, with any adapter."""
        refuse_destination(destination)

    def receipt(self, package: UUID, manifest_sha256: str) -> str:
        with opened(self._store) as ledger:
            if identifier := ledger.receipts(package).get(manifest_sha256):
                return identifier
        raise Unavailable(
            "The package waits for an outside archive to pull it and give its receipt. "
            "Preservation, Outside archives shows which have a grant."
        )

    def fetch(self, package: UUID, identifier: str, path: str) -> Attachment:
        raise Conflict(
            f"An archive that pulls cannot be called. Ask it for the bag {identifier}, put that on the "
            "store's machine, and restore it with `harvestry archive restore --from FOLDER`."
        )

    def recall(self, package: UUID) -> bool:
        """False if the receipt came first."""
        with opened(self._store, writing=True) as ledger:
            if ledger.receipts(package):
                return False
            ledger.drop(package)
        drop_outgoing(Result(self._store, package))
        return True
