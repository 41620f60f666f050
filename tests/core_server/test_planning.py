import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, timedelta

import pytest
from sqlalchemy import event

from core_server.authority import Privilege, Scope
from core_server.harvests.deleting import delete_harvest
from core_server.planning import pacing
from core_server.planning.duties import plan
from core_server.planning.early import start_early
from core_server.planning.services import change_schedule, delete_schedule
from core_server.schedules.models import WhenBusy
from core_server.selection.groups import add_member, change_group, remove_members
from core_server.selection.lifecycle import TargetAction
from core_server.system.models import StoredParameters
from harvestry_common.errors import Conflict, EditedMeanwhile, Forbidden, Unavailable
from tests.core_server.planner import DAILY, timetable

MONTHLY = "0 0 21 15 * ?"
QUARTER = ["2031-01-15", "2031-02-15", "2031-03-15"]


def test_harvests_are_made_ninety_days_ahead_and_topped_up(planner):
    target = planner.target(DAILY)
    planner.work()
    assert (len(planner.days(target)), planner.days(target)[-1]) == (90, "2031-03-31")

    planner.work(days=1)
    assert (len(planner.days(target)), planner.days(target)[-1]) == (90, "2031-04-01")


def test_a_longer_window_takes_effect_at_once(planner):
    target = planner.target(MONTHLY)
    planner.work()
    with planner.database.writing() as session:
        session.merge(StoredParameters(id=1, values={"days_to_schedule": 120}))
    planner.work()

    assert planner.days(target) == [*QUARTER, "2031-04-15"]


def test_the_next_firing_is_made_however_far_off(planner):
    target = planner.target("0 0 21 1 12 ?")
    planner.work()
    assert planner.days(target) == ["2031-12-01"]

    planner.work(days=335)
    assert planner.days(target) == ["2032-12-01"]


def test_two_cores_make_and_queue_each_firing_once(any_planner):
    planner = any_planner
    targets = [planner.target(DAILY, "0 0 21 ? * *") for _ in range(4)]

    def work(_):
        # A core that loses a deadlock takes another turn.
        with suppress(Unavailable):
            planner.work()

    for days in (0, 1):
        planner.time += timedelta(days)
        with ThreadPoolExecutor(3) as cores:
            list(cores.map(work, range(3)))
        planner.work()

    for target in targets:
        assert len(planner.harvests(target)) == 2 * 91
        assert len(planner.harvests(target, "queued")) == 1


def test_a_deleted_harvest_is_not_made_again(any_planner):
    planner = any_planner
    target = planner.target(MONTHLY)
    planner.work()
    planner.do(delete_harvest, planner.harvests(target)[-1].id)
    planner.group(target)
    planner.work(days=1)

    assert planner.days(target) == QUARTER[:2]


def test_a_schedule_that_is_saved_twice_makes_one_set_of_harvests(planner):
    target = planner.target()
    schedule = planner.schedule(target, MONTHLY)
    planner.work()
    before = [each.id for each in planner.harvests(target)]

    with pytest.raises(Conflict, match="already has this schedule"):
        planner.schedule(target, MONTHLY)
    planner.do(change_schedule, schedule, timetable(MONTHLY))
    planner.do(change_schedule, schedule, timetable(MONTHLY, when_busy=WhenBusy.SKIP))
    planner.work()

    assert [each.id for each in planner.harvests(target)] == before


def test_editing_or_deleting_a_schedule_leaves_only_what_was_queued(any_planner):
    planner = any_planner
    target = planner.target()
    schedule = planner.schedule(target, MONTHLY)
    planner.work(days=15)

    planner.do(change_schedule, schedule, timetable("0 0 21 L * ?", ends_on=date(2031, 2, 28)), revision=1)
    planner.work()
    assert planner.days(target) == ["2031-01-31", "2031-02-28"]
    with pytest.raises(EditedMeanwhile):
        planner.do(change_schedule, schedule, timetable(), revision=1)

    planner.do(delete_schedule, schedule)
    planner.work()
    assert [each.state for each in planner.harvests(target)] == ["queued"]


def test_only_an_approved_target_has_scheduled_harvests(any_planner):
    planner = any_planner
    target = planner.target(MONTHLY, approved=False)
    planner.work()
    assert planner.days(target) == []

    planner.move(target, TargetAction.APPROVE)
    planner.work()
    assert planner.days(target) == QUARTER

    planner.move(target, TargetAction.CANCEL)
    assert planner.days(target) == []

    planner.move(target, TargetAction.REINSTATE)
    planner.move(target, TargetAction.APPROVE)
    planner.work()
    assert planner.days(target) == QUARTER


def test_a_groups_harvests_follow_its_packaging_members_and_dates(any_planner):
    planner = any_planner
    first, second, pending = planner.target(), planner.target(), planner.target(approved=False)
    group = planner.group(first, pending)
    planner.schedule(group, MONTHLY)

    def made():
        planner.work()
        return [len(planner.days(each)) for each in (group, first, second, pending)]

    assert made() == [3, 0, 0, 0]
    planner.do(change_group, group, one_package=False)
    assert made() == [0, 3, 0, 0]
    planner.do(add_member, group, second)
    planner.move(pending, TargetAction.APPROVE)
    assert made() == [0, 3, 3, 3]
    planner.do(remove_members, group, [first])
    planner.move(pending, TargetAction.CANCEL)
    assert made() == [0, 0, 3, 0]
    planner.do(change_group, group, ends_on=date(2031, 2, 20))
    assert made() == [0, 0, 2, 0]


def test_a_large_group_is_planned_and_cleared_in_several_turns(planner, monkeypatch):
    monkeypatch.setattr(pacing, "SECONDS", 0)
    members = [planner.target() for _ in range(25)]
    group = planner.group(*members, one_package=False)
    planner.schedule(group, MONTHLY)
    planner.work()
    assert all(planner.days(each) == QUARTER for each in members)

    planner.do(change_group, group, one_package=True)
    planner.work()
    assert not any(planner.days(each) for each in members)
    assert planner.days(group) == QUARTER


def test_whoever_adds_a_schedule_owns_its_harvests_and_the_targets_owner_is_told(planner):
    target = planner.target("0 0 9 1 1 ?")
    colleague = planner.library.user("colleague", Scope.AGENCY)
    outsider = planner.library.user("outsider", Scope.ALL, agency="Archive")
    planner.schedule(target, "0 0 9 1 2 ?", by=colleague)
    planner.schedule(target, "0 0 9 1 3 ?", by=outsider)
    planner.work()

    owners = {each.due_at.month: each.owner_id for each in planner.harvests(target)}
    assert owners == {1: 1, 2: colleague.user_id, 3: 1}
    assert planner.notices() == [f"{who} added a schedule to Site 1" for who in ("colleague", "outsider")]


def test_targets_and_groups_each_have_a_privilege_for_scheduling(planner):
    target = planner.target()
    group = planner.group(target)
    scheduler = planner.library.user("scheduler", Scope.AGENCY, [Privilege.SCHEDULE_TARGET])
    planner.schedule(target, by=scheduler)

    with pytest.raises(Forbidden, match="schedule group"):
        planner.schedule(group, "not even cron", by=scheduler)


@pytest.mark.sqlite_only
def test_an_idle_turn_only_searches_indexes(planner):
    planner.target(DAILY)
    planner.work()
    planner.library.register()
    asked = []
    event.listen(planner.database.engine, "before_cursor_execute", lambda *call: asked.append(call[2:4]))

    assert not plan(planner.database)
    start_early(planner.database, planner.library.silence)

    queries = [(sql, values) for sql, values in asked if sql.startswith("SELECT")]
    assert "BEGIN IMMEDIATE" not in [sql for sql, _ in asked]
    with planner.database.engine.connect() as connection:
        for sql, values in queries:
            steps = [row[-1] for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values)]
            scans = [step for step in steps if re.search("^SCAN (?!agents|channels|halts)|is_held", step)]
            assert not scans, sql
