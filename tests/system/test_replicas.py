"""A primary with three replicas is lost, and one of them takes its place."""

import random
import subprocess
from contextlib import closing

import requests
from selectolax.lexbor import LexborHTMLParser

from tests.sites import Site
from tests.system.services import HARVESTRY, Services, secret_of
from tests.system.test_deduplication import age_closed_harvests, harvest_again
from tests.waiting import eventually

FILM = random.Random(1).randbytes(200_000)


def test_a_replica_store_is_promoted_and_the_old_primary_cannot_go_on(services, s3, tmp_path):
    (tmp_path / "far").mkdir()
    far = Services(tmp_path / "far")
    others = {
        "disk": {"folder": tmp_path / "disk", "min_free": 0},
        "cloud": {"adapter": "s3", **s3.new_bucket()},
    }
    far.settings["store"] |= {"replica_secret": secret_of("far"), "core_urls": [services.urls["core"]]}
    far.settings["store"] |= {"secret": secret_of("the new primary"), "replicas": others}
    second = {"adapter": "store", "url": far.urls["store"], "secret": secret_of("far")}
    services.settings["store"] |= {"replicas": {"far": second, **others}, "must_confirm": 3}
    promote = [*HARVESTRY, "replicas", "promote", "--config", far.folder / "store.toml"]

    with closing(far), Site() as site:
        site.page("/", images=["/film"])
        site.file("/film", FILM)
        far.start("store")
        services.start("store", "core", "one")
        curator = services.curator()

        def wait_until(harvest, words):
            curator.wait_to_see(f"/harvests/{harvest}", words)

        curator.wait_for(curator.start_harvest(site.url()), "Harvested")
        curator.wait_for(harvest_again(curator), "Harvested")
        wait_until(2, "It is safe: 3 replicas confirmed it (cloud, disk, far).")
        curator.press("/harvests/1/reject", reason="Not wanted.")

        assert (
            "Stop it, and then promote it" in subprocess.run(promote, capture_output=True, text=True).stderr
        )
        for each, name in ((services, "one"), (services, "store"), (far, "store")):
            each.kill(name)
        promoted = subprocess.run(promote, capture_output=True, text=True, check=True)
        assert "is now the primary, with 2 results, 0 unfinished and 0 purged" in promoted.stdout
        far.start("store")
        services.settings["core"] |= {"store_url": far.urls["store"], "replay_url": far.urls["replay"]}
        services.settings["core"]["store_secret"] = secret_of("the new primary")
        age_closed_harvests(services)
        curator.wait_for(1, "its WARC files stay in the store for the sake of harvest no. 2")
        wait_until(1, "disk Confirmed It holds what other results need.")

        def replays():
            frame = LexborHTMLParser(curator.get("/harvests/2/replay").text).css_first("iframe")
            address = frame and frame.attributes["src"].replace("/http:", "mp_/http:") + "film"
            return address and requests.get(address, timeout=60).content == FILM

        eventually(replays)

        # It knows only of the store that has taken its place.
        services.settings["store"] |= {"replicas": {"far": second}, "must_confirm": 1}
        old = subprocess.run(services.command_for("store"), capture_output=True, text=True, timeout=90)
        assert (old.returncode, "This store is no longer the primary" in old.stderr) == (1, True)
