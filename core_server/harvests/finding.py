"""Reading harvests."""

from collections.abc import Collection, Sequence
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload, selectinload

from core_server.authority import Actor, Privilege
from core_server.database import fetch
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Attempt, Harvest, Result
from core_server.paging import PAGE_SIZE, Page, page_of
from core_server.targets.models import Seed, Target
from core_server.workflow.models import Step, StepStatus
from core_server.workflow.steps import steps_of
from harvestry_common.errors import NotFound


def get_harvest(session: Session, actor: Actor, harvest_id: int) -> Harvest:
    harvest = fetch(session, Harvest, harvest_id)
    actor.require(Privilege.VIEW_RECORDS, over=harvest)
    return harvest


def find_harvest(session: Session, actor: Actor, uuid: UUID) -> Harvest | None:
    return session.scalar(select(Harvest).where(Harvest.uuid == uuid, actor.sees(Harvest)))


def result_numbered(harvest: Harvest, number: int) -> Result:
    for result in harvest.results:
        if result.number == number:
            return result
    raise NotFound(f"Harvest {harvest.id} has no result {number}.")


def harvest_steps(session: Session, harvest: Harvest) -> Sequence[Step]:
    return steps_of(session, (result.id for result in harvest.results))


def list_harvests(
    session: Session,
    actor: Actor,
    *,
    words: str = "",
    states: Collection[State] = (),
    target_id: int | None = None,
    troubled: bool = False,
    page: int = 1,
    size: int = PAGE_SIZE,
) -> Page[Harvest]:
    """`troubled` keeps those that failed, or have a step that did."""
    query = select(Harvest).where(actor.sees(Harvest)).order_by(Harvest.id.desc())
    if words:
        in_seeds = Target.seeds.any(Seed.url.icontains(words, autoescape=True))
        query = query.where(Harvest.target.has(Target.name.icontains(words, autoescape=True) | in_seeds))
    if states:
        query = query.where(Harvest.state.in_(states))
    if target_id:
        query = query.where(Harvest.target_id == target_id)
    if troubled:
        with_exception = select(Result.harvest_id).join(Step, Step.subject_id == Result.id)
        with_exception = with_exception.where(Step.status == StepStatus.EXCEPTION)
        query = query.where((Harvest.state == State.FAILED) | Harvest.id.in_(with_exception))
    details = (
        joinedload(Harvest.target),
        selectinload(Harvest.attempts).joinedload(Attempt.agent),
        selectinload(Harvest.results),
    )
    return page_of(session, query.options(*details), page, size)
