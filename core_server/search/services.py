"""A curator's search, over the harvests that they may see, published or not."""

import re
from dataclasses import dataclass, replace
from uuid import UUID

from sqlalchemy import ColumnElement, Select, exists, func, select
from sqlalchemy.orm import Session, aliased

from core_server.authority import Actor
from core_server.core import Core
from core_server.harvests.aftercare import EXTRACT_TEXT
from core_server.harvests.finding import get_harvest
from core_server.harvests.models import Harvest, Result, ResultState
from core_server.search.feeding import SEARCHABLE
from core_server.targets.finding import get_target
from core_server.targets.models import Target
from core_server.workflow.models import UNSETTLED, Step
from wsdl.searching import MOST_RESULTS, Found, Search, packed

_ADDRESS = re.compile(r"(https?://|www\.)\S+", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    harvest_id: int
    number: int
    target: str


@dataclass(frozen=True)
class Findings:
    found: Found
    sources: dict[UUID, Source]
    """Of every result that is named in `found`."""
    unindexed: int
    """Results in the scope whose step has yet to end well."""
    is_cut: bool
    """The scope had too many results, and only the latest were searched."""


def with_address(search: Search) -> Search:
    """An address that is typed where the words go is taken for one."""
    words = search.words.split()
    addresses = [each for each in words if _ADDRESS.fullmatch(each)]
    if search.url or len(addresses) != 1 or '"' in search.words:
        return search
    return replace(search, url=addresses[0], words=" ".join(it for it in words if it != addresses[0]))


def search_harvests(
    core: Core, actor: Actor, search: Search, *, target_id: int | None = None, harvest_id: int | None = None
) -> Findings:
    with core.database.reading() as session:
        scope = _scope(session, actor, target_id, harvest_id)
        results = session.scalars(scope.order_by(Harvest.id.desc()).limit(MOST_RESULTS + 1)).all()
        behind = select(Step.subject_id).where(Step.name == EXTRACT_TEXT, Step.status.in_(UNSETTLED))
        unindexed = session.scalar(scope.with_only_columns(func.count()).where(Result.id.in_(behind))) or 0
    found = core.store.search_results(with_address(search), packed(results[:MOST_RESULTS]))
    named = {each.result for hit in found.hits for each in hit.latest} | {hit.result for hit in found.hits}
    with core.database.reading() as session:
        query = select(Result.id, Harvest.id, Result.number, Target.name).select_from(Result)
        rows = session.execute(query.join(Result.harvest).join(Harvest.target).where(Result.id.in_(named)))
        sources = {result: Source(harvest, number, name) for result, harvest, number, name in rows}
    return Findings(found, sources, unindexed, len(results) > MOST_RESULTS)


def _scope(session: Session, actor: Actor, target_id: int | None, harvest_id: int | None) -> Select[UUID]:
    sees = actor.sees(Harvest, indexed=not (target_id or harvest_id))
    query = select(Result.id).select_from(Result).join(Result.harvest).where(sees, *SEARCHABLE, _stands())
    if target_id:
        query = query.where(Harvest.target_id == get_target(session, actor, target_id).id)
    if harvest_id:
        query = query.where(Harvest.id == get_harvest(session, actor, harvest_id).id)
    return query


def _stands() -> ColumnElement[bool]:
    """The endorsed result speaks for its harvest. Until there is one, a repair speaks for its parent."""
    other = aliased(Result)
    decided = exists().where(other.harvest_id == Result.harvest_id, other.state == ResultState.ENDORSED)
    repaired = exists().where(
        other.parent_id == Result.id, other.state.in_((ResultState.UNASSESSED, ResultState.REJECTED))
    )
    return Result.state.in_((ResultState.ENDORSED, ResultState.RESTORED)) | ~(decided | repaired)
