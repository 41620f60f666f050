from collections.abc import Callable
from functools import partial
from itertools import islice
from uuid import UUID

from digital_asset_store.backups.holds import require_no_backup
from digital_asset_store.calls import Call
from digital_asset_store.fixity import notes
from digital_asset_store.fixity.auditing import audit
from digital_asset_store.fixity.mending import mend
from digital_asset_store.fixity.places import Places, Primary
from digital_asset_store.fixity.reporting import Reported, reporting
from digital_asset_store.jobs import error_of
from harvestry_common.errors import Busy, Invalid
from wsdl.asset_store import JobStatus
from wsdl.auditing import ATTIC_PER_PAGE, PRIMARY, AuditOrder, FixityReport, MendOrder, SetAside, SuspectFile


class AuditingCalls(Call):
    def start_audit(self, key: UUID, order: AuditOrder) -> FixityReport:
        places = self._places()
        if order.rate < 0 or order.seconds < 0:
            raise Invalid("An audit's rate and seconds cannot be negative.")
        if order.place != PRIMARY:
            places.replicas.named(order.place)
        # Long audits take turns in one place. So the rate holds for all, and inspections have the other.
        return self._start(key, ("audit", order.urgent), partial(audit, places, order))

    def start_mending(self, key: UUID, order: MendOrder) -> FixityReport:
        # With the result as its subject, it keeps a purge waiting.
        return self._start(key, order.result.result, partial(mend, self._places(), order))

    def get_fixity_report(self, key: UUID) -> FixityReport:
        self._require_core()
        job = self.store.jobs.get(key)
        if isinstance(job, Reported):
            return job.report
        if job.status is JobStatus.RUNNING:
            return FixityReport(done=False)
        self.store.jobs.forget(key)
        raise error_of(job)

    def list_suspicions(self) -> list[SuspectFile]:
        self._require_core()
        return notes.suspicions(self.store.folder)

    def forget_suspicions(self, keys: list[str]) -> None:
        self._require_core()
        for key in keys:
            notes.forget(self.store.folder, key)

    def list_attic(self, place: str, after: str) -> list[SetAside]:
        return list(islice(self._places().reach(place).attic(after), ATTIC_PER_PAGE))

    def discard_from_attic(self, place: str, keys: list[str]) -> None:
        holder = self._places().reach(place)
        if place == PRIMARY:
            require_no_backup(self.store.folder)
        for key in keys:
            holder.discard(key)

    def _places(self) -> Places:
        self._require_core()
        return Places(Primary(self.store.folder, self.store.intake.min_free), self.store.replicas)

    def _start(self, key: UUID, subject: object, work: Callable[[], FixityReport]) -> FixityReport:
        job = self.store.jobs.start(key, subject, partial(reporting, work), in_background=True)
        if job.status is JobStatus.WAITING:
            raise Busy(job.message)
        return self.get_fixity_report(key)
