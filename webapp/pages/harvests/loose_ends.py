"""The work on a harvest that one of its results does not include."""

from dataclasses import dataclass, field

from sqlalchemy.orm import Session

from core_server.harvests.models import Result, ResultState
from core_server.repairs.staging import staged_on, summary_of


@dataclass(frozen=True)
class LooseEnds:
    staged: dict[int, str] = field(default_factory=dict)
    """What waits on the result and on its ancestors, by their numbers."""
    repairs: list[int] = field(default_factory=list)
    """The other repairs of the same crawl, without those that a further one includes."""


def loose_ends_of(session: Session, result: Result | None) -> LooseEnds:
    if result is None or result.state is not ResultState.UNASSESSED:
        return LooseEnds()
    line = result.lineage
    staged = {
        each.number: summary_of(session, repair) for each in line if (repair := staged_on(session, each))
    }
    others = [
        each
        for each in result.harvest.results
        if each.state in (ResultState.RECEIVING, ResultState.UNASSESSED)
        and each not in line
        and each.lineage[0] is line[0]
    ]
    included = {each.parent_id for each in others}
    return LooseEnds(staged, [each.number for each in others if each.id not in included])
