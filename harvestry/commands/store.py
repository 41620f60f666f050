"""`harvestry store`: the store's SOAP service, with replay in a process of its own."""

import threading
from contextlib import closing
from pathlib import Path
from wsgiref.types import WSGIApplication

from digital_asset_store.archives import open_archive
from digital_asset_store.batch.runs import Batches
from digital_asset_store.failover.standby import stand_by
from digital_asset_store.intake import Intake
from digital_asset_store.jobs import STARTER, Jobs
from digital_asset_store.rebuilding import Rebuilder
from digital_asset_store.relieving import keep_relieving
from digital_asset_store.replicas.configured import Replicas
from digital_asset_store.replicas.promoting import is_replica
from digital_asset_store.replicas.serving import as_primary
from digital_asset_store.replicas.watching import ReplicaWatch
from digital_asset_store.results import open_store
from digital_asset_store.settings import StoreSettings
from digital_asset_store.soap import Store
from digital_asset_store.sweeping import keep_sweeping
from digital_asset_store.viewers.authority import Authority
from digital_asset_store.viewers.replayweb import check_installed
from digital_asset_store.volumes import open_volumes, refuse_empty_mount_point
from harvestry.announcing import announce
from harvestry.commands.store_replay import serve_replay
from harvestry.commands.store_replica import replica_endpoint, serve_as_replica
from harvestry_common.errors import BadSetting
from harvestry_common.files import lock
from harvestry_common.limits import Transfers
from harvestry_common.logs import keeping_warnings, log_as, log_start
from harvestry_common.processes import Supervised, stop_event, supervise
from harvestry_common.serving import check_port_free, listening, routing
from wsdl.asset_store import ASSET_STORE
from wsdl.exporting import Viewers
from wsdl.replica_store import REPLICA_STORE
from wsdl.server import SoapEndpoint


def run(config: Path) -> None:
    serve(StoreSettings.load(config), alone=True)


def serve(settings: StoreSettings, *, alone: bool = False) -> None:
    log_as("store", settings, alone=alone)
    if is_replica(settings):
        serve_as_replica(settings)
        return
    with STARTER.forked():
        _serve(settings, alone)


def _serve(settings: StoreSettings, alone: bool) -> None:
    stop = stop_event()
    folder = settings.folder
    archive = open_archive(settings.archive.adapter, settings.archive.options, folder)
    replicas = Replicas.of(settings)
    stand_by(folder, replicas.with_bytes())
    refuse_empty_mount_point(folder, settings.volumes)
    open_store(folder)
    with (
        lock(folder / "store.lock", f"Another store is using {folder}."),
        keeping_warnings(folder),
        closing(Jobs(folder)) as jobs,
        closing(ReplicaWatch(replicas)) as watch,
    ):
        check_port_free(settings.host, settings.replay_port)
        open_volumes(folder, settings.volumes)
        watch.start()
        secret, intake = settings.secrets, Intake(folder, settings.min_free, settings.warn_free)
        batches = Batches(settings.batch, settings.url, settings.tls_authority)
        viewers = _viewers(settings)
        store = Store(
            folder,
            secret,
            intake,
            jobs,
            archive,
            viewers,
            replicas,
            replica_watch=watch,
            batches=batches,
            settings=settings,
        )
        endpoint = SoapEndpoint(
            ASSET_STORE,
            settings.url,
            store.serve,
            installation=settings.installation,
            for_outsiders=True,
            uploads=Transfers("upload", settings.max_transfers, "the store's max_transfers"),
            downloads=Transfers("download", settings.max_transfers, "the store's max_transfers"),
        )
        apps: dict[str, WSGIApplication] = {ASSET_STORE.path: endpoint}
        if settings.replica_secret:
            apps[REPLICA_STORE.path] = replica_endpoint(settings, as_primary(folder))
        with closing(batches), listening(routing(apps), settings.host, settings.port, tls=settings.tls):
            log_start()
            if alone:
                announce("The store", settings, f", with replay on port {settings.replay_port}")
            threading.Thread(target=Rebuilder(folder, jobs, stop).keep_up, daemon=True).start()
            threading.Thread(target=keep_sweeping, args=(folder, intake, jobs, stop), daemon=True).start()
            threading.Thread(target=keep_relieving, args=(folder, intake, jobs, stop), daemon=True).start()
            replay = Supervised("replay process", lambda: STARTER.start(serve_replay, settings))
            # Finished calls leave few cycles, but large ones.
            supervise(stop, replay, with_garbage=True)


def _viewers(settings: StoreSettings) -> Viewers:
    """Checked here, where a mistake stops the store with a message, and not in replay's process."""
    if settings.replayweb_folder:
        check_installed(settings.replayweb_folder)
    if settings.proxy_port in (settings.port, settings.replay_port):
        raise BadSetting("The viewer proxy needs a port to itself. Give proxy_port another.")
    if settings.proxy_port:
        check_port_free(settings.host, settings.proxy_port)
    return Viewers(
        has_replayweb=settings.replayweb_folder is not None,
        proxy_port=settings.proxy_port or 0,
        proxy_has_tls=settings.tls is not None,
        proxy_pin=Authority.kept_in(settings.folder).pin if settings.proxy_port else "",
    )
