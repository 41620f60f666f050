import gzip
import os
import signal
import time
from contextlib import closing
from functools import partial
from io import BytesIO
from uuid import uuid4

import pytest

from digital_asset_store import tasks
from digital_asset_store.granted import catalogue_finder
from digital_asset_store.jobs import MAX_RUNNING, Jobs
from digital_asset_store.results import open_store
from harvestry_common.cdxj import write_index
from harvestry_common.errors import Busy, NotFound
from harvestry_common.grants import make_grant
from tests.digital_asset_store.stores import SECRET, damage, job_starter
from tests.processes import alive
from tests.waiting import eventually
from tests.warcs import three_pages
from wsdl.asset_store import JobStatus, StoreJob


@pytest.fixture
def jobs(tmp_path):
    open_store(tmp_path)
    with closing(Jobs(tmp_path)) as jobs:
        yield jobs


@pytest.fixture
def warc(tmp_path):
    three_pages(tmp_path / "a.warc")
    return tmp_path / "a.warc"


def test_indexing_opens_a_result_to_its_grant_and_a_known_key_starts_nothing(store, harvested):
    find, grant, key = catalogue_finder(store.folder, SECRET), make_grant(SECRET, harvested, 2**40), uuid4()
    with pytest.raises(NotFound, match="not indexed"):
        find(grant)

    job = store.job("start_indexing", harvested, key=key)

    assert (job.status, job.captures, find(grant).totals.pages) == (JobStatus.DONE, 3, 3)
    assert store.core.start_indexing(key, harvested) == job


def test_replay_takes_up_a_catalogue_that_was_built_again(store, harvested):
    find, grant = catalogue_finder(store.folder, SECRET), make_grant(SECRET, harvested, 2**40)
    tasks.index(store.on_disk(harvested))
    first = find(grant)
    assert find(grant) is first

    tasks.index(store.on_disk(harvested))

    assert find(grant) is not first


def test_indexing_uses_the_index_that_the_agent_sent(store, warc):
    write_index([warc], index := BytesIO())
    two_lines = b"".join(index.getvalue().splitlines(keepends=True)[:2])
    result = store.sealed({"warcs/a.warc": warc.read_bytes(), "indexes/a.warc.cdxj": two_lines})

    assert tasks.index(store.on_disk(result)).captures == 2


def test_checking_passes_a_sound_result(store, harvested):
    job = store.job("start_checking", harvested)

    assert (job.status, job.faults) == (JobStatus.DONE, 0)


def test_checking_names_each_missing_altered_or_unreadable_file(store, harvested):
    result = store.on_disk(harvested)
    result.path("warcs/a.warc.gz").unlink()
    damage(result.path("logs/crawl.log"), b"a lime\n")
    result.path("reports/empty.txt").unlink()
    result.path("reports/empty.txt").mkdir()

    job = tasks.check(result)

    assert job.faults == 3
    for finding in ("warcs/a.warc.gz is missing", "logs/crawl.log has changed", "empty.txt cannot be read"):
        assert finding in job.message


def test_a_warc_that_arrived_damaged_is_indexed_as_far_as_it_goes_and_its_faults_are_named(store, warc):
    sound = warc.read_bytes()
    contents = {
        "a.warc": sound.replace(b"page b", b"page B"),
        "b.warc": b"junk",
        "c.gz": gzip.compress(sound),
    }
    result = store.on_disk(store.sealed({f"warcs/{name}": content for name, content in contents.items()}))

    assert tasks.index(result).captures >= 3
    assert all(f"warcs/{name} at offset" in tasks.check(result).message for name in contents)


def test_a_job_that_failed_starts_afresh_under_its_key(store, result):
    key = uuid4()
    early = store.job("start_checking", result, key=key)
    assert (early.status, "not sealed yet" in early.message) == (JobStatus.FAILED, True)

    store.core.seal_result(result, [])

    assert store.job("start_checking", result, key=key).status is JobStatus.DONE


def test_a_restart_forgets_jobs_and_clears_away_their_half_made_files(store, harvested):
    store.core.start_indexing(key := uuid4(), harvested)
    half_made = store.folder / "catalogues" / f".{harvested}.sqlite.0badcafe.tmp"
    half_made.write_bytes(b"half")

    store.restart()

    with pytest.raises(NotFound, match="Start it again"):
        store.core.get_job(key)
    assert not half_made.exists()


def test_jobs_wait_for_their_subject_and_for_a_free_place(jobs):
    def start(subject):
        return jobs.start(uuid4(), subject, partial(time.sleep, 60)).status

    assert [start("same"), start("same")] == [JobStatus.RUNNING, JobStatus.WAITING]
    assert [start(n) for n in range(MAX_RUNNING)][-2:] == [JobStatus.RUNNING, JobStatus.WAITING]


def test_work_that_keeps_jobs_from_one_subject_holds_up_no_other(jobs):
    def start(subject):
        return jobs.start(uuid4(), subject, partial(time.sleep, 60)).status

    with jobs.kept_from(["purged"]):
        assert [start("purged"), start("other")] == [JobStatus.WAITING, JobStatus.RUNNING]
        with pytest.raises(Busy), jobs.kept_from(["purged"]):
            pass

    assert start("purged") is JobStatus.RUNNING


def test_jobs_in_the_background_take_no_place_from_the_others(jobs):
    def start(**how):
        return jobs.start(uuid4(), uuid4(), partial(time.sleep, 60), **how).status

    assert [start(in_background=True) for _ in range(3)] == [JobStatus.RUNNING] * 2 + [JobStatus.WAITING]
    assert {start() for _ in range(MAX_RUNNING)} == {JobStatus.RUNNING}


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (partial(signal.raise_signal, signal.SIGKILL), "was killed by signal 9"),
        (partial(os._exit, 0), "ended with status 0"),
        (partial(int, "many"), "unexpected error"),
    ],
    ids=["killed", "silent", "crashed"],
)
def test_a_job_that_dies_fails_with_a_reason(jobs, work, message):
    jobs.start(key := uuid4(), "subject", work)

    eventually(lambda: jobs.get(key).status is JobStatus.FAILED)
    assert message in jobs.get(key).message


def sleeping(jobs, count):
    keys = [uuid4() for _ in range(count)]
    for key in keys:
        jobs.start(key, key, partial(time.sleep, 60))
    eventually(lambda: len(job_starter().children()) == count)
    return keys, job_starter().children()


def have_ended(processes):
    return not any(map(alive, processes))


def test_jobs_outlive_the_process_that_started_them_and_another_takes_its_place(jobs):
    keys, processes = sleeping(jobs, 3)

    starter = job_starter()
    starter.kill()

    eventually(lambda: have_ended([starter]))
    assert all(jobs.get(key).status is JobStatus.RUNNING for key in keys)
    for process in processes:
        process.kill()
    eventually(lambda: all(jobs.get(key).status is JobStatus.FAILED for key in keys))
    eventually(lambda: have_ended(processes))
    jobs.start(keys[0], keys[0], partial(StoreJob, JobStatus.DONE, "Again"))
    eventually(lambda: jobs.get(keys[0]).message == "Again")


def test_closing_ends_the_jobs(jobs):
    _, processes = sleeping(jobs, 2)

    jobs.close()

    assert have_ended(processes)
