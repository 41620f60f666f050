"""The operations of wsdl/workflows.py."""

from contextlib import suppress
from uuid import UUID

from sqlalchemy.orm import Session

from core_server.curator.calls import LARGEST_NUMBER, Calls
from core_server.database import fetch
from core_server.harvests.models import Result
from core_server.harvests.workflows import steps_in
from core_server.workflow.models import Step, StepStatus
from core_server.workflow_plans.models import WorkflowRun
from core_server.workflow_plans.plans import Doer
from core_server.workflow_runs import outside
from harvestry_common.errors import Invalid, Unavailable
from wsdl.asset_store import FILES_PER_PAGE
from wsdl.mtom import Attachment
from wsdl.workflows import (
    LEASE_SECONDS,
    MOST_QUEUED,
    ResultFile,
    ResultFiles,
    ResultWorkflow,
    StepState,
    WorkflowQueue,
    WorkflowStep,
)


class WorkflowCalls(Calls):
    def query_queue(
        self, step: str, workflow: str | None, after: int | None, limit: int | None
    ) -> WorkflowQueue:
        limit = 50 if limit is None else limit
        if not 1 <= limit <= MOST_QUEUED:
            raise Invalid(f"Give a limit from 1 to {MOST_QUEUED}.", field="limit")
        if not 0 <= (after or 0) <= LARGEST_NUMBER:
            raise Invalid("For `after`, give the `more` of the page before.", field="after")
        outside.note_asking(self.core.database, self.actor, step)
        # Or a step whose lease has just lapsed would be offered as running.
        with suppress(Unavailable):
            outside.lapse_leases(self.core.database)
        with self.core.database.reading() as session:
            rows = outside.queue(session, self.actor, step, workflow, after or 0, limit + 1)
            return WorkflowQueue(
                steps=[_step(*each) for each in rows[:limit]],
                has_more=len(rows) > limit,
                more=rows[limit - 1][0].id if len(rows) > limit else None,
            )

    def start_workflow(self, result: UUID, workflow: str) -> ResultWorkflow:
        with self.core.database.writing() as session:
            return _run(session, outside.start_workflow(session, self.actor, result, workflow))

    def get_workflow(self, result: UUID, workflow: str) -> ResultWorkflow:
        with self.core.database.reading() as session:
            return _run(session, outside.get_run(session, self.actor, result, workflow))

    def update_step(
        self,
        result: UUID,
        workflow: str,
        step: str,
        status: StepState,
        lease: UUID,
        message: str | None,
        lease_seconds: int | None,
    ) -> WorkflowStep:
        seconds = LEASE_SECONDS if lease_seconds is None else lease_seconds
        with self.core.database.writing() as session:
            updated = outside.update_step(
                session, self.actor, result, workflow, step, StepStatus(status), lease, message or "", seconds
            )
            return _step(updated, fetch(session, Result, result).harvest_id)

    def list_result_files(self, result: UUID, after: str | None) -> ResultFiles:
        lineage = [str(each) for each in self._lineage(result)]
        first, _, last_name = (after or lineage[0]).partition("/")
        if first not in lineage:
            raise Invalid("For `after`, give the `more` of the page before.", field="after")
        files: list[ResultFile] = []
        for holder in map(UUID, lineage[lineage.index(first) :]):
            page = self.core.store.list_files(holder, last_name or None)
            files += [ResultFile(result=holder, name=it.name, size=it.size, sha256=it.sha256) for it in page]
            if len(files) >= FILES_PER_PAGE:
                last = files[FILES_PER_PAGE - 1]
                more = f"{last.result}/{last.name}"
                return ResultFiles(files=files[:FILES_PER_PAGE], has_more=True, more=more)
            last_name = ""
        return ResultFiles(files=files, has_more=False)

    def fetch_result_file(self, result: UUID, name: str, offset: int | None) -> Attachment:
        self._lineage(result)
        offset = offset or 0
        if not 0 <= offset < 2**63:
            raise Invalid("Give an offset from 0 to the file's size.", field="offset")
        fetched = self.core.store.fetch_file(result, name, offset, None)
        return Attachment(fetched.content.blocks, fetched.file.size - offset)

    def _lineage(self, result: UUID) -> list[UUID]:
        with self.core.database.reading() as session:
            return outside.lineage_to_read(session, self.actor, result)


def _step(step: Step, harvest_id: int) -> WorkflowStep:
    return WorkflowStep(
        result=step.subject_id,
        harvest=harvest_id,
        workflow=step.workflow,
        step=step.plain_name,
        doer=step.name.rpartition(":")[0] or Doer.BUILT_IN.value,
        status=StepState(step.status),
        attempts=step.attempts,
        message=step.message,
        instructions=step.parameters.get("instructions", ""),
        lease_until=step.lease_until,
    )


def _run(session: Session, run: WorkflowRun) -> ResultWorkflow:
    steps = [_step(each, run.harvest_id) for each in steps_in(session, run)]
    return ResultWorkflow(result=run.result_id, workflow=run.name, started_at=run.started_at, steps=steps)
