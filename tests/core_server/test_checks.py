from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from core_server.authorisations.exclusions import add_exclusion
from core_server.authorisations.services import record_permission
from core_server.columns import now
from core_server.intray.models import Notification
from core_server.probes.models import Check
from core_server.probes.robots import AT_ONCE
from core_server.probes.services import count_unfinished, list_problems, request_check
from core_server.selection.deleting import delete_target
from core_server.workflow.models import Step, StepStatus
from tests.checking import checking
from tests.core_server.library import CONSENT
from tests.sites import Site


@pytest.fixture
def site():
    with Site() as site:
        site.page("/")
        yield site


@pytest.fixture
def checker(library, tmp_path):
    with checking(library, tmp_path / "agent") as started:
        yield started


def scalar(library, query):
    with library.database.reading() as session:
        return session.scalar(query)


def test_a_check_waits_for_an_agent_and_then_keeps_to_the_exclusions(any_library, site, tmp_path):
    library = any_library
    with checking(library, tmp_path / "agent") as checker:
        permission = library.do(record_permission, CONSENT, [site.url()]).id
        library.do(add_exclusion, permission, "127.0.0.1/private")
        library.do(request_check, checker.target(site.url(), site.url("/private")))

        checker.turn()
        step = scalar(library, select(Step).where(Step.name == "probe"))
        assert (step.status, step.attempts) == ("waiting", 0)
        assert "No agent is in touch" in step.message

        checker.finish()

    with library.database.reading() as session:
        (check,) = list_problems(session, library.admin, 1).rows
        assert [each.reach for each in check.findings.values()] == ["reached", "refused"]
    assert site.requested_paths == ["/robots.txt", "/"]


def test_many_targets_are_checked_a_few_at_a_time(library, checker, site):
    for number in range(40):
        library.do(
            request_check, checker.target(site.url("/" if number % 10 else "/gone"), name=f"T{number}")
        )

    for _ in range(2):
        checker.turn()
    assert scalar(library, select(func.count()).where(Step.name == "probe")) == AT_ONCE
    checker.finish()

    assert library.do(list_problems, 1).total == 4
    assert site.requested_paths.count("/") == 36


def test_a_check_that_was_put_off_runs_when_due_and_tells_who_asked(library, checker, site):
    library.do(request_check, checker.target(site.url()), delay=timedelta(days=1))
    checker.finish()
    assert site.requests == []

    with library.database.writing() as session:
        session.execute(update(Check).values(due_at=now()))
    checker.finish()

    assert scalar(library, select(Notification.body)) == "Checked 1 seed, and found no problem."


def test_a_step_that_failed_gives_up_its_place_and_shows_as_a_problem(library, checker, site):
    library.do(request_check, checker.target(site.url()))
    checker.turn()
    with library.database.writing() as session:
        session.execute(update(Step).values(status=StepStatus.EXCEPTION, message="The secret is wrong."))

    checker.turn()

    assert library.do(count_unfinished) == 0
    assert library.do(list_problems, 1).rows[0].failure.endswith("The secret is wrong.")


def test_a_check_that_is_overtaken_or_loses_its_target_ends_quietly(library, checker, site):
    again, doomed = checker.target(site.url()), checker.target(site.url("/doomed"))
    for target in (again, doomed):
        library.do(request_check, target)
    checker.turn()

    library.do(request_check, again)
    library.do(delete_target, doomed)
    checker.finish()

    assert site.requested_paths == ["/robots.txt", "/"]
