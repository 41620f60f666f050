"""A page that was really harvested twice is erased, with every service in its own process."""

import gzip
import random
from contextlib import closing
from types import SimpleNamespace

import requests

from core_server.authority import Actor
from core_server.database import Database
from tests.curator import text_of
from tests.people import member
from tests.sites import Site
from tests.system.services import Services, content_of, secret_of
from tests.waiting import eventually

MARKER = b"zqxjmarker"
PAGE = b"<p>All about " + MARKER + b"<!-- " + random.Random(1).randbytes(20_000).hex().encode() + b" -->"


def test_an_erased_page_leaves_the_store_another_store_a_bucket_and_the_readers(services, s3, tmp_path):
    (tmp_path / "far").mkdir()
    far, bucket = Services(tmp_path / "far"), s3.new_bucket()
    far.settings["store"]["replica_secret"] = secret_of("far")
    services.settings["store"]["must_confirm"] = 2
    services.settings["store"]["replicas"] = {
        "far": {"adapter": "store", "url": far.urls["store"], "secret": secret_of("far")},
        "cloud": {"adapter": "s3", **bucket},
    }

    def marked():
        where = {"Bucket": bucket["bucket"]}
        keys = [each["Key"] for each in s3.client.list_objects_v2(**where)["Contents"]]
        held = [("cloud", s3.client.get_object(**where, Key=key)["Body"].read()) for key in keys]
        for place in ("store", "far"):
            held += [(place, content_of(it)) for it in (tmp_path / place).rglob("*") if it.is_file()]
        return {
            place for place, it in held if MARKER in (gzip.decompress(it) if it[:2] == b"\x1f\x8b" else it)
        }

    with closing(far), Site() as site:
        site.file("/", b'<p>Home <a href="/secret">More</a>', content_type="text/html")
        site.file("/secret", PAGE, content_type="text/html")
        far.start("store")
        services.start("core", "store", "one")
        curator = services.curator()
        curator.wait_for(curator.start_harvest(site.url()), "Harvested")
        curator.press("/targets/1/harvest")
        curator.wait_for(2, "Harvested")
        assert "not stored again" in text_of(curator.get("/harvests/2"))
        eventually(lambda: curator.post("/harvests/2/endorse", result=1).ok)
        curator.press("/collections/new", name="A site", confirm="yes")
        curator.press("/collections/1/add", selected=f"2 seed {site.url('/')}")
        curator.press("/collections/1/publish")
        home = f"{services.urls['replay']}/public/all/2id_/{site.url('/')}"
        eventually(lambda: requests.get(f"{home}secret").content == PAGE)
        with closing(Database(f"sqlite:///{tmp_path}/core/core.sqlite")) as database:
            member(
                SimpleNamespace(database=database, admin=Actor.system("A test")),
                "two",
                "Agency administrator",
            )

        curator.press("/erasures/new", urls=site.url("/secret"), ground="A court's order")
        eventually(lambda: requests.get(f"{home}secret").status_code == 404)
        second = services.curator(username="two")
        second.wait_to_see("/erasures/1", "Erase 2 captures for good?")
        assert marked() == {"store", "far", "cloud"}
        second.press("/erasures/1/lists/1/approve")
        second.wait_to_see("/erasures/1", "gone from the store and its replicas")

        assert not marked()
        eventually(lambda: b"Home" in requests.get(home).content)
