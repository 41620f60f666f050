"""Having the store pin a crawl's earlier results, and release them when none of its files can come."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from uuid import UUID

from sqlalchemy import and_, or_, select, true, update
from sqlalchemy.orm import Session

from core_server.agents.models import Agent
from core_server.columns import now
from core_server.database import Database, fetch
from core_server.deduplication.choosing import earlier_results
from core_server.harvests.models import Attempt, Result
from core_server.harvests.transitions import lock_result
from core_server.setbacks import Setbacks
from core_server.workflow.robots import Assignment, Completed, Underway
from harvestry_common.errors import HarvestryError, NotFound, Unavailable
from harvestry_common.log_context import about_harvest
from wsdl.asset_store import AssetStore, JobStatus, StoreJob
from wsdl.jobs import Digests, Wanted

log = logging.getLogger(__name__)

LONGEST_WAIT = timedelta(minutes=30)
LONGEST_WAIT_FOR_A_TURN = timedelta(minutes=5)
LOST_FOR_GOOD = timedelta(days=7)
"""An agent that has lacked a job for this long, or has been forgotten, is not going to deliver it."""

_SETBACKS = Setbacks("deduplication", "A pin of the harvest {} could not be released")


@dataclass(frozen=True)
class Pinning:
    database: Database
    store: AssetStore

    def pin(self, assignment: Assignment) -> Completed | Underway:
        """Never fails, nor waits for long: a harvest can rarely be repeated, and space can be bought."""
        with self.database.reading() as session:
            attempt = fetch(session, Result, assignment.subject).attempt
            over = attempt.closed or attempt.wanted in (Wanted.STOP, Wanted.ABORT)
            waited = now() - attempt.started_at
        settle = partial(_settle, assignment.subject)
        if over:
            return Completed("The crawl ended before it needed them.", partial(settle, Digests.NONE, ""))
        try:
            job = self._job(assignment)
        except HarvestryError as error:
            job = StoreJob(JobStatus.FAILED, str(error))
        if job.status is JobStatus.DONE:
            return Completed(job.message, partial(settle, Digests.READY, ""))
        if job.status is JobStatus.RUNNING and waited < LONGEST_WAIT:
            return Underway("The store is gathering the digests of the target's earlier harvests.")
        if job.status is JobStatus.WAITING and waited < LONGEST_WAIT_FOR_A_TURN:
            raise Unavailable(job.message)
        cause = job.message or "The store took too long to gather their digests."
        return Completed(
            f"The crawl runs without the earlier harvests. {cause}", partial(settle, Digests.NONE, cause)
        )

    def _job(self, assignment: Assignment) -> StoreJob:
        if assignment.underway:
            with suppress(NotFound):
                return self.store.get_job(assignment.job_key)
        with self.database.reading() as session:
            earlier = earlier_results(session, fetch(session, Result, assignment.subject).attempt)
        return self.store.start_pinning(assignment.job_key, assignment.subject, earlier)

    def release_pins(self) -> None:
        """A failure changes nothing, so the next turn tries again."""
        long_ago = now() - LOST_FOR_GOOD
        forgotten = Attempt.agent.has(and_(Agent.forgotten, Agent.heard_at < long_ago))
        lost = and_(Attempt.abandoned, or_(Attempt.missing_since < long_ago, forgotten))
        with self.database.reading() as session:
            pinning = select(Attempt).where(Attempt.pinned == true(), Attempt.digests != Digests.PREPARING)
            pinning = pinning.where(_SETBACKS.spares(self.database, Attempt.harvest_id))
            over = [
                (attempt.id, attempt.result.id, attempt.harvest_id)
                for attempt in session.scalars(pinning.where(or_(Attempt.closed, lost)).limit(100))
                # What did arrive is sealed first, which finds its dependencies among the pins.
                if attempt.closed or attempt.result.files is not None
            ]
        for attempt_id, result_id, harvest_id in over:
            try:
                with about_harvest(harvest_id), _SETBACKS.minding(self.database, harvest_id):
                    self.store.release_pins(result_id)
            except Unavailable:
                return
            except HarvestryError as error:
                log.warning(
                    "The pins of the result %s could not be released. %s",
                    result_id,
                    error,
                    extra={"harvest": harvest_id},
                )
                continue
            with self.database.writing() as session:
                session.execute(update(Attempt).where(Attempt.id == attempt_id).values(pinned=False))


def _settle(result_id: UUID, digests: Digests, trouble: str, session: Session) -> None:
    attempt = lock_result(session, result_id).attempt
    attempt.digests, attempt.digests_trouble = digests, trouble
    # A new number has the agent told at once.
    attempt.sequence += 1
