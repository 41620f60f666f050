"""Draining and forgetting an agent, what it may run, and its history."""

from datetime import timedelta

import pytest
from sqlalchemy import func, select

from core_server.agents.allotting import allot
from core_server.agents.history import HOUR, SPANS, history_of_agent, history_of_all
from core_server.agents.models import Agent, Sample
from core_server.agents.services import list_agents
from core_server.authority import Scope
from core_server.harvests.control import steer
from core_server.harvests.lifecycle import Action
from core_server.probes.models import Check
from core_server.probes.services import progress_of, request_check
from core_server.scheduling.draining import drain, drain_progress, forget, move_harvests, put_in_service
from harvestry_common.errors import Conflict, Invalid, NotFound
from tests.checking import checking
from tests.sites import Site


def agent_of(library, harvest):
    return library.look(harvest, lambda it: it.attempt and it.attempt.agent.name)


def progress(library):
    return library.do(lambda session, _: drain_progress(session, session.get(Agent, 1), library.silence))


def history(library, span=HOUR):
    return library.do(lambda session, actor: history_of_agent(session, actor, session.get(Agent, 1), span))


def test_a_drained_agent_finishes_its_harvest_and_takes_no_other_even_after_a_restart(library):
    first, job = library.running()
    library.do(drain, 1, "New kernel")
    second = library.queue("https://example.org/2/")
    library.register()
    library.dispatch()

    assert library.situation(second).startswith("No agent can take it yet: one was drained")
    assert library.situation(second).endswith(": New kernel.")
    assert progress(library) == "It still has 1 harvest."
    library.deliver(first, job)
    assert progress(library) == "It is still delivering files."
    library.heartbeat()
    assert progress(library) == "It is empty, and safe to stop."

    library.do(put_in_service, 1)
    library.dispatch()
    assert library.state(second) == "running"


def test_a_drained_agents_harvests_are_moved_except_those_that_a_curator_paused(any_library):
    library = any_library
    (running, _), (paused, _) = library.running(), library.running("https://example.org/2/")
    library.do(steer, paused, Action.PAUSE)
    library.register("two")
    with pytest.raises(Conflict, match="Drain one first"):
        library.do(move_harvests, 1)
    library.do(drain, 1)

    assert library.do(move_harvests, 1) == 1

    library.dispatch()
    assert [agent_of(library, each) for each in (running, paused)] == ["two", "one"]
    assert "(1 paused)" in progress(library)


def test_only_a_silent_agent_is_forgotten_and_it_is_listed_again_when_it_registers(library):
    harvest, _ = library.running()
    with pytest.raises(Conflict, match="is in touch"):
        library.do(forget, 1, library.silence)
    library.fall_silent()

    library.do(forget, 1, library.silence)

    assert (library.do(list_agents), library.state(harvest)) == ([], "queued")
    with pytest.raises(NotFound):
        library.heartbeat()
    library.register()
    assert len(library.do(list_agents)) == 1


def test_a_capacity_takes_the_place_of_the_agents_own_setting_until_it_is_emptied(library):
    library.register(slots=3)
    library.do(allot, 1, capacity=1, agency_ids=[])
    library.register(slots=3)
    harvests = [library.queue(f"https://example.org/{each}/") for each in range(4)]

    library.dispatch()
    assert library.situation(harvests[1]).endswith("one is running 1 harvest, which is all that it may.")

    library.do(allot, 1, capacity=None, agency_ids=[])
    library.dispatch()
    assert [library.state(each) for each in harvests] == ["running"] * 3 + ["queued"]


@pytest.mark.parametrize(("capacity", "agencies"), [(0, []), (1001, []), (1, [99])])
def test_an_impossible_allotment_is_refused(library, capacity, agencies):
    library.register()

    with pytest.raises(Invalid):
        library.do(allot, 1, capacity=capacity, agency_ids=agencies)


def test_an_agent_works_only_for_its_agencies_and_the_others_hold_nobody_up(any_library):
    library = any_library
    outsider = library.user("outsider", Scope.AGENCY, agency="Elsewhere")
    library.register()
    library.do(allot, 1, capacity=None, agency_ids=[outsider.agency_id])
    ours, theirs = library.queue(), library.queue("https://elsewhere.example/", by=outsider)

    library.dispatch()

    assert [agent_of(library, each) for each in (ours, theirs)] == [None, "one"]
    assert library.situation(ours).startswith("No agent works for Library.")
    library.register("two")
    library.dispatch()
    assert agent_of(library, ours) == "two"


def test_an_agent_that_is_short_of_memory_gets_no_harvest_until_it_has_recovered(library):
    library.register()
    harvest = library.queue()

    for used in (96, 92):
        library.heartbeat(memory_percent=used)
        library.dispatch()
        assert library.situation(harvest).endswith(f"one is short of memory: {used}% is in use.")

    library.heartbeat(memory_percent=90)
    library.dispatch()
    assert library.state(harvest) == "running"


def test_history_holds_each_steps_means_with_gaps_for_silence_and_sums_over_agents(any_library, clock):
    library = any_library
    library.register()
    library.register("two")
    for speed in (100, 100, 100, 300, 300, 300):
        clock.time += timedelta(seconds=9)
        library.heartbeat(speed=speed, memory_percent=speed / 10)
        library.heartbeat(name="two", speed=50)
    clock.time += timedelta(minutes=2)

    points = history(library)

    assert len(points) == 60
    assert [each.bytes_per_second for each in points[-4:]] == [None, pytest.approx(200), None, None]
    assert (points[-3].memory_percent, points[-3].disk_percent) == (pytest.approx(20), None)
    assert library.do(history_of_all, HOUR)[-3].bytes_per_second == pytest.approx(250)


def test_history_older_than_its_chart_is_dropped(library, clock):
    library.register()
    for _ in range(40):
        clock.time += timedelta(days=1)
        library.heartbeat(speed=1)

    with library.database.reading() as session:
        kept = dict(session.execute(select(Sample.step_seconds, func.count()).group_by("step_seconds")).all())
    assert [kept[span.step_seconds] for span in SPANS.values()] == [1, 1, 7, 30]


def test_absurd_figures_do_not_spoil_the_history(library):
    library.register()

    library.heartbeat(speed=float("nan"), disk_percent=float("inf"), memory_percent=-5)

    [point] = [each for each in history(library) if each.disk_percent]
    assert (point.bytes_per_second, point.disk_percent, point.memory_percent) == (0, 100, 0)


def test_a_check_of_seeds_waits_for_an_agent_that_is_in_service_and_works_for_its_agency(library, tmp_path):
    outsider = library.user("outsider", Scope.AGENCY, agency="Elsewhere")
    with Site() as site, checking(library, tmp_path / "agent") as checker:
        site.page("/")
        library.register(url=checker.url)
        library.do(allot, 1, capacity=None, agency_ids=[outsider.agency_id])
        check = library.do(request_check, checker.target(site.url())).id

        def progress_of_check():
            library.heartbeat()
            checker.turn()
            return library.do(
                lambda session, _: progress_of(session, session.get(Check, check), library.silence)
            )

        assert progress_of_check().startswith("No agent works for Library.")
        library.do(drain, 1)
        library.do(allot, 1, capacity=None, agency_ids=[])
        assert "one was drained" in progress_of_check()
        assert site.requested_paths == []

        library.do(put_in_service, 1)
        checker.finish()
        assert site.requested_paths == ["/robots.txt", "/"]
