"""Results that no crawl made are replicated, mended and promoted like the others."""

import shutil
import threading
from contextlib import closing
from functools import partial

from sqlalchemy import select

from core_server.archiving.services import submit
from core_server.copies.services import COPY, request_copies
from core_server.fixity import duties as fixity
from core_server.fixity.models import Damage
from core_server.fixity.services import audit_places
from core_server.harvests.models import Result
from core_server.rendering.copying import Copying
from core_server.replica_upkeep.upkeep import Upkeep
from core_server.replication.models import Copy
from core_server.retention.restoring import restore
from core_server.review.services import endorse
from core_server.workflow.duty import Duty, robot_duty
from core_server.workflow.models import Step
from digital_asset_store.jobs import Jobs
from digital_asset_store.rebuilding import Rebuilder
from digital_asset_store.replicas.configured import Replicas
from digital_asset_store.replicas.promoting import promote
from tests.core_server.accessioning import Importing
from tests.core_server.depositing import Depositor
from tests.core_server.repairing import SITE
from tests.digital_asset_store import stores
from tests.digital_asset_store.replicated import disks, settings_for
from tests.digital_asset_store.threaded import run_jobs_in_threads
from tests.warcs import response, write_warc
from wsdl.copies import CopyKind


class Keeper(Importing, Depositor):
    pass


def test_imports_restored_results_and_preservation_copies_outlive_the_primary(tmp_path, monkeypatch):
    run_jobs_in_threads(monkeypatch)
    replicas = Replicas.of(settings_for(tmp_path / "store", disks(tmp_path, "east")))
    monkeypatch.setattr(stores, "Store", partial(stores.Store, replicas=replicas))
    with closing(Keeper(tmp_path)) as library:
        replicas.reach("east")
        (upkeep := Upkeep(library.database, library.core.store, "")).ask()
        robots = {COPY: Copying(library.core).copy, **fixity.robots(library.core)}
        library._duties += [robot_duty(library.database, robots, 0), Duty(upkeep.work, 0)]
        library.do(endorse, library.crawl(), 1, "")
        library.do(submit, 1)
        library.until(lambda: library.state(1) == "archived")
        library.purge()
        library.do(restore, 1)
        write_warc(tmp_path / "gift.warc.gz", response("https://gift.example/", "A gift"))
        gift = library.admit(
            library.bring({"Ünusual name.warc.gz": (tmp_path / "gift.warc.gz").read_bytes()})
        )
        library.do(request_copies, gift, 1)
        library.until(lambda: sorted(library.all(select(Copy.state))) == ["good"] * 3 + ["purged"])
        assert set(library.all(select(Step.status).where(Step.name == "replicate"))) <= {
            "completed",
            "skipped",
        }
        library.until(lambda: not library.all(select(Step).filter_by(finished_at=None, name="check")))

        held = library.all(select(Result).where(~Result.purged))
        for result in held:
            shutil.rmtree(library.store.on_disk(result.id).folder)
        library.do(audit_places)
        library.until(
            lambda: library.all(select(Damage.state)) == ["mended"] * sum(it.files + 1 for it in held)
        )

        def reads_all():
            assert library.payload(1, 2, f"{SITE}/") == f"Harvested from {SITE}/".encode()
            assert library.payload(gift, 1, "https://gift.example/") == b"A gift"
            holder = library.result(gift, 2, lambda it: it.id)
            [copy] = library.store.core.describe_copies(holder, "https://gift.example/")
            text = library.store.core.fetch_copy(holder, copy.url, copy.timestamp, CopyKind.TEXT)
            assert b"".join(text.blocks) == b"A gift\n"

        reads_all()

        done = promote(settings_for(tmp_path / "east"))
        assert (done.kept, done.purged, done.faults) == (3, 1, [])
        with closing(Jobs(tmp_path / "east")) as jobs:
            Rebuilder(tmp_path / "east", jobs, threading.Event()).rebuild()
        library.store.folder = tmp_path / "east"
        library.use()
        reads_all()
