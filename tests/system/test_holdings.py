"""What does and does not stay in the store."""

import shutil
import sqlite3
from contextlib import closing

from tests.curator import text_of
from tests.system.conftest import Library
from tests.waiting import eventually


def test_a_test_harvest_previews_the_size_and_stops_short(services):
    services.start("core", "store", "one")
    curator = services.curator()
    with Library(pages=60) as site:
        site.page("/", links=[f"/{number}" for number in range(1, 60)])
        curator.wait_for(curator.start_harvest(site.url(), max_hops="0", scope="page"), "Harvested")
        curator.press("/targets/1/profile", scope="folder", politeness="none")

        curator.press("/targets/1/test")

        curator.wait_for(2, "Tested")
    page = text_of(curator.get("/harvests/2"))
    assert "The test stopped at 50 documents, with 10 more found in scope" in page
    assert "Main hosts" in page
    assert curator.post("/harvests/2/endorse", result=1).status_code == 409


def test_a_rejected_harvest_is_purged_in_time_and_its_figures_stay(services, site):
    services.start("core", "store", "one")
    curator = services.curator()
    harvest = curator.start_harvest(site.url())
    curator.wait_for(harvest, "Harvested")
    curator.press(f"/harvests/{harvest}/reject", reason="Not wanted.")
    assert "will be purged" in curator.situation(harvest)
    figures = curator.get("/reports/hosts/csv").content
    services.kill("core")
    with closing(sqlite3.connect(services.folder / "core/core.sqlite")) as database, database:
        database.execute("UPDATE harvests SET closed_at = datetime('now', '-15 days')")

    services.start("core")

    curator.wait_for(harvest, "Its files were purged")
    assert not list(services.folder.glob("store/**/*.warc.gz"))
    assert "have been purged" in text_of(curator.get(f"/harvests/{harvest}/replay"))
    assert b"127.0.0.1" in figures
    assert curator.get("/reports/hosts/csv").content == figures


def test_revoking_a_permission_halts_the_crawl_that_relies_on_it(services, site):
    services.start("core", "store", "one")
    curator = services.curator()
    harvest = site.held_harvest(curator)

    curator.press("/permissions/1/revoke", evidence="They wrote to withdraw it.")

    assert "Paused It is held" in curator.situation(harvest)
    eventually(lambda: not services.harvest_processes("one"))
    site.held.open()
    assert curator.post(f"/harvests/{harvest}/resume").status_code == 409
    assert "/6" not in site.requested_paths


def test_what_a_dead_agent_had_delivered_can_be_kept_without_another_crawl(services):
    services.settings["core"]["silent_seconds"] = 4
    services.settings["one"]["warc_size"] = 20_000
    services.start("core", "store", "one")
    curator = services.curator()
    with Library(padding=30_000) as site:
        site.hold_at("/5")
        harvest = curator.start_harvest(site.url())
        eventually(lambda: len(list(services.folder.glob("store/results/*/warcs/*.warc.gz"))) >= 2)
        services.kill("one")
        curator.wait_for(harvest, "has been silent")

        curator.press(f"/harvests/{harvest}/give-up")

        assert "what the agent one had delivered" in curator.wait_for(harvest, "Harvested")
    kept = curator.captures(harvest)
    assert kept
    assert set(kept) <= set(site.expected)


def test_a_package_that_the_store_has_lost_is_prepared_again(services, site):
    services.settings["store"]["archive"]["min_free"] = "900 PB"
    services.start("core", "store", "one")
    curator = services.curator()
    curator.wait_for(curator.start_harvest(site.url()), "Harvested")
    curator.press("/harvests/1/endorse", result=1)
    curator.press("/harvests/1/archive")
    curator.wait_for(1, "Free some space")
    services.kill("store")
    shutil.rmtree(services.folder / "store/packages")
    services.settings["store"]["archive"]["min_free"] = 0

    services.start("store")

    curator.wait_for(1, "Archived")
    assert len(list(services.folder.glob("archive/*/data/METS.xml"))) == 1
