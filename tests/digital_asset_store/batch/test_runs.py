"""Runs in a store, on local processes."""

import os
import shutil
import signal
from contextlib import closing
from dataclasses import replace
from uuid import uuid4

import psutil
import pytest

from digital_asset_store.batch import runs
from digital_asset_store.batch.settings import BatchSettings
from digital_asset_store.failover.standby import stand_by
from digital_asset_store.replicas.disk import DiskReplica
from harvestry_common.errors import Busy, Conflict, Forbidden, NotAuthenticated, NotFound
from harvestry_common.grants import make_batch_ticket, make_ticket
from tests import batch_plugin
from tests.batch_plugin import begun, holders
from tests.digital_asset_store.batch.runs import Run, order, table, warcs
from tests.digital_asset_store.stores import SECRET, RunningStore, damage
from tests.waiting import eventually
from tests.warcs import overwrite, three_pages
from wsdl.asset_store import JobStatus
from wsdl.batch import BatchSize, BatchStage
from wsdl.deriving import Derivation
from wsdl.exploring import Selection
from wsdl.replica_store import Label


@pytest.fixture
def store(tmp_path, monkeypatch):
    batch_plugin.install(tmp_path / "plugin", monkeypatch)
    monkeypatch.setattr(runs, "REST_SECONDS", 0.2)
    with closing(RunningStore(tmp_path / "store", batch=BatchSettings(processes=1))) as running:
        yield running


def counts(output):
    return {url.removeprefix("http://a.test/"): int(count) for url, count in table(output)[1:]}


def test_failed_files_are_reported_the_job_goes_on_and_they_alone_are_run_again(store, tmp_path):
    # The sound files must keep within it too, at a low priority on a busy machine.
    store.batch = BatchSettings(processes=2, time_limit=8)
    store.restart()
    offsets = three_pages(torn := tmp_path / "torn.warc.gz")
    overwrite(torn, offsets[1] + 40, b"\xff" * 20)
    files = warcs(tmp_path, "dies", "hangs", "lost", "misshapen", "raises", "sound")
    result = store.sealed(files | {"warcs/torn.warc.gz": torn.read_bytes(), "logs/crawl.log": b"no WARC"})
    (lost := store.on_disk(result).path("warcs/lost.warc.gz")).rename(tmp_path / "aside")

    run = Run(store.core, order("moody", notes=tmp_path), result, uuid4())

    assert counts(run.output()) == {"": 1, "sound": 1, "a": 1, "c": 1}
    failures = run.failures()
    assert failures.pop("torn.warc.gz")[0] == offsets[1]
    for name, words in {
        "dies.warc.gz": "was killed by signal 9",
        "hangs.warc.gz": "after 8 s, the limit",
        "lost.warc.gz": "cannot be read",
        "misshapen.warc.gz": "must have 2 cells",
        "raises.warc.gz": "ValueError: not today",
        "all its files": "cannot list",
    }.items():
        assert words in failures.pop(name)[1]
    assert not failures
    assert not psutil.pid_exists(holders(tmp_path)[0][0])

    (tmp_path / "calm").touch()
    (tmp_path / "aside").rename(lost)
    run.round += 1

    once = dict.fromkeys(["dies", "hangs", "lost", "misshapen", "raises", "sound", "a", "c"], 1)
    assert counts(run.output()) == {"": 6, **once}
    assert set(run.failures()) == {"torn.warc.gz", "all its files"}
    assert len(holders(tmp_path, "sound.warc.gz")) == 1


def test_a_run_goes_on_after_a_stop_a_kill_and_a_purge_and_keeps_no_deposit_waiting(store, tmp_path):
    first = store.sealed(warcs(tmp_path, "early", "hangs"))
    second = store.sealed(warcs(tmp_path, "purged"))
    run = Run(store.core, order("moody", notes=tmp_path), first, second)
    run.until(lambda it: it.files_done == 1 and holders(tmp_path))
    with pytest.raises(Conflict, match="not finished"):
        store.core.fetch_batch_output(run.id, None)

    assert store.job("start_checking", first).status is JobStatus.DONE
    store.core.purge_result(second)
    assert store.core.stop_batch(run.id).files_done == 1
    assert not psutil.pid_exists(holders(tmp_path)[0][0])

    run.until(lambda it: len(holders(tmp_path)) == 2)
    os.kill(holders(tmp_path)[1][1], signal.SIGKILL)
    run.until(lambda it: len(holders(tmp_path)) == 3)
    (tmp_path / "calm").touch()

    assert counts(run.output()) == {"": 2, "early": 1, "hangs": 1}
    assert run.failures() == {"purged.warc.gz": (None, "It has been purged since it was chosen.")}
    assert [name for name, *_ in begun(tmp_path)].count("early.warc.gz") == 1

    store.core.remove_batch(run.id)
    store.core.remove_batch(run.id)
    assert not list((store.folder / "batches").iterdir())
    with pytest.raises(NotFound, match="no longer has"):
        store.core.advance_batch(run.id, 1)


def test_a_run_waits_for_space_and_for_its_turn(store, tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "MOST_RUNNING", 1)
    result = store.sealed(warcs(tmp_path, "hangs"))
    first, second = (Run(store.core, order("moody", notes=tmp_path), result) for _ in range(2))
    store.intake.min_free = 10**17

    first.waiting_for("batch jobs leave")
    assert not begun(tmp_path)
    store.intake.min_free = 0
    first.until(lambda it: holders(tmp_path))
    second.waiting_for("other runs")
    (tmp_path / "calm").touch()

    assert first.output() == second.output()
    assert not (store.folder / "batches" / str(first.id) / "parts").exists()


def test_pruned_captures_are_read_once_or_not_at_all_and_a_changed_file_is_named(store, tmp_path):
    crawled, pruned = store.sealed(warcs(tmp_path, "a", "b")), uuid4()
    store.job("start_indexing", crawled)
    store.core.derive_result(pruned, Derivation(parent=crawled, prunes=[Selection(url="http://a.test/a")]))

    found = table(Run(store.core, order("url-search", pattern="test/a"), crawled, pruned).output())
    assert [row[0] for row in found[1:]] == ["http://a.test/a"]

    catalogue = store.on_disk(pruned).catalogue
    catalogue.unlink(missing_ok=True)
    run = Run(store.core, replace(order("cdxj"), as_repaired=True), pruned)
    assert (run.output(), len(run.failures())) == (b"", 2)
    store.job("start_indexing", pruned)
    run.round += 1
    assert [line.split()[0] for line in run.output().splitlines()] == [b"test,a)/", b"test,a)/", b"test,a)/b"]

    damage(store.on_disk(crawled).path("warcs/b.warc.gz"), b"rot")
    run = Run(store.core, order("checksums"), crawled, pruned)
    assert [(row[1], row[-1]) for row in table(run.output())[1:]] == [
        ("a.warc.gz", "yes"),
        ("b.warc.gz", "no"),
    ]
    assert list(run.failures()) == ["b.warc.gz"]


def test_files_are_counted_by_their_names_and_a_broken_plug_in_spoils_no_other(store, tmp_path):
    files = warcs(tmp_path, "one", "two")
    result = store.sealed(files | {"logs/one.log": b"x"})

    def measured(names):
        return store.core.measure_batch(order("cdxj", names), [result])

    assert measured("") == BatchSize(2, sum(map(len, files.values())))
    assert [measured(each).files for each in ("ONE", "t*.gz", "*.arc.gz", "[")] == [1, 1, 0, 0]
    jobs = {each.name: each for each in store.core.list_batch_jobs()}
    assert "No module named" in jobs["broken"].trouble
    assert jobs["url-search"].parameters[1].choices == ["text", "regex"]


def test_a_workers_ticket_opens_only_what_its_run_has_still_to_read_and_few_at_a_time(store, tmp_path):
    files = warcs(tmp_path, "early", "hangs")
    result = store.sealed(files)
    run = Run(store.core, order("moody", notes=tmp_path), result)
    assert run.until(lambda it: it.files_done == 1).stage is BatchStage.WORKING
    worker = store.client("batch", make_batch_ticket(SECRET, run.id))

    assert b"".join(worker.fetch_batch_input(run.id, 2, 5).content.blocks) == files["warcs/hangs.warc.gz"][5:]
    with pytest.raises(NotFound):
        worker.fetch_batch_input(run.id, 1, 0)
    for call in (
        lambda: worker.fetch_batch_input(uuid4(), 2, 0),
        lambda: worker.fetch_file(result, "warcs/early.warc.gz", 0, None),
        lambda: worker.remove_batch(run.id),
        lambda: store.agent(run.id).fetch_batch_input(run.id, 2, 0),
    ):
        with pytest.raises(Forbidden):
            call()
    with pytest.raises(NotAuthenticated):
        store.client("batch", make_ticket(SECRET, run.id)).fetch_batch_input(run.id, 2, 0)
    for _ in range(runs.MOST_TRANSFERS):
        eventually(lambda: store.batches.transfers.acquire(blocking=False))
    with pytest.raises(Busy):
        worker.fetch_batch_input(run.id, 2, 0)
    assert store.get(result, "warcs/early.warc.gz") == files["warcs/early.warc.gz"]


def test_a_replica_stands_in_for_a_lost_or_damaged_file(store, tmp_path):
    files = warcs(tmp_path, "flipped", "hangs", "lost")
    held = store.on_disk(store.sealed(files))
    shutil.copytree(held.folder, tmp_path / "copy" / "results" / str(held.id))
    replica = DiskReplica("copy", {"folder": tmp_path / "copy", "min_free": 0}, store.folder)
    replica.set_label(Label(uuid4(), uuid4(), 1))
    stand_by(store.folder, [replica])
    held.path("warcs/lost.warc.gz").unlink()
    damage(flipped := held.path("warcs/flipped.warc.gz"), flipped.read_bytes()[::-1])

    held.path("warcs/hangs.warc.gz").unlink()

    run = Run(store.core, order("moody", notes=tmp_path), held.id)

    run.until(lambda it: holders(tmp_path))
    as_for_dask = store.core.fetch_batch_input(run.id, 2, 5)
    assert b"".join(as_for_dask.content.blocks) == files["warcs/hangs.warc.gz"][5:]
    (tmp_path / "calm").touch()
    assert (counts(run.output()), run.failures()) == ({"": 3, "flipped": 1, "hangs": 1, "lost": 1}, {})
