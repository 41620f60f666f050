import threading
from uuid import uuid4

import pytest

from harvest_agent import earlier
from harvest_agent.job import Job
from harvest_agent.job_folder import JobFolder, JobRecord
from harvest_agent.reserve import Reserve
from harvestry_common.grants import make_ticket
from tests.digital_asset_store.stores import SECRET
from wsdl.jobs import Destination, Digests, JobPlan, Wanted


@pytest.fixture
def job(store, tmp_path):
    """One whose digest file is ready in the store."""
    result = uuid4()
    store.job("start_pinning", result, [])
    record = JobRecord(
        attempt=uuid4(),
        plan=JobPlan(name="job", seeds=[], settings=[], trust_seeds=False),
        destination=Destination(store_url=store.base_url, result=result, ticket=make_ticket(SECRET, result)),
        sequence=1,
        wanted=Wanted.RUN,
        digests=Digests.READY,
    )
    return Job(JobFolder(tmp_path / "job", Reserve(tmp_path / "reserve")), record, threading.Event())


def test_a_crawl_that_has_its_digest_file_continues_with_it_while_the_store_is_down(store, job):
    assert earlier.digest_file_for(job, None) == job.folder.digest_file

    store.close()

    assert earlier.digest_file_for(job, None) == job.folder.digest_file
    assert not job.report().digests_trouble


def test_a_store_that_goes_down_before_the_file_is_fetched_holds_up_no_crawl(store, job, monkeypatch):
    monkeypatch.setattr(earlier, "PAUSES", (0.01,))
    store.close()

    assert earlier.digest_file_for(job, None) is None
    assert "does not answer" in job.report().digests_trouble
    assert job.folder.read_record().digests_trouble
