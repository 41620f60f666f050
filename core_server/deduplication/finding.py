"""The harvests that one harvest depends on, and those for which it is kept."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.authority import Actor, Privilege
from core_server.deduplication.models import Keeping
from core_server.harvests.models import Harvest, Result


@dataclass(frozen=True)
class Ties:
    refers_to: list[int]
    kept_for: list[int]
    kept: bool
    """It is purged, but its WARC files are still in the store."""


def ties_of(session: Session, actor: Actor, harvest: Harvest) -> Ties:
    actor.require(Privilege.VIEW_RECORDS, over=harvest)

    def numbers(results: list[UUID]) -> list[int]:
        found = select(Harvest.id).join(Harvest.results).where(Result.id.in_(results), actor.sees(Harvest))
        return sorted(set(session.scalars(found))) if results else []

    kept = [each.id for each in harvest.results if each.kept_for_others]
    dependants = (
        session.scalars(select(Keeping.dependant_id).where(Keeping.result_id.in_(kept))) if kept else ()
    )
    needed = [UUID(each) for result in harvest.results for each in result.depends_on]
    others = [each for each in numbers(list(dependants)) if each != harvest.id]
    return Ties(numbers(needed), others, bool(kept))
