"""Robots take the steps that are ready, under a lease. One wrapper records what became of every try."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from enum import IntEnum
from functools import cache, partial
from typing import Any, Protocol
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, Select, bindparam, exists, or_, select, update
from sqlalchemy.orm import Session, aliased

from core_server.columns import Base, now
from core_server.committed_lines import log_on_commit
from core_server.database import Database, fetch
from core_server.workflow.leases import keeping_lease
from core_server.workflow.models import OPEN, SETTLED, Step, StepStatus, step_prerequisites
from harvestry_common.errors import HarvestryError, Unavailable
from harvestry_common.log_context import about_harvest, harvest_in

MAX_ATTEMPTS = 3
LEASE = timedelta(seconds=30)
MAX_MESSAGE = 8000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assignment:
    step_id: int
    lease_token: UUID
    name: str
    subject: UUID
    parameters: Mapping[str, Any]
    job_key: UUID
    underway: bool
    """An earlier turn began the work, and this one should ask how it is going."""
    harvest: int | None = None
    """The one that it is for, if any."""


@dataclass(frozen=True)
class Completed:
    message: str
    record: Callable[[Session], None] = lambda session: None
    """Runs in the transaction that completes the step, so that both happen or neither does."""


class Skipped(Completed):
    """The work is not needed or cannot be done, and the steps that follow go on without it."""


@dataclass(frozen=True)
class Underway:
    message: str


class Turn(IntEnum):
    IDLE = 0
    ENDED = 1
    UNFINISHED = 2
    """The step will be taken again, and no other has become ready."""


class Robot(Protocol):
    def __call__(self, assignment: Assignment, /) -> Completed | Underway:
        """Take one turn, well within the lease. Raise Unavailable to wait; other errors spend an attempt."""


OnFailure = Callable[[Session, Step], None]
"""Runs in the transaction that spends a step's last attempt."""

FREE = (
    Step.status.in_(OPEN),
    Step.not_before <= bindparam("now"),
    or_(Step.lease_until.is_(None), Step.lease_until < bindparam("now")),
)


def is_blocked() -> ColumnElement[bool]:
    prerequisite = aliased(Step)
    return exists().where(
        step_prerequisites.c.step_id == Step.id,
        step_prerequisites.c.prerequisite_id == prerequisite.id,
        prerequisite.status.not_in(SETTLED),
    )


@cache
def _ready(*names: str) -> Select[int]:
    """Made once, since a dozen robots each ask several times a second."""
    return (
        select(Step.id).where(*FREE, Step.name.in_(names), ~is_blocked()).order_by(Step.not_before).limit(5)
    )


def take_step(database: Database, names: list[str]) -> Assignment | None:
    moment = {"now": now()}
    for (step_id,) in database.glance(_ready(*names), **moment):
        token = uuid4()
        with database.writing() as session:
            claim = update(Step).where(Step.id == step_id, *FREE).execution_options(synchronize_session=False)
            session.execute(claim.values(lease_token=token, lease_until=now() + LEASE), moment)
            step = fetch(session, Step, step_id)
            if step.blocked_by:
                # A workflow has put a step before it since it was found.
                session.rollback()
            elif step.lease_token == token:
                step.started_at = step.started_at or now()
                underway = step.status is StepStatus.RUNNING
                about = _harvest_of(session, step)
                return Assignment(
                    step.id, token, step.name, step.subject_id, step.parameters, step.job_key, underway, about
                )
    return None


def _harvest_of(session: Session, step: Step) -> int | None:
    """By the table, since the models of harvests lie in a higher layer."""
    table = Base.metadata.tables.get(step.subject_type)
    if table is None or "harvest_id" not in table.c:
        return harvest_in(str(step.parameters.get("harvest")))
    key = table.c.uuid if "uuid" in table.c else table.c.id
    harvest: int | None = session.scalar(select(table.c.harvest_id).where(key == step.subject_id))
    return harvest


def work_once(database: Database, robots: Mapping[str, Robot], on_failure: OnFailure | None = None) -> Turn:
    assignment = take_step(database, list(robots))
    if assignment is None:
        return Turn.IDLE
    lease = keeping_lease(database, assignment.step_id, assignment.lease_token, LEASE)
    with about_harvest(assignment.harvest), lease:
        return _take_turn(database, robots, assignment, on_failure)


def _take_turn(
    database: Database, robots: Mapping[str, Robot], assignment: Assignment, on_failure: OnFailure | None
) -> Turn:
    try:
        report(database, assignment, outcome := robots[assignment.name](assignment))
        return Turn.UNFINISHED if isinstance(outcome, Underway) else Turn.ENDED
    except HarvestryError as error:
        report(database, assignment, error, on_failure)
        return Turn.UNFINISHED if isinstance(error, Unavailable) else Turn.ENDED
    except Exception as error:
        log.exception("The step %s of %s failed.", assignment.name, assignment.subject)
        unexpected = HarvestryError(f"An unexpected error: {error!r}. The core's log has more.")
        report(database, assignment, unexpected, on_failure)
        return Turn.ENDED


def report(
    database: Database,
    assignment: Assignment,
    outcome: Completed | Underway | HarvestryError,
    on_failure: OnFailure | None = None,
) -> None:
    """A robot whose lease has passed to another changes nothing."""
    database.insist(partial(_report, assignment, outcome, on_failure), LEASE.total_seconds())


def _report(
    assignment: Assignment,
    outcome: Completed | Underway | HarvestryError,
    on_failure: OnFailure | None,
    session: Session,
) -> None:
    # The subject is locked before its step, as everywhere else.
    if (
        isinstance(outcome, Completed)
        and fetch(session, Step, assignment.step_id).lease_token == assignment.lease_token
    ):
        outcome.record(session)
    step = fetch(session, Step, assignment.step_id, lock=True)
    if step.lease_token != assignment.lease_token:
        session.rollback()
        return
    step.lease_token = step.lease_until = None
    before = step.message
    step.message = (str(outcome) if isinstance(outcome, HarvestryError) else outcome.message)[:MAX_MESSAGE]
    # The longer something has taken, the less often it is asked about.
    patience = (now() - (step.started_at or now())).total_seconds() / 10
    if isinstance(outcome, Completed):
        step.status = StepStatus.SKIPPED if isinstance(outcome, Skipped) else StepStatus.COMPLETED
        step.finished_at = now()
    elif isinstance(outcome, Underway):
        _postpone(step, StepStatus.RUNNING, min(max(patience, 0.1), 5))
    elif isinstance(outcome, Unavailable):
        _postpone(step, StepStatus.WAITING, min(max(patience, 0.5), 30))
    else:
        step.attempts += 1
        if step.attempts < MAX_ATTEMPTS:
            _postpone(step, StepStatus.WAITING, 4 ** (step.attempts - 1))
        else:
            step.status, step.finished_at = StepStatus.EXCEPTION, now()
            if on_failure:
                on_failure(session, step)
    if news := _news_of(step, outcome, before):
        log_on_commit(
            session, log, news[0], assignment.harvest, f"The step {step.name} {news[1]}. {step.message}"
        )


def _news_of(
    step: Step, outcome: Completed | Underway | HarvestryError, before: str
) -> tuple[int, str] | None:
    if isinstance(outcome, Completed):
        return logging.INFO, f"is {step.status}"
    if isinstance(outcome, Underway):
        return None
    if isinstance(outcome, Unavailable):
        # Figures in the reason may change at every turn.
        return (logging.INFO, "waits") if step.message[:40] != before[:40] else None
    if step.status is StepStatus.EXCEPTION:
        return logging.ERROR, f"failed {MAX_ATTEMPTS} times, and waits for someone to retry it"
    return logging.WARNING, "failed, and is tried again"


def _postpone(step: Step, status: StepStatus, seconds: float) -> None:
    step.status, step.not_before = status, now() + timedelta(seconds=seconds)
