"""Real Heritrix. To save on start-ups, these crawls share one that is running, as an agent may."""

import random
import shutil
from contextlib import closing
from dataclasses import replace
from functools import partial

import pytest

from harvest_agent.harvester import Directions, Ending, Wish
from harvest_agent.heritrix.harvester import HeritrixHarvester
from harvest_agent.heritrix.jvm import Jvm, alone_in
from harvest_agent.heritrix.program import HeritrixSetup
from harvest_agent.heritrix.rest import EngineFailed
from harvestry.commands.earlier_folders import digests_for
from harvestry_common.crawl_views import QueueQuery
from harvestry_common.domain_jobs import DOMAINS_REPORT, FOUND_REPORT, DomainPlan, read_outcomes
from harvestry_common.errors import Invalid
from harvestry_common.identity import Identity
from harvestry_common.profile import make_profile
from harvestry_common.proxies import parse_proxy
from harvestry_common.restrictions import Ban, Restrictions
from harvestry_common.site_logins import make_login
from tests.certificates import tls
from tests.harvest_agent.builtin.crawling import Remote, harvest, in_background, records_in
from tests.proxy import Proxy
from tests.sites import Site, closed_port
from tests.waiting import eventually

PATIENCE = 400

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def setup(heritrix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("heritrix")
    with alone_in(folder) as lock, closing(Jvm(HeritrixSetup(), folder / "engine", lock)) as jvm:
        eventually(lambda: jvm.is_listening() or jvm.cause_of_death(), seconds=PATIENCE)
        yield HeritrixSetup(running=jvm.engine)


@pytest.fixture
def crawl(setup, tmp_path):
    return partial(harvest, tmp_path / "out", harvester="heritrix", heritrix=setup, retries=0)


@pytest.fixture
def begin(crawl):
    return partial(in_background, *crawl.args, **crawl.keywords)


@pytest.fixture
def nas(samples):
    """With a pause between tries that a test can wait for."""
    text = (samples / "nas/default_orderxml.xml").read_text()
    return text.replace("retryDelaySeconds=300", "retryDelaySeconds=1")


def test_a_profile_binds_heritrix_and_each_url_left_out_has_its_rule(crawl, site):
    links = ["a b", "Page", "page", "gone", "secret", "closed/1", "x.pdf", "deep/1", "/outside", "/wanted"]
    site.page("/site/", links=links, images=["/logo.png"])
    site.file(
        "/robots.txt", f"User-agent: Harvestry\nDisallow: /site/secret\nSitemap: {site.url('/map.xml')}"
    )
    listed = f"<url><loc>{site.url('/site/listed')}</loc></url>"
    site.file("/map.xml", f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{listed}</urlset>')
    site.page("/site/deep/1", links=["2"])
    site.file("/logo.png", bytes(50_000))
    for path in ("/site/a%20b", "/site/Page", "/site/page", "/site/listed", "/wanted"):
        site.page(path)

    done = crawl(
        site.url("/site/"),
        exclusions=(site.url("/site/closed"),),
        identity=Identity(institution="Town Library"),
        exclude=[r".*\.pdf"],
        include=[".*/wanted"],
        max_hops=1,
        max_file_size=20_000,
        sitemaps=True,
        guess_links=False,
        mode="feed",
    )

    inside = ("", "Page", "a%20b", "deep/1", "gone", "listed", "page")
    assert done.paths == ["/favicon.ico", "/logo.png", "/map.xml", *(f"/site/{x}" for x in inside), "/wanted"]
    assert {url.removeprefix(site.url("")): rule for url, rule in done.left_out.items()} == {
        "/site/secret": "robots",
        "/site/closed/1": "permission",
        "/site/x.pdf": "exclude",
        "/site/deep/2": "max_hops",
        "/outside": "scope",
    }
    assert set(site.requested_paths) == {"/robots.txt", *done.paths}
    progress = done.outcome.progress
    assert (done.outcome.ending, progress.captured, progress.failed) == (Ending.FINISHED, 9, 1)
    assert "no feed mode" in done.outcome.explanation
    assert done.response(site.url("/logo.png")).fields["WARC-Truncated"] == "length"
    assert done.logged(site.url("/site/gone"))[1:6:3] == ["404", "L"]
    agent = site.requests[0][1]["User-Agent"]
    assert "harvestry/" in agent
    assert "heritrix/3." in agent
    assert "Town Library" in agent
    requests = [each.block for each in records_in(done.folder) if each.type == "request"]
    assert all(each.startswith(b"GET /") and b"Proxy" not in each for each in requests)
    kept = {path.name for path in done.folder.iterdir()}
    assert {"crawler-beans.cxml", "heritrix-crawl-report.txt", "hosts-report.txt"} <= kept
    assert crawl(site.url("/site/")).outcome == done.outcome


def test_the_address_guard_binds_whatever_the_template_says(crawl, site, nas):
    with Site("127.0.0.2") as unlisted, Site() as their_proxy:
        ways_in = [unlisted.url("/direct.png"), unlisted.url("/named.png", host="inner.test"), "/bounce.png"]
        site.page(
            "/", images=[*ways_in, f"ftp://127.0.0.2:{unlisted.port}/file.png"], links=["/cal.asp?date=1"]
        )
        site.redirect("/bounce.png", unlisted.url("/redirected.png"))
        own_proxy = f"fetchHttp.httpProxyHost=127.0.0.1\nfetchHttp.httpProxyPort={their_proxy.port}\n"

        done = crawl(
            site.url(host="outer.test"),
            hosts={"outer.test": "127.0.0.1", "inner.test": "127.0.0.2"},
            template=nas.replace("fetchHttp.enabled=true", own_proxy),
        )

    assert not unlisted.requests
    assert not their_proxy.requests
    assert sorted(done.left_out.values()) == ["address", "address", "address", "template"]
    assert done.response(site.url(host="outer.test")).fields["WARC-IP-Address"] == "127.0.0.1"
    assert "The template decided robots" in done.outcome.explanation


def test_https_and_basic_logins_pass_the_agents_proxy_and_no_password_is_kept(crawl, site):
    with Site(tls=tls()) as secure, Proxy(site, secure, credentials="agent:way-out") as proxy:
        site.page("/", links=["/members/"], images=[secure.url("/seal.png")])
        site.page("/members/")
        secure.file("/seal.png", b"a seal")
        logins = [
            make_login(site=each, username="reader", password="open-sesame")
            for each in (site.url("/members/"), secure.url())
        ]
        way_out = parse_proxy(f"http://agent:way-out@127.0.0.1:{proxy.port}")
        done = crawl(site.url(), proxy=way_out, logins=tuple(logins))

    assert done.response(secure.url("/seal.png")).block.endswith(b"a seal")
    assert {site.url("/members/"), f"127.0.0.1:{secure.port}"} <= set(proxy.requested_paths)
    (token,) = [headers["Authorization"] for _, headers in site.requests if headers["Authorization"]]
    assert dict(site.requests)["/members/"]["Authorization"] == token
    assert not any(headers["Authorization"] for _, headers in secure.requests)
    assert "certificate is bad" in done.outcome.progress.login_trouble
    written = b"".join(each.block for each in records_in(done.folder))
    assert b"Authorization: Basic [masked]" in written
    assert token.encode() not in written
    assert b"Proxy-" not in written


def test_what_an_earlier_crawl_holds_becomes_a_revisit_under_any_template(crawl, site, nas, tmp_path):
    site.page("/", images=["/photo.jpg"])
    site.file("/photo.jpg", random.Random(1).randbytes(30_000))
    original = harvest(tmp_path / "first", site.url()).response(site.url("/photo.jpg"))
    (tmp_path / "out" / "state").mkdir(parents=True)

    done = crawl(site.url(), template=nas, earlier=digests_for([tmp_path / "first"], tmp_path / "out"))

    (revisit,) = [each for each in records_in(done.folder) if each.type == "revisit"]
    assert revisit.fields["WARC-Refers-To"] == original.fields["WARC-Record-ID"]
    assert revisit.fields["WARC-Payload-Digest"] == original.fields["WARC-Payload-Digest"]
    assert len(revisit.block) < 200
    assert (done.outcome.progress.revisits, done.outcome.progress.saved) == (1, 30_000)
    assert done.logged(site.url("/photo.jpg"))[11] == "duplicate:digest"


def test_a_crawl_can_be_watched_restricted_paused_amended_and_continued(crawl, begin, site, tmp_path):
    site.page("/", links=["/1"])
    site.page("/1", links=["/held", "/banned", "/excluded", "/last"])
    site.page("/held")
    site.page("/last")
    held, control = site.gate("/held"), Remote()
    running = begin(site.url(), control=control, host_connections=1, warc_bytes=1)
    assert held.reached.wait(PATIENCE)
    watch = HeritrixHarvester().watch(tmp_path / "out")
    eventually(lambda: [each.url for each in watch.activity().fetching] == [site.url("/held")])
    eventually(lambda: watch.queue(QueueQuery(text="last")).urls)
    eventually(lambda: list((tmp_path / "out").glob("*.warc.gz")))

    control.wanted = Wish.SUSPEND
    assert running.result(PATIENCE).outcome.ending is Ending.SUSPENDED
    amended = make_profile({"harvester": "heritrix", "politeness": "none", "exclude": [".*/excluded"]})
    bans = Restrictions(version="1", bans=[Ban(pattern=site.url("/banned"), reason="The owner asked")])
    control.directed = Directions(restrictions=bans, profile=amended, amendment=1)
    assert crawl(site.url(), control=control).outcome.progress.amendment == 1
    held.open()
    control.wanted = Wish.RUN
    done = crawl(site.url(), control=control)

    assert done.paths == ["/", "/1", "/favicon.ico", "/held", "/last"]
    assert done.left_out == {site.url("/banned"): "do_not_harvest", site.url("/excluded"): "exclude"}


def test_a_limit_is_exact_and_can_be_raised_even_if_the_checkpoint_is_lost(crawl, site, tmp_path):
    pages = [f"/{number}" for number in range(10)]
    for path in ("/", *pages):
        site.page(path, links=pages)

    first = crawl(site.url(), max_documents=4)
    assert (first.outcome.ending, first.outcome.progress.captured) == (Ending.LIMIT, 4)
    (database,) = (tmp_path / "out").glob("state/heritrix/*/state")
    shutil.rmtree(database)

    assert crawl(site.url(), max_documents=50).paths == ["/", *pages, "/favicon.ico"]


def test_a_crawl_waits_for_disk_space_and_can_be_stopped_meanwhile(begin, site):
    control = Remote()
    running = begin(site.url(), control=control, min_free_bytes=2**62)
    control.until(lambda progress: "Waiting for disk space" in progress.waiting)
    control.wanted = Wish.STOP
    assert running.result(PATIENCE).outcome.ending is Ending.STOPPED
    assert not site.requests


@pytest.mark.parametrize("template", ["default", "nas"])
def test_a_snapshots_job_keeps_each_domains_limits_and_traps(crawl, site, nas, template):
    at = partial(site.url, "/")
    site.page("/", links=["/1", "/2", "/3", at(host="new.test")])
    for path in ("/1", "/2", "/3"):
        site.page(path)
    plans = (
        DomainPlan(name="small.test", seeds=[at(host="small.test")], max_documents=2),
        DomainPlan(name="trapped.test", seeds=[at(host="www.trapped.test")], traps=[".*/3"]),
        DomainPlan(name="dead.test", seeds=[f"http://dead.test:{closed_port()}/"]),
    )

    done = crawl(
        *(each.seeds[0] for each in plans),
        domains=plans,
        scope="domain",
        hosts={"*.test": "127.0.0.1"},
        template=nas if template == "nas" else "",
    )

    outcomes = list(read_outcomes((done.folder / DOMAINS_REPORT).read_bytes()))
    assert [(each.reason, each.documents) for each in outcomes] == [
        ("document_limit", 2),
        ("complete", 3),
        ("unreachable", 0),
    ]
    assert "refused" in outcomes[2].note
    assert (done.folder / FOUND_REPORT).read_text() == "new.test\n"


def test_a_template_that_heritrix_cannot_build_is_explained(crawl, site, nas):
    with pytest.raises(Invalid, match=r"Heritrix refused the job: .*maxToeThreads"):
        crawl(site.url(), template=nas.replace("maxToeThreads=50", "maxToeThreads=many"))


def test_a_running_heritrix_must_have_the_expected_certificate(crawl, site, setup):
    other = HeritrixSetup(running=replace(setup.running, fingerprint="ab" * 32))
    with pytest.raises(EngineFailed, match="Check heritrix_fingerprint"):
        crawl(site.url(), heritrix=other)
