"""Counts of steps by name and status, the steps behind each count, and retrying and skipping them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, bindparam, delete, func, literal, select
from sqlalchemy.orm import Session, joinedload, selectinload

from core_server import text
from core_server.accounts.models import Agency
from core_server.audit.services import audit
from core_server.authority import Actor, InAgency, Privilege
from core_server.database import fetch
from core_server.events.models import EventKind
from core_server.events.services import record_event
from core_server.harvests.models import Harvest, Result
from core_server.harvests.patch_models import PatchJob
from core_server.harvests.transitions import lock_harvest
from core_server.intray.models import Task
from core_server.mail.models import Mail
from core_server.paging import MOST_COUNTED, Page, page_of
from core_server.workflow import steps
from core_server.workflow.kinds import KINDS
from core_server.workflow.models import SETTLED, Step, StepStatus
from core_server.workflow_plans.models import CustomStep
from core_server.workflow_plans.names import neglect_of
from harvestry_common.errors import Conflict

MOST_AT_ONCE = 500


@dataclass(frozen=True)
class Line:
    name: str
    counts: dict[StepStatus, int]
    """Those of settled steps stop at MOST_COUNTED."""
    neglect: str


def _seen_by(actor: Actor) -> ColumnElement[bool]:
    return actor.sees(Step, Privilege.MANAGE_WORKFLOWS)


def _names(session: Session) -> Iterator[str]:
    """By leaps along the index, where DISTINCT would walk all of it."""
    name: str | None = ""
    while name := session.scalar(select(func.min(Step.name)).where(Step.name > name)):
        yield name


def count_steps(session: Session, actor: Actor) -> list[Line]:
    found = (
        select(literal(1))
        .where(Step.name == bindparam("step"), Step.status == status, _seen_by(actor))
        .limit(MOST_COUNTED if status in SETTLED else None)
        .subquery()
        for status in StepStatus
    )
    query, lines = select(*(select(func.count()).select_from(each).scalar_subquery() for each in found)), []
    for name in _names(session):
        counts = dict(zip(StepStatus, session.execute(query, {"step": name}).one(), strict=True))
        if any(counts.values()):
            lines.append(
                Line(name, counts, _neglect(session, actor, name) if counts[StepStatus.WAITING] else "")
            )
    order = {name: place for place, name in enumerate(KINDS)}
    return sorted(lines, key=lambda each: (":" not in each.name, order.get(each.name, len(order))))


def _neglect(session: Session, actor: Actor, name: str) -> str:
    waiting = select(Step.id).where(
        Step.name == name, Step.status == StepStatus.WAITING, Step.agency_id == CustomStep.agency_id
    )
    agencies = select(CustomStep.agency_id).where(
        CustomStep.name == name, actor.sees(CustomStep, Privilege.MANAGE_WORKFLOWS), waiting.exists()
    )
    return max((neglect_of(session, each, name) for each in session.scalars(agencies).all()), default="")


def _behind(actor: Actor, name: str, status: StepStatus) -> Any:
    query = select(Step).where(Step.name == name, Step.status == status, _seen_by(actor))
    return query.order_by(Step.agency_id.desc(), Step.id.desc())


def list_steps(session: Session, actor: Actor, name: str, status: StepStatus, page: int = 1) -> Page[Step]:
    """Agency by agency, the newest first."""
    return page_of(session, _behind(actor, name, status).options(selectinload(Step.prerequisites)), page)


def first_steps(session: Session, actor: Actor, name: str, status: StepStatus, newest: int) -> Sequence[int]:
    """For acting on a whole count. None is newer than the newest that the user could have been shown."""
    query = _behind(actor, name, status).where(Step.id <= newest).with_only_columns(Step.id)
    return session.scalars(query.limit(MOST_AT_ONCE)).all()


def newest_step(session: Session) -> int:
    return session.scalar(select(func.max(Step.id))) or 0


def results_of(session: Session, actor: Actor, listed: Sequence[Step]) -> dict[UUID, Result]:
    """The subjects that are results, as far as the user may see them."""
    query = select(Result).where(Result.id.in_([each.subject_id for each in listed]))
    found = session.scalars(query.options(joinedload(Result.harvest).joinedload(Harvest.target)))
    return {each.id: each for each in found if actor.may(Privilege.VIEW_RECORDS, each.harvest)}


def may_read(actor: Actor, step: Step, results: Mapping[UUID, Result]) -> bool:
    """Whether its message may be shown. A mail's names addresses, which are for the outbox."""
    if step.subject_type == Result.__tablename__:
        return step.subject_id in results
    if step.subject_type == Mail.__tablename__:
        return actor.may_everywhere(Privilege.CONFIGURE_PARAMETERS)
    return actor.may(Privilege.VIEW_RECORDS, InAgency(step.agency_id or 0))


def why_unskippable(name: str) -> str:
    """Empty if it can be skipped, as every step that a workflow defines can."""
    if ":" in name:
        return ""
    kind = KINDS.get(name)
    why = kind.unskippable if kind else "the work that asked for it would be left hanging"
    return why and f"This step cannot be skipped: {why}."


def _locked(session: Session, actor: Actor, step_id: int) -> tuple[Step, Any]:
    """With the record whose history is to show the change."""
    seen = _seen_by(actor)
    step = fetch(session, Step, step_id)
    if not session.scalar(select(Step.id).where(Step.id == step_id, seen)):
        actor.require_everywhere(Privilege.MANAGE_WORKFLOWS)
    record: Any = step
    if part := session.get(Result, step.subject_id) or session.get(PatchJob, step.subject_id):
        record = lock_harvest(session, part.harvest_id)
    elif mail := session.scalar(select(Mail).where(Mail.uuid == step.subject_id).with_for_update()):
        record = mail
    elif step.agency_id:
        record = fetch(session, Agency, step.agency_id)
    return fetch(session, Step, step_id, lock=True), record


def retry_step(session: Session, actor: Actor, step_id: int) -> None:
    step, record = _locked(session, actor, step_id)
    before = step.message
    steps.retry(step)
    if isinstance(record, Mail):
        step.lease_until, record.failure_reported = None, False
    message = f"Retried the step “{step.plain_name}”."
    audit(session, actor, "retry_step", record, message, {"outcome": (before, "")})


def skip_step(session: Session, actor: Actor, step_id: int, reason: str) -> None:
    step, record = _locked(session, actor, step_id)
    if why := why_unskippable(step.name):
        raise Conflict(why)
    if step.status in SETTLED:
        raise Conflict(f"The step “{step.plain_name}” is {step.status} already.")
    if not step.workflow and step.blocked_by:
        # Those that follow it would overtake the steps before it.
        raise Conflict(f"“{step.name}” has not had its turn: it follows “{step.blocked_by[0].plain_name}”.")
    reason, before = (
        text.note(reason, field="reason", called="a reason for skipping", required=True),
        step.message,
    )
    session.execute(delete(Task).where(Task.step_id == step.id))
    step.end(StepStatus.SKIPPED, f"Skipped by {actor.name}: {reason}")
    message = f"Skipped the step “{step.plain_name}”: {reason}"
    audit(session, actor, "skip_step", record, message, {"outcome": (before, step.message)})
    if step.human:
        record_event(
            session, step.subject_id, EventKind.APPRAISAL, message, succeeded=False, actor=actor.name
        )
