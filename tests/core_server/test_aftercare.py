"""Repeated prunes, auto-patch and the assessment, each in the presence of the others."""

from contextlib import closing

import pytest
from sqlalchemy import select

from core_server.archiving.services import submit
from core_server.columns import now
from core_server.comparing.baselines import standing_result
from core_server.harvests.control import move
from core_server.harvests.models import Harvest, Result, ResultState
from core_server.harvests.starting import harvest_now
from core_server.intray.models import Notification
from core_server.repairs import changes, limits, staging
from core_server.review.services import endorse, unendorse
from core_server.targets.models import Target
from core_server.workflow.steps import add_step
from tests.core_server.patching import Workshop
from tests.sites import Site
from wsdl.exploring import Selection


@pytest.fixture
def site():
    with Site() as site:
        site.page("/", images=["/a.png", "/ads/1.png", "/more/2.png"])
        for path in ("/a.png", "/ads/1.png", "/more/2.png"):
            site.file(path)
        yield site


@pytest.fixture
def shop(tmp_path):
    with closing(Workshop(tmp_path)) as opened:
        yield opened


def prune_and_endorse(shop, site, *folders):
    """A repair for each folder. The target is to repeat them."""
    for number, folder in enumerate(folders, 1):
        wanted = [changes.prune(Selection(subtree=site.url(folder)))]
        shop.do(staging.apply_apart, 1, number, wanted, "Adverts")
        shop.settle()
    shop.do(endorse, 1, len(folders) + 1, "")
    with shop.database.writing() as session:
        session.get(Target, 1).repeat_prunes = True


def on_schedule(shop):
    harvest = shop.do(harvest_now, 1).id
    with shop.database.writing() as session:
        session.get(Harvest, harvest).scheduled_for = now()
    shop.settle()
    return harvest


def outcomes_in_newest(shop, harvest, *urls):
    result = shop.look(harvest, lambda it: it.results[-1].id)
    return [each.outcome for each in shop.core.store.explain_urls(result, list(urls))]


def warnings(shop):
    with shop.database.reading() as session:
        return session.scalars(
            select(Notification.path).where(Notification.title.endswith("looks wrong"))
        ).all()


def test_a_result_whose_prunes_were_repeated_is_auto_patched(shop, site):
    shop.crawl(site.url(), auto_patch=True)
    prune_and_endorse(shop, site, "/ads/")
    site.fails_once("/a.png")

    second = on_schedule(shop)

    assert outcomes_in_newest(shop, second, site.url("/a.png"), site.url("/ads/1.png")) == [
        "captured",
        "pruned",
    ]
    assert shop.look(second, lambda it: [each.number for each in it.results[-1].lineage]) == [1, 2, 3]


def test_more_prunes_than_one_repair_holds_are_repeated_in_several(shop, site, monkeypatch):
    monkeypatch.setattr(limits, "MOST_RULES", 1)
    shop.crawl(site.url())
    prune_and_endorse(shop, site, "/ads/", "/more/")

    second = on_schedule(shop)

    assert outcomes_in_newest(shop, second, site.url("/ads/1.png"), site.url("/more/2.png")) == ["pruned"] * 2
    assert shop.look(second, lambda it: all(each.advice for each in it.results))


def test_the_owner_is_warned_only_of_what_auto_patch_could_not_mend(shop, site):
    shop.crawl(site.url(), auto_patch=True)
    site.fails_once("/a.png")
    on_schedule(shop)
    assert warnings(shop) == []

    site.file("/a.png", status=500)
    third = on_schedule(shop)
    assert warnings(shop) == [f"/harvests/{third}/quality?result=2"]


def test_a_repair_that_ends_after_the_decision_is_rejected_with_the_other_results(shop, site):
    shop.crawl(site.url())
    shop.do(staging.apply_apart, 1, 1, [changes.prune(Selection(media_type="image/*"))], "Pictures")
    shop.do(endorse, 1, 1, "")
    shop.settle()
    assert shop.look(1, lambda it: [each.state for each in it.results]) == ["endorsed", "rejected"]

    shop.do(unendorse, 1)
    assert shop.look(1, lambda it: len(it.reviewable)) == 2


def add_result(library, **values):
    with library.database.writing() as session:
        harvest = session.get(Harvest, 1)
        plain = {"provenance": "", "state": ResultState.UNASSESSED, "attempt": harvest.attempts[0]}
        session.add(Result(number=len(harvest.results) + 1, harvest=harvest, **plain | values))


def test_withdrawing_an_endorsement_brings_back_the_latest_recommendation(library):
    library.harvested()
    add_result(library, advice="investigate")
    library.do(endorse, 1, 1, "")
    library.do(unendorse, 1)

    assert library.look(1, lambda it: it.recommendation) == "investigate"


def test_what_a_superseded_attempt_delivers_late_does_not_stand_for_the_harvest(library):
    library.running()
    library.fall_silent()
    library.do(move, 1, library.silence)
    library.deliver(*library.start(1))
    add_result(library)

    assert library.look(1, lambda it: standing_result(it).number) == 2


def test_a_waiting_screenshot_is_not_what_archiving_waits_for(library):
    library.harvested()
    with library.database.writing() as session:
        step = add_step(session, session.get(Harvest, 1).results[0], "screenshot", url="https://example.org/")
        step.message = "Waiting for an agent that has a browser."
    library.do(endorse, 1, 1, "")
    library.do(submit, 1)

    assert library.situation(1) == "The step “package” is next."
