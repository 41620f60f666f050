from datetime import date, timedelta

import pytest

from core_server.authority import Privilege, Scope
from core_server.harvests.control import steer
from core_server.harvests.lifecycle import Action
from core_server.harvests.starting import harvest_now
from core_server.planning.early import start_early
from core_server.planning.services import change_schedule
from core_server.schedules.models import WhenBusy
from core_server.selection.lifecycle import TargetAction
from tests.core_server.planner import DAILY, timetable

ONCE = "0 0 21 1 1 ? 2031"


def states(planner, target, count=3):
    return [each.state for each in planner.harvests(target)[:count]]


def end(planner, target):
    for harvest in planner.harvests(target, "queued") + planner.harvests(target, "running"):
        planner.do(steer, harvest.id, Action.ABORT)
    planner.work()


def offer_an_idle_agent(planner):
    planner.library.register()
    start_early(planner.database, planner.library.silence)


def test_a_harvest_is_queued_at_its_time_and_not_before(planner):
    target = planner.target(DAILY)
    planner.work(hours=20, minutes=59, seconds=59)
    assert states(planner, target, 2) == ["scheduled", "scheduled"]

    planner.work(seconds=1)
    assert states(planner, target, 2) == ["queued", "scheduled"]


def test_a_scheduled_harvest_is_the_same_job_as_one_started_by_hand(planner):
    target = planner.target(ONCE, seeds=["https://example.org/a", "https://example.org/b"])
    planner.work(days=1)
    planner.do(harvest_now, target)
    planner.library.register()
    planner.library.dispatch()

    scheduled, by_hand = planner.harvests(target, "running")
    assert len(scheduled.seeds) == 2
    assert (scheduled.seeds, scheduled.settings) == (by_hand.seeds, by_hand.settings)


@pytest.mark.parametrize("days", [3, 200])
def test_firings_missed_in_an_outage_collapse_into_one(any_planner, days):
    planner = any_planner
    target = planner.target(DAILY)
    planner.work()
    planner.work(days=days)

    skipped = planner.harvests(target, "skipped")
    assert len(skipped) == min(days, 90) - 1
    assert all("the scheduler was not running" in each.explanation for each in skipped)
    assert len(planner.harvests(target, "queued")) == 1
    assert planner.days(target)[0] == str(date(2031, 1, 1) + timedelta(days))
    assert len(planner.days(target)) == 90


def test_a_long_run_of_missed_firings_also_collapses_into_one(planner):
    target = planner.target("0 30 * * * ?")
    planner.work()
    planner.work(hours=201)

    assert states(planner, target, 202) == ["skipped"] * 200 + ["queued", "scheduled"]


def test_a_firing_waits_for_the_previous_harvest_until_the_next_overtakes_it(any_planner):
    planner = any_planner
    target = planner.target(DAILY)
    planner.work(days=1)
    planner.work(days=1)
    first, second, third = (each.id for each in planner.harvests(target)[:3])
    assert (
        planner.library.situation(second)
        == f"It is waiting for the previous harvest, number {first}, to end."
    )

    planner.work(days=1)
    assert states(planner, target) == ["queued", "skipped", "scheduled"]
    assert "it was still waiting for the previous harvest" in planner.library.situation(second)

    end(planner, target)
    assert states(planner, target) == ["aborted", "skipped", "queued"]
    assert "previous" not in planner.library.situation(third)


def test_a_schedule_may_skip_instead_and_the_owner_is_told(planner):
    target = planner.target()
    planner.schedule(target, when_busy=WhenBusy.SKIP)
    planner.work(days=1)
    planner.work(days=1)

    assert states(planner, target) == ["queued", "skipped", "scheduled"]
    assert "the previous harvest, number 1, was still queued" in planner.library.situation(2)
    assert "Harvest 2 of Site 1 was skipped" in planner.notices()


def test_an_idle_agent_starts_only_the_next_harvest_of_a_willing_target_early(any_planner):
    planner = any_planner
    unwilling = planner.target("0 0 1 * * ?")
    too_far = planner.target(DAILY, may_start_early=True)
    member = planner.target(may_start_early=True)
    planner.schedule(planner.group(member, one_package=False), "0 0 1 * * ?")
    willing = planner.target(may_start_early=True)
    schedule = planner.schedule(willing, "0 0 2,3 * * ?")
    planner.work()
    start_early(planner.database, planner.library.silence)
    assert not planner.harvests(willing, "queued")

    offer_an_idle_agent(planner)
    (early,) = planner.harvests(willing, "queued")
    assert early.explanation.startswith("It was queued early, as an agent was idle. It was due on 1 January")

    end(planner, willing)
    offer_an_idle_agent(planner)
    assert not any(planner.harvests(each, "queued") for each in (unwilling, too_far, member, willing))

    planner.do(change_schedule, schedule, timetable("0 0 2 * * ?"))
    planner.work()
    assert planner.days(willing)[0] == "2031-01-02"


def test_nothing_starts_early_while_the_queue_or_the_agent_has_work(planner):
    target = planner.target("0 0 1 * * ?", may_start_early=True)
    planner.do(harvest_now, planner.target())
    planner.work()

    for _ in range(2):
        offer_an_idle_agent(planner)
        planner.library.dispatch()
    assert not planner.harvests(target, "queued") + planner.harvests(target, "running")


def test_a_target_is_completed_when_its_last_harvest_ends(any_planner):
    planner = any_planner
    target, untouched = planner.target("0 0 21 1,2 1 ? 2031"), planner.target()
    for expected in ("approved", "completed"):
        planner.work(days=1)
        assert planner.state(target) == "approved"
        end(planner, target)
        assert planner.state(target) == expected
    assert planner.state(untouched) == "approved"

    planner.move(target, TargetAction.REINSTATE)
    planner.move(target, TargetAction.APPROVE)
    planner.work(minutes=1)
    assert planner.state(target) == "approved"


def test_a_yearly_schedule_keeps_its_target_approved(planner):
    target = planner.target("0 0 21 1 1 ?")
    planner.work(days=1)
    end(planner, target)

    assert (planner.state(target), planner.days(target)) == ("approved", ["2032-01-01"])


def test_a_test_harvest_completes_nothing(planner):
    target = planner.target()
    planner.do(harvest_now, target, is_test=True)
    end(planner, target)

    assert planner.state(target) == "approved"


def test_an_approvers_schedule_reopens_a_completed_target(planner):
    target = planner.target(ONCE)
    planner.work(days=1)
    end(planner, target)

    scheduler = planner.library.user("scheduler", Scope.AGENCY, [Privilege.SCHEDULE_TARGET])
    planner.schedule(target, "0 0 9 1 6 ?", by=scheduler)
    planner.work()
    assert (planner.state(target), planner.days(target)) == ("completed", ["2031-06-01"])

    planner.schedule(target)
    assert planner.state(target) == "approved"
