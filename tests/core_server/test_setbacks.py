"""An error with one row holds up no other, and the status page names a row that keeps failing."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest
from sqlalchemy import select

from core_server import setbacks
from core_server.accounts.locking import lock_agency
from core_server.authorisations.services import record_permission
from core_server.harvests.models import Result
from core_server.planning import arranging, making, releasing
from core_server.scheduling import dispatch
from core_server.status.duty_watch import watched
from core_server.status.reports import core_name
from harvestry_common.errors import Unavailable
from tests.core_server.library import CONSENT, Library, set_up_at
from tests.core_server.planner import DAILY, Planner
from tests.core_server.test_status import parts_of


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(seconds=0, monotonic=lambda: clock.seconds)
    monkeypatch.setattr(setbacks, "time", clock)
    return clock


@pytest.fixture
def spoil(monkeypatch):
    """Makes a function raise the errors in the list, one for each call that `is_bad`."""

    def spoiling(module, name, is_bad, errors):
        sound = getattr(module, name)

        def spoilt(*arguments):
            if errors and is_bad(*arguments):
                raise errors.pop()
            return sound(*arguments)

        monkeypatch.setattr(module, name, spoilt)

    return spoiling


def troubles_of(library):
    [report] = watched(library.core, {"scheduling": []})
    report.turn()
    return parts_of(library)[f"Scheduler {core_name(library.settings)}"].troubles


def test_the_queue_goes_on_behind_a_harvest_that_cannot_be_started(library, clock, spoil):
    bad, good = library.queue("https://example.org/"), library.queue("https://example.net/")
    library.register()
    spoil(dispatch, "freeze", lambda _, harvest: harvest.id == bad, [KeyError("colour")] * 3)

    for rest in (2, 4, 8):
        assert troubles_of(library) == []
        with pytest.raises(KeyError) as raised:
            library.dispatch()
        assert setbacks.is_passed_over(raised.value)
        clock.seconds += rest - 0.5
        library.dispatch()
        assert (library.state(bad), library.state(good)) == ("queued", "running")
        clock.seconds += 0.5

    assert troubles_of(library) == [
        f"Scheduling: The harvest {bad} could not be given to an agent, and is tried again now and then. "
        "KeyError: 'colour'"
    ]
    library.dispatch()
    clock.seconds += setbacks.RETRIED_WITHIN_SECONDS
    assert (library.state(bad), troubles_of(library)) == ("running", [])


def test_an_outage_costs_a_harvest_no_turn(library, clock, spoil):
    harvest = library.queue()
    library.register()
    spoil(dispatch, "freeze", lambda *_: True, [Unavailable("The database is away.")])

    with pytest.raises(Unavailable):
        library.dispatch()
    library.dispatch()

    assert library.state(harvest) == "running"


@pytest.mark.parametrize(
    ("module", "name", "target_of"),
    [
        (arranging, "_wanted", lambda _, schedule, __: schedule.target_id),
        (arranging, "_arrange", lambda _, wanted: wanted.target_id),
        (making, "_extend", lambda _, plan, __: plan.target_id),
        (releasing, "_release", lambda _, target_id, __: target_id),
    ],
    ids=["reading", "arranging", "making", "releasing"],
)
def test_planning_goes_on_behind_a_target_that_fails(
    library, clock, spoil, monkeypatch, module, name, target_of
):
    planner = Planner(library, monkeypatch)
    bad, good = planner.target(DAILY), planner.target(DAILY)
    spoil(module, name, lambda *arguments: target_of(*arguments) == bad, errors := [ValueError()])

    for hours in (0, 0, 21, 0):
        with suppress(ValueError):
            planner.work(hours=hours)

    assert [len(planner.harvests(each, "queued")) for each in (bad, good)] == [0, 1]
    assert not errors
    clock.seconds += 2
    planner.work()
    assert len(planner.harvests(bad, "queued")) == 1


def test_a_targets_sound_schedule_goes_on_beside_one_that_fails(library, clock, spoil, monkeypatch):
    planner = Planner(library, monkeypatch)
    target = planner.target()
    sound, bad = planner.schedule(target), planner.schedule(target, "0 0 22 * * ?")
    spoil(making, "_extend", lambda _, plan, __: plan.schedule_id == bad, [ValueError()])

    with pytest.raises(ValueError):
        planner.work()
    planner.work()

    assert {each.schedule_id for each in planner.harvests(target)} == {sound}


def test_a_purge_is_passed_over_by_its_results_id(library, clock):
    harvest, work = library.harvested(), setbacks.Setbacks("retention", "{}")
    result = library.look(harvest, lambda it: it.results[0].id)

    with pytest.raises(ValueError), work.minding(library.database, result):
        raise ValueError

    with library.database.reading() as session:
        assert session.scalars(select(Result.id).where(work.spares(library.database, Result.id))).all() == []


def test_two_who_added_to_an_agency_can_each_lock_it_on_postgresql(tmp_path, postgresql):
    both_added = threading.Barrier(2, timeout=60)

    def add_and_lock(host):
        with library.database.writing() as session:
            record_permission(session, library.admin, CONSENT, [f"https://{host}/"])
            session.flush()
            both_added.wait()
            return lock_agency(session, 1).id

    with (
        closing(Library(tmp_path, postgresql.set_up(by=set_up_at))) as library,
        ThreadPoolExecutor(2) as pool,
    ):
        assert list(pool.map(add_and_lock, ["example.org", "example.net"])) == [1, 1]
