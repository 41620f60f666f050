from dataclasses import dataclass
from functools import partial
from uuid import UUID, uuid5

from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from core_server.columns import now
from core_server.database import Database, fetch
from core_server.harvests.amending import account_of_amendments
from core_server.harvests.coordination import settings_list
from core_server.harvests.lifecycle import Action
from core_server.harvests.models import Result
from core_server.harvests.receiving import ROBOT
from core_server.harvests.transitions import lock_result, take
from core_server.repairs.staging import repair_behind
from core_server.repairs.wording import account_of
from core_server.workflow.models import Step
from core_server.workflow.robots import Assignment, Completed, Robot, Underway
from core_server.workflow.store_jobs import follow_job
from harvestry_common.errors import NotFound, Unavailable
from wsdl.asset_store import AssetStore, JobStatus, NoPackage, StoreJob
from wsdl.packages import PackageDescription, PackagePermission, PackageResult, PackageSeed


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
        hold, begun = self._note_beginning(assignment)
        if hold and not (begun and self._is_on_its_way(assignment)):
            if begun:
                with self.database.writing() as session:
                    _mark(_leased_step(session, assignment), begun=False)
            raise Unavailable(f"The harvest is held: {hold}")
        return follow_job(
            self.store,
            assignment,
            start=partial(self._start_deposit, assignment),
            doing="The store is handing the package to the archive.",
            record=partial(_record_receipt, assignment.subject),
        )

    def _note_beginning(self, assignment: Assignment) -> tuple[str, bool]:
        """Before the store is asked, and under the harvest's lock, so that no withdrawal can cross it."""
        with self.database.writing() as session:
            hold = lock_result(session, assignment.subject).harvest.hold
            step = _leased_step(session, assignment)
            if not hold:
                _mark(step, begun=True)
            return hold, bool(step.parameters.get("begun"))

    def _is_on_its_way(self, assignment: Assignment) -> bool:
        try:
            return self.store.get_job(assignment.job_key).status in (JobStatus.RUNNING, JobStatus.DONE)
        except NotFound:
            return False


def _leased_step(session: Session, assignment: Assignment) -> Step:
    step = fetch(session, Step, assignment.step_id, lock=True)
    if step.lease_token != assignment.lease_token:
        raise Unavailable("The step has been withdrawn, or has passed to another robot.")
    return step


def _mark(step: Step, *, begun: bool) -> None:
    step.parameters = step.parameters | {"begun": begun}


def describe(result: Result) -> PackageDescription:
    harvest, attempt = result.harvest, result.attempt
    ran_with = attempt.ran_with
    return PackageDescription(
        harvest_number=harvest.id,
        result_number=result.number,
        target_name=harvest.target.name,
        agency=harvest.agency.name,
        owner=harvest.owner.username,
        submitter=result.submitted_by or "",
        seeds=[PackageSeed(url=url, primary=place == 0) for place, url in enumerate(ran_with["seeds"])],
        permissions=TypeAdapter(list[PackagePermission]).validate_python(ran_with["permissions"]),
        settings=settings_list(attempt),
        agent=attempt.agent.name,
        started=attempt.started_at.isoformat(timespec="seconds"),
        ended=(attempt.ended_at or attempt.started_at).isoformat(timespec="seconds"),
        seconds=attempt.seconds,
        downloaded=attempt.downloaded,
        failed=attempt.failed,
        bytes=attempt.bytes,
        provenance=_provenance(result),
        review_note=result.review_note,
        lineage=[_in_lineage(each) for each in result.lineage] if result.parent else [],
    )


def _provenance(result: Result) -> str:
    if result.parent:
        return f"{result.provenance}."
    return (
        f"{result.provenance}. {result.attempt.explanation} {account_of_amendments(result.attempt)}".strip()
    )


def _in_lineage(result: Result) -> PackageResult:
    session, attempt = Session.object_session(result), result.attempt
    assert session
    repair = repair_behind(session, result.id) if result.parent else None
    created = (repair.applied_at if repair else attempt.ended_at) or attempt.started_at
    return PackageResult(
        number=result.number,
        creator=repair.applied_by if repair else result.harvest.owner.username,
        created=created.isoformat(timespec="seconds"),
        provenance=_provenance(result),
        modifications=[account_of(each) for each in repair.changes] if repair else [],
    )


def _record_receipt(result_id: UUID, job: StoreJob, session: Session) -> None:
    result = lock_result(session, result_id)
    result.receipt, result.archived_at = job.receipt, now()
    take(session, ROBOT, result.harvest, Action.TAKE_RECEIPT, f"The archive holds it as {job.receipt}.")
