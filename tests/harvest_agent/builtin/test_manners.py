import dataclasses
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from functools import partial

import pytest

from harvest_agent.builtin import robots
from harvest_agent.builtin.politeness import POLITENESS
from harvest_agent.harvester import Wish
from tests.harvest_agent.builtin.crawling import Remote, chain_of_pages, harvest, in_background
from tests.sites import response


def test_robots_txt_is_obeyed_with_its_wildcards_and_our_own_group(site, tmp_path):
    rules = (
        "\ufeffUser-agent: harvestry\nDisallow: /*/out/\nDisallow: /*.pdf$\n\nUser-agent: *\nDisallow: /\n"
    )
    site.file("/robots.txt", rules)
    site.page("/", links=["/a/out/x", "/a.pdf", "/a.pdf.html", "/robots.txt"])

    result = harvest(tmp_path, site.url())

    assert site.requested_paths == ["/robots.txt", "/", "/a.pdf.html"]
    assert result.left_out == {site.url("/a/out/x"): "robots", site.url("/a.pdf"): "robots"}
    assert result.logged(site.url("/a.pdf"))[1] == "-9998"


def test_robots_txt_may_be_ignored(site, tmp_path):
    site.file("/robots.txt", "User-agent: *\nDisallow: /")

    harvest(tmp_path, site.url(), robots="ignore")

    assert site.requested_paths == ["/"]


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_robots_txt_that_is_not_there_allows_everything(site, tmp_path, status):
    site.file("/robots.txt", "User-agent: *\nDisallow: /", status=status)

    assert harvest(tmp_path, site.url()).paths == ["/"]


def test_while_robots_txt_fails_nothing_else_is_fetched(site, tmp_path):
    site.file("/robots.txt", status=500)

    result = harvest(tmp_path, site.url("/a"), site.url("/b"))

    assert site.requested_paths == ["/robots.txt"] * 3
    assert [line[1] for line in result.log] == ["500", "-61", "-61"]


def test_robots_txt_is_followed_to_another_host(site, other_site, tmp_path):
    site.redirect("/robots.txt", other_site.url("/rules"))
    other_site.file("/rules", "User-agent: *\nDisallow: /private")
    site.page("/", links=["/private"])

    assert harvest(tmp_path, site.url()).left_out == {site.url("/private"): "robots"}


@pytest.mark.parametrize("target", ["/", "/robots.txt"])
def test_a_robots_txt_that_redirects_home_or_to_itself_is_no_obstacle(site, tmp_path, target):
    site.redirect("/robots.txt", target)
    site.page("/", links=["/about"])

    assert "/about" in harvest(tmp_path, site.url()).paths


def test_an_old_robots_txt_is_fetched_again_and_kept_if_that_fails(site, tmp_path, monkeypatch):
    site.file("/robots.txt", "User-agent: *\nDisallow: /2")
    chain_of_pages(site, 3)
    harvest(tmp_path, site.url(), max_documents=1)
    site.file("/robots.txt", status=503)
    aged = datetime.now(UTC).timestamp()
    monkeypatch.setattr(robots.Rules, "stale", property(lambda rules: rules.fetched < aged))

    harvest(tmp_path, site.url())

    assert site.requested_paths == ["/robots.txt", "/", *["/robots.txt"] * 3, "/1"]


@pytest.mark.parametrize(
    ("politeness", "seconds", "size", "crawl_delay", "pause"),
    [
        ("polite", 0.1, 0, 0, 9),
        ("polite", 20, 0, 0, 90),
        ("medium", 1, 0, 0, 5),
        ("medium", 0.1, 0, 20, 20),
        ("medium", 0.1, 0, 3600, 30),
        ("aggressive", 1, 20 * 2000 * 1024, 0, 19),
        ("none", 5, 10**9, 60, 0),
    ],
)
def test_the_pause_follows_the_table(politeness, seconds, size, crawl_delay, pause):
    assert POLITENESS[politeness].pause_after(seconds, size, crawl_delay) == pause


def test_a_host_rests_for_its_crawl_delay_while_others_go_on(site, other_site, tmp_path, monkeypatch):
    brisk = dataclasses.replace(POLITENESS["polite"], min_delay=0, delay_factor=0)
    monkeypatch.setitem(POLITENESS, "polite", brisk)
    site.file("/robots.txt", "User-agent: *\nCrawl-delay: 120")
    chain_of_pages(other_site, 3)
    seeds = site.url(), other_site.url(host="b.test")
    remote = Remote()

    crawling = in_background(
        tmp_path, *seeds, control=remote, politeness="polite", hosts={"b.test": "127.0.0.1"}
    )
    remote.until(lambda progress: progress.captured == 3)
    remote.wanted = Wish.STOP
    crawling.result()

    assert site.requested_paths == ["/robots.txt"]


@pytest.mark.parametrize(
    ("politeness", "chosen", "at_once"), [("medium", 0, 1), ("none", 0, 6), ("none", 1, 1), ("medium", 3, 3)]
)
def test_a_host_has_the_connections_of_the_politeness_unless_a_number_is_chosen(
    site, tmp_path, monkeypatch, politeness, chosen, at_once
):
    monkeypatch.setitem(POLITENESS, "medium", dataclasses.replace(POLITENESS["medium"], min_delay=0))
    gates = [site.gate(f"/{number}") for number in range(10)]
    seeds = [site.url(f"/{number}") for number in range(10)]
    remote = Remote()

    crawling = in_background(
        tmp_path, *seeds, control=remote, politeness=politeness, host_connections=chosen, robots="ignore"
    )
    assert gates[at_once - 1].reached.wait(30)
    remote.until(lambda progress: progress.seconds > 0.5)
    remote.wanted = Wish.STOP
    crawling.result()

    assert len(site.requested_paths) == at_once


@pytest.mark.parametrize("as_date", [False, True])
def test_a_host_that_asks_for_a_rest_gets_it_and_the_crawl_says_so(site, tmp_path, as_date):
    later = format_datetime(datetime.now(UTC) + timedelta(minutes=2), usegmt=True) if as_date else "120"
    site.page("/", status=429, headers={"Retry-After": later})
    remote = Remote()

    crawling = in_background(tmp_path, site.url(), control=remote)
    progress = remote.until(lambda progress: progress.waiting and progress.seconds > 0.4)
    remote.wanted = Wish.SUSPEND
    crawling.result()

    assert "HTTP 429" in progress.waiting
    assert site.requested_paths == ["/robots.txt", "/"]


def test_a_host_that_has_answered_429_gets_one_request_at_a_time(site, tmp_path):
    paths = [f"/{number}" for number in range(8)]
    answering, company = set(), []

    def answer(path):
        answering.add(path)
        time.sleep(0.05)
        company.append(len(answering))
        answering.remove(path)
        return [response()]

    answers = iter([response(status=429, headers={"Retry-After": 1})])
    listing = response("".join(f'<a href="{path}">' for path in paths))
    site.raw("/", lambda: [next(answers, listing)], close=False)
    for path in paths:
        site.raw(path, partial(answer, path), close=False)

    harvest(tmp_path, site.url(), host_connections=8)

    assert company == [1] * 8
