"""`harvestry store`: the store's SOAP service, with replay in a process of its own."""

import threading
from contextlib import closing
from pathlib import Path

from digital_asset_store.archives import open_archive
from digital_asset_store.intake import Intake
from digital_asset_store.jobs import Jobs
from digital_asset_store.rebuilding import Rebuilder
from digital_asset_store.results import open_store
from digital_asset_store.settings import StoreSettings
from digital_asset_store.soap import Store
from harvestry.announcing import announce
from harvestry.commands.store_replay import serve_replay
from harvestry_common.files import lock
from harvestry_common.processes import Child, Supervised, log_as, stop_event, supervise
from harvestry_common.serving import check_port_free, listening, routing
from wsdl.asset_store import ASSET_STORE
from wsdl.server import SoapEndpoint


def run(config: Path) -> None:
    serve(StoreSettings.load(config), alone=True)


def serve(settings: StoreSettings, *, alone: bool = False) -> None:
    log_as("store")
    stop = stop_event()
    folder = settings.folder
    archive = open_archive(settings.archive.adapter, settings.archive.options, folder)
    open_store(folder)
    with lock(folder / "store.lock", f"Another store is using {folder}."), closing(Jobs(folder)) as jobs:
        check_port_free(settings.host, settings.replay_port)
        store = Store(
            folder, settings.secret.get_secret_value(), Intake(folder, settings.min_free), jobs, archive
        )
        app = routing({ASSET_STORE.path: SoapEndpoint(ASSET_STORE, settings.url, store.serve)})
        with listening(app, settings.host, settings.port, tls=settings.tls):
            if alone:
                announce("The store", settings, f", with replay on port {settings.replay_port}")
            threading.Thread(target=Rebuilder(folder, jobs, stop).keep_up, daemon=True).start()
            supervise(stop, Supervised("replay process", lambda: Child(serve_replay, settings)))
