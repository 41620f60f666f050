"""Jobs that hang, or for which there is no process."""

import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from uuid import uuid4

import psutil
import pytest

from digital_asset_store import jobs as module
from digital_asset_store import stalls
from digital_asset_store.results import open_store
from tests.harvestry_common.no_forks import no_processes_for
from tests.system.services import alive
from tests.waiting import eventually
from wsdl.asset_store import JobStatus


@pytest.fixture
def jobs(tmp_path):
    open_store(tmp_path)
    with closing(module.Jobs(tmp_path)) as opened:
        yield opened


def process_of(jobs, key):
    return psutil.Process(eventually(lambda: jobs._jobs[key].child.pid))


def ending(jobs, key):
    return eventually(lambda: (job := jobs.get(key)).status is not JobStatus.RUNNING and job)


def test_a_job_that_does_nothing_is_ended_and_one_whose_helper_works_is_not(jobs, monkeypatch):
    monkeypatch.setattr(stalls, "LOOK_SECONDS", 0)
    monkeypatch.setattr(stalls, "STALL_SECONDS", 3)
    helper = [sys.executable, "-c", "import time\nwhile True: sum(range(200_000)), time.sleep(0.02)"]
    jobs.start(working := uuid4(), "another", partial(subprocess.run, helper))
    jobs.start(hanging := uuid4(), "a result", partial(time.sleep, 600))
    sleeper, worker = process_of(jobs, hanging), process_of(jobs, working)
    [its_helper] = eventually(worker.children)

    try:
        job = ending(jobs, hanging)
        eventually(lambda: not alive(sleeper))
        time.sleep(0.5)

        assert (job.status, job.message[:30]) == (JobStatus.FAILED, "The job did nothing for hours,")
        assert jobs.get(working).status is JobStatus.RUNNING
        assert jobs.start(hanging, "a result", partial(time.sleep, 600)).status is JobStatus.RUNNING
    finally:
        its_helper.kill()


def test_a_job_waits_while_no_process_can_be_made(jobs, monkeypatch, tmp_path):
    work = partial(module.StoreJob, JobStatus.DONE)

    with no_processes_for(module, monkeypatch, tmp_path) as shortage:
        jobs.start(key := uuid4(), "a result", work)
        job = ending(jobs, key)
        assert (job.status, "run out of processes or memory" in job.message) == (JobStatus.WAITING, True)

        shortage.unlink()
        jobs.start(key, "a result", work)
        assert ending(jobs, key).status is JobStatus.DONE
