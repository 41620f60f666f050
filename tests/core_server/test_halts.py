"""Pausing everything, pausing the queue, and switching early starts off."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from core_server.accounts.models import Agency
from core_server.agents.models import Halted
from core_server.authority import Privilege, Scope
from core_server.harvests.amending import change_limit
from core_server.harvests.control import steer
from core_server.harvests.holding import hold
from core_server.harvests.lifecycle import Action
from core_server.planning.early import start_early
from core_server.probes.services import obstacle_to_checks
from core_server.scheduling.halting import Lifted, history_of_halts, impose, lift
from harvestry_common.errors import Conflict, Forbidden, Invalid
from wsdl.jobs import Phase, Wanted

ALL, QUEUE = Halted.EVERYTHING, Halted.QUEUE


def several_running(library, count):
    return zip(*(library.running(f"https://example.org/{each}/") for each in range(count)), strict=True)


def wanted(library, jobs):
    orders = {order.attempt: order.wanted for order in library.heartbeat(*jobs)}
    return [orders[job.attempt] for job in jobs]


def test_resume_all_resumes_only_what_pause_all_paused(any_library):
    library = any_library
    (running, by_hand, stopped), jobs = several_running(library, 3)
    library.do(steer, by_hand, Action.PAUSE)

    assert library.do(impose, ALL, "Power work") == 2
    assert wanted(library, jobs) == [Wanted.PAUSE] * 3
    assert library.situation(running).endswith(": Power work. It goes on when they are resumed.")
    assert library.situation(by_hand).endswith("It was paused before that, and will stay so.")
    library.do(steer, stopped, Action.STOP)

    assert library.do(lift, ALL) == Lifted(resumed=1)
    assert wanted(library, jobs) == [Wanted.RUN, Wanted.PAUSE, Wanted.STOP]
    assert library.history(running)[-2:] == [("admin", "pause"), ("admin", "resume")]


def test_a_harvest_that_is_amended_while_all_are_paused_is_resumed_with_them(library):
    harvest, job = library.running()
    library.do(impose, ALL)
    library.do(change_limit, harvest, "max_documents", "7")

    assert library.do(lift, ALL) == Lifted(resumed=1)
    assert wanted(library, [job]) == [Wanted.RUN]


def test_no_harvest_is_resumed_by_itself_while_all_are_paused(library):
    harvest, _ = library.running()
    library.do(impose, ALL)

    with pytest.raises(Conflict, match=r"All harvests were paused by admin on .* until they all are"):
        library.do(steer, harvest, Action.RESUME)


def test_a_harvest_that_was_held_meanwhile_stays_paused_until_its_curator_resumes_it(library):
    harvest, job = library.running()
    library.do(impose, ALL)
    library.do(hold, harvest, "The owner complained")

    assert library.do(lift, ALL) == Lifted(left_paused=1)
    library.do(impose, ALL)
    assert library.do(lift, ALL) == Lifted()
    assert wanted(library, [replace(job, phase=Phase.PAUSED)]) == [Wanted.PAUSE]


@pytest.mark.parametrize(("what", "words"), [(ALL, "All harvests were"), (QUEUE, "The queue was")])
def test_each_waiting_harvest_says_who_paused_when_and_why(library, planner, what, words):
    target = planner.target("0 0 1 * * ?")
    planner.work()
    scheduled, queued = planner.harvests(target)[0].id, library.queue()
    library.register()

    library.do(impose, what, "New disks.")
    library.dispatch()

    notice = f"{words} paused by admin on 1 January at 13:00: New disks."
    assert (library.state(queued), library.situation(queued)) == ("queued", notice)
    assert library.situation(scheduled).endswith(f"It cannot start during this pause: {notice}")
    library.do(lift, what)
    library.dispatch()
    assert library.state(queued) == "running"
    assert "pause" not in library.situation(scheduled)


def test_a_paused_queue_lets_harvests_and_checks_go_on_and_outlasts_resume_all(library):
    harvest, job = library.running()
    queued = library.queue("https://example.org/later/")

    def obstacle():
        return library.do(
            lambda session, _: obstacle_to_checks(session, session.get(Agency, 1), library.silence)
        )

    assert library.do(impose, QUEUE) == 0
    assert (wanted(library, [job]), obstacle()) == ([Wanted.RUN], "")
    library.do(impose, ALL)
    assert obstacle().endswith("Checks start by themselves when they are resumed.")
    library.do(lift, ALL)
    library.dispatch()

    assert (library.state(harvest), library.state(queued)) == ("running", "queued")


@pytest.mark.parametrize("what", Halted)
def test_nothing_starts_early_under_any_halt(library, planner, what):
    target = planner.target("0 0 1 * * ?", may_start_early=True)
    planner.work()
    library.register()

    for change, started in ((impose, 0), (lift, 1)):
        library.do(change, what)
        start_early(library.database, library.silence)
        assert len(planner.harvests(target, "queued")) == started


def test_no_harvest_slips_past_a_pause_that_comes_during_dispatch(any_library):
    library = any_library
    library.register(slots=20)
    harvests = [library.queue(f"https://example.org/{each}/") for each in range(8)]

    with ThreadPoolExecutor() as pool:
        for each in [pool.submit(library.dispatch), pool.submit(library.do, impose, ALL)]:
            each.result()

    assert {library.state(each) for each in harvests} <= {"queued", "paused"}


def test_a_halt_is_imposed_and_lifted_once_and_each_use_is_listed(library):
    with pytest.raises(Invalid, match="200"):
        library.do(impose, QUEUE, "x" * 201)
    library.do(impose, QUEUE, "Upgrade")
    with pytest.raises(Conflict, match="done already"):
        library.do(impose, QUEUE)
    library.do(lift, QUEUE)
    with pytest.raises(Conflict, match="not in force"):
        library.do(lift, QUEUE)

    listed = [each.message for each in library.do(history_of_halts)]
    assert listed == ["Resumed the queue.", "Paused the queue. Upgrade"]


def test_managing_every_agent_is_needed_and_enough_to_pause_any_agencys_harvests(library):
    harvest, _ = library.running()
    operator = library.user("operator", Scope.ALL, [Privilege.MANAGE_AGENTS], agency="Elsewhere")

    with pytest.raises(Forbidden):
        library.do(impose, ALL, by=library.user("local", Scope.AGENCY))
    library.do(impose, ALL, by=operator)

    assert library.history(harvest)[-1] == ("operator", "pause")
