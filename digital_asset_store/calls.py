"""What every part of the `asset_store` contract has to hand, and who may ask for what."""

from dataclasses import dataclass, field
from pathlib import Path
from uuid import UUID

from digital_asset_store.archives import Archive
from digital_asset_store.batch.runs import Batches
from digital_asset_store.intake import Intake
from digital_asset_store.jobs import Jobs
from digital_asset_store.replicas.configured import Replicas
from digital_asset_store.replicas.watching import ReplicaWatch
from digital_asset_store.results import Result
from digital_asset_store.settings import StoreSettings
from harvestry_common.errors import Forbidden
from harvestry_common.keys import Accepted
from wsdl.exporting import Viewers


@dataclass(frozen=True)
class Premises:
    folder: Path
    secret: Accepted
    intake: Intake
    jobs: Jobs
    batches: Batches = field(default_factory=Batches, kw_only=True)
    archive: Archive
    viewers: Viewers = field(default_factory=Viewers)
    replicas: Replicas = field(default_factory=Replicas)
    replica_watch: ReplicaWatch | None = None
    settings: StoreSettings | None = field(default=None, kw_only=True, repr=False)


@dataclass(frozen=True)
class Call:
    store: Premises
    ticket_for: UUID | None
    """None for the core, which may do anything."""

    def _writable(self, result: UUID) -> Result:
        if self.ticket_for not in (None, result):
            raise Forbidden("This ticket is for another result.")
        return Result(self.store.folder, result)

    def _for_core(self, result: UUID) -> Result:
        self._require_core()
        return Result(self.store.folder, result)

    def _kept(self, result: UUID) -> Result:
        held = self._for_core(result)
        held.require_kept()
        return held

    def _require_core(self) -> None:
        if self.ticket_for is not None:
            raise Forbidden("A ticket only fetches its digest file, saves files to its result and seals it.")
