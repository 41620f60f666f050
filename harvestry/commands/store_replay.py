"""The store's replay process. It has a module to itself so that it loads nothing of SOAP."""

from contextlib import ExitStack

from digital_asset_store.access.app import PublicAccess
from digital_asset_store.failover.standby import stand_by
from digital_asset_store.granted import Reviewers, catalogue_finder
from digital_asset_store.replay.app import granted_replay
from digital_asset_store.replicas.configured import Replicas
from digital_asset_store.settings import StoreSettings
from digital_asset_store.viewers.app import GrantedViewers
from digital_asset_store.viewers.authority import Authority
from digital_asset_store.viewers.proxy import Proxy, proxying
from harvestry_common.processes import wait_for_stop
from harvestry_common.serving import listening


def serve_replay(settings: StoreSettings) -> None:
    folder, secret = settings.folder, settings.secrets
    stand_by(folder, Replicas.of(settings).with_bytes())
    finder, reviewers = catalogue_finder(folder, secret), Reviewers(folder, secret, settings.core_urls)
    authority = Authority.kept_in(folder) if settings.proxy_port else None
    proxies = settings.trusted_proxies
    granted = granted_replay(finder, settings.core_urls, reviewers)
    replay = PublicAccess(
        granted, folder, settings.core_urls, proxies, settings.min_free, settings.reader_requests_per_minute
    )
    app = GrantedViewers(replay, folder, secret, finder, authority, settings.replayweb_folder)
    with ExitStack() as servers:
        servers.enter_context(replay.keeping_up())
        if authority and settings.proxy_port:
            proxy = Proxy(finder, authority, reviewers.note)
            servers.enter_context(proxying(proxy, settings.host, settings.proxy_port, tls=settings.tls))
        servers.enter_context(
            listening(app, settings.host, settings.replay_port, tls=settings.tls, proxies=proxies)
        )
        wait_for_stop()
