"""Certificates, cookies, malformed answers, and the bounds on one transfer."""

import gzip
import itertools
import threading
import time

import pytest

from harvest_agent.builtin import bounds, cookies, retries
from harvest_agent.builtin.failures import DROPPED
from harvest_agent.harvester import Ending
from tests.certificates import tls
from tests.harvest_agent.builtin.crawling import harvest
from tests.memory import in_less_memory_than
from tests.sites import Site, response
from tests.warcs import chunked, digest

LINKED = b'<a href="/found">found</a>'
CHUNKED = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n"
UNSIZED = b"HTTP/1.1 200 OK\r\nContent-Type: audio/mpeg\r\n\r\n"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("expired", "has expired"),
        ("wrong-host", "is for another host"),
        ("unknown-issuer", "is from an unknown issuer"),
    ],
)
def test_a_bad_certificate_is_recorded_and_told_but_not_fatal(trusting, tmp_path, fault, words):
    with Site(tls=tls(fault)) as bad, Site(tls=tls()) as good:
        bad.page("/", images=[good.url("/logo.png")])
        result = harvest(tmp_path, bad.url())

    assert result.response(bad.url()).fields["Harvestry-Certificate"] == fault
    assert result.logged(bad.url())[11] == f"cert={fault}"
    assert f"The certificate of {bad.url('')} {words}" in result.outcome.explanation
    assert "Harvestry-Certificate" not in result.response(good.url("/logo.png")).fields
    assert good.url("") not in result.outcome.explanation


def test_a_seed_that_redirects_to_https_and_then_to_www_is_kept_at_each_step(site, tmp_path):
    with Site(tls=tls()) as secure, Site(tls=tls()) as www:
        steps = [site.url(host="a.test"), secure.url(host="a.test"), www.url(host="www.a.test")]
        site.redirect("/", steps[1])
        secure.redirect("/", steps[2])
        www.page("/")
        result = harvest(tmp_path, steps[0], hosts={"a.test": "127.0.0.1", "www.a.test": "127.0.0.1"})

    assert [result.logged(url)[1] for url in steps] == ["301", "301", "200"]


def test_cookies_outlast_an_interruption_unless_the_site_withdrew_them(site, tmp_path):
    site.page("/", links=["/1"], headers={"Set-Cookie": "kept=é; HttpOnly", "set-cookie": "gone=1"})
    site.page("/1", links=["/2"], headers={"Set-Cookie": "gone=; Max-Age=0"})
    harvest(tmp_path, site.url(), max_documents=1)
    harvest(tmp_path, site.url(), max_documents=2)
    assert "/2" not in site.requested_paths

    harvest(tmp_path, site.url(), max_documents=9)

    assert "gone=1" in dict(site.requests)["/1"]["Cookie"]
    assert dict(site.requests)["/2"]["Cookie"].encode("latin-1") == "kept=é".encode()


def test_a_cookie_with_a_leading_dot_goes_to_the_domain_and_its_hosts_alone(site, tmp_path):
    hosts = dict.fromkeys(["a.test", "www.a.test", "nota.test"], "127.0.0.1")
    images = [site.url(f"/{host}.png", host=host) for host in hosts]
    site.page("/", images=images, headers={"Set-Cookie": "s=1; Domain=.a.test"})

    harvest(tmp_path, site.url(host="www.a.test"), hosts=hosts)

    assert [dict(site.requests)[f"/{host}.png"]["Cookie"] for host in hosts] == ["s=1", "s=1", None]


def test_a_site_that_sets_cookies_without_end_keeps_only_its_newest(site, tmp_path, monkeypatch):
    monkeypatch.setattr(cookies, "MOST_PER_DOMAIN", 2)
    for number in range(4):
        site.page(f"/{number}", links=[f"/{number + 1}"], headers={"Set-Cookie": f"c{number}=1"})

    for documents in range(1, 6):
        harvest(tmp_path, site.url("/0"), max_documents=documents)

    assert sorted(dict(site.requests)["/4"]["Cookie"].split("; ")) == ["c2=1", "c3=1"]


def test_the_payload_digest_is_the_same_however_the_body_was_chunked(site, tmp_path):
    body = gzip.compress(b"the same text " * 50)
    head = CHUNKED.replace(b"\r\n\r\n", b"\r\nContent-Encoding: gzip\r\n\r\n")
    site.page("/", links=["/7", "/20"])
    for size in (7, 20):
        site.raw(f"/{size}", head + chunked(body, size))

    result = harvest(tmp_path, site.url())

    assert [result.logged(site.url(path))[9] for path in ("/7", "/20")] == [digest(body)] * 2


def test_a_plain_body_that_is_said_to_be_chunked_is_kept_with_a_header_that_agrees(site, tmp_path):
    site.raw("/", CHUNKED + LINKED)

    result = harvest(tmp_path, site.url())

    record = result.response(site.url())
    assert record.block == CHUNKED.replace(b"Transfer", b"X-Harvestry-Original-Transfer") + LINKED
    assert record.fields["WARC-Payload-Digest"] == digest(LINKED)
    assert "WARC-Truncated" not in record.fields
    assert result.paths == ["/", "/found"]


@pytest.mark.parametrize("secure", [False, True], ids=["http", "https"])
@pytest.mark.parametrize(
    "head",
    [
        b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nWarning from a script\r\nContent-Length: 26\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: many\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nX: a\x00b\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: utf-8\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nLocation: /a\r\nLocation: /b\r\n\r\n",
        b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n",
        b"HTTP/1.2 200\r\nContent-Type: text/html\r\n\r\n",
        b"\r\nHTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n",
        b"\xef\xbb\xbfHTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n",
    ],
    ids=[
        "stray line",
        "length",
        "NUL",
        "coding",
        "two locations",
        "no length",
        "version",
        "empty line first",
        "byte-order mark first",
    ],
)
def test_a_slightly_malformed_answer_is_kept_and_followed(tmp_path, head, secure):
    with Site(tls=tls() if secure else None) as site:
        site.raw("/", head + LINKED)
        result = harvest(tmp_path, site.url())

    record = result.response(site.url())
    assert record.block == head[head.index(b"HTTP") :] + LINKED
    assert "WARC-Truncated" not in record.fields
    assert result.paths == ["/", "/found"]


def test_only_codings_that_can_be_undone_are_asked_for(site, tmp_path):
    with Site(tls=tls()) as secure:
        harvest(tmp_path, site.url(), secure.url())

    asked = [dict(each.requests)["/"]["Accept-Encoding"] for each in (site, secure)]
    assert asked == ["gzip, deflate", "gzip, deflate, br"]


@pytest.mark.parametrize("cap", [1000, 128 * 1024])
def test_a_file_over_max_file_size_is_cut_there_and_one_that_just_fits_is_whole(site, tmp_path, cap):
    site.page("/", links=["/fits.bin", "/over.bin"])
    site.file("/fits.bin", b"x" * cap)
    site.file("/over.bin", b"x" * (cap + 1))

    result = harvest(tmp_path, site.url(), max_file_size=cap)

    fits, over = (result.response(site.url(f"/{name}.bin")) for name in ("fits", "over"))
    assert [len(each.block.partition(b"\r\n\r\n")[2]) for each in (fits, over)] == [cap, cap]
    assert [each.fields.get("WARC-Truncated") for each in (fits, over)] == [None, "length"]
    assert (result.outcome.ending, result.outcome.progress.queued) == (Ending.FINISHED, 0)
    assert f"{over.url} was cut short, at the largest size" in result.outcome.explanation


def test_an_endless_response_is_cut_and_the_harvest_goes_on(site, tmp_path, monkeypatch):
    monkeypatch.setattr(bounds, "UNSIZED_LEAST", 1000)
    site.page("/", links=["/radio", "/last"])
    site.raw("/radio", lambda: itertools.chain([UNSIZED], itertools.repeat(b"la" * 5000)))

    result = harvest(tmp_path, site.url(), max_bytes=400_000, host_connections=1)

    assert result.logged(site.url("/radio"))[2::9] == ["100000", "lenTrunc"]
    assert result.paths == ["/", "/last", "/radio"]
    assert "set max_file_size" in result.outcome.explanation


@pytest.mark.parametrize(
    ("head", "why"),
    [
        (UNSIZED, "came too slowly"),
        (UNSIZED.replace(b"audio/mpeg", b"text/event-stream"), "is a live stream"),
    ],
    ids=["drip", "live"],
)
def test_a_response_that_drips_is_cut_though_never_silent(site, tmp_path, monkeypatch, head, why):
    monkeypatch.setattr(bounds, "LIVE", bounds.Bounds(1000, 0.1, bounds.LIVE.why))
    monkeypatch.setattr(bounds, "DRIP_TIMEOUTS", 0.02)
    site.raw("/", lambda: itertools.chain([head], (time.sleep(0.05) or b"." for _ in itertools.count())))

    result = harvest(tmp_path, site.url())

    assert result.response(site.url()).fields["WARC-Truncated"] == "time"
    assert why in result.outcome.explanation


def test_a_large_file_passes_through_in_little_memory(site, tmp_path):
    block, blocks = bytes(2**16), 1600
    head = response(content_type="video/mp4", headers={"Content-Length": len(block) * blocks})
    site.raw("/", lambda: itertools.chain([head], itertools.repeat(block, blocks)))

    with in_less_memory_than(15_000_000):
        result = harvest(tmp_path, site.url())

    assert result.logged(site.url())[2::9] == [str(len(block) * blocks), "-"]


@pytest.mark.parametrize(
    "answer", [response(status=429), response(status=503), b""], ids=["429", "503", "dropped"]
)
@pytest.mark.parametrize("count", [0, 4])
def test_a_url_is_tried_again_as_often_as_retries_says(site, tmp_path, answer, count):
    site.raw("/", answer)

    harvest(tmp_path, site.url(), retries=count, robots="ignore")

    assert site.requested_paths == ["/"] * (count + 1)


def test_the_pause_before_each_try_doubles_up_to_two_minutes(monkeypatch):
    monkeypatch.undo()

    assert [retries.back_off(DROPPED, tries) for tries in (1, 2, 3, 7, 8, 10)] == [1, 2, 4, 64, 120, 120]


def test_no_more_urls_are_fetched_at_once_than_connections_says(site, tmp_path):
    paths, together, counts = [f"/{number}" for number in range(6)], threading.Barrier(2, timeout=30), []
    busy = set()

    def answer():
        busy.add(threading.get_ident())
        together.wait()
        counts.append(len(busy))
        together.wait()
        busy.remove(threading.get_ident())
        return [response()]

    site.page("/", links=paths)
    for path in paths:
        site.raw(path, answer)

    harvest(tmp_path, site.url(), connections=2)

    assert counts == [2] * 6


@pytest.mark.parametrize("seed", ["/in/", "/in/page"])
@pytest.mark.parametrize("by_way_of", ["/in/page", "/check"])
@pytest.mark.parametrize("relents", [True, False])
def test_a_redirect_that_sets_a_cookie_and_leads_back_is_followed_once(
    site, tmp_path, seed, by_way_of, relents
):
    def page():
        if relents and dict(site.requests)["/in/page"]["Cookie"]:
            return [response("<a href=next>")]
        cookie = "a=1" if by_way_of == "/in/page" else None
        return [response(status=302, headers={"Location": by_way_of, "Set-Cookie": cookie})]

    site.page("/in/", links=["page"])
    site.raw("/in/page", page, close=False)
    site.file("/check", status=302, headers={"Location": "/in/page", "Set-Cookie": "a=1"})

    result = harvest(tmp_path, site.url(seed))

    assert site.requested_paths.count("/in/page") == 2
    assert ("/in/next" in result.paths) is relents
    assert ("in a loop" in result.outcome.explanation) is (seed == "/in/page" and not relents)
