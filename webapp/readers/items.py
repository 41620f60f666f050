"""An item's record, and the ways into replay."""

import re

from core_server.reading.consulting import replay_address, time_of_capture
from core_server.reading.models import Use
from harvestry_common.errors import Invalid
from webapp.readers.frame import count, page, reading
from webapp.replies import Redirect, Reply, see_other
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

MOST_SEEDS = 200
ELEMENTS = (
    *("creator", "subject", "publisher", "contributor", "date", "type", "format", "language"),
    *("coverage", "source", "relation", "identifier"),
)


@routes.get("/read/items/{uuid}")
def record(visit: Visit, uuid: str) -> Reply:
    with reading(visit) as reader:
        entry = reader.entry(uuid)
        material, seeds = entry.material, reader.other_seeds(entry.material)
        count(visit, Use.RECORD, material.collection_id)
        return page(
            visit,
            reader,
            "item",
            collection=material.collection,
            entry=entry,
            elements=ELEMENTS,
            statement=reader.statement(material),
            seeds=seeds[:MOST_SEEDS],
            more_seeds=len(seeds) > MOST_SEEDS,
        )


@routes.get("/read/items/{uuid}/open")
def open_item(visit: Visit, uuid: str) -> Reply:
    with reading(visit) as reader:
        entry = reader.entry(uuid)
    material = entry.material
    if not (entry.is_open and material.url):
        return Redirect(f"/read/items/{material.uuid}")
    timestamp = time_of_capture(visit.core, material)
    count(visit, Use.OPENING, material.collection_id)
    return see_other(replay_address(visit.core.settings, material.collection.uuid, timestamp, material.url))


@routes.get("/read/open")
def open_capture(visit: Visit) -> Reply:
    """Replay decides who may see it, so this answers alike for every address."""
    url, timestamp = visit.query.get("url", ""), visit.query.get("at", "")
    if not (re.match(r"https?://", url, re.IGNORECASE) and re.fullmatch(r"[0-9]{4,14}", timestamp)):
        raise Invalid("This link is incomplete. Search for the page's address instead.")
    with reading(visit) as reader:
        uuid = visit.query.words("collection")
        collection = reader.collection(uuid) if uuid else None
    count(visit, Use.OPENING, *([collection.id] if collection else []))
    scope = collection.uuid if collection and "across" not in visit.query else None
    return see_other(replay_address(visit.core.settings, scope, timestamp, url))
