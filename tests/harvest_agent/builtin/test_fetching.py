import gzip
import itertools
import re
import time
import zlib

import brotlicffi
import pytest

from harvest_agent.builtin import extract
from harvest_agent.harvester import Ending
from tests.harvest_agent.builtin.crawling import chain_of_pages, harvest
from tests.memory import in_less_memory_than
from tests.sites import response

LINKED = b'<a href="/found">found</a>'
CHUNKED = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n"
UNSIZED = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"


@pytest.mark.parametrize(
    "sent",
    [
        b"HTTP/1.1 200 Fine\r\ncontent-TYPE:   text/html  \r\nContent-Length: 26\r\n\r\n" + LINKED,
        CHUNKED + b'c;note=1\r\n<a href="/fo\r\n6\r\nund">x\r\n0\r\nExpires: 0\r\n\r\n',
        b"HTTP/1.0 200 OK\nContent-Type: text/html\n\n" + LINKED,
        b"HTTP/1.1 200 OK\r\nServer: \xe2\x84\xa2\xff\r\nOdd Name: 1\r\n\r\n  " + LINKED,
        response(LINKED + b"\xf1\x00", headers={"content-length": 28}),
        response(LINKED, content_type="text/html; charset=nonsense"),
    ],
    ids=[
        "padding",
        "chunks",
        "bare line feeds",
        "odd header and no type",
        "wrong charset",
        "unknown charset",
    ],
)
def test_a_response_is_kept_byte_for_byte_and_its_links_are_followed(site, tmp_path, sent):
    site.raw("/", sent)

    result = harvest(tmp_path, site.url())

    record = result.response(site.url())
    assert record.block == sent
    assert record.fields["WARC-IP-Address"] == "127.0.0.1"
    assert "WARC-Truncated" not in record.fields
    assert result.paths == ["/", "/found"]


def test_early_hints_are_left_out_of_the_record(site, tmp_path):
    site.raw("/", b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n" + response("page"))

    assert harvest(tmp_path, site.url()).response(site.url()).block == response("page")


def test_crawl_log_has_heritrixs_columns(site, tmp_path):
    site.page("/", images=["/a.png"])
    site.file("/a.png", b"12345")

    result = harvest(tmp_path, site.url())

    logged, *middle, timing, digest, seed, notes = result.logged(site.url("/a.png"))
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", logged)
    assert middle == ["200", "5", site.url("/a.png"), "E", site.url(), "image/png", "#001"]
    assert re.fullmatch(r"\d{17}\+\d+", timing)
    assert digest == result.response(site.url("/a.png")).fields["WARC-Payload-Digest"]
    assert (seed, notes) == (site.url(), "-")
    progress = result.outcome.progress
    assert (progress.downloaded, progress.captured, progress.failed, progress.queued) == (3, 2, 0, 0)
    assert progress.bytes == sum(len(record.block) for record in result.responses)


def test_requests_carry_the_contact_the_referer_and_cookies(site, other_site, tmp_path):
    logo = other_site.url("/logo.png", host="www.a.test")
    site.page("/", images=[logo], headers={"Set-Cookie": "s=1; Domain=.a.test"})
    hosts = {"a.test": "127.0.0.1", "www.a.test": "127.0.0.1"}

    harvest(tmp_path, site.url(host="a.test"), hosts=hosts, contact="https://library.test/harvest")

    headers = dict(other_site.requests)["/logo.png"]
    assert re.search(r"Harvestry/\S+; \+https://library.test/harvest\)$", headers["User-Agent"])
    assert headers["Referer"] == site.url(host="a.test")
    assert headers["Cookie"] == "s=1"


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        ("gzip", gzip.compress(LINKED)),
        ("gzip", gzip.compress(LINKED)[:-8]),
        ("deflate", zlib.compress(LINKED)),
        ("deflate", zlib.compress(LINKED, wbits=-15)),
        ("br", brotlicffi.compress(LINKED)),
    ],
    ids=["gzip", "gzip cut short", "deflate", "bare deflate", "brotli"],
)
def test_a_compressed_page_is_kept_compressed_and_its_links_are_followed(site, tmp_path, coding, body):
    site.file("/", body, content_type="text/html", headers={"Content-Encoding": coding})

    result = harvest(tmp_path, site.url())

    assert result.response(site.url()).block.endswith(body)
    assert "/found" in site.requested_paths


@pytest.mark.parametrize("coding", ["gzip", "br"])
def test_a_page_that_inflates_hugely_is_read_only_so_far(site, tmp_path, monkeypatch, coding):
    monkeypatch.setattr(extract, "MAX_PARSED_BYTES", 100_000)
    page = LINKED + b" " * 30_000_000 + b'<a href="/beyond">'
    body = gzip.compress(page, 1) if coding == "gzip" else brotlicffi.compress(page, quality=1)
    site.file("/", body, content_type="text/html", headers={"Content-Encoding": coding})

    with in_less_memory_than(10_000_000):
        harvest(tmp_path, site.url())

    assert site.requested_paths == ["/robots.txt", "/", "/found"]


def test_odd_answers_do_not_end_the_crawl(site, tmp_path):
    odd = {
        "/nothing": b"",
        "/not-http": b"SSH-2.0-Server\r\n",
        "/half-a-head": b"HTTP/1.1 200 OK\r\nContent-",
        "/huge-header": b"HTTP/1.1 200 OK\r\nX: " + b"x" * 500_000 + b"\r\n\r\n",
        "/not-chunked": CHUNKED + b"plain text",
        "/not-gzip": response("plain", headers={"Content-Encoding": "gzip"}),
        "/not-brotli": response("plain text", headers={"Content-Encoding": "br"}),
        "/no-location": response(status=302),
        "/bad-location": response(status=302, headers={"Location": "http://[/"}),
        "/to-a-file": response(status=302, headers={"Location": "file:///no-such-file"}),
        "/bad-retry": response(status=503, headers={"Retry-After": "\N{SUPERSCRIPT TWO} soon"}),
        "/spaced-type": response(content_type="text / html"),
        "/empty": b"HTTP/1.1 204 No Content\r\n\r\n",
    }
    for path, answer in odd.items():
        site.raw(path, answer)
    site.page("/", links=[*odd, "http://xn--ho-hia.example/", "http://exa mple/", "/last"])

    result = harvest(tmp_path, site.url())

    assert result.outcome.ending is Ending.FINISHED
    assert sorted(line[3] for line in result.log) == sorted(
        map(site.url, [*odd, "/", "/last", "/robots.txt"])
    )
    assert {len(line) for line in result.log} == {12}
    assert not [line for line in result.log if "err=" in line[11]]
    assert result.outcome.progress.failed == 6
    assert "/last" in result.paths


def test_a_location_beyond_ascii_is_escaped_once(site, tmp_path):
    site.redirect("/", "/š x")

    assert harvest(tmp_path, site.url()).paths == ["/", "/%C5%A1%20x"]


def test_a_passing_fault_is_tried_again_and_only_the_success_is_kept(site, tmp_path):
    answers = iter([response("whole page")[:-3], response(status=503), response("whole page")])
    site.raw("/", lambda: [next(answers)])

    result = harvest(tmp_path, site.url())

    assert result.response(site.url()).block == response("whole page")
    assert result.logged(site.url())[11] == "3t"


@pytest.mark.parametrize("sent", [response("whole page")[:-3], CHUNKED + b"ff\r\nhalf a chunk"])
def test_a_response_that_always_breaks_off_is_kept_and_marked(site, tmp_path, sent):
    site.raw("/", sent)

    record = harvest(tmp_path, site.url()).response(site.url())

    assert (record.block, record.fields["WARC-Truncated"]) == (sent, "disconnect")


def test_a_response_that_falls_silent_is_kept_and_marked(site, tmp_path):
    site.raw("/", UNSIZED + b"so far", close=False)

    record = harvest(tmp_path, site.url(), timeout=1).response(site.url())

    assert (record.block, record.fields["WARC-Truncated"]) == (UNSIZED + b"so far", "time")


def test_the_limit_on_documents_is_exact_and_what_remains_is_listed(site, tmp_path):
    site.page("/", links=[f"/{number}" for number in range(20)], images=["/logo.png"])

    result = harvest(tmp_path, site.url(), max_documents=5)

    assert result.outcome.ending is Ending.LIMIT
    assert "limit of 5 documents" in result.outcome.explanation
    assert result.paths == ["/", "/0", "/1", "/2", "/logo.png"]
    assert len(site.requested_paths) == 6
    assert list(result.left_out.values()) == ["max_documents"] * 17


def test_a_site_that_just_fits_the_limit_has_finished(site, tmp_path):
    chain_of_pages(site, 3)

    assert harvest(tmp_path, site.url(), max_documents=3).outcome.ending is Ending.FINISHED


def test_an_endless_response_ends_at_the_limit_on_bytes(site, tmp_path):
    site.raw("/", lambda: itertools.chain([UNSIZED], itertools.repeat(b"x" * 4096)))

    result = harvest(tmp_path, site.url(), max_bytes=2_000_000)

    assert result.outcome.ending is Ending.LIMIT
    assert result.outcome.progress.bytes == 2_000_000
    assert result.response(site.url()).fields["WARC-Truncated"] == "length"
    assert result.logged(site.url())[11] == "lenTrunc"


def test_a_dripping_response_ends_at_the_limit_on_time(site, tmp_path):
    def drip():
        yield UNSIZED
        while True:
            yield b"x"
            time.sleep(0.05)

    site.raw("/", drip)

    # Or the time could run out while robots.txt waits for the writing process to start.
    result = harvest(tmp_path, site.url(), max_time=2, robots="ignore")

    assert result.response(site.url()).fields["WARC-Truncated"] == "time"
