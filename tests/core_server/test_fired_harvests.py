"""A harvest that has fallen due either runs or says why not."""

from datetime import UTC, date, datetime

import pytest

from core_server.harvests.holding import hold
from core_server.harvests.starting import harvest_now
from core_server.selection.duties import follow_dates
from core_server.selection.groups import add_member
from core_server.selection.lifecycle import TargetAction, move_target
from core_server.selection.seeds import add_seeds
from core_server.system.choices import reasons_for
from tests.core_server.planner import DAILY, Planner
from tests.core_server.selecting import nominator

AUCKLAND = "Pacific/Auckland"


@pytest.fixture
def planner(any_library, monkeypatch):
    return Planner(any_library, monkeypatch)


def states(planner, target):
    return [each.state for each in planner.harvests(target)]


def offer_an_agent(planner):
    planner.library.register()
    planner.library.dispatch()


def renominate(planner, target):
    planner.do(add_seeds, target, ["https://example.org/more"], by=nominator(planner.library))


def test_a_queued_harvest_outlasts_renomination_and_starts_on_approval(planner):
    target = planner.target(DAILY)
    planner.work(hours=22)
    renominate(planner, target)
    offer_an_agent(planner)
    assert states(planner, target) == ["queued"]

    planner.move(target, TargetAction.APPROVE)
    planner.work(minutes=1)
    offer_an_agent(planner)
    assert states(planner, target)[0] == "running"


def test_rejecting_a_renominated_target_skips_its_queued_harvest(planner):
    target = planner.target()
    planner.do(harvest_now, target)
    renominate(planner, target)
    with planner.database.reading() as session:
        reason = next((each.id for each in reasons_for(session, 1, targets=True)), None)

    planner.do(move_target, target, TargetAction.REJECT, reason_id=reason, note="Out of scope")

    [harvest] = planner.harvests(target, "skipped")
    assert harvest.explanation == "It was skipped: its target was rejected."


@pytest.mark.parametrize("one_package", [True, False])
def test_a_groups_firing_at_the_start_of_its_first_day_is_kept(planner, one_package):
    member, day = planner.target(), date(2031, 1, 3)
    group = planner.group(member, starts_on=day, ends_on=day, one_package=one_package)
    planner.schedule(group, "0 0 0 * * ?", time_zone=AUCKLAND)
    planner.work()
    planner.work(days=1, hours=11, minutes=2)

    follow_dates(planner.database)
    planner.work()

    assert states(planner, group if one_package else member) == ["queued"]


def test_a_groups_firing_on_its_last_day_may_start_after_it(planner):
    group = planner.group(planner.target(), ends_on=date(2031, 1, 1))
    planner.schedule(group, time_zone=AUCKLAND)
    planner.work()
    planner.work(hours=12)

    follow_dates(planner.database)
    planner.work()
    offer_an_agent(planner)

    assert (planner.state(group), states(planner, group)) == ("inactive", ["running"])


@pytest.mark.parametrize("one_package", [True, False])
def test_a_group_waits_for_its_last_firing_in_a_zone_behind_its_agencys(planner, one_package):
    member = planner.target()
    group = planner.group(member, ends_on=date(2031, 1, 1), one_package=one_package)
    planner.schedule(group, time_zone="Pacific/Honolulu")
    planner.work()
    planner.work(hours=25)

    follow_dates(planner.database)
    planner.do(add_member, group, planner.target())
    planner.work()
    assert planner.state(group) == "active"

    planner.work(hours=6, minutes=1)
    follow_dates(planner.database)
    planner.work()
    harvests = planner.harvests(group if one_package else member)
    assert planner.state(group) == "inactive"
    assert harvests[-1].scheduled_for == datetime(2031, 1, 2, 7, tzinfo=UTC)


def test_held_harvests_neither_block_their_schedule_nor_pile_up(planner):
    target = planner.target(DAILY)
    planner.work(hours=22)
    for harvest in planner.harvests(target)[:3]:
        planner.do(hold, harvest.id, "The owner has complained.")

    for _ in range(3):
        planner.work(days=1)
    offer_an_agent(planner)

    assert states(planner, target)[:4] == ["skipped", "skipped", "skipped", "running"]
    assert planner.notices() == ["Harvest 1 of Site 1 was skipped"]
