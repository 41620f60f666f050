"""Repairs at their limits and when they are cut short, with a real store."""

from contextlib import closing
from datetime import timedelta

import pytest

from core_server.archiving.services import submit
from core_server.harvests.budgets import budget_of
from core_server.harvests.models import Harvest
from core_server.repairs import changes, staging
from core_server.repairs.abandoning import abandon
from core_server.repairs.imports import stage_import
from core_server.repairs.limits import as_many_as_fit
from core_server.review.api import open_review
from core_server.review.services import endorse
from core_server.workflow.models import StepStatus
from core_server.workflow.steps import steps_of
from harvestry_common.errors import TooLarge
from tests.core_server.repairing import SITE, Mending
from wsdl.exploring import Selection

REPORT = f"{SITE}/report.pdf"


@pytest.fixture
def library(tmp_path):
    with closing(Mending(tmp_path)) as opened:
        opened.crawl()
        yield opened


def step(session, number, name):
    return steps_of(session, [session.get(Harvest, 1).results[number - 1].id], name)[0]


def long_urls(count):
    return [f"{SITE}/{number}?{'a&' * 1000}" for number in range(count)]


def test_a_repair_that_is_given_up_at_its_check_keeps_its_imported_file(library):
    def is_tallied():
        with library.database.reading() as session:
            return step(session, 2, "tally").status is StepStatus.COMPLETED

    library.do(stage_import, 1, 1, REPORT, "a.pdf", b"%PDF")
    library.do(staging.apply, 1, 1, "The report")
    with library.database.writing() as session:
        step(session, 2, "check").status = StepStatus.EXCEPTION
    library.until(is_tallied)

    library.do(abandon, 1, 2)
    library.do(staging.apply, 1, 1, "The report, again")
    library.checked(1, 3)

    assert library.payload(1, 3, REPORT) == b"%PDF"


def test_what_the_archive_holds_of_a_repairs_parent_still_counts_against_the_budget(library):
    def used():
        with library.database.reading() as session:
            return budget_of(session, session.get(Harvest, 1).agency).used

    library.do(staging.apply_apart, 1, 1, [changes.prune(Selection(host="ads.example.org"))], "Adverts")
    library.checked(1, 2)
    library.do(endorse, 1, 2, "")
    library.do(submit, 1)
    library.until(lambda: library.state(1) == "archived")
    before = used()
    with library.database.writing() as session:
        harvest = session.get(Harvest, 1)
        harvest.agency.keep_archived_days = 1
        harvest.closed_at -= timedelta(days=2)

    library.until(lambda: library.look(1, lambda it: it.purged_at))

    assert used() == before > 0


@pytest.mark.parametrize("urls", [long_urls(1000), [f"{SITE}/{n:0>300}" for n in range(10_000)]], ids=len)
def test_whatever_can_be_staged_can_be_applied(library, urls):
    wanted = [changes.prune(Selection(url=url), takes=0) for url in urls]
    with pytest.raises(TooLarge, match="MB of URLs"):
        library.do(staging.stage, 1, 1, wanted)

    library.do(staging.apply_apart, 1, 1, as_many_as_fit(wanted), "As many as fit")
    library.checked(1, 2)
    assert library.result(1, 2, lambda it: (it.state, it.faults)) == ("unassessed", 0)


def test_the_review_api_explains_any_number_of_long_urls_and_limits_an_import(library):
    review = open_review(library.core, library.admin, 1, 1)

    assert len(review.explain(long_urls(1000))) == 1000
    with pytest.raises(TooLarge, match="can be imported"):
        review.stage_import(REPORT, bytes(20 * 10**6 + 1))
