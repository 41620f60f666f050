"""What is staged on a result, and what became of a repair."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import case, false, func, select
from sqlalchemy.orm import Session

from core_server.harvests.models import Result
from core_server.paging import Page, page_of
from core_server.repairs.models import Change, ChangeKind, Repair
from core_server.repairs.staging import repair_behind
from core_server.workflow.models import Step
from core_server.workflow.steps import steps_of


@dataclass(frozen=True)
class Account:
    """Of a derived result."""

    repair: Repair
    steps: Sequence[Step]
    changes: Page[Change]
    failures: int


def staged_changes(session: Session, repair: Repair | None, page: int) -> Page[Change]:
    """Newest first, so that the one just staged is in sight."""
    if repair is None:
        return Page([], 1, 0)
    return page_of(
        session, select(Change).where(Change.repair_id == repair.id).order_by(Change.id.desc()), page
    )


def account_for(session: Session, result_id: UUID, page: int) -> Account:
    """What failed comes first."""
    repair = repair_behind(session, result_id)
    own, failed = Change.repair_id == repair.id, Change.succeeded == false()
    listed = select(Change).where(own).order_by(case((failed, 0), else_=1), Change.id)
    failures = session.scalar(select(func.count()).where(own, failed)) or 0
    return Account(repair, steps_of(session, [result_id]), page_of(session, listed, page), failures)


def uncounted(changes: Page[Change]) -> list[Change]:
    return [each for each in changes.rows if each.kind is ChangeKind.PRUNE and each.takes is None]


def children_of(result: Result) -> list[Result]:
    return [each for each in result.harvest.results if each.parent_id == result.id]
