"""Making Scheduled harvests ahead of their time."""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import chain

from sqlalchemy import insert, select
from sqlalchemy.orm import Session, contains_eager

from core_server.columns import now
from core_server.database import Database
from core_server.harvests.lifecycle import State
from core_server.harvests.models import Harvest
from core_server.planning.models import Plan
from core_server.planning.pacing import short_transaction
from core_server.schedules.models import Schedule
from core_server.schedules.timetables import Timetable
from core_server.setbacks import Setbacks
from core_server.system.parameters import parameters
from core_server.targets.models import SCHEDULABLE

PLANS_PER_TURN = 100
HARVESTS_AT_ONCE = 500

_SETBACKS = Setbacks("planning", "A coming harvest of the target {} could not be made")


def make_harvests(database: Database) -> bool:
    """Returns whether it did anything."""
    keys = select(Plan.schedule_id, Plan.target_id).limit(PLANS_PER_TURN)
    keys = keys.where(_SETBACKS.spares(database, Plan.target_id, Plan.schedule_id))
    with database.reading() as session:
        horizon = now() + timedelta(parameters(session).days_to_schedule)
        short = [
            *session.execute(keys.where(Plan.runs_out_at <= now()).order_by(Plan.runs_out_at)),
            *session.execute(keys.where(Plan.next_firing <= horizon).order_by(Plan.next_firing)),
        ]
    if not short:
        return False
    done = False
    with short_transaction(database) as (session, has_time):
        for schedule_id, target_id in dict.fromkeys(short):
            with _SETBACKS.minding(database, target_id, schedule_id):
                if plan := _claim(session, schedule_id, target_id):
                    done |= _extend(session, plan, horizon)
                    session.flush()
            if not has_time():
                break
    return done


def _claim(session: Session, schedule_id: int, target_id: int) -> Plan | None:
    """With its schedule and target. It never waits for a lock, so it cannot deadlock with an editor."""
    return session.scalar(
        select(Plan)
        .join(Plan.schedule)
        .join(Plan.target)
        .where(Plan.schedule_id == schedule_id, Plan.target_id == target_id, Schedule.replan_from.is_(None))
        .options(contains_eager(Plan.schedule), contains_eager(Plan.target))
        .with_for_update(skip_locked=True)
    )


def _extend(session: Session, plan: Plan, horizon: datetime) -> bool:
    if plan.target.state not in SCHEDULABLE:
        session.delete(plan)
        return True
    present, first = now(), plan.next_firing
    if first is None or plan.runs_out_at is None:
        return False
    timetable = replace(Timetable.of(plan.schedule), starts_on=plan.starts_on, ends_on=plan.ends_on)
    # After an outage that outlasted the plan, its overdue harvests stand for the firings that got none.
    coming = chain(
        [first] if first > present or not plan.begun else [], timetable.firings(max(first, present))
    )
    times: list[datetime] = []
    reached, following = plan.runs_out_at, next(coming, None)
    while following and (following <= horizon or reached <= present) and len(times) < HARVESTS_AT_ONCE:
        times.append(reached := following)
        following = next(coming, None)
    plan.next_firing, plan.runs_out_at, plan.begun = following, following and reached, True
    if times:
        _insert(session, plan, times)
    return following != first


def _insert(session: Session, plan: Plan, times: list[datetime]) -> None:
    # A harvest that was started early outlives a change of its schedule, and still stands for its firing.
    taken = set(
        session.scalars(
            select(Harvest.scheduled_for).where(
                Harvest.schedule_id == plan.schedule_id,
                Harvest.target_id == plan.target_id,
                Harvest.scheduled_for >= times[0],
            )
        )
    )
    alike = {
        "schedule_id": plan.schedule_id,
        "target_id": plan.target_id,
        "agency_id": plan.target.agency_id,
        "owner_id": plan.schedule.owner_id,
        "state": State.SCHEDULED,
        "channel": plan.target.channel,
    }
    if rows := [alike | {"scheduled_for": each, "due_at": each} for each in times if each not in taken]:
        session.connection().execute(insert(Harvest), rows)
