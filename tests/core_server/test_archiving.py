import pytest
from sqlalchemy import update

from core_server.archiving.models import Deposit
from core_server.archiving.robots import Archiving
from core_server.archiving.services import submit, withdraw
from core_server.harvests.control import actions_open, move
from core_server.harvests.holding import hold, release
from core_server.harvests.lifecycle import Action
from core_server.packages.describing import describe
from core_server.review.services import reject, unendorse
from core_server.selection.seeds import add_seeds
from core_server.targets.models import Target
from core_server.workflow.robots import MAX_ATTEMPTS, take_step, work_once
from core_server.workflow.steps import hurry
from harvestry_common.errors import Conflict, NotFound, Unavailable
from tests.core_server.defining import steps, submitted
from tests.core_server.selecting import alter
from wsdl.asset_store import JobStatus, NoPackage, StoreJob


class Store:
    """It packages at once, and its deposits stay as the test says."""

    def __init__(self, deposits):
        self.deposits, self.asked = deposits, 0

    def start_packaging(self, *_):
        return StoreJob(JobStatus.DONE)

    def start_deposit(self, *_):
        self.asked += 1
        return self.get_job()

    def get_job(self, *_):
        return StoreJob(self.deposits, receipt="shelf-1")


def work(library, harvest, store):
    result = library.look(harvest, lambda it: it.endorsed.id)
    with library.database.writing() as session:
        hurry(session, result, "deposit")
    for _ in range(2):
        work_once(library.database, Archiving(library.database, store).robots())


def may_withdraw(library, harvest):
    return Action.WITHDRAW in library.look(
        harvest, lambda it: actions_open(library.admin, it, library.silence)
    )


def test_a_held_submission_can_be_withdrawn_and_rejected(any_library):
    harvest, store = submitted(any_library), Store(JobStatus.DONE)
    any_library.do(hold, harvest, "The owner has complained.")
    work(any_library, harvest, store)
    assert may_withdraw(any_library, harvest)

    any_library.do(withdraw, harvest)
    any_library.do(unendorse, harvest)
    any_library.do(reject, harvest, "No permission")

    assert take_step(any_library.database, ["package", "deposit"]) is None
    assert (any_library.state(harvest), store.asked) == ("rejected", 0)


def test_a_deposit_that_has_begun_cannot_be_withdrawn(library):
    harvest, store = submitted(library), Store(JobStatus.RUNNING)
    work(library, harvest, store)
    library.do(hold, harvest, "The owner has complained.")
    work(library, harvest, store)

    assert not may_withdraw(library, harvest)
    with pytest.raises(Conflict, match="has begun"):
        library.do(withdraw, harvest)


def test_a_held_deposit_that_the_archive_never_took_can_be_withdrawn_and_submitted_again(library):
    harvest, store = submitted(library), Store(JobStatus.WAITING)
    work(library, harvest, store)
    library.do(hold, harvest, "The owner has complained.")
    work(library, harvest, store)

    for service in (withdraw, release, submit):
        library.do(service, harvest)
    work(library, harvest, Store(JobStatus.DONE))

    assert library.state(harvest) == "archived"


def test_a_robot_that_had_taken_the_step_does_not_deposit_what_is_withdrawn(library):
    harvest, store = submitted(library), Store(JobStatus.DONE)
    robots = Archiving(library.database, store)
    work_once(library.database, robots.robots())
    assignment = take_step(library.database, ["deposit"])
    library.do(withdraw, harvest)

    with pytest.raises(Unavailable):
        robots.deposit(assignment)
    assert store.asked == 0


class PulledStore(Store):
    """Its archive has yet to pull the package."""

    def get_job(self, *_):
        return StoreJob(JobStatus.DONE, "It waits.")

    def ask_for_receipt(self, _, recall):
        if recall:
            raise NotFound("The package is no longer on offer.")
        return self.get_job()


def test_a_package_that_an_erasure_recalls_before_it_is_pulled_is_handed_over_afresh(library):
    harvest, store = submitted(library), PulledStore(None)
    for _ in range(2):
        work(library, harvest, store)
    assert store.asked == 1
    with library.database.writing() as session:
        session.execute(update(Deposit).values(recalled=True))

    for _ in range(3):
        work(library, harvest, store)

    assert store.asked == 2


class ForgetfulStore(Store):
    """It has lost the package, and a file of it."""

    def start_deposit(self, *_):
        raise NoPackage("Lost")

    def get_job(self, *_):
        return StoreJob(JobStatus.FAILED, "a.warc.gz is missing.")


def test_a_lost_package_that_cannot_be_made_again_fails_with_the_reason(library):
    harvest = submitted(library)
    for _ in range(MAX_ATTEMPTS):
        work(library, harvest, ForgetfulStore(None))

    deposit = steps(library, harvest)["deposit"]
    assert deposit.status == "exception" and deposit.message.endswith("again. a.warc.gz is missing.")


def test_an_earlier_attempts_result_is_described_as_it_ran(any_library):
    harvest, _ = any_library.running()
    before = any_library.look(harvest, lambda it: describe(it.results[0]))
    any_library.fall_silent()
    any_library.do(move, harvest, any_library.silence)
    any_library.do(add_seeds, 1, ["https://example.org/new"])
    alter(any_library, Target, 1, overrides={"max_hops": 3})
    any_library.register("two")
    any_library.dispatch()

    first, second = any_library.look(harvest, lambda it: [describe(each) for each in it.results])

    for name in ("seeds", "permissions", "settings"):
        assert getattr(before, name) == getattr(first, name) != getattr(second, name)
