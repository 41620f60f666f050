import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import update

from core_server.columns import now
from core_server.database import fetch
from core_server.harvests.models import Result
from core_server.workflow import steps
from core_server.workflow.models import Step, StepStatus
from core_server.workflow.robots import Completed, report, take_step, work_once
from harvestry_common.errors import Conflict, HarvestryError, NoSpace


def add(library, *names):
    """A chain of steps; returns their ids."""
    _, job = library.running()
    with library.database.writing() as session:
        chain = []
        for name in names:
            after = chain[-1] if chain else None
            chain.append(steps.add_step(session, fetch(session, Result, job.result), name, after=after))
        return [step.id for step in chain]


def standing(library, step_id):
    with library.database.reading() as session:
        step = fetch(session, Step, step_id)
        return step.status, step.attempts, step.message


def let_time_pass(library):
    with library.database.writing() as session:
        past = now() - timedelta(seconds=1)
        session.execute(update(Step).values(not_before=past, lease_until=past))


def raising(error):
    def robot(assignment):
        raise error

    return robot


def test_a_step_waits_for_its_prerequisite(any_library):
    add(any_library, "first", "second")
    done = []
    robots = dict.fromkeys(["second", "first"], lambda each: done.append(each.name) or Completed("Done."))

    assert not work_once(any_library.database, {"second": robots["second"]})
    while work_once(any_library.database, robots):
        pass

    assert done == ["first", "second"]


def test_of_many_robots_one_takes_the_step(any_library):
    add(any_library, "only")
    barrier = threading.Barrier(6)

    def take(_):
        barrier.wait()
        return take_step(any_library.database, ["only"])

    with ThreadPoolExecutor(6) as pool:
        assert len(list(filter(None, pool.map(take, range(6))))) == 1


def test_a_dead_robots_step_passes_on_and_its_late_report_changes_nothing(any_library):
    [step] = add(any_library, "only")
    first = take_step(any_library.database, ["only"])
    let_time_pass(any_library)
    second = take_step(any_library.database, ["only"])

    report(any_library.database, first, Completed("From the first."))
    assert standing(any_library, step) == ("waiting", 0, "")
    report(any_library.database, second, Completed("From the second."))

    assert standing(any_library, step) == ("completed", 0, "From the second.")


def test_a_step_that_is_taken_while_it_is_being_skipped_stays_skipped(any_library):
    [step] = add(any_library, "only")
    with any_library.database.writing() as session:
        as_read = fetch(session, Step, step)
    taken = take_step(any_library.database, ["only"])
    with any_library.database.writing() as session:
        session.add(as_read)
        as_read.end(StepStatus.SKIPPED, "Withdrawn.")

    report(any_library.database, taken, Completed("Deposited."))

    assert standing(any_library, step) == ("skipped", 0, "Withdrawn.")


def test_waiting_for_a_service_gives_the_reason_and_spends_no_attempts(library):
    [step] = add(library, "only")
    for _ in range(5):
        assert work_once(library.database, {"only": raising(NoSpace("The store is full."))})
        let_time_pass(library)

    assert standing(library, step) == ("waiting", 0, "The store is full.")


@pytest.mark.parametrize("error", [HarvestryError("It broke."), KeyError("It broke.")])
def test_three_failures_end_in_an_exception_that_can_be_retried(library, error):
    [step] = add(library, "only")
    while work_once(library.database, {"only": raising(error)}):
        let_time_pass(library)
    status, attempts, message = standing(library, step)
    assert (status, attempts) == ("exception", 3)
    assert "It broke." in message

    with library.database.writing() as session:
        steps.retry(fetch(session, Step, step))
    work_once(library.database, {"only": lambda _: Completed("Mended.")})

    assert standing(library, step) == ("completed", 0, "Mended.")


def test_a_step_is_not_completed_unless_its_outcome_is_recorded(library):
    [step] = add(library, "only")

    work_once(library.database, {"only": lambda _: Completed("Done.", raising(Conflict("Too late.")))})

    assert standing(library, step) == ("waiting", 1, "Too late.")
