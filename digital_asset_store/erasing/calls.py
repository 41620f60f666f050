"""The `Erasing` operations."""

from functools import partial
from uuid import UUID

from digital_asset_store.backups.holds import require_no_backup
from digital_asset_store.calls import Call
from digital_asset_store.erasing import register
from digital_asset_store.erasing.clearing import clear
from digital_asset_store.erasing.derived import with_dependants
from digital_asset_store.erasing.finding import survey
from digital_asset_store.erasing.rewriting import erase
from digital_asset_store.erasing.tombstones import next_manifest_path
from digital_asset_store.placing import NO_SPACE
from harvestry_common.errors import TooLarge
from harvestry_common.files import minding_space
from wsdl.erasing import CAPTURES, ERASED, RESULTS_AT_A_TIME, SURVEY, Sought, attached, detached
from wsdl.mtom import Attachment
from wsdl.store_jobs import StoreJob


class ErasingCalls(Call):
    def find_captures(self, sought: Sought, results: list[UUID]) -> Attachment:
        self._require_core()
        if len(results) > RESULTS_AT_A_TIME:
            raise TooLarge(f"Ask about {RESULTS_AT_A_TIME} results at a time.")
        return attached(SURVEY, survey(self.store.folder, sought, results))

    def note_erasure(self, erasure: UUID, captures: Attachment) -> None:
        self._require_core()
        with minding_space(NO_SPACE):
            register.note(self.store.folder, erasure, detached(CAPTURES, captures))

    def start_erasing(self, key: UUID, erasure: UUID, result: UUID, manifest_sha256: str) -> StoreJob:
        held = self._for_core(result)
        register.require_noted(self.store.folder, erasure)
        # One that is decided must be finished, for a backup too.
        if not next_manifest_path(held).exists():
            require_no_backup(held.store)
        # With the result as its subject, it never runs beside a repair, a purge or a deposit of it.
        work = partial(erase, held, erasure, manifest_sha256, self.store.intake.min_free)
        return self.store.jobs.start(key, result, work)

    def start_clearing(self, key: UUID, erasure: UUID, erased: Attachment) -> StoreJob:
        self._require_core()
        results, captures = detached(ERASED, erased)
        # An export that began before the erasure must end first, or its file would come after the clearing.
        with self.store.jobs.kept_from({each.id for each in with_dependants(map(self._for_core, results))}):
            work = partial(clear, self.store.folder, erasure, results, captures)
        return self.store.jobs.start(key, "an erasure's indexes", work)
