"""An agent or the store has lost something, or has no room. The harvest still comes to an end."""

import shutil

from tests.small_disks import fill, small_disk
from tests.system.conftest import Library
from tests.system.test_outages import assert_whole
from tests.waiting import eventually


def test_a_harvest_goes_on_after_its_record_was_damaged(services, site):
    services.start("core", "store", "one")
    curator = services.curator()
    harvest = site.held_harvest(curator)
    services.kill("one")
    (record,) = (services.folder / "one/jobs").glob("*/job.json")
    record.write_text("{")
    site.held.open()

    services.start("one")

    assert_whole(services, curator, harvest, site)
    for name in ("core", "store", "one"):
        assert f" is listening at {services.urls[name]}" in services.running[name].output


def test_a_full_agent_makes_room_by_delivering_and_replay_survives_a_restore(services):
    with small_disk(services.folder / "one", "16m") as (inside, disk), Library(padding=200_000) as site:
        services.start("one", inside=inside)
        services.start("core")
        curator = services.curator()
        harvest = curator.start_harvest(site.url())
        curator.wait_for(harvest, "Stopping The store at")
        fill(disk)

        services.start("store")

        assert_whole(services, curator, harvest, site)
        eventually(lambda: not list(disk.glob("jobs/*/out")))

    services.kill("store")
    shutil.rmtree(services.folder / "store/catalogues")
    services.start("store")
    eventually(lambda: list((services.folder / "store/catalogues").glob("*.sqlite")))


def test_a_full_agent_makes_room_by_aborting(services):
    with small_disk(services.folder / "one", "16m") as (inside, disk), Library(padding=200_000) as site:
        services.start("one", inside=inside)
        services.start("core", "store")
        curator = services.curator()
        harvest = site.held_harvest(curator, at="/9")
        assert list(disk.glob("jobs/*/out"))
        fill(disk)

        curator.press(f"/harvests/{harvest}/abort")

        eventually(lambda: not list(disk.glob("jobs/*/out")))
