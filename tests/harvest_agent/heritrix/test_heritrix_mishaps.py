"""Real Heritrix, when a server, the disk or Heritrix itself goes wrong."""

# ruff: noqa: F811

import asyncio
import gzip
import random
import shutil
from types import SimpleNamespace

import pytest

from harvest_agent.builtin.moment import read_moment
from harvest_agent.harvester import Ending, Wish
from harvest_agent.heritrix import gate, traffic
from harvest_agent.heritrix.engine import Engine
from harvest_agent.heritrix.jvm import OUT_OF_MEMORY
from harvest_agent.heritrix.rest import EngineFailed, Job, Rest
from tests.crawler_beans import template
from tests.harvest_agent.builtin.crawling import Remote, harvest, records_in
from tests.harvest_agent.heritrix.test_heritrix_crawls import PATIENCE, begin, crawl, setup  # noqa: F401
from tests.sites import response
from tests.waiting import eventually

pytestmark = pytest.mark.timeout(900)


def test_a_response_that_breaks_off_is_tried_again_and_at_last_is_marked(crawl, site):
    whole = response(bytes(100_000), content_type="application/pdf")
    answers = iter([whole[:5000], whole])
    site.page("/", links=["/once.pdf", "/always.pdf"])
    site.raw("/once.pdf", lambda: [next(answers)])
    site.raw("/always.pdf", whole[:5000])

    done = crawl(site.url(), retries=1)

    assert done.response(site.url("/once.pdf")).block == whole
    assert "WARC-Truncated" not in done.response(site.url("/once.pdf")).fields
    assert done.response(site.url("/always.pdf")).fields["WARC-Truncated"] == "disconnect"
    assert "disconnectTrunc" in done.logged(site.url("/always.pdf"))[11]
    assert site.requested_paths.count("/always.pdf") == 2


def test_a_download_that_fills_the_disk_is_deleted_while_the_crawl_waits(begin, site, tmp_path, monkeypatch):
    def scratch():
        return [path for path in tmp_path.glob("out/state/heritrix/*/scratch/*") if path.stat().st_size]

    def film():
        yield response(bytes(10**7), content_type="video/mp4")[:-1]
        eventually(lambda: control.wanted is Wish.STOP, seconds=PATIENCE)

    control = Remote()
    site.raw("/film", film)
    running = begin(site.url("/film"), control=control, min_free_bytes=10**8, timeout=300)
    eventually(scratch, seconds=PATIENCE)
    eventually(lambda: any(each.bytes > 10**6 for each in read_moment(tmp_path / "out").activity.fetching))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8 - 1))
    eventually(lambda: "disk space" in control.reports[-1].waiting, seconds=PATIENCE)

    assert f"{site.url('/film')} had reached" in control.reports[-1].waiting
    left, control.wanted = scratch(), Wish.STOP
    assert running.result(PATIENCE).outcome.ending is Ending.STOPPED
    assert not left


def test_a_heritrix_that_fails_for_want_of_space_is_waited_for(begin, site, monkeypatch):
    async def launch(*_):
        raise EngineFailed("Heritrix exited. Its last words: java.io.IOException: Disk quota exceeded")

    monkeypatch.setattr(Engine, "launch", launch)
    running = begin(site.url(), control=(control := Remote()))
    control.until(lambda progress: "disk space" in progress.waiting)
    control.wanted = Wish.STOP
    assert running.result(PATIENCE).outcome.ending is Ending.STOPPED


@pytest.mark.parametrize("hangs", [True, False], ids=["hangs", "lacks memory"])
def test_a_page_that_heritrix_chokes_on_is_kept_without_its_links(crawl, site, monkeypatch, hangs):
    def cause_of_death(_):
        if not hangs and not deaths and site.url("/heavy") in seen:
            deaths.append(OUT_OF_MEMORY)
            return OUT_OF_MEMORY
        return ""

    def begun_long_ago(url, size, began):
        late = hangs and url.endswith("/heavy") and url not in seen
        seen.append(url)
        return traffic.Reading(url, size, began - late * 2 * traffic.READING_SECONDS)

    seen, deaths = [], []
    sleeper = """<bean id="sleeper" class="org.archive.modules.ScriptedProcessor">
<property name="engineName" value="groovy"/><property name="scriptSource">
<bean class="org.archive.spring.ConfigString"><property name="value"
value="def process(uri) { if (uri.toString().endsWith('heavy')) sleep(5000) }"/></bean></property></bean>"""
    text = template(beans=sleeper).replace(
        '<ref bean="fetchHttp"/>', '<ref bean="fetchHttp"/><ref bean="sleeper"/>'
    )
    assert 'ref bean="sleeper"' in text
    monkeypatch.setattr("harvest_agent.heritrix.visits.Reading", begun_long_ago)
    monkeypatch.setattr(Engine, "cause_of_death", cause_of_death)
    site.page("/", links=["/heavy", "/light"])
    site.page("/heavy", links=["/beyond"], body="words " * 200_000)
    site.page("/light")

    done = crawl(site.url(), template=text)

    assert {"/heavy", "/light"} <= set(done.paths)
    assert "/beyond" not in done.paths
    assert "linksNotRead" in done.logged(site.url("/heavy"))[11]
    assert f"on 1 URL, such as {site.url('/heavy')}" in done.outcome.explanation


def test_a_guess_that_waits_for_another_try_does_not_hold_up_a_quota(crawl, site):
    site.page("/")
    site.raw("/favicon.ico", b"")
    seeds = [site.url(host=f"{name}.town.test") for name in "ab"]

    done = crawl(*seeds, hosts={"*.test": "127.0.0.1"}, connections=1, max_domain_documents=3, retries=1)

    assert (done.outcome.ending, done.urls) == (Ending.FINISHED, seeds)


def test_a_checkpoint_keeps_heritrixs_cookies(crawl, site):
    site.page("/", links=["/1"], headers={"Set-Cookie": "visit=1"})
    assert crawl(site.url(), max_documents=1).outcome.ending is Ending.LIMIT

    crawl(site.url(), max_documents=9)

    assert dict(site.requests)["/1"]["Cookie"] == "visit=1"


def test_a_templates_passwords_reach_neither_the_papers_nor_the_records(crawl, site):
    site.page("/", headers={"Set-Cookie": "session=1"}, links=["/1"])
    headers = "fetchHttp.acceptHeaders[0]=Authorization: Bearer open-sesame\n"
    credential = """<bean id="reader" class="org.archive.modules.credential.HttpAuthenticationCredential">
<property name="domain" value="other.test"/><property name="password" value="open-sesame"/></bean>"""

    done = crawl(site.url(), template=template(headers, credential))

    assert dict(site.requests)["/1"]["Authorization"] == "Bearer open-sesame"
    requests = b"".join(each.block for each in records_in(done.folder) if each.type == "request")
    assert b"Cookie: [masked]" in requests
    assert b"open-sesame" not in requests
    assert "open-sesame" not in (papers := (done.folder / "crawler-beans.cxml").read_text())
    assert "other.test" in papers


def test_a_job_left_in_a_running_heritrix_is_taken_down_by_the_next(
    crawl, site, setup, tmp_path, monkeypatch
):
    async def killed(_):
        return False

    with monkeypatch.context() as patch:
        patch.setattr(Engine, "close", killed)
        site.page("/", links=["/1"])
        harvest(tmp_path / "left", site.url(), harvester="heritrix", heritrix=setup, max_documents=1)
    (folder,) = tmp_path.glob("left/state/heritrix/harvestry-*")
    job = Job(Rest(setup.running), folder)
    assert job.state()
    shutil.rmtree(tmp_path / "left")

    crawl(site.url())

    assert job.is_known() and not job.state()


def test_a_spent_queue_budget_is_put_down_to_the_setting_and_can_be_raised(crawl, site):
    pages = [f"/{number}" for number in range(8)]
    for path in ("/", *pages):
        site.page(path, links=pages)
    site.file("/robots.txt", "User-agent: *\nDisallow: /0")
    text = template("metadata.robotsPolicyName=ignore\n")

    first = crawl(site.url(), template=text, quota_mode="budget", max_domain_documents=4)

    assert set(first.left_out.values()) == {"max_domain_documents"}
    assert "in the template ended it" not in first.outcome.explanation
    assert "did not obey robots.txt" in first.outcome.explanation
    assert crawl(site.url(), template=text, quota_mode="budget", max_domain_documents=40).paths == [
        "/",
        *pages,
    ]


def test_neither_a_damaged_page_nor_a_pattern_that_would_stall_java_costs_a_capture(crawl, site):
    news = "/news/minister-announces-international-collaboration-on-environmental-protection.html"
    site.page("/", links=["/damaged", news, "/annual-report.pdf"])
    site.page(news)
    packed = gzip.compress(
        b"<html><a href='/beyond'>on</a>" + random.Random(1).randbytes(9000).hex().encode()
    )
    site.file("/damaged", packed[:-200], content_type="text/html", headers={"Content-Encoding": "gzip"})

    done = crawl(site.url(), exclude=[r".*/([a-z]+-?){1,30}\.pdf"])

    assert news in done.paths
    assert done.left_out == {site.url("/annual-report.pdf"): "exclude"}
    assert done.logged(site.url("/damaged"))[1] == "200"
    assert "gave no response" not in done.outcome.explanation


def test_a_heritrix_that_does_not_answer_is_given_up(monkeypatch):
    async def ask():
        await gate.Gate(None, print).order([], force=False)

    monkeypatch.setattr(gate, "ANSWER_SECONDS", 0.01)
    with pytest.raises(EngineFailed, match="stopped answering"):
        asyncio.run(ask())
