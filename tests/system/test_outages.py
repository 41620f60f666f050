"""A service is away when another needs it. Nobody steps in, and every page is kept exactly once."""

import re
import socket
import threading
from contextlib import suppress

import pytest

from tests.curator import text_of
from tests.small_disks import fill, small_disk
from tests.system.conftest import Library
from tests.waiting import eventually


def assert_whole(services, curator, harvest, site):
    curator.wait_for(harvest, "Harvested")
    assert curator.captures(harvest) == site.expected
    assert "checksums and WARC records are sound" in text_of(curator.get(f"/harvests/{harvest}"))
    eventually(lambda: not services.files_left_on("one"))


def test_an_agent_that_starts_before_the_core_registers_when_the_core_is_up(services, site):
    services.start("one")
    services.running["one"].wait_for("Trying again")
    services.start("core", "store")
    curator = services.curator()

    assert_whole(services, curator, curator.start_harvest(site.url()), site)
    assert re.search(f"one {services.urls['one']}, version \\S+ In touch", text_of(curator.get("/agents")))


def test_a_harvest_without_an_agent_says_why_it_waits(services, site):
    services.start("core", "store")
    curator = services.curator()
    harvest = curator.start_harvest(site.url())
    assert "Queued No agent has registered yet" in curator.situation(harvest)

    services.start("one")

    assert_whole(services, curator, harvest, site)


@pytest.mark.parametrize("back", ["during the crawl", "after the delivery"])
def test_the_core_is_killed_mid_harvest(services, site, back):
    services.start("core", "store", "one")
    curator = services.curator()
    harvest = site.held_harvest(curator)

    services.kill("core")
    if back == "after the delivery":
        site.held.open()
        eventually(lambda: list(services.folder.glob("store/results/*/manifest.json")))
    services.start("core")
    site.held.open()

    assert_whole(services, curator, harvest, site)
    assert site.requested_paths.count("/") == 1


@pytest.mark.parametrize("victims", [["one"], ["core", "store", "one"]], ids=["the agent", "everything"])
def test_a_killed_agent_continues_from_where_it_was(services, site, victims):
    services.start("core", "store", "one")
    curator = services.curator()
    harvest = site.held_harvest(curator)
    curator.wait_to_see(f"/harvests/{harvest}/log", site.url("/4"))

    for name in victims:
        services.kill(name)
    site.held.open()
    services.start(*victims)

    assert_whole(services, curator, harvest, site)
    assert site.requested_paths.count("/1") == 1


def test_the_store_is_down_and_then_out_of_space_when_the_agent_delivers(services, site):
    with small_disk(services.folder / "store", "8m") as (inside, disk):
        services.start("store", inside=inside)
        services.start("core", "one")
        curator = services.curator()
        services.kill("store")
        harvest = curator.start_harvest(site.url())
        services.running["one"].wait_for("is waiting")
        assert "does not answer" in curator.wait_for(harvest, "Stopping The store at")
        assert services.files_left_on("one")

        fill(disk)
        services.start("store", inside=inside)
        assert "keeps what it has not delivered" in curator.wait_for(harvest, "Free some space")
        assert services.files_left_on("one")

        (disk / "ballast").unlink()

        assert_whole(services, curator, harvest, site)
        assert "Tried" not in text_of(curator.get(f"/harvests/{harvest}"), "#steps")


def test_a_crawl_waits_while_its_agents_disk_is_full(services, site):
    with small_disk(services.folder / "one", "16m") as (inside, disk):
        services.start("one", inside=inside)
        services.start("core", "store")
        curator = services.curator()
        harvest = site.held_harvest(curator)

        fill(disk)
        site.held.open()
        curator.wait_for(harvest, "disk")
        (disk / "ballast").unlink()

        assert_whole(services, curator, harvest, site)
        # Its folder shows nothing of that disk from here.
        eventually(lambda: not list(disk.glob("jobs/*/out")))


def test_the_core_carries_on_after_its_disk_was_full(services, site):
    with small_disk(services.folder / "core", "16m") as (inside, disk):
        services.start("core", inside=inside)
        services.start("store", "one")
        curator = services.curator()
        harvest = site.held_harvest(curator)

        fill(disk)
        site.held.open()
        services.running["one"].wait_for("disk is full")
        assert curator.get(f"/harvests/{harvest}").ok
        (disk / "ballast").unlink()

        assert_whole(services, curator, harvest, site)


class Cutter:
    """A relay that drops the first few connections to carry more than `after` bytes towards the server."""

    def __init__(self, port, after, cuts):
        self.cuts_left, self.carried = cuts, 0
        self._port, self._after = port, after
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", self._port))
                threading.Thread(target=self._relay, args=(client, server, True), daemon=True).start()
                threading.Thread(target=self._relay, args=(server, client, False), daemon=True).start()

    def _relay(self, source, target, upwards):
        sent = 0
        with source, suppress(OSError):
            while block := source.recv(65536):
                target.sendall(block)
                if upwards:
                    sent += len(block)
                    self.carried += len(block)
                if sent > self._after and self.cuts_left:
                    self.cuts_left -= 1
                    break
            target.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


def test_an_upload_resumes_from_its_offset_when_the_connection_drops(services):
    cutter = Cutter(services.ports["store"], after=3_000_000, cuts=3)
    services.settings["core"]["store_url"] = cutter.url
    # The core calls the store as it starts, and a refusal would end the relay.
    services.start("store")
    services.start("core", "one")
    curator = services.curator()
    with Library(padding=1_000_000) as site:
        harvest = curator.start_harvest(site.url())

        assert_whole(services, curator, harvest, site)

    stored = sum(map(len, curator.files(harvest).values()))
    cutter.close()
    assert cutter.cuts_left == 0
    # Starting again each time would have carried 9 MB more.
    assert cutter.carried < stored + 3_000_000
