from ipaddress import ip_network

import pytest

from harvest_agent.builtin.guard import is_allowed, seed_networks
from tests.harvest_agent.builtin.crawling import harvest
from tests.sites import Site


@pytest.fixture
def unlisted():
    with Site("127.0.0.2") as site:
        yield site


@pytest.mark.parametrize("host", ["127.0.0.2", "staging.test", "[::ffff:7f00:2]"])
def test_a_seed_on_an_unlisted_address_is_refused_with_the_remedy(unlisted, tmp_path, host):
    result = harvest(tmp_path, unlisted.url(host=host), hosts={"staging.test": "127.0.0.2"})

    assert unlisted.requested_paths == []
    assert "127.0.0.2 is not allowed" in result.outcome.explanation
    assert "--allow-network" in result.outcome.explanation
    assert "allow_networks" in result.outcome.explanation
    assert not list(tmp_path.glob("*.warc*"))


@pytest.mark.parametrize("robots", ["obey", "ignore"])
def test_neither_requisites_nor_redirects_reach_an_unlisted_address(site, unlisted, tmp_path, robots):
    by_number = unlisted.url("/number.png", host="0x7f000002")
    site.page("/", links=["/away"], images=[unlisted.url("/logo.png"), by_number])
    site.redirect("/away", unlisted.url("/page"))

    result = harvest(tmp_path, site.url(), robots=robots)

    assert unlisted.requested_paths == []
    assert result.left_out == {
        unlisted.url(path): "address" for path in ("/logo.png", "/number.png", "/page")
    }
    assert result.outcome.progress.failed == 0


def test_robots_txt_cannot_redirect_to_an_unlisted_address(site, unlisted, tmp_path):
    site.redirect("/robots.txt", unlisted.url("/robots.txt"))

    result = harvest(tmp_path, site.url())

    assert unlisted.requested_paths == []
    assert "robots.txt is unavailable (the address 127.0.0.2 is not allowed" in result.outcome.explanation


def test_listing_the_network_lets_the_harvest_in(unlisted, tmp_path):
    assert harvest(tmp_path, unlisted.url(), allow_networks=(ip_network("127.0.0.0/30"),)).paths == ["/"]


def test_a_proxy_in_the_environment_is_not_used(site, other_site, tmp_path, monkeypatch):
    for name in ("http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, other_site.url())
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)

    harvest(tmp_path, site.url())

    assert (site.requested_paths, other_site.requested_paths) == (["/robots.txt", "/"], [])


def test_addresses_are_judged_by_where_they_lead():
    # Only the verdicts are looked at: nothing connects to these.
    public = ["1.2.3.4", "::ffff:1.2.3.4", "64:ff9b::1.2.3.4", "2a00::1"]
    private = ["10.0.0.1", "100.64.0.1", "169.254.0.1", "0.0.0.0", "224.0.0.1", "::", "::1", "fe80::1%lo"]
    private += [
        "fd00::1",
        "fec0::1",
        "ff0e::1",
        "::ffff:10.0.0.1",
        "::10.0.0.1",
        "64:ff9b::10.0.0.1",
        "2002:a00:1::",
    ]

    assert [address for address in public + private if is_allowed(address, ())] == public
    assert is_allowed("::ffff:10.0.0.1", [ip_network("10.0.0.0/8")])


def test_the_seeds_own_addresses_are_listed_and_no_wider():
    seeds = [
        "http://127.0.0.2:81/",
        "http://127.0.0.2/a",
        "http://[::ffff:7f00:3]/",
        "http://docs.localhost/",
    ]

    assert seed_networks(seeds) == tuple(map(ip_network, ["127.0.0.2", "127.0.0.3", "127.0.0.1", "::1"]))
