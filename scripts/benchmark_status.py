"""How long the status page's parts and Prometheus's figures take to gather in a large archive."""

import argparse
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from uuid import uuid4

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from sqlalchemy import insert

from core_server.harvests.models import Harvest
from core_server.status.figures import figures
from core_server.status.overview import overview
from core_server.workflow.models import Step
from tests.core_server.library import Library

BATCH = 10_000


def fill(library: Library, count: int) -> None:
    """One in twenty waits for review. The rest are archived, each with a deposit behind it."""
    library.harvested("https://first.example/")
    harvest = {"target_id": 1, "agency_id": 1, "owner_id": 1}
    waiting = {"name": "review", "status": "waiting", "human": True}
    done = {"name": "deposit", "status": "completed", "human": False}
    for start in range(1, count, BATCH):
        archived = [number % 20 > 0 for number in range(start, min(start + BATCH, count))]
        harvests = [harvest | {"state": "archived" if each else "harvested"} for each in archived]
        steps = [
            {"subject_type": "results", "subject_id": uuid4()} | (done if each else waiting)
            for each in archived
        ]
        with library.database.writing() as session:
            session.execute(insert(Harvest), harvests)
            session.execute(insert(Step), steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--harvests", type=int, default=1_000_000)
    with tempfile.TemporaryDirectory() as folder, closing(Library(Path(folder))) as library:
        fill(library, parser.parse_args().harvests)
        for name, gather in [("The page's parts", overview)] * 3 + [("The figures", figures)] * 3:
            began = time.perf_counter()
            with library.database.reading() as session:
                gather(session, library.admin, library.settings)
            print(f"{name}: {(time.perf_counter() - began) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
