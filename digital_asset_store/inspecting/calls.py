from functools import partial
from uuid import UUID

from digital_asset_store.calls import Call
from digital_asset_store.inspecting.building import inspect
from digital_asset_store.inspecting.inspection import inspection_of
from harvestry_common.errors import Invalid
from wsdl.asset_store import StoreJob
from wsdl.inspecting import GAPS_AT_A_TIME, Gaps, InspectedPages, Survey

_FURTHEST = 10**12


class InspectingCalls(Call):
    def start_inspecting(self, key: UUID, result: UUID) -> StoreJob:
        # A subject of its own, so that packaging need not wait for it.
        return self.store.jobs.start(key, (result, "inspect"), partial(inspect, self._kept(result)))

    def list_pages(self, result: UUID, text: str, offset: int) -> InspectedPages:
        with inspection_of(self._kept(result)) as (inspection, _):
            return inspection.pages(text, _checked(offset))

    def list_gaps(self, result: UUID, page: str, offset: int, count: int | None = None) -> Gaps:
        count = GAPS_AT_A_TIME if count is None else min(max(count, 0), GAPS_AT_A_TIME)
        with inspection_of(self._kept(result)) as (inspection, catalogue):
            return inspection.gaps(page, _checked(offset), count, catalogue)

    def survey_result(self, result: UUID) -> Survey:
        with inspection_of(self._kept(result)) as (inspection, _):
            return inspection.survey()


def _checked(offset: int) -> int:
    if offset < 0:
        raise Invalid("An offset counts from the start of the list. Give 0 or more.")
    return min(offset, _FURTHEST)
