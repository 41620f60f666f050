"""`harvestry store`, when it keeps copies for a primary."""

from functools import partial

from digital_asset_store.replicas.serving import ReplicaOperations, refuse_as_replica, serve_primary
from digital_asset_store.settings import StoreSettings
from harvestry.announcing import announce
from harvestry_common.errors import BadSetting
from harvestry_common.files import lock, make_folder
from harvestry_common.processes import wait_for_stop
from harvestry_common.serving import listening, routing
from wsdl.asset_store import ASSET_STORE
from wsdl.replica_store import REPLICA_STORE, ReplicaStore
from wsdl.server import SoapEndpoint


def replica_endpoint(settings: StoreSettings, operations: ReplicaStore) -> SoapEndpoint[ReplicaStore]:
    serve = partial(serve_primary, settings, operations)
    return SoapEndpoint(REPLICA_STORE, settings.url, serve, for_outsiders=True)


def serve_as_replica(settings: StoreSettings) -> None:
    if settings.replica_secret == settings.secret:
        raise BadSetting("The settings replica_secret and secret are the same. Give each its own.")
    make_folder(folder := settings.folder)
    with lock(folder / "store.lock", f"Another store is using {folder}."):
        refusal = SoapEndpoint(
            ASSET_STORE, settings.url, refuse_as_replica, installation=settings.installation
        )
        endpoint = replica_endpoint(settings, ReplicaOperations(settings))
        app = routing({REPLICA_STORE.path: endpoint, ASSET_STORE.path: refusal})
        with listening(app, settings.host, settings.port, tls=settings.tls):
            announce("The store", settings, ", as a replica")
            wait_for_stop()
