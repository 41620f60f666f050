"""A result in other viewers: its WACZ file, ReplayWeb.page, pywb and the viewer proxy."""

import time
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from core_server.harvests.finding import get_harvest
from core_server.review.api import Review
from core_server.review.services import GRANT_HOURS
from core_server.settings import CoreSettings
from harvestry_common.errors import Conflict
from harvestry_common.settings import url_of
from wsdl.exporting import SEEDS_LISTED, Export, ExportContent, ExportDescription, ExportState

PATIENCE_SECONDS = 8
"""A small result's WACZ file is made in less, and then one click fetches it."""

_THIS_MACHINE = ("127.0.0.1", "::1", "localhost")


@dataclass(frozen=True)
class Ways:
    """The ways to one result. An empty address means that the operator has not turned that viewer on."""

    export: Export
    base: str
    """Of the CDX server and the WARC files."""
    grant: str
    has_replayweb: bool
    replayweb: str
    proxy: str
    proxy_pin: str
    hours: int = GRANT_HOURS


def ways_to(review: Review) -> Ways:
    store, settings, base = review.core.store, review.core.settings, review.replay.base
    viewers, grant = store.describe_viewers(), base.rpartition("/")[2]
    hosts = _replayweb_hosts(settings) if viewers.has_replayweb else ""
    proxy = url_of(str(urlsplit(base).hostname), viewers.proxy_port, tls=viewers.proxy_has_tls)
    return Ways(
        store.describe_export(review.result),
        base,
        grant,
        viewers.has_replayweb,
        hosts and f"{hosts.replace('*', review.result.hex)}/grant/{grant}/replayweb/",
        proxy if viewers.proxy_port else "",
        viewers.proxy_pin,
    )


def _replayweb_hosts(settings: CoreSettings) -> str:
    """Browsers take every name under localhost for their own machine, and allow service workers there."""
    replay = urlsplit(settings.replay_url)
    local = replay.scheme == "http" and replay.hostname in _THIS_MACHINE
    return settings.replayweb_url or (f"http://*.localhost:{replay.port or 80}" if local else "")


def replayweb_address(review: Review) -> str:
    if not (address := ways_to(review).replayweb):
        raise Conflict("ReplayWeb.page is not set up here. The harvest's Files tab says what it needs.")
    return f"{address}?{urlencode({'url': review.seeds[0]})}" if len(review.seeds) == 1 else address


def start_export(review: Review, patience: float = 0) -> Export:
    with review.core.database.reading() as session:
        target = get_harvest(session, review.actor, review.harvest_id).target.name
    title = f"{target}: harvest no. {review.harvest_id}, result {review.number}"
    store, until = review.core.store, time.monotonic() + patience
    export = store.start_export(review.result, ExportDescription(title, review.seeds[:SEEDS_LISTED]))
    while export.state is ExportState.MAKING and time.monotonic() < until:
        time.sleep(0.2)
        export = store.describe_export(review.result)
    return export


def open_export(review: Review) -> ExportContent:
    return review.core.store.fetch_export(review.result)
