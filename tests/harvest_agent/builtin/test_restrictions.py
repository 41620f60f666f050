"""The do-not-harvest, slow-down and trap lists in a crawl."""

import pytest

from harvest_agent.harvester import Directions, Wish
from harvestry_common.restrictions import Ban, Restrictions, SlowDown, Trap
from tests.harvest_agent.builtin.crawling import Remote, harvest, in_background
from tests.waiting import eventually


def banning(site, *paths):
    bans = [Ban(pattern=f"127.0.0.1:{site.port}{path}", reason="Asked\tby\nmail") for path in paths]
    return Directions(restrictions=Restrictions(bans=bans))


def under(directions):
    control = Remote()
    control.directed = directions
    return control


@pytest.mark.parametrize("robots", ["obey", "ignore"])
def test_a_listed_site_gets_no_request_by_any_road(site, other_site, tmp_path, robots):
    site.page("/", links=[other_site.url("/link"), "/away"], images=[other_site.url("/logo.png"), "/a.png"])
    site.redirect("/away", other_site.url("/moved"))
    site.redirect("/a.png", other_site.url("/b.png"))
    site.redirect("/robots.txt", other_site.url("/robots.txt"))
    control = under(banning(other_site, ""))

    result = harvest(
        tmp_path, site.url(), other_site.url("/seed"), control=control, include=[".*"], robots=robots
    )

    assert other_site.requests == []
    assert result.paths == ["/", "/a.png", "/away"]
    for path in ("/seed", "/link", "/logo.png", "/moved", "/b.png"):
        assert result.left_out[other_site.url(path)] == "do_not_harvest"
    assert "is on the do-not-harvest list (Asked by mail)" in result.outcome.explanation


def test_a_new_entry_drops_the_download_under_way_and_what_is_queued(site, tmp_path):
    site.page("/", links=["/private/1", "/private/2", "/open"])
    for path in ("/private/1", "/private/2", "/open"):
        site.page(path)
    gate, control = site.gate("/private/1"), Remote()
    running = in_background(tmp_path, site.url(), control=control, host_connections=1)
    assert gate.reached.wait(30)

    control.directed = banning(site, "/private")

    result = running.result(30)
    assert result.paths == ["/", "/open"]
    assert result.left_out == {site.url(f"/private/{each}"): "do_not_harvest" for each in (1, 2)}
    assert "/private/2" not in site.requested_paths


def test_a_trap_is_left_out_even_if_included_but_robots_txt_is_still_read(site, tmp_path):
    site.file("/robots.txt", "User-agent: *\nDisallow: /secret")
    site.page("/", links=["/notes.txt", "/secret", "/about"])
    site.page("/about")
    traps = Restrictions(traps=[Trap(expression=r".*\.txt", reason="Texts")])

    result = harvest(tmp_path, site.url(), control=under(Directions(restrictions=traps)), include=[".*"])

    assert result.paths == ["/", "/about"]
    assert result.left_out[site.url("/notes.txt")] == "trap_list"
    assert "/secret" not in site.requested_paths


def test_a_slowed_host_rests_while_others_are_crawled(site, tmp_path):
    slow, quick = (site.url(host=name) for name in ("slow.test", "quick.test"))
    site.page("/", links=["/1", "/2"])
    rest = Restrictions(slow_downs=[SlowDown(pattern="slow.test", seconds=600, reason="A small server")])
    control = under(Directions(restrictions=rest))
    hosts = {"slow.test": "127.0.0.1", "quick.test": "127.0.0.1"}

    def asked_of(name):
        return [path for path, headers in site.requests if headers["Host"].startswith(name)]

    running = in_background(tmp_path, slow, quick, control=control, hosts=hosts, robots="ignore")
    eventually(lambda: {"/1", "/2"} <= set(asked_of("quick")))
    control.until(lambda progress: "slow.test is on the slow-down list" in progress.waiting)
    control.wanted = Wish.STOP

    assert running.result(30).left_out == {f"{slow}1": "stopped", f"{slow}2": "stopped"}
    assert asked_of("slow") == ["/"]
