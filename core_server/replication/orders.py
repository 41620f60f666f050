"""What the replicas are to do about a result, noted in the transaction that calls for it."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from core_server.columns import now
from core_server.replication.models import Copy, CopyState, PrimaryStore, Replica
from core_server.workflow.models import OPEN, UNSETTLED, Step, StepStatus
from core_server.workflow.steps import add_step, steps_of
from harvestry_common import wording

REPLICATE = "replicate"
FAILURES_BORNE = 5
"""Of one result's own, which take about seven minutes. A replica that is down or full causes none."""

_COPYING = "It is being copied to the replicas."


def order_copies(session: Session, result: Any) -> None:
    """Of a sealed result. Its step has no robot, so any number can wait for a replica at no cost."""
    if not any(not each.retired for each in _order(session, result.id, CopyState.BEHIND)):
        return
    if not any(step.status in UNSETTLED for step in steps_of(session, [result.id], REPLICATE)):
        add_step(session, result, REPLICATE).message = _COPYING
    settle_if_safe(session, result.id)


def order_removal(session: Session, result: UUID) -> None:
    """Of a result that is purged, wholly or but for what others need."""
    if _order(session, result, CopyState.PURGING):
        _end(session, result, StepStatus.SKIPPED, "The files are purged.")


def _order(session: Session, result: UUID, state: CopyState) -> Sequence[Replica]:
    # A retired one too, for the day that it comes back.
    replicas = session.scalars(select(Replica).order_by(Replica.name)).all()
    for replica in replicas:
        copy = session.get(Copy, (result, replica.name), with_for_update=True, populate_existing=True)
        if copy is None:
            session.add(copy := Copy(result_id=result, replica=replica.name))
        if copy.state is CopyState.DAMAGED:
            copy.confirmed_at = None
        copy.state, copy.message, copy.job_key, copy.failures, copy.not_before = state, "", None, 0, now()
    session.flush()
    return replicas


def must_confirm(session: Session) -> int:
    return session.scalar(select(PrimaryStore.must_confirm)) or 0


def settle_if_safe(session: Session, result: UUID, lost: str = "") -> None:
    """It also fails the step of a result that cannot become safe, as when it has `lost` a file."""
    in_use = session.scalars(select(Replica).where(~Replica.retired).order_by(Replica.name)).all()
    good = set(
        session.scalars(select(Copy.replica).where(Copy.result_id == result, Copy.state == CopyState.GOOD))
    )
    holders = [each.name for each in in_use if each.holds_bytes and each.name in good]
    if not in_use:
        _end(session, result, StepStatus.SKIPPED, "The store no longer has replicas.")
    elif not (needed := must_confirm(session)):
        _end(session, result, StepStatus.COMPLETED, "No replica need confirm it. They catch up.")
    elif len(holders) >= needed:
        message = (
            f"It is safe: {wording.counted(len(holders), 'replica')} confirmed it ({', '.join(holders)})."
        )
        _end(session, result, StepStatus.COMPLETED, message)
    elif lost:
        _fail(session, result, f"{lost} has no good copy, so no replica can confirm the result.")
    elif why := _obstacle(session, result, [each.name for each in in_use if each.holds_bytes], needed):
        _fail(session, result, why)


def _fail(session: Session, result: UUID, why: str) -> None:
    remedy = "The step completes by itself once that is put right. Otherwise, skip it on the board."
    _end(session, result, StepStatus.EXCEPTION, f"{why} {remedy}", among=OPEN)


def _obstacle(session: Session, result: UUID, replicas: list[str], needed: int) -> str:
    failing = select(Copy.message).filter_by(result_id=result, state=CopyState.BEHIND)
    reasons = session.scalars(
        failing.where(Copy.replica.in_(replicas), Copy.failures >= FAILURES_BORNE)
    ).all()
    return reasons[0] if reasons and len(replicas) - len(reasons) < needed else ""


def _end(
    session: Session, result: UUID, status: StepStatus, message: str, among: Sequence[StepStatus] = UNSETTLED
) -> None:
    """The replicas go on trying for a step that has failed, and it completes if they succeed."""
    for step in steps_of(session, [result], REPLICATE):
        if step.status in among:
            step.end(status, message)


def retried_steps(session: Session) -> Sequence[Step]:
    """A retry leaves a step without a message."""
    lately = Step.not_before > now() - timedelta(days=1)
    query = select(Step).filter_by(status=StepStatus.WAITING, name=REPLICATE).where(lately)
    return session.scalars(query.where(Step.message.like(""))).all()


def send_again(session: Session, result: UUID) -> None:
    for step in steps_of(session, [result], REPLICATE):
        if step.status is StepStatus.WAITING:
            step.message = _COPYING
    behind = update(Copy).filter_by(result_id=result, state=CopyState.BEHIND)
    session.execute(behind.values(not_before=now()))
