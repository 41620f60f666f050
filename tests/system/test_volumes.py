"""Real processes: a store on a second volume replays from another store, and its own copy is then mended."""

import random
import time
from contextlib import closing
from uuid import uuid4

import requests
from sqlalchemy import select

from core_server.intray.models import Notification
from core_server.replication.models import Copy
from harvestry_common.grants import make_grant
from tests.core_server.auditing import store_files
from tests.core_server.library import Library
from tests.digital_asset_store.stores import damage
from tests.system.services import Services, secret_of
from tests.system.test_fixity import end_leases, values_of
from tests.waiting import eventually
from tests.warcs import response, write_warc

FILM = random.Random(1).randbytes(500_000)


def test_replay_outlasts_an_absent_volume_and_a_rotten_file_which_is_then_mended(services, tmp_path):
    for name in ("far", "core", "second"):
        (tmp_path / name).mkdir()
    far, settings = Services(tmp_path / "far"), services.settings["store"]
    far.settings["store"]["replica_secret"] = secret_of("far")
    settings["replicas"] = {"far": {"adapter": "store", "url": far.urls["store"], "secret": secret_of("far")}}
    settings["volumes"] = {"main": {"read_only": True}, "second": {"folder": "second"}}
    settings["warn_free"] = "1000 TB"
    write_warc(tmp_path / "a.warc.gz", response("http://a.test/film", FILM, mime="video/mp4"))
    warc = (tmp_path / "a.warc.gz").read_bytes()
    store = {"store_url": services.urls["store"], "store_secret": secret_of("store")}

    def replayed():
        grant = make_grant(secret_of("store"), result, int(time.time()) + 600)
        address = f"http://127.0.0.1:{settings['replay_port']}/grant/{grant}/2020id_/http://a.test/film"
        with requests.Session() as http:
            http.trust_env = False
            return http.get(address, timeout=60).content

    with closing(far), closing(Library(tmp_path / "core", **store)) as library:
        far.start("store")
        services.start("store")
        result = store_files(library, library.harvested(), {"warcs/a.warc.gz": warc})
        library.core.store.start_indexing(uuid4(), result)
        services.start("core")
        eventually(lambda: values_of(library, select(Copy.state)) == ["good"], seconds=300)
        eventually((tmp_path / f"store/catalogues/{result}.sqlite").exists, seconds=300)
        eventually(
            lambda: "The store is running out of space" in values_of(library, select(Notification.title))
        )
        services.kill("core")

        (tmp_path / "second").rename(tmp_path / "unmounted")
        assert replayed() == FILM
        (tmp_path / "unmounted").rename(tmp_path / "second")
        own = tmp_path / f"second/results/{result}/warcs/a.warc.gz"
        damage(own, warc[:300_000] + bytes(10) + warc[300_010:])
        assert replayed() == FILM

        end_leases(library)
        services.start("core")
        eventually(lambda: own.read_bytes() == warc, seconds=300)
