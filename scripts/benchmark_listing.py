#!/usr/bin/env python3
"""How long the rule set and the listings take with many published results, and a page of OAI-PMH."""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import UUID

sys.path.insert(0, str(Path(__file__).parents[1]))

from sickle import Sickle
from sqlalchemy import insert, select

from core_server.collections.material import describe_material
from core_server.collections.models import Material
from core_server.collections.services import create_collection, publish
from core_server.harvests.models import Attempt, Harvest, Reliance, Result
from core_server.publishing.assembling import assemble
from core_server.publishing.current import current_access
from core_server.publishing.pushing import Pusher
from core_server.review.services import endorse
from core_server.rights.takedowns import take_down
from harvestry_common.serving import listening
from tests.core_server.collecting import add_harvests
from tests.core_server.library import Library
from webapp.api.oai.app import OaiPmh


@contextmanager
def timed(what: str) -> Iterator[None]:
    started, used = time.monotonic(), time.process_time()
    yield
    print(f"{what:40}{time.monotonic() - started:8.2f} s{time.process_time() - used:8.2f} s of processor")


def fill(library: Any, count: int) -> None:
    """One harvest is published as a curator would, and its rows are copied."""
    harvest, collection = library.harvested(), library.do(create_collection, {"name": "All"})
    library.do(endorse, harvest, 1, "")
    library.do(add_harvests, collection.id, [harvest])
    library.do(publish, collection.id)
    with library.database.writing() as session:
        for model in (Harvest, Attempt, Result, Reliance, Material):
            table: Any = model.__table__
            first = session.execute(select(table).limit(1)).mappings().one()
            session.execute(insert(table), [_copy(dict(first), number) for number in range(10, count + 9)])


def _copy(row: dict[str, Any], number: int) -> dict[str, Any]:
    url, uuid = f"https://example.org/site{number}/", UUID(int=number)
    own = {"harvest_id": number, "url": url, "seeds": [url], "title": f"Site {number}"}
    own["changed_at"] = datetime(2020, 1, 1, tzinfo=UTC)
    own |= {"id": uuid if isinstance(row.get("id"), UUID) else number}
    own |= {name: uuid for name in ("uuid", "attempt_id", "result_id") if row.get(name)}
    return row | {name: value for name, value in own.items() if name in row}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=int, default=100_000)
    count = max(parser.parse_args().results, 3)
    with tempfile.TemporaryDirectory() as folder, closing(Library(Path(folder))) as library:
        fill(library, count)
        push = Pusher(library.core).turn
        with timed("Assembling the rule set"), library.database.reading() as session:
            assemble(session, library.settings)
        with timed("That, and listing everything"):
            push()
        with timed("Loading it for the pages"), library.database.reading() as session:
            current_access(session)
        library.do(take_down, library.admin.agency_id, site="example.org/site10", reason="A complaint")
        with timed("Sending and listing one takedown"):
            push()
        library.do(describe_material, 1, 11, "Another title", [])
        with timed("Listing one new title"):
            push()
        library.queue("https://unpublished.example/")
        with timed("Noticing an unpublished target"):
            push()
        with timed("Loading the new version"), library.database.reading() as session:
            current_access(session)
        with listening(OaiPmh(library.core), "127.0.0.1", 0) as port, timed("Harvesting it with Sickle"):
            records = Sickle(f"http://127.0.0.1:{port}/oai").ListRecords(metadataPrefix="oai_dc")
            deleted = [each.deleted for each in records]
        if (len(deleted), sum(deleted)) != (count, 1):
            raise SystemExit(f"Sickle got {len(deleted)} records, of which {sum(deleted)} were deleted.")


if __name__ == "__main__":
    main()
