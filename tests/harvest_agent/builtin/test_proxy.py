import pytest

from harvest_agent.builtin import routes
from harvest_agent.builtin.guard import seed_networks
from harvestry_common.errors import BadSetting
from harvestry_common.proxies import parse_proxy
from tests.certificates import tls
from tests.harvest_agent.builtin.crawling import harvest, records_in
from tests.proxy import Proxy
from tests.sites import Site, closed_port, response


@pytest.mark.parametrize("fault", [None, "", "expired"], ids=["http", "https", "bad certificate"])
def test_the_records_are_as_they_would_be_without_the_proxy(trusting, tmp_path, fault):
    with Site(tls=None if fault is None else tls(fault)) as site, Proxy(site, credentials="me:p@ss") as proxy:
        site.raw("/", response("page"), close=False)
        named = parse_proxy(f"me:p%40ss@127.0.0.1:{proxy.port}")
        harvest(tmp_path, site.url(), proxy=named)

    answer, request = [each for each in records_in(tmp_path) if each.url == site.url()]
    assert proxy.requested_paths[-1] == (site.url() if fault is None else f"127.0.0.1:{site.port}")
    assert answer.block == response("page")
    assert request.block.startswith(b"GET / HTTP/1.1\r\n")
    assert b"Proxy" not in request.block
    assert answer.fields.get("Harvestry-Certificate") == (fault or None)


def test_the_guard_judges_the_server_and_not_the_proxy(site, tmp_path):
    with Site("127.0.0.2") as listed, Proxy(site, listed) as proxy:
        listed.page("/", links=["/away"], images=[site.url("/logo.png")])
        listed.redirect("/away", site.url("/page", host="localhost"))
        networks = seed_networks([listed.url()])
        result = harvest(tmp_path, listed.url(), proxy=parse_proxy(proxy.url()), allow_networks=networks)

    assert proxy.requested_paths == [listed.url(path) for path in ("/robots.txt", "/", "/away")]
    assert site.requests == []
    assert result.left_out == {
        site.url("/logo.png"): "address",
        site.url("/page", host="localhost"): "address",
    }
    assert result.response(listed.url()).fields["WARC-IP-Address"] == "127.0.0.2"


@pytest.mark.parametrize("direct", ["127.0.0.0/8", ".a.test", "*"])
def test_what_is_listed_as_direct_is_reached_without_the_proxy(site, tmp_path, direct):
    with Proxy(site) as proxy:
        named = parse_proxy(proxy.url(), [f"example.test, {direct}"])
        harvest(tmp_path, site.url(host="www.a.test"), proxy=named, hosts={"www.a.test": "127.0.0.1"})

    assert (proxy.requests, site.requested_paths) == ([], ["/robots.txt", "/"])


@pytest.mark.parametrize("finds_names", [False, True])
def test_a_name_that_is_unknown_here_is_left_to_the_proxy_only_if_the_operator_says_so(
    site, tmp_path, monkeypatch, finds_names
):
    monkeypatch.setattr(routes, "addresses_of", lambda name: [])
    with Proxy(site) as proxy:
        named = parse_proxy(proxy.url(), finds_names=finds_names)
        result = harvest(tmp_path, site.url(host="a.test"), proxy=named)

    assert bool(site.requests) == finds_names
    assert ("proxy_finds_names" in result.outcome.explanation) != finds_names


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize(("credentials", "cause"), [("me:right", "HTTP 407"), ("", "HTTP 403")])
def test_a_proxys_refusal_is_explained_and_not_stored_as_the_sites(
    site, tmp_path, scheme, credentials, cause
):
    with Proxy(credentials=credentials) as proxy:
        result = harvest(tmp_path, site.url().replace("http", scheme), proxy=parse_proxy(proxy.url()))

    assert f"the proxy answered {cause}" in result.outcome.explanation
    assert not list(tmp_path.glob("*.warc*"))


def test_a_proxy_that_is_down_is_named_and_not_gone_round(site, tmp_path):
    result = harvest(tmp_path, site.url(), proxy=parse_proxy(f"127.0.0.1:{closed_port()}"))

    assert "the proxy could not be reached" in result.outcome.explanation
    assert site.requests == []


def test_a_malformed_answer_is_read_through_the_proxy_too(site, tmp_path):
    site.raw("/", sent := b"HTTP/1.1 200 OK\r\nno colon\r\nContent-Length: 2\r\n\r\nok")

    with Proxy(site) as proxy:
        result = harvest(tmp_path, site.url(), proxy=parse_proxy(proxy.url()))

    assert result.response(site.url()).block == sent
    assert len(proxy.requests) == len(site.requests)


@pytest.mark.parametrize(
    "url", ["socks5://me:hush@a.test", "http://me:hush/@a.test", "me:hush@a.test:x", "http://"]
)
def test_a_proxy_that_cannot_be_read_is_refused_without_its_password(url):
    with pytest.raises(BadSetting, match="http://HOST:PORT") as refusal:
        parse_proxy(url)

    assert "hush" not in str(refusal.value)
