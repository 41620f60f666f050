"""Targets as rows that an import reads back."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from core_server.authorisations.models import Permission
from core_server.authority import Actor
from core_server.groups.models import Membership
from core_server.importing.addresses import as_written
from core_server.importing.headings import COLUMNS
from core_server.importing.references import permission_cell
from core_server.importing.schedule_cells import written
from core_server.paging import batches
from core_server.schedules.models import Schedule
from core_server.schedules.timetables import Timetable
from core_server.targets.finding import TargetFilter, target_query
from core_server.targets.models import Seed, Target

HEADINGS = ["name", "seeds", "state", *list(COLUMNS)[2:]]
# With the longest addresses, more would not fit in a cell of a workbook.
SEEDS_IN_A_CELL = 15


def export_rows(session: Session, actor: Actor, wanted: TargetFilter) -> Iterator[Sequence[str]]:
    """A target has one row, and more only where its seeds differ in their permissions or details."""
    ids = session.scalars(target_query(actor, wanted).with_only_columns(Target.id)).all()
    return (row for batch in batches(ids) for row in _rows(session, actor, batch))


def _rows(session: Session, actor: Actor, ids: list[int]) -> Iterator[Sequence[str]]:
    linked = selectinload(Target.seeds).selectinload(Seed.permissions)
    query = select(Target).options(
        selectinload(Target.owner),
        selectinload(Target.profile),
        linked.selectinload(Permission.authorisation),
        linked.selectinload(Permission.authorising_agent),
    )
    targets = {each.id: each for each in session.scalars(query.where(Target.id.in_(ids)))}
    schedules: dict[int, list[str]] = {}
    for schedule in session.scalars(
        select(Schedule).where(Schedule.target_id.in_(ids)).order_by(Schedule.id)
    ):
        schedules.setdefault(schedule.target_id, []).append(written(Timetable.of(schedule)))
    groups: dict[int, list[str]] = {}
    holding = select(Membership.member_id, Target.name).join(Membership.group).order_by(Target.name)
    for key, name in session.execute(holding.where(Membership.member_id.in_(ids), actor.sees(Target))):
        groups.setdefault(key, []).append(name)
    for target in (targets[key] for key in ids if key in targets):
        cells = {
            "state": target.state.value,
            "description": target.description,
            "reference": target.reference,
            "owner": target.owner.username,
            "schedule": "\n".join(schedules.get(target.id, [])),
            "profile": target.profile.name,
            "group": "\n".join(groups.get(target.id, [])),
            **{f"dc.{name}": value for name, value in target.dublin_core.items()},
        }
        for seed_cells in _seed_cells(target.seeds):
            row, cells = cells | seed_cells | {"name": target.name}, {}
            yield [row.get(each, "") for each in HEADINGS]


def _seed_cells(seeds: Sequence[Seed]) -> Iterator[dict[str, str]]:
    as_usual = not any(each.is_primary for each in seeds[1:])

    def details(seed: Seed) -> dict[str, str]:
        return {
            "permission": "\n".join(map(permission_cell, seed.permissions)),
            "seed title": seed.title,
            "seed notes": seed.notes,
            "seed primary": "yes" if seed.is_primary and not as_usual else "",
            "seed active": "" if seed.active else "no",
        }

    for cells, alike in groupby(seeds, details):
        for batch in batches(alike, SEEDS_IN_A_CELL):
            yield cells | {"seeds": "\n".join(as_written(each.url) for each in batch)}
