"""A batch run, by the command, through the death of the core and the store."""

import json
import subprocess
from contextlib import closing

from sqlalchemy import update

from core_server.database import Database
from core_server.workflow.models import Step
from tests import batch_plugin
from tests.batch_plugin import begun, holders
from tests.batching import stocked
from tests.core_server.library import Library
from tests.curator import LOOK_SECONDS
from tests.digital_asset_store.batch.runs import table, warcs
from tests.system.services import HARVESTRY, secret_of
from tests.waiting import eventually


def test_a_run_outlives_the_core_and_the_store_without_starting_over(services, tmp_path, monkeypatch):
    batch_plugin.install(tmp_path / "plugin", monkeypatch)
    services.settings["store"]["batch"] = {"processes": 1}
    services.start("store")
    (folder := services.folder / "core").mkdir()
    with closing(
        Library(folder, store_url=services.urls["store"], store_secret=secret_of("store"))
    ) as library:
        stocked(library, library.core.store, warcs(tmp_path, "early", "hangs", "late"), name="News")
    services.start("core")

    def batch(*arguments):
        command = [*HARVESTRY, "batch", *arguments, "--config", services.folder / "core.toml"]
        return subprocess.run(command, capture_output=True, timeout=120, check=True).stdout

    assert batch("run", "moody", "--set", f"notes={tmp_path}", "--target", "news", "--no-wait") == b"1\n"
    curator = services.curator()
    eventually(lambda: holders(tmp_path) and "1 of 3" in curator.get("/batch/1").text, every=LOOK_SECONDS)
    services.kill("core")
    services.kill("store")
    (tmp_path / "calm").touch()
    with closing(Database(library.settings.database_url)) as database, database.writing() as session:
        # The core may have died with the step's lease, which would take half a minute to lapse.
        session.execute(update(Step).values(lease_until=None))
    services.start("store", "core")

    assert table(batch("output", "1"))[1:3] == [["http://a.test/", "3"], ["http://a.test/early", "1"]]
    assert [name.partition(".")[0] for name, *_ in begun(tmp_path)] == ["early", "hangs", "hangs", "late"]
    status = json.loads(batch("status", "1", "--json"))
    assert (status["state"], status["output_rows"], status["failures"]) == ("completed", 4, [])
