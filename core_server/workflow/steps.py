"""Adding and settling steps, inside the transaction of the change that calls for them."""

from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.columns import now
from core_server.workflow.models import OPEN, Step, StepStatus
from harvestry_common.errors import Conflict


def key_of(subject: Any) -> UUID:
    key: UUID = subject.id if isinstance(subject.id, UUID) else subject.uuid
    return key


def _agency_of(subject: Any) -> int | None:
    owners = (subject, getattr(subject, "harvest", None), getattr(subject, "target", None))
    return next((agency for each in owners if (agency := getattr(each, "agency_id", None))), None)


def add_step(
    session: Session,
    subject: Any,
    name: str,
    *,
    after: Step | None = None,
    human: bool = False,
    **parameters: Any,
) -> Step:
    step = Step(
        subject_type=subject.__tablename__,
        subject_id=key_of(subject),
        name=name,
        agency_id=_agency_of(subject),
        human=human,
        parameters=parameters,
        prerequisites=[after] if after else [],
    )
    session.add(step)
    session.flush()
    return step


def steps_of(session: Session, subjects: Iterable[UUID], name: str | None = None) -> Sequence[Step]:
    query = select(Step).where(Step.subject_id.in_(list(subjects))).order_by(Step.id)
    return session.scalars(query.where(Step.name == name) if name else query).all()


def settle(session: Session, subject: UUID, name: str, status: StepStatus, message: str) -> None:
    """End a subject's open steps of that name: a person has done them, or they are no longer needed."""
    for step in steps_of(session, [subject], name):
        if step.status in OPEN:
            step.end(status, message)


def hurry(session: Session, subject: UUID, name: str) -> None:
    """What the step was waiting for has happened."""
    for step in steps_of(session, [subject], name):
        step.not_before = now()


def retry(step: Step) -> None:
    if step.status is not StepStatus.EXCEPTION:
        raise Conflict(f"The step “{step.name}” is {step.status}, so there is nothing to retry.")
    step.status, step.message, step.attempts = StepStatus.WAITING, "", 0
    step.not_before, step.started_at, step.finished_at = now(), None, None
