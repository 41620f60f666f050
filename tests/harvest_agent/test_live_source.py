"""What a live page's requests are answered with. These need no browser."""

import asyncio
import gzip
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from ipaddress import ip_network

import pytest

from harvest_agent.harvester import Crawl, Directions
from harvest_agent.rendering.bridge import MOST_FILE_BYTES, Answer, Refusal, Request
from harvest_agent.rendering.live import Live
from harvestry_common.profile import make_profile
from harvestry_common.restrictions import Ban, Restrictions
from harvestry_common.site_logins import Login
from tests.member_site import PASSWORD, USERNAME, MemberSite
from tests.sites import Site


def answers(folder, site, urls, *, directions=Directions, logins=(), **settings):
    crawl = Crawl(
        name="render",
        seeds=(site.url(),),
        profile=make_profile(settings),
        allow_networks=(ip_network("127.0.0.0/8"),),
        logins=logins,
    )

    async def ask():
        with closing(Live(crawl, folder, directions)) as live:
            requests = (
                Request(url=url, method="GET", headers={}, kind="Image", is_page=False) for url in urls
            )
            return await asyncio.gather(*map(live.answer, requests))

    # This thread may be running another test's Playwright.
    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, ask()).result()


@pytest.mark.parametrize(("robots", "kind"), [("obey", Refusal), ("ignore", Answer)])
def test_robots_txt_binds_as_it_bound_the_harvest(tmp_path, robots, kind):
    with Site() as site:
        site.file("/robots.txt", "User-agent: *\nDisallow: /")
        found = answers(tmp_path, site, [site.url("/a"), site.url("/b")], robots=robots)

    assert [type(each) for each in found] == [kind, kind]
    assert site.requested_paths == (["/robots.txt"] if robots == "obey" else ["/a", "/b"])


def test_a_ban_binds_the_requests_that_are_already_waiting(tmp_path):
    banned = Directions(restrictions=Restrictions(bans=[Ban(pattern="127.0.0.1/b", reason="Asked.")]))
    with Site() as site:
        urls = [site.url("/a"), site.url("/b")]
        answers(
            tmp_path,
            site,
            urls,
            directions=lambda: banned if site.requests else Directions(),
            robots="ignore",
        )

    assert site.requested_paths == ["/a"]


def test_other_hosts_are_left_alone_if_the_harvest_left_them(tmp_path):
    with Site() as site, Site("127.0.0.2") as other:
        [found] = answers(tmp_path, site, [other.url("/a.png")], offsite=False)

    assert isinstance(found, Refusal)
    assert other.requests == []


def test_a_file_that_inflates_is_cut(tmp_path):
    with Site() as site:
        site.file("/a", gzip.compress(bytes(2 * MOST_FILE_BYTES)), headers={"Content-Encoding": "gzip"})
        [found] = answers(tmp_path, site, [site.url("/a")])

    assert len(found.body) == MOST_FILE_BYTES


def test_it_logs_in_and_keeps_the_cookie_from_the_page(tmp_path):
    with MemberSite() as site:
        login = Login(site=site.url(), username=USERNAME, password=PASSWORD, page=site.url("/login"))
        [found] = answers(tmp_path, site, [site.url("/members/2")], logins=(login,))

    assert b"For members" in found.body
    assert not site.secrets_in(repr(found).encode())
