"""Patches, from the click to each URL's outcome, with a real store and real agents."""

from contextlib import closing
from datetime import timedelta

import pytest

from core_server.agents.models import Agent, Halted
from core_server.authorisations.exclusions import add_exclusion
from core_server.authorisations.lifecycle import PermissionAction
from core_server.authorisations.models import Permission, PermissionStatus, UrlPattern
from core_server.authorisations.services import Consent, record_permission
from core_server.authority import Privilege, Scope
from core_server.clearance.deciding import move_permission
from core_server.harvests.models import Harvest
from core_server.patching import services
from core_server.repairs import staging
from core_server.repairs.abandoning import abandon
from core_server.scheduling.draining import drain_progress
from core_server.scheduling.halting import impose, lift
from core_server.scheduling.sharing import claims
from core_server.workflow.steps import steps_of
from harvestry_common.errors import Conflict, Forbidden
from harvestry_common.expressions import MAX_EXPRESSIONS
from harvestry_common.url_patterns import Pattern
from tests.core_server.patching import Workshop
from tests.core_server.selecting import alter
from tests.sites import Site


@pytest.fixture
def site():
    with Site() as site:
        site.page("/", images=["/a.png", "/b.png"])
        for path in ("/a.png", "/b.png"):
            site.file(path, status=500)
        yield site


@pytest.fixture
def shop(tmp_path):
    with closing(Workshop(tmp_path)) as opened:
        yield opened


def mend(site, *paths):
    for path in paths or ("/a.png", "/b.png"):
        site.file(path)
    site.requests.clear()


def lapse(shop):
    today = shop.look(1, lambda it: it.agency.today)
    alter(shop, Permission, 1, starts_on=today - timedelta(days=9), ends_on=today - timedelta(days=1))


def stuck_at_b(shop, site, *more):
    """A patch that has fetched /a.png, and waits for /b.png."""
    shop.crawl(site.url(), host_connections=1, timeout=600)
    mend(site)
    gate = site.gate("/b.png")
    shop.patch(site.url("/a.png"), site.url("/b.png"), *more)
    shop.until(lambda: gate.reached.is_set() and "1 tried" in shop.says())
    return gate


def test_each_url_is_told_in_words_and_the_harvest_stays_as_it_was(tmp_path, database_url, site):
    with closing(Workshop(tmp_path, database_url)) as shop, Site() as other:
        site.page("/", images=["/a.png", "/b.png", other.url("/c.png")])
        site.file("/robots.txt", "User-agent: *\nDisallow: /shy")
        shop.crawl(site.url())
        figures = lambda it: (it.state, it.explanation, len(it.attempts), it.attempt.done, it.attempt.bytes)  # noqa: E731
        before = shop.look(1, figures)
        mend(site, "/a.png", "/new")
        mend(other, "/c.png", "/page")
        site.redirect("/old", "/new")
        shop.do(add_exclusion, 1, f"127.0.0.1:{site.port}/private")
        with shop.database.writing() as session:
            harvest = session.get(Harvest, 1)
            harvest.overrides = {"exclude": []}
            harvest.target.overrides = harvest.target.overrides | {"exclude": [r".*\.mp4"]}
        told = {
            site.url("/a.png"): "Fetched: image/png, 7 bytes.",
            site.url("/b.png"): "500",
            site.url("/old"): f"It redirects to {site.url('/new')}. Fetched",
            site.url("/shy"): "robots.txt forbids it",
            site.url("/private/a"): "which a permission or the agency excludes",
            site.url("/film.mp4"): r"matches .*\.mp4",
            other.url("/c.png"): "Fetched",
            other.url("/page"): "No permission covers this page",
        }
        shop.do(staging.stage_fetch, 1, 1, [site.url("/staged")])

        assert shop.patch(*told) == shop.patch(*told) == 2
        shop.until(
            lambda: shop.look(1, figures) != before or len(shop.look(1, lambda it: it.reviewable)) == 2
        )

        assert shop.look(1, figures) == before
        assert shop.says() == "Fetched 3 of 8 URLs."
        outcomes = shop.outcomes()
        assert {url: words for url, words in outcomes.items() if told[url] not in words} == {}
        assert sorted(site.requested_paths) == ["/a.png", "/b.png", "/new", "/old", "/robots.txt"]
        assert other.requested_paths == ["/robots.txt", "/c.png"]
        assert shop.held(1, site.url(), site.url("/a.png")) == [True, False]
        assert shop.held(2, site.url(), site.url("/a.png")) == [True, True]
        assert shop.of_result(1, staging.staged_on)


def test_trusted_seeds_lend_no_trust_to_a_patchs_urls(shop, site):
    shop.agents.clear()
    alter(shop, Agent, 1, forgotten=True)
    shop.add_agent("two", networks=())
    with Site("127.0.0.2") as inner:
        site.page("/", images=["/a.png", inner.url("/secret.png")])
        shop.crawl(site.url(), trust_seeds=True)
        mend(site)
        shop.patch(site.url("/a.png"), inner.url("/secret.png"))
        shop.settle()

        assert not inner.requests
    assert shop.says() == "Fetched 1 of 2 URLs."
    assert "is not public" in shop.outcomes()[inner.url("/secret.png")]


def test_it_takes_a_reviewer_and_a_permission_that_is_in_force_now(shop, site):
    shop.crawl(site.url())
    mend(site)
    with pytest.raises(Forbidden):
        shop.patch(site.url("/a.png"), by=shop.user("guest", Scope.ALL, [Privilege.VIEW_RECORDS]))
    shop.do(staging.stage_fetch, 1, 1, [site.url("/a.png")])
    lapse(shop)

    with pytest.raises(Conflict, match="is expired now"):
        shop.patch(site.url("/a.png"))
    shop.do(staging.apply, 1, 1, "Staged before it lapsed")
    shop.settle()

    assert "is expired now" in shop.outcomes()[site.url("/a.png")]
    assert not site.requests

    shop.queue(site.url("/other/"))
    shop.patch(site.url("/a.png"))
    shop.settle()
    assert shop.says(3) == "Fetched 1 of 1 URL."


def test_a_page_that_its_owner_refused_is_not_reached_by_a_redirect(shop, site):
    shop.crawl(site.url())
    mend(site, "/no/page", "/no/a.png", "/yes")
    site.redirect("/old", "/no/page")
    site.page("/yes", images=["/no/a.png"])
    with shop.database.writing() as session:
        refusal = record_permission(session, shop.admin, Consent(granted_by="An author"), [site.url()])
        refusal.status = PermissionStatus.REJECTED
        refusal.patterns = [UrlPattern.of(Pattern.parse(site.url("/no")))]

    shop.patch(site.url("/old"), site.url("/yes"))
    shop.settle()

    assert sorted(site.requested_paths) == ["/no/a.png", "/old", "/robots.txt", "/yes"]
    assert "refused" in shop.outcomes()[site.url("/old")]


def test_nothing_is_fetched_if_the_exclusions_of_then_and_now_are_too_many_to_obey(shop, site):
    shop.crawl(site.url(), exclude=[r".*/a\.png"])
    mend(site)
    with shop.database.writing() as session:
        target = session.get(Harvest, 1).target
        target.overrides = target.overrides | {"exclude": [f".*/{n}" for n in range(MAX_EXPRESSIONS)]}

    shop.patch(site.url("/a.png"))
    shop.settle()

    assert not site.requests
    assert "too many" in shop.outcomes()[site.url("/a.png")]


def test_more_urls_than_fit_in_a_message_still_make_a_result(shop, site):
    shop.crawl(site.url())

    shop.patch(*(f"http://127.0.0.2:{site.port}/{number}?{'a&' * 1000}" for number in range(800)))
    shop.settle()

    assert shop.look(1, lambda it: len(it.reviewable)) == 2


def test_a_queued_patch_says_why_it_waits_and_never_starts_once_its_permission_has_lapsed(shop, site):
    shop.crawl(site.url())
    mend(site)
    shop.do(impose, Halted.QUEUE, "Moving house")
    shop.patch(site.url("/a.png"))
    shop.until(lambda: "Moving house" in shop.says())

    lapse(shop)
    shop.do(lift, Halted.QUEUE)
    shop.dispatch()
    assert not shop.of_result(2, services.job_of).agent_id
    shop.settle()

    assert "is expired now, so the patch was stopped" in shop.outcomes()[site.url("/a.png")]
    assert not site.requests


def test_it_takes_a_slot_and_a_share_pauses_with_everything_and_heeds_new_exclusions(shop, site):
    gate = stuck_at_b(shop, site, site.url("/private/c"))
    alter(shop, Agent, 1, capacity=1)
    second = shop.queue(site.url("/second/"))
    shop.turn()
    assert "all that it may" in shop.situation(second)
    with shop.database.reading() as session:
        assert [each.agent for each in claims(session, shop.settings)] == ["one"]

    shop.do(impose, Halted.EVERYTHING, "Power work")
    shop.until(lambda: shop.of_result(2, services.job_of).phase == "paused")
    assert "Power work" in shop.says()
    shop.do(add_exclusion, 1, f"127.0.0.1:{site.port}/private")
    shop.turn()
    gate.open()
    shop.do(lift, Halted.EVERYTHING)
    shop.settle()

    assert shop.says() == "Fetched 2 of 3 URLs."
    assert "/private/c" not in site.requested_paths


def test_an_agent_that_is_drained_says_that_a_patch_keeps_it(shop, site):
    stuck_at_b(shop, site)
    shop.turn()

    with shop.database.reading() as session:
        assert drain_progress(session, session.get(Agent, 1), shop.silence) == "It is still fetching a patch."


def test_a_stopped_patch_keeps_what_it_has(shop, site):
    stuck_at_b(shop, site)

    shop.do(services.stop, 1, 2)
    shop.settle()

    assert shop.says() == "Fetched 1 of 2 URLs. admin stopped the patch."
    assert shop.outcomes()[site.url("/b.png")] == "Not tried. admin stopped the patch."
    assert shop.held(2, site.url("/a.png")) == [True]
    with pytest.raises(Conflict, match="ended already"):
        shop.do(services.stop, 1, 2)


def test_giving_up_the_repair_aborts_the_job_and_purges_its_files(shop, site):
    stuck_at_b(shop, site)
    files = shop.of_result(2, services.job_of).files

    shop.do(abandon, 1, 2)
    shop.until(lambda: not shop.agents["one"][0].status().jobs)
    shop.settle()

    assert shop.core.store.describe_result(files).purged


def test_revoking_the_permission_stops_it(shop, site):
    stuck_at_b(shop, site)

    shop.do(move_permission, 1, PermissionAction.REVOKE, evidence="They rang.")
    shop.until(lambda: "Fetched 1 of 2" in shop.says())

    assert "is revoked now, so the patch was stopped" in shop.says()


def test_a_silent_agents_patch_starts_again_on_another_and_the_first_is_told_to_drop_it(shop, site):
    gate = stuck_at_b(shop, site)
    first = shop.agents.pop("one")
    shop.fall_silent()
    shop.until(lambda: "one has been silent" in shop.says())

    shop.add_agent("two")
    shop.until(lambda: "agent two" in shop.says())
    shop.agents["one"] = first
    shop.until(lambda: not first[0].status().jobs)
    gate.open()
    shop.settle()

    assert shop.says() == "Fetched 2 of 2 URLs."


def test_stopping_does_not_wait_for_a_silent_agent(shop, site):
    stuck_at_b(shop, site)
    shop.agents.pop("one")[0].close()
    shop.fall_silent()

    shop.do(services.stop, 1, 2)
    shop.until(lambda: len(shop.look(1, lambda it: it.reviewable)) == 2)

    assert shop.says().endswith("admin stopped the patch.")


@pytest.mark.parametrize(
    ("settings", "images", "results", "verdict"),
    [
        ({}, [], 3, "after 2 rounds at result 3: nothing is missing."),
        ({}, ["/a.png", "/gone.png"], 3, "nothing more can be had, with 2 URLs still missing."),
        ({"auto_patch_rounds": 1}, [], 2, "limit on rounds (auto_patch_rounds), with 1 URL still missing."),
        ({"auto_patch_urls": 1}, [], 2, "limit of 1 URL (auto_patch_urls), with 1 URL still missing."),
    ],
    ids=["whole", "hopeless", "rounds", "urls"],
)
def test_auto_patch_repeats_and_says_why_it_ended(shop, site, settings, images, results, verdict):
    site.page("/", body='<link rel="stylesheet" href="/look.css">', images=images)
    site.fails_once("/look.css", "p { background: url(/paper.png) }")
    site.fails_once("/paper.png")

    shop.crawl(site.url(), auto_patch=True, **settings)

    assert shop.look(1, lambda it: (it.state, len(it.reviewable))) == ("harvested", results)
    message = shop.message(results, "auto-patch")
    assert verdict in message
    assert message.endswith("No browser loaded the pages, so it saw only the gaps in their markup.")
    assert site.requested_paths.count("/gone.png") <= 1


def test_auto_patch_is_off_unless_it_is_asked_for(shop, site):
    shop.crawl(site.url())

    assert shop.look(1, lambda it: len(it.results)) == 1
    assert not shop.of_result(1, lambda session, it: steps_of(session, [it.id], "auto-patch"))
