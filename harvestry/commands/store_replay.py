"""The store's replay process. It has a module to itself so that it loads nothing of SOAP."""

from digital_asset_store.granted import catalogue_finder, miss_noter
from digital_asset_store.replay.app import granted_replay
from digital_asset_store.settings import StoreSettings
from harvestry_common.serving import listening, wait_for_stop


def serve_replay(settings: StoreSettings) -> None:
    finder = catalogue_finder(settings.folder, settings.secret.get_secret_value())
    app = granted_replay(
        finder, settings.core_urls, miss_noter(settings.folder, settings.secret.get_secret_value())
    )
    with listening(app, settings.host, settings.replay_port, tls=settings.tls):
        wait_for_stop()
