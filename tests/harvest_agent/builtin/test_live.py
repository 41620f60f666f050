"""Watching and amending the built-in crawler."""

from collections import Counter
from ipaddress import ip_network

import pytest

from harvest_agent.builtin import BuiltinHarvester, watch
from harvest_agent.builtin.amending import Excluded
from harvest_agent.harvester import Directions, Ending, Wish
from harvestry_common.crawl_reports import REPORTS, read_report
from harvestry_common.crawl_views import CountedBy, QueueQuery
from harvestry_common.errors import Invalid, Unavailable
from harvestry_common.profile import make_profile
from tests.harvest_agent.builtin.crawling import Remote, harvest, in_background
from tests.sites import Site, response
from tests.waiting import eventually

ONE_AT_A_TIME = {"politeness": "none", "host_connections": 1, "sitemaps": False, "guess_links": False}


def amended(number, **settings):
    return Directions(amendment=number, profile=make_profile(ONE_AT_A_TIME | settings))


def amend(remote, number, **settings):
    remote.directed = amended(number, **settings)
    return remote.until(lambda progress: progress.amendment == number)


def held(site, folder, links, **settings):
    """A crawl that waits at /held, with the links in its queue."""
    site.page("/", links=["/held", *links])
    for path in ("/held", *links):
        site.page(path)
    remote, gate = Remote(), site.gate("/held")
    running = in_background(folder, site.url(), control=remote, **ONE_AT_A_TIME | settings)
    assert gate.reached.wait(30)
    return remote, gate, running


def whole_queue(looking, **query):
    urls, after = [], ""
    while True:
        page = looking.queue(QueueQuery(after=after, **query))
        urls += [each.url for each in page.urls]
        if not (after := page.more):
            return urls


def test_the_queue_is_listed_and_searched_page_by_page_however_short_the_time(site, tmp_path, monkeypatch):
    links = [f"/item-{number}" for number in range(120)]
    remote, _, running = held(site, tmp_path, links)
    looking = BuiltinHarvester().watch(tmp_path)
    eventually(lambda: len(whole_queue(looking)) == 121)
    monkeypatch.setattr(watch, "SECONDS", -1)
    monkeypatch.setattr(watch, "BATCH", 7)

    assert whole_queue(looking) == [site.url(each) for each in ("/held", *links)]
    assert whole_queue(looking, text="ITEM-11", host="127.0.0.1") == [
        site.url(each) for each in links if "item-11" in each
    ]
    assert whole_queue(looking, host="elsewhere.example") == []
    with pytest.raises(Invalid, match="not a place in the queue"):
        looking.queue(QueueQuery(after="a b c"))
    [transfer] = eventually(lambda: [it for it in looking.activity().fetching if "held" in it.url])
    assert transfer.bytes == 0
    remote.wanted = Wish.SUSPEND
    running.result(30)
    assert looking.activity().fetching == []
    assert len(whole_queue(looking)) == 121


def test_a_crawl_that_has_not_begun_says_so(tmp_path):
    with pytest.raises(Unavailable, match="starting or ending"):
        BuiltinHarvester().watch(tmp_path).queue(QueueQuery())


def test_an_exclusion_drops_just_what_its_preview_named(site, tmp_path):
    settings = {"include": [".*/day-2"]}
    remote, gate, running = held(site, tmp_path, ["/day-1", "/day-2", "/day-3", "/news"], **settings)
    site.page("/news", links=["/day-4"])
    looking = BuiltinHarvester().watch(tmp_path)
    eventually(lambda: whole_queue(looking, text="news"))

    effect = looking.effect_of(".*/(day-.)?", "")
    progress = amend(remote, 1, exclude=[".*/(day-.)?"], **settings)
    gate.open()

    assert (effect.dropped.samples, effect.spared) == ([site.url("/day-1"), site.url("/day-3")], 1)
    assert effect.captured.samples == [site.url()]
    assert (progress.queued, progress.left_out) == (3, 2)
    done = running.result(30)
    assert done.paths == ["/", "/day-2", "/held", "/news"]
    assert done.left_out == {site.url(f"/day-{day}"): "exclude" for day in (1, 3, 4)}


def test_lifting_an_exclusion_brings_back_what_no_other_keeps_out(site, tmp_path):
    links = ["/day-1", "/day-2", "/news"]
    remote, gate, running = held(site, tmp_path, links, exclude=[".*/news"])

    amend(remote, 1, exclude=[".*/news", ".*/day-.", ".*-2"])
    amend(remote, 2, exclude=[".*-2"])
    gate.open()

    done = running.result(30)
    assert done.paths == ["/", "/day-1", "/held", "/news"]
    assert done.left_out == {site.url("/day-2"): "exclude"}
    assert done.outcome.progress.left_out == 1
    assert done.logged(site.url("/day-1"))[4:6] == ["L", site.url()]


def test_an_exclusion_that_is_lifted_after_a_crash_in_its_sweep_loses_nothing(site, tmp_path, monkeypatch):
    remote, gate, running = held(site, tmp_path, ["/news"])
    with monkeypatch.context() as patch:
        patch.setattr(Excluded, "settle", lambda *_: 1 / 0)
        remote.directed = amended(1, exclude=[".*/news"])
        assert isinstance(running.exception(30), ZeroDivisionError)
    gate.open()
    remote.directed = amended(2)

    done = harvest(tmp_path, site.url(), control=remote, **ONE_AT_A_TIME)

    assert (done.paths, done.left_out) == (["/", "/held", "/news"], {})


def test_an_amendment_made_during_a_pause_binds_from_the_first_request(site, tmp_path):
    remote, gate, running = held(site, tmp_path, ["/news"])
    remote.wanted = Wish.SUSPEND
    running.result(30)
    gate.open()
    site.requests.clear()
    remote.wanted, remote.directed = Wish.RUN, amended(1, exclude=[".*/held"])

    done = harvest(tmp_path, site.url(), control=remote, **ONE_AT_A_TIME)

    assert site.requested_paths == ["/news"]
    assert done.outcome.progress.amendment == 1


def test_a_higher_size_limit_saves_the_file_that_is_being_fetched(site, tmp_path):
    remote, gate, running = held(site, tmp_path, [], max_bytes=5000)
    site.raw("/held", response(b"x" * 20_000))

    amend(remote, 1, max_bytes=0)
    gate.open()

    done = running.result(30)
    assert done.outcome.ending is Ending.FINISHED
    assert done.response(site.url("/held")).block.endswith(b"x" * 20_000)
    assert site.requested_paths.count("/held") == 1


def test_a_greater_depth_lets_in_what_it_kept_out_unless_that_is_excluded(site, tmp_path):
    site.page("/", links=["/near", "/held"])
    site.page("/near", links=["/far", "/shop"])
    site.page("/far", links=["/further"])
    remote, gate = Remote(), site.gate("/held")
    running = in_background(tmp_path, site.url(), control=remote, max_hops=1, **ONE_AT_A_TIME)
    assert gate.reached.wait(30)
    looking = BuiltinHarvester().watch(tmp_path)

    assert eventually(lambda: looking.held_back("max_hops").samples) == [site.url("/far"), site.url("/shop")]
    assert amend(remote, 1, max_hops=2, exclude=[".*/shop"]).queued == 2
    amend(remote, 2, max_hops=2)
    gate.open()

    done = running.result(30)
    assert done.paths == ["/", "/far", "/held", "/near", "/shop"]
    assert done.left_out == {site.url("/further"): "max_hops"}


def test_a_higher_quota_lets_in_what_it_kept_out(site, tmp_path):
    with Site("127.0.0.2") as other:
        other.page("/", links=["/1", "/2", "/3"])
        remote, gate = Remote(), site.gate("/")
        settings = {"max_domain_documents": 1, "allow_networks": (ip_network("127.0.0.0/30"),)}
        running = in_background(tmp_path, site.url(), other.url(), control=remote, **settings | ONE_AT_A_TIME)
        assert gate.reached.wait(30)
        looking = BuiltinHarvester().watch(tmp_path)
        eventually(lambda: looking.held_back("max_domain_documents").count == 3)

        amend(remote, 1, max_domain_documents=3)
        gate.open()

        done = running.result(30)
    assert done.paths == ["/", "/", "/1", "/2"]
    assert done.left_out == {other.url("/3"): "max_domain_documents"}


def test_a_limit_below_what_is_used_ends_the_crawl(site, tmp_path):
    remote, gate, running = held(site, tmp_path, ["/news"])

    amend(remote, 1, max_documents=1)
    gate.open()

    done = running.result(30)
    assert done.outcome.ending is Ending.LIMIT
    assert done.left_out == {site.url("/news"): "max_documents"}


def test_the_reports_agree_with_the_log_across_a_pause(site, tmp_path):
    remote, gate, running = held(site, tmp_path, ["/a.png", "/gone", "/last"], max_documents=4)
    site.file("/a.png")
    site.file("/gone", status=410, content_type="text/plain")
    remote.wanted = Wish.SUSPEND
    running.result(30)
    gate.open()

    done = harvest(tmp_path, site.url(), max_documents=4, **ONE_AT_A_TIME)

    reports = {by: list(read_report((tmp_path / name).read_bytes())) for by, name in REPORTS.items()}
    for by, column in ((CountedBy.STATUS, 1), (CountedBy.MEDIA_TYPE, 6)):
        assert {each.name: each.urls for each in reports[by]} == Counter(line[column] for line in done.log)
    [host] = reports[CountedBy.HOST]
    assert (host.urls, host.bytes, host.queued) == (5, sum(int(line[2]) for line in done.log), 1)
