from functools import cache, partial
from uuid import UUID, uuid4

from digital_asset_store.accessions.arrivals import arrival_for, drop_arrivals, find_arrival
from digital_asset_store.accessions.assembling import assemble, examine_arrivals
from digital_asset_store.accessions.revisits import lenders_among
from digital_asset_store.calls import Call
from digital_asset_store.pins import pin
from digital_asset_store.placing import NO_SPACE
from harvestry_common.files import minding_space
from wsdl.accessions import FINDINGS_AT_A_TIME, BroughtFile, FileFindings, ImportAccount
from wsdl.mtom import Attachment
from wsdl.store_jobs import StoreJob


@cache
def _run() -> str:
    """Differs each time that the store starts."""
    return uuid4().hex


class AccessionCalls(Call):
    def save_piece(self, result: UUID, file: BroughtFile, offset: int, content: Attachment) -> int:
        held, min_free = self._kept(result), self.store.intake.min_free
        try:
            with minding_space(NO_SPACE):
                return arrival_for(held, file, min_free).append(file, offset, content.blocks)
        finally:
            # A purge does not wait for a piece.
            if held.purged:
                drop_arrivals(held)

    def start_examining(self, key: UUID, result: UUID, earlier: list[UUID]) -> StoreJob:
        work = partial(examine_arrivals, self._kept(result), earlier, self.store.intake.min_free, _run())
        return self.store.jobs.start(key, result, work)

    def list_findings(self, result: UUID, numbers: list[int]) -> list[FileFindings]:
        held = self._kept(result)
        arrivals = (find_arrival(held, number) for number in numbers[:FINDINGS_AT_A_TIME])
        return [examined.findings for each in arrivals if each and (examined := each.examined())]

    def start_assembling(
        self, key: UUID, result: UUID, account: ImportAccount, earlier: list[UUID]
    ) -> StoreJob:
        held, intake = self._kept(result), self.store.intake
        if not held.sealed:
            lenders = [each.id for each in lenders_among(map(held.other, earlier))]
            with intake.naming, minding_space(NO_SPACE):
                held.require_kept()
                pin(held, lenders)
        return self.store.jobs.start(key, result, partial(assemble, held, account, intake.min_free))
