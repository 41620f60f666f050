"""Delivering to a real store that loses files, or has purged the result."""

import threading
from dataclasses import replace
from types import SimpleNamespace
from uuid import uuid4

import pytest

from harvest_agent.delivery import Delivery
from harvest_agent.job import Job
from harvest_agent.job_folder import JobFolder, JobRecord
from harvest_agent.reserve import Reserve
from harvestry_common.grants import make_ticket
from harvestry_common.site_logins import make_login, seal
from tests.digital_asset_store.stores import SECRET
from tests.warcs import three_pages
from wsdl.jobs import Destination, JobEnding, JobPlan, Wanted


@pytest.fixture
def job(store, tmp_path):
    result = uuid4()
    record = JobRecord(
        attempt=uuid4(),
        plan=JobPlan(name="harvest-1", seeds=[], settings=[], trust_seeds=False),
        destination=Destination(store_url=store.base_url, result=result, ticket=make_ticket(SECRET, result)),
        sequence=1,
        wanted=Wanted.RUN,
    )
    folder = JobFolder(tmp_path / "job", Reserve(tmp_path / "reserve"))
    folder.out.mkdir(parents=True)
    three_pages(folder.out / "a.warc.gz")
    (folder.out / "crawl.log").write_text("a line\n")
    return Job(folder, record, threading.Event())


def deliver(job):
    """Returns the completions that the core was sent."""
    reports = []
    delivery = Delivery(job, SimpleNamespace(complete_job=reports.append), None)
    for _ in range(3):
        if not job.record.acknowledged:
            delivery.advance()
    return reports


def finish_after_losing(store, job, name):
    deliver(job)
    job.update(ending=JobEnding.FINISHED, explanation="The crawl finished.")
    held = store.on_disk(job.record.destination.result)
    job.update(delivered=[*job.record.delivered, store.put(held.id, "logs/crawl.log", b"a line\n")])
    held.path(name).unlink()
    (report,) = deliver(job)
    return report, [file.name for file in held.manifest().files.values()]


def test_a_lost_file_that_the_agent_still_has_is_sent_again(store, job):
    report, names = finish_after_losing(store, job, "logs/crawl.log")

    assert report.ending == "finished"
    assert names == ["indexes/a.warc.gz.cdxj", "logs/crawl.log", "warcs/a.warc.gz"]


def test_a_file_that_is_lost_for_good_is_named_and_the_rest_is_sealed(store, job):
    report, names = finish_after_losing(store, job, "warcs/a.warc.gz")

    assert report.ending == "crashed"
    assert "The store lost 1 file" in report.explanation and "warcs/a.warc.gz." in report.explanation
    assert names == ["indexes/a.warc.gz.cdxj", "logs/crawl.log"]


def test_a_job_whose_result_was_purged_is_aborted(store, job):
    store.core.purge_result(job.record.destination.result)
    job.update(ending=JobEnding.FINISHED)

    (report,) = deliver(job)

    assert report.ending == "aborted"
    assert not job.folder.out.exists()


def test_a_delivered_job_keeps_no_login(job):
    login = seal(SECRET, make_login(site="https://example.org/", username="ann", password="secret"))
    job.update(ending=JobEnding.FINISHED, plan=replace(job.record.plan, logins=[login]))

    assert len(deliver(job)) == 1
    assert login.sealed not in job.folder.record_path.read_text()
