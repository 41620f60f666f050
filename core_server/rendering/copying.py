"""The step `copy`: an agent pictures the pages, the store takes out the texts, and both are sealed."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from uuid import UUID, uuid5

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.agents.availability import out_of_service
from core_server.columns import now
from core_server.copies.finding import copies_of
from core_server.copies.models import CopySet
from core_server.copies.services import COPY, obstacle
from core_server.core import Core
from core_server.database import fetch
from core_server.events.models import EventKind
from core_server.events.services import record_event
from core_server.harvests.introducing import identity_of
from core_server.harvests.models import Result, ResultState
from core_server.harvests.receiving import ROBOT, record_receipt
from core_server.harvests.transitions import lock_result
from core_server.rendering.terms import agents_with_browsers, lack_of_browser
from core_server.review.services import replay_links
from core_server.workflow.models import OPEN, Step
from core_server.workflow.robots import Assignment, Completed, Skipped, Underway
from core_server.workflow.steps import steps_of
from core_server.workflow.store_jobs import current_job, outcome_of
from harvestry_common import wording
from harvestry_common.errors import NotFound, Unavailable
from harvestry_common.grants import make_ticket
from wsdl.asset_store import ResultSummary
from wsdl.copies import PageToPicture
from wsdl.jobs import Destination
from wsdl.rendering import PageToRender, RenderPlan, RenderReport, Side

MOST_STALLS = 3

_SEALING = Underway("The store is taking in the copies.")


@dataclass(frozen=True)
class Copying:
    """The step's parameters say how far it has got, so any turn may be the first after a restart."""

    core: Core

    def copy(self, assignment: Assignment) -> Completed | Underway:
        state = assignment.parameters
        with self.core.database.reading() as session:
            if refusal := obstacle(fetch(session, Result, assignment.subject)):
                return Skipped(refusal)
        if "holder" not in state:
            return self._begin(assignment)
        holder = UUID(state["holder"])
        if "no_images" not in state:
            return self._picture(assignment, holder)
        if "account" not in state:
            return self._extract(assignment, holder)
        try:
            sealed = self.core.store.seal_copies(holder)
        except NotFound:
            self._note(assignment, account=None, no_images=None, start=None, job=state.get("job", 0) + 1)
            raise Unavailable("The store has lost the unfinished copies, and they are made again.") from None
        if not sealed:
            return _SEALING
        account = " ".join(filter(None, [state["account"], state["no_images"]]))
        summary = self.core.store.describe_result(holder)
        return Completed(account, partial(_record, summary, account, state))

    def _note(self, assignment: Assignment, **changes: Any) -> None:
        with self.core.database.writing() as session:
            _note(session, assignment, **changes)

    def _begin(self, assignment: Assignment) -> Completed | Underway:
        with self.core.database.writing() as session:
            result = lock_result(session, assignment.subject)
            if refusal := obstacle(result):
                return Skipped(refusal)
            if any(
                it.status in OPEN and "holder" in it.parameters for it in steps_of(session, [result.id], COPY)
            ):
                raise Unavailable("Another step is making them.")
            if copies_of(session, result.id) and not assignment.parameters.get("again"):
                return Completed("The result has its copies already.")
            unfinished = select(CopySet).where(CopySet.source_id == result.id, CopySet.made_at.is_(None))
            copies = session.scalar(unfinished) or _new_set(session, result)
            _note(session, assignment, holder=str(copies.holder_id))
        return Underway("It has begun.")

    def _picture(self, assignment: Assignment, holder: UUID) -> Underway:
        state = assignment.parameters
        with self.core.database.reading() as session:
            harvest = fetch(session, Result, assignment.subject).harvest
            able, lack = agents_with_browsers(session, harvest), lack_of_browser(session, harvest)
            reasons = [out_of_service(it, self.core.settings.silence, harvest.agency.zone) for it in able]
            ready = {it.name: it.url for it, reason in zip(able, reasons, strict=True) if not reason}
        if lack:
            return self._end_images(assignment, f"Pages were not pictured. {lack}")
        report = self._report(assignment, ready)
        done = state.get("loaded", 0) + (report.loaded if report else 0)
        progress = Underway(f"A browser has pictured {wording.counted(done, 'page')}.")
        if report and report.waiting:
            raise Unavailable(f"The agent {state['agent']} is waiting. {report.waiting}")
        if report and not report.ended:
            return progress
        left = self.core.store.list_unpictured(assignment.subject, holder, state.get("start", ""))
        if not left.resume:
            return self._end_images(assignment, "")
        stalled = bool(report and left.pages and left.pages[0].token == state["first"])
        stalls = state.get("stalls", 0) + 1 if stalled else 0
        if report and stalls >= MOST_STALLS:
            return self._end_images(assignment, f"The browser gave up. {report.trouble}")
        if left.pages and not ready:
            raise Unavailable(f"Waiting for an agent that has a browser: {' '.join(reasons[:5])}")
        batch = state.get("batch", 0) + 1
        name = sorted(ready)[batch % len(ready)] if left.pages else ""
        first = left.pages[0].token if left.pages else ""
        self._note(
            assignment, batch=batch, agent=name, first=first, start=left.resume, stalls=stalls, loaded=done
        )
        if left.pages:
            plan = self._plan(assignment.subject, holder, left.pages)
            self.core.agent(name, ready[name]).start_render(uuid5(assignment.job_key, str(batch)), plan)
        return progress

    def _report(self, assignment: Assignment, ready: Mapping[str, str]) -> RenderReport | None:
        """Of the batch that was last started. None if its agent has forgotten it, or is gone."""
        state = assignment.parameters
        if (name := state.get("agent", "")) in ready:
            with suppress(NotFound):
                return self.core.agent(name, ready[name]).get_render(
                    uuid5(assignment.job_key, str(state["batch"]))
                )
        return None

    def _end_images(self, assignment: Assignment, trouble: str) -> Underway:
        self._note(assignment, no_images=trouble)
        return Underway("The texts are next.")

    def _plan(self, source: UUID, holder: UUID, pages: list[PageToPicture]) -> RenderPlan:
        settings = self.core.settings
        with self.core.database.reading() as session:
            result = fetch(session, Result, source)
            base, harvest_id = replay_links(settings, ROBOT, result).base, result.harvest_id
            identity = identity_of(session, settings, result.harvest.target, result.harvest.owner)
        ticket = make_ticket(settings.store_secret.get_secret_value(), holder)
        return RenderPlan(
            pages=[
                PageToRender(
                    url=it.url,
                    archived=f"{base}/{it.timestamp}mp_/{it.url}",
                    pictured=[Side.ARCHIVED],
                    token=it.token,
                )
                for it in pages
            ],
            replay=f"{base}/",
            destination=Destination(
                store_url=settings.store_url, result=holder, ticket=ticket, harvest=harvest_id
            ),
            identity=identity,
            for_copies=True,
        )

    def _extract(self, assignment: Assignment, holder: UUID) -> Underway:
        state = assignment.parameters
        key = uuid5(assignment.job_key, f"texts {state.get('job', 0)}")
        pictured = "batch" in state or not state["no_images"]
        start = partial(self.core.store.start_copying, key, assignment.subject, holder, pictured)
        job = current_job(self.core.store, replace(assignment, job_key=key), start)
        outcome = outcome_of(job, "The store is taking out the texts.", lambda *_: None)
        if isinstance(outcome, Underway):
            return outcome
        self._note(assignment, account=job.message, made=job.captures or 0, failures=job.faults or 0)
        return _SEALING


def _note(session: Session, assignment: Assignment, **changes: Any) -> None:
    """None removes a parameter."""
    step = fetch(session, Step, assignment.step_id, lock=True)
    if step.lease_token != assignment.lease_token:
        raise Unavailable("The step has been skipped, or has passed to another robot.")
    step.parameters = {
        name: value for name, value in (step.parameters | changes).items() if value is not None
    }


def _new_set(session: Session, source: Result) -> CopySet:
    holder = Result(
        number=len(source.harvest.results) + 1,
        state=ResultState.COPIES,
        provenance=f"Preservation copies of result {source.number}",
        harvest=source.harvest,
        attempt=source.attempt,
    )
    copies = CopySet(source_id=source.id, holder=holder)
    session.add_all([holder, copies])
    session.flush()
    return copies


def _record(summary: ResultSummary, account: str, state: Mapping[str, Any], session: Session) -> None:
    record_receipt(summary, session)
    copies = session.scalars(select(CopySet).where(CopySet.holder_id == summary.result)).one()
    copies.account, copies.failures, copies.made_at = account, state["failures"], now()
    message = f"Preservation copies, kept as result {copies.holder.number}. {account}"
    made_any = bool(state["made"]) or not state["failures"]
    for result in (copies.source_id, copies.holder_id):
        record_event(
            session, result, EventKind.MIGRATION, message, succeeded=made_any, actor=state.get("by", "")
        )
