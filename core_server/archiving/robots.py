from dataclasses import dataclass
from functools import partial
from uuid import UUID, uuid5

from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from core_server.columns import now
from core_server.database import Database, fetch
from core_server.harvests.coordination import settings_list
from core_server.harvests.lifecycle import Action
from core_server.harvests.models import Result
from core_server.harvests.receiving import ROBOT
from core_server.harvests.transitions import lock_result, take
from core_server.workflow.robots import Assignment, Completed, Robot, Underway
from core_server.workflow.store_jobs import follow_job
from harvestry_common.errors import Unavailable
from wsdl.asset_store import AssetStore, NoPackage, StoreJob
from wsdl.packages import PackageDescription, PackagePermission, PackageSeed


@dataclass(frozen=True)
class Archiving:
    database: Database
    store: AssetStore

    def robots(self) -> dict[str, Robot]:
        return {"package": self.package, "deposit": self.deposit}

    def package(self, assignment: Assignment) -> Completed | Underway:
        start = partial(self._start_packaging, assignment.job_key, assignment.subject)
        return follow_job(self.store, assignment, start=start, doing="The store is preparing the package.")

    def _start_packaging(self, key: UUID, result_id: UUID) -> StoreJob:
        with self.database.reading() as session:
            description = describe(fetch(session, Result, result_id))
        return self.store.start_packaging(key, result_id, description)

    def _start_deposit(self, assignment: Assignment) -> StoreJob:
        try:
            return self.store.start_deposit(
                assignment.job_key, assignment.subject, assignment.parameters["destination"]
            )
        except NoPackage:
            self._start_packaging(uuid5(assignment.job_key, "again"), assignment.subject)
            raise Unavailable("The store had lost the package, and is preparing it again.") from None

    def deposit(self, assignment: Assignment) -> Completed | Underway:
        with self.database.reading() as session:
            hold = fetch(session, Result, assignment.subject).harvest.hold
        if hold and not assignment.underway:
            raise Unavailable(f"The harvest is held: {hold}")
        return follow_job(
            self.store,
            assignment,
            start=partial(self._start_deposit, assignment),
            doing="The store is handing the package to the archive.",
            record=partial(_record_receipt, assignment.subject),
        )


def describe(result: Result) -> PackageDescription:
    harvest, attempt = result.harvest, result.attempt
    return PackageDescription(
        harvest_number=harvest.id,
        result_number=result.number,
        target_name=harvest.target.name,
        agency=harvest.agency.name,
        owner=harvest.owner.username,
        submitter=result.submitted_by or "",
        seeds=[PackageSeed(url=url, primary=place == 0) for place, url in enumerate(harvest.seeds)],
        permissions=TypeAdapter(list[PackagePermission]).validate_python(harvest.permissions),
        settings=settings_list(attempt),
        agent=attempt.agent.name,
        started=attempt.started_at.isoformat(timespec="seconds"),
        ended=(attempt.ended_at or attempt.started_at).isoformat(timespec="seconds"),
        seconds=attempt.seconds,
        downloaded=attempt.downloaded,
        failed=attempt.failed,
        bytes=attempt.bytes,
        provenance=f"{result.provenance}. {attempt.explanation}".strip(),
        review_note=result.review_note,
    )


def _record_receipt(result_id: UUID, job: StoreJob, session: Session) -> None:
    result = lock_result(session, result_id)
    result.receipt, result.archived_at = job.receipt, now()
    take(session, ROBOT, result.harvest, Action.TAKE_RECEIPT, f"The archive holds it as {job.receipt}.")
