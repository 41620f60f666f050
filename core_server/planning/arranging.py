"""Bringing a schedule's plans into line with its target: a plan for each thing that a firing harvests."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session, joinedload

from core_server.columns import now
from core_server.database import Database
from core_server.groups.members import units_of
from core_server.harvests.deleting import delete_unstarted
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Harvest
from core_server.planning.models import Plan
from core_server.planning.pacing import short_transaction
from core_server.planning.services import timetable_in_force
from core_server.schedules.models import Schedule
from core_server.schedules.timetables import Timetable
from core_server.setbacks import Setbacks
from core_server.targets.models import SCHEDULABLE

SCHEDULES_PER_TURN = 100
ADDED_AT_ONCE = 1000
DROPPED_AT_ONCE = 10

_ANY_MARKED = (
    select(Schedule.id).where(Schedule.replan_from.is_not(None)).order_by(Schedule.replan_from).limit(1)
)
_SETBACKS = Setbacks("planning", "A schedule of the target {} could not be planned")


@dataclass(frozen=True)
class _Wanted:
    schedule_id: int
    target_id: int
    since: datetime
    timetable: Timetable
    units: frozenset[int]


def arrange(database: Database) -> bool:
    """Returns whether it did anything."""
    if not database.glance(_ANY_MARKED):
        return False
    # Walking a large group takes a while, so that is done before the write lock is taken.
    with database.reading() as session:
        marked = select(Schedule).where(Schedule.replan_from.is_not(None)).order_by(Schedule.replan_from)
        marked = marked.where(_SETBACKS.spares(database, Schedule.target_id, Schedule.id)).limit(
            SCHEDULES_PER_TURN
        )
        wanted = []
        for schedule in session.scalars(marked.options(joinedload(Schedule.target))).all():
            with _SETBACKS.minding(database, schedule.target_id, schedule.id):
                if schedule.replan_from:
                    wanted.append(_wanted(session, schedule, schedule.replan_from))
    if not wanted:
        return False
    done = False
    with short_transaction(database) as (session, has_time):
        for each in wanted:
            with _SETBACKS.minding(database, each.target_id, each.schedule_id):
                done |= _arrange(session, each)
                session.flush()
            if not has_time():
                break
    return done


def _wanted(session: Session, schedule: Schedule, since: datetime) -> _Wanted:
    target = schedule.target
    units = units_of(session, target, target.agency_id) if target.state in SCHEDULABLE else []
    return _Wanted(
        schedule.id, target.id, since, timetable_in_force(schedule), frozenset(each.id for each in units)
    )


def _arrange(session: Session, wanted: _Wanted) -> bool:
    # Any change since it was read has marked it anew.
    unchanged = select(Schedule).where(
        Schedule.id == wanted.schedule_id, Schedule.replan_from == wanted.since
    )
    schedule = session.scalar(unchanged.with_for_update(skip_locked=True))
    if schedule is None:
        return False
    days = {"starts_on": wanted.timetable.starts_on, "ends_on": wanted.timetable.ends_on}
    its_own = Plan.schedule_id == schedule.id
    plans = session.execute(select(Plan.target_id, Plan.starts_on, Plan.ends_on).where(its_own)).all()
    kept = {unit for unit, *its_days in plans if unit in wanted.units and its_days == list(days.values())}

    unwanted = [unit for unit, *_ in plans if unit not in kept]
    if dropped := unwanted[:DROPPED_AT_ONCE]:
        session.execute(delete(Plan).where(its_own, Plan.target_id.in_(dropped)))
        made = (Harvest.schedule_id == schedule.id, Harvest.target_id.in_(dropped))
        delete_unstarted(session, *made, Harvest.state == State.SCHEDULED, Harvest.due_at > now())
    if len(unwanted) > DROPPED_AT_ONCE:
        return True

    missing = sorted(wanted.units - kept)
    if missing:
        first = wanted.timetable.next_firing(wanted.since)
        plan = {
            "schedule_id": schedule.id,
            "next_firing": first,
            "runs_out_at": first and wanted.since,
            **days,
        }
        session.execute(insert(Plan), [plan | {"target_id": unit} for unit in missing[:ADDED_AT_ONCE]])
    if len(missing) <= ADDED_AT_ONCE:
        schedule.replan_from = None
    return True
