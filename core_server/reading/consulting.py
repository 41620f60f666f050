"""What readers ask of the store. The calls are made outside any transaction."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import quote
from uuid import UUID

from core_server.collections.models import Collection, Extent, Material
from core_server.core import Core
from core_server.publishing.listed import listed_material
from core_server.reading.reader import Entry, Reader
from core_server.search.services import with_address
from core_server.settings import CoreSettings
from harvestry_common.errors import Busy, HarvestryError, Invalid, NotFound, Unavailable
from harvestry_common.url_keys import url_key
from wsdl.access import Audience, Viewer
from wsdl.deciding import Item
from wsdl.searching import Found, Hit, Search

AT_ONCE = 12
"""Well under a listener's turns, so that a slow store leaves some for the other pages."""
MOST_RECORDS = 50

_turns = threading.Semaphore(AT_ONCE)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Placed:
    """A hit, with where it belongs."""

    hit: Hit
    collection: Collection | None
    entry: Entry | None
    audiences: Sequence[Audience]


def search_for(core: Core, search: Search, viewer: Viewer, collections: Sequence[UUID]) -> Found:
    with _asking("Searching inside archived pages is not available just now."):
        return core.store.search_collections(with_address(search), viewer, list(collections))


def place(reader: Reader, hit: Hit, collections: Sequence[UUID]) -> Placed:
    """Of the items that hold the page, the narrowest gives its record."""
    key, within = url_key(hit.url), [Collection.uuid.in_(collections)] if collections else []
    parts = listed_material(Material.id, Material.extent, Material.url).where(
        (Material.extent != Extent.PAGE) | (Material.url == hit.url)
    )
    rows = reader.session.execute(parts.where(Material.result_id == hit.result, *within)).all()
    seeds = {it.url for it in rows if it.extent is Extent.SEED}
    site = key.partition(")")[0]
    ids = [it.id for it in rows if it.url and url_key(it.url) == key]
    ids += [it.id for it in rows if it.extent is Extent.WHOLE]
    # The hit does not say which seed led to it, but a seed on its own site very likely did.
    ids += [
        it.id
        for it in rows
        if it.extent is Extent.SEED and (len(seeds) == 1 or url_key(it.url).partition(")")[0] == site)
    ]
    entry = next(iter(reader.entries(ids[:MOST_RECORDS])), None)
    audiences: Sequence[Audience] = ()
    if hit.restriction:
        seed = entry.material.url if entry and entry.material.extent is not Extent.PAGE else ""
        item = Item(hit.result, key, seed, is_requisite=True)
        audiences = reader.access.decide(item, reader.viewer).audiences
    return Placed(hit, entry.material.collection if entry else None, entry, audiences)


def time_of_capture(core: Core, material: Material) -> str:
    """The crawl's start might be nearer to the same page in another harvest."""
    try:
        with _asking("Archived pages cannot be opened just now."):
            [record] = core.store.explain_urls(material.result_id, [material.url])
    except (Invalid, NotFound):
        return f"{material.harvested_at:%Y%m%d%H%M%S}"
    return record.timestamp or f"{material.harvested_at:%Y%m%d%H%M%S}"


def replay_address(settings: CoreSettings, collection: UUID | None, timestamp: str, url: str) -> str:
    escaped = quote(url, safe="%/:?#[]@!$&'()*+,;=|^{}\\`")
    return f"{settings.replay_url}/public/{collection or 'all'}/{timestamp}/{escaped}"


@contextmanager
def _asking(apology: str) -> Iterator[None]:
    """The store's own words name its address and its folders, which are for the log."""
    if not _turns.acquire(blocking=False):
        raise Busy("The archive is very busy. Try again in a moment.")
    try:
        yield
    except (Invalid, NotFound):
        raise
    except HarvestryError as error:
        log.warning("A reader could not be served: %s", error)
        raise Unavailable(
            f"{apology} You can still browse the records. Try again in a few minutes."
        ) from None
    finally:
        _turns.release()
