import gzip
import http.client
import json
import random
import zlib

import brotlicffi
import pytest

from digital_asset_store.replay import encodings, responses
from tests.memory import in_less_memory_than
from tests.warcs import (
    chunked,
    digest,
    http_head,
    iso,
    record,
    redirect,
    response,
    revisit,
    three_pages,
    write_warc,
)

URL = "http://a.test/"
CSS = b"p { background: url(/x.png) }"
REWRITTEN_CSS = b"p { background: url(/2020mp_/http://a.test/x.png) }"


@pytest.mark.parametrize(
    ("timestamp", "expected"),
    [
        ("1", "20131231230000"),
        ("20140101000000", "20131231230000"),
        ("201406", "20140601000000"),
        ("2014", "20141101000000"),
        ("20140231", "20131231230000"),
        ("2", "20150101000001"),
        ("99999999999999", "20150101000001"),
    ],
)
def test_the_nearest_capture_is_served_and_a_short_timestamp_names_a_period(replay, timestamp, expected):
    times = ["20131231230000", "20140601000000", "20141101000000", "20150101000001"]
    client = replay(*(response(URL, when, when=when) for when in times))

    assert client.get(f"/{timestamp}mp_/{URL}").body.decode() == expected


@pytest.mark.parametrize(
    "asked",
    ["http://a.test/é?b=1&a", "https://www.a.test/%c3%a9?a&b=1", "http:/a.test/é?b=1&a", "a.test/é?a&b=1"],
)
def test_a_capture_is_found_by_any_spelling_of_its_url(replay, asked):
    client = replay(response("http://a.test/é?b=1&a", "found"))

    assert client.get(f"/2020mp_/{asked.replace('é', '%C3%A9')}").body == b"found"


def test_among_captures_that_share_a_key_the_exact_url_wins(replay):
    crowd = [response("http://www.a.test/", "www", when=f"202006011200{second:02}") for second in range(50)]
    client = replay(response("http://www2.a.test/", "www2", when="20100101000000"), *crowd)

    assert client.get("/2020mp_/http://www2.a.test/").body == b"www2"
    assert client.get("/2010mp_/http://www.a.test/").body == b"www"


def test_a_retry_that_succeeded_is_shown_in_place_of_the_failure(replay):
    client = replay(response(URL, status=503), response(URL, when="20200601120030"))

    assert client.get(f"/20200601120000mp_/{URL}").status == 200
    assert client.get(f"/20200601120000id_/{URL}").status == 503


@pytest.mark.parametrize("mode", ["mp_", "id_"])
def test_a_redirect_stays_in_the_archive(replay, mode):
    answer = replay(redirect(f"{URL}old/page", "../né w")).get(f"/2020{mode}/{URL}old/page")

    assert (answer.status, answer.headers["Location"]) == (301, f"/2020{mode}/{URL}n%C3%A9%20w")


def test_redirects_to_the_same_key_are_skipped(replay):
    client = replay(
        redirect("http://a.test/", "https://a.test/"),
        redirect("https://a.test/", "https://www.a.test/"),
        response("http://www2.a.test/", "another site"),
        response("https://www.a.test/", "home"),
    )

    assert client.get(f"/2020mp_/{URL}").body == b"home"


def test_a_redirect_that_returns_by_way_of_a_cookie_page_is_skipped(replay):
    client = replay(
        redirect(URL, "/cookie"), redirect(f"{URL}cookie", "/"), response(URL, "home", when="20200601120001")
    )

    assert client.get(f"/20200601120000mp_/{URL}").body == b"home"


def test_a_redirect_to_an_uncaptured_twin_is_explained_and_does_not_loop(replay):
    answer = replay(redirect(URL, "https://a.test/")).get(f"/2020mp_/{URL}")

    assert answer.status == 404
    assert b"redirected to https://a.test/" in answer.body


def test_relative_links_work_in_a_folder_asked_for_without_its_slash(replay):
    client = replay(redirect(f"{URL}d", "/d/"), response(f"{URL}d/", '<img src="x">'))

    assert client.get(f"/2020mp_/{URL}d").body.decode() == f'<img src="/2020mp_/{URL}d/x">'
    place = client.get(f"/2020mp_/{URL}d", Accept="text/html").headers["Location"]
    assert place == f"/20200601120000mp_/{URL}d/"
    assert client.get(place, Accept="text/html").body == b'<img src="x">'


def test_a_revisit_has_its_own_headers_and_the_body_of_another_url(replay):
    body = gzip.compress(b"shared")
    sha256 = digest(body, "sha256")
    framing = ["Content-Encoding: gzip", "Transfer-Encoding: chunked", "ETag: first"]
    client = replay(
        response(f"{URL}g?w=1", chunked(body, 5), headers=framing, Payload_Digest=sha256),
        revisit(
            f"{URL}g?w=2", sha256.lower().rstrip("="), head=http_head(200, "text/plain", ["ETag: second"])
        ),
    )

    answer = client.get(f"/2020mp_/{URL}g?w=2")

    assert answer.body == b"shared"
    assert (answer.headers["Content-Type"], answer.headers["X-Archive-Orig-ETag"]) == ("text/plain", "second")


def test_a_not_modified_revisit_serves_the_latest_earlier_capture(replay):
    client = replay(
        response(f"{URL}empty", b""),
        *(response(URL, year, when=f"{year}0101000000") for year in ("2001", "2002", "2009")),
        revisit(URL, digest(b""), when="20080101000000", profile="server-not-modified"),
    )

    answer = client.get(f"/2008mp_/{URL}")

    assert (answer.status, answer.body) == (200, b"2002")
    assert answer.headers["Memento-Datetime"] == "Tue, 01 Jan 2008 00:00:00 GMT"


def test_a_revisit_finds_its_original_by_reference_when_the_digests_differ(replay):
    refers = {"Refers_To_Target_URI": URL, "Refers_To_Date": iso("20200601120000")}
    client = replay(response(URL, "body"), revisit(f"{URL}twin", digest(b"body", "md5"), **refers))

    assert client.get(f"/2020mp_/{URL}twin").body == b"body"


def test_a_revisit_without_its_original_says_so(replay):
    answer = replay(revisit(URL, digest(b"elsewhere"))).get(f"/2020mp_/{URL}")

    assert answer.status == 404
    assert b"earlier harvest" in answer.body


@pytest.mark.parametrize(
    ("encoding", "stored"),
    [
        ("gzip", gzip.compress(CSS, mtime=0)),
        ("gzip", gzip.compress(CSS, mtime=0)[:-8]),
        ("gzip", CSS),
        ("deflate", zlib.compress(CSS)),
        ("deflate", zlib.compress(CSS, wbits=-15)),
        ("br", brotlicffi.compress(CSS)),
        ("br", CSS),
        ("x-gzip", gzip.compress(CSS[:9], mtime=0) + gzip.compress(CSS[9:], mtime=0)),
        ("zstd", encodings.zstd.compress(CSS)),
        ("zstd", encodings.zstd.compress(CSS[:9]) + encodings.zstd.compress(CSS[9:])),
        ("zstd", CSS),
        ("identity", CSS),
        ("gzip, BR", brotlicffi.compress(gzip.compress(CSS, mtime=0))),
        ("utf-8", CSS),
    ],
    ids=range(14),
)
def test_an_encoded_body_is_decoded_for_rewriting_and_kept_for_identity(replay, encoding, stored):
    headers = [f"Content-Encoding: {encoding}", "Transfer-Encoding: chunked"]
    client = replay(response(URL, chunked(stored, 7), mime="text/css", headers=headers))

    shown, kept = client.get(f"/2020mp_/{URL}"), client.get(f"/2020id_/{URL}")

    assert (shown.body, shown.headers["Content-Encoding"]) == (REWRITTEN_CSS, None)
    assert (kept.body, kept.headers["Content-Encoding"]) == (stored, encoding)


def test_an_encoding_that_cannot_be_undone_is_left_to_the_browser(replay):
    client = replay(response(URL, CSS, mime="text/css", headers=["Content-Encoding: compress"]))

    answer = client.get(f"/2020mp_/{URL}")

    assert (answer.body, answer.headers["Content-Encoding"]) == (CSS, "compress")


@pytest.mark.parametrize("encoding", ["gzip", "br", "zstd"])
def test_a_body_that_inflates_past_the_cap_is_broken_off(replay, monkeypatch, encoding):
    monkeypatch.setattr(encodings, "MOST_INFLATED", 2 << 20)
    compress = {
        "gzip": gzip.compress,
        "br": lambda body: brotlicffi.compress(body, quality=1),
        "zstd": encodings.zstd.compress,
    }[encoding]
    headers = [f"Content-Encoding: {encoding}"]
    client = replay(
        response(f"{URL}within", compress(bytes(2 << 20)), mime="text/plain", headers=headers),
        response(f"{URL}file", compress(bytes(3 << 20)), mime="text/plain", headers=headers),
        response(f"{URL}page", compress(bytes(3 << 20)), headers=headers),
    )

    assert client.get(f"/2020mp_/{URL}within").body == bytes(2 << 20)
    assert client.get(f"/2020mp_/{URL}page").status == 500
    with pytest.raises(http.client.IncompleteRead):
        client.get(f"/2020mp_/{URL}file")


@pytest.mark.parametrize(
    ("mime", "codec", "text"),
    [
        ("text/html", "utf-8", "<meta charset=utf-8>\xa0š"),
        ("text/html", "utf-8", "\xa0š"),
        ("text/html; charset=utf-8", "latin-1", "ñ"),
        ("text/html; charset=shift_jis", "shift_jis", "表示"),
        ("text/html", "utf-16", "š"),
        ("text/html; charset=UTF-16BE", "utf-16-be", "š"),
        (None, "latin-1", "<html>"),
    ],
)
def test_rewriting_keeps_the_bytes_and_the_declared_type_of_any_charset(replay, mime, codec, text):
    name = text[-1].strip(">")
    client = replay(response(URL, f'{text}<a href="/{name}">'.encode(codec), mime=mime))

    answer = client.get(f"/2020mp_/{URL}")

    assert answer.body == f'{text}<a href="/2020mp_/{URL}{name}">'.encode(codec)
    assert answer.headers["Content-Type"] == mime


def test_odd_headers_and_urls_do_not_stop_replay(replay):
    headers = [
        "Server: Ours™",
        "Bad Name: x",
        "X-Odd: a\rb\0",
        "Content-Length: 9999",
        "Refresh: 5; url=/next",
    ]
    client = replay(response(f"{URL}a\u2013b", "body", headers=headers))

    answer = client.get(f"/2020mp_/{URL}a%E2%80%93b")

    assert answer.body == b"body"
    assert answer.headers["X-Archive-Orig-Server"].encode("latin-1").decode() == "Ours™"
    assert answer.headers["Refresh"] == f"5; url=/2020mp_/{URL}next"


def test_a_body_that_says_it_is_chunked_and_is_not_is_read_as_it_is(replay):
    client = replay(response(URL, CSS, mime="text/css", headers=["Transfer-Encoding: chunked"]))

    assert client.get(f"/2020mp_/{URL}").body == REWRITTEN_CSS


def test_a_body_cut_off_within_a_chunk_is_shown_as_far_as_it_goes(replay):
    cut = chunked(b"0123456789", 6)[:-9]
    client = replay(response(URL, cut, headers=["Transfer-Encoding: chunked"], Truncated="disconnect"))

    assert client.get(f"/2020mp_/{URL}").body == b"01234567"


def test_the_records_before_the_cut_in_a_file_replay(replay, tmp_path):
    three_pages(warc := tmp_path / "cut.warc.gz")
    warc.write_bytes(warc.read_bytes()[:-20])
    client = replay(files=[warc])

    assert [client.get(f"/2020mp_/{URL}{name}").status for name in "abc"] == [200, 200, 404]


def test_a_target_in_angle_brackets_and_an_arc_url_with_a_space_are_found(replay, tmp_path):
    write_warc(warc := tmp_path / "wget.warc", response(f"<{URL}>", "brackets"))
    (arc := tmp_path / "old.arc").write_bytes(
        b"filedesc://old.arc 0.0.0.0 20040101000000 text/plain 9\n1 0 Test\n\n"
        b"http://a.test/x y 192.0.2.1 20040101000000 text/html 5\nspace\n"
    )
    client = replay(files=[warc, arc])

    assert client.get(f"/2020mp_/{URL}").body == b"brackets"
    assert client.get(f"/2004mp_/{URL}x%20y").body == b"space"


def test_a_post_gets_the_answer_that_was_given_to_its_body(replay):
    def exchange(body):
        request = b"POST / HTTP/1.1\r\nHost: a.test\r\n\r\n" + body
        return response(URL, b"for " + body), record("request", URL, request)

    client = replay(*exchange(b"a=1"), *exchange(b"a=12"))

    for body in (b"a=1", b"a=12"):
        assert client.get(f"/2020mp_/{URL}", "POST", body).body == b"for " + body


def test_a_post_is_found_among_many_and_a_get_passes_over_them_all(replay):
    def exchange(number):
        request = b"POST / HTTP/1.1\r\nHost: a.test\r\n\r\n%d" % number
        return response(URL, b"[%d]" % number, mime="application/json"), record("request", URL, request)

    many = replay(*(each for number in range(60) for each in exchange(number)))
    for number in (0, 30, 59):
        assert many.get(f"/2020mp_/{URL}", "POST", b"%d" % number).body == b"[%d]" % number

    beside = replay(*exchange(1), response(URL, b"page", mime="text/plain"), *exchange(2))
    assert beside.get(f"/2020mp_/{URL}").body == b"page"


def test_a_resource_record_is_served_and_a_metadata_record_is_not(replay):
    client = replay(
        record("resource", URL, CSS, "20100101000000", content_type="text/css"),
        record("metadata", URL, b"via: x", content_type="text/anvl"),
    )

    assert client.get(f"/2020mp_/{URL}").body == REWRITTEN_CSS


def test_head_gives_the_length_without_the_body(replay):
    client = replay(response(URL, CSS, mime="text/css"))
    connection = http.client.HTTPConnection("127.0.0.1", client.port)

    for method, body in [("HEAD", b""), ("GET", REWRITTEN_CSS), ("POST", REWRITTEN_CSS)]:
        connection.request(method, f"/2020mp_/{URL}")
        answer = connection.getresponse()
        assert (answer.read(), answer.headers["Content-Length"]) == (body, str(len(REWRITTEN_CSS)))
    connection.close()
    assert client.get(f"/2020mp_/{URL}", "DELETE").status == 405


def test_a_large_file_streams_in_little_memory(replay):
    client = replay(response(URL, bytes(40_000_000), mime="video/mp4"))
    connection = http.client.HTTPConnection("127.0.0.1", client.port)

    with in_less_memory_than(8_000_000):
        connection.request("GET", f"/2020mp_/{URL}")
        answer = connection.getresponse()
        size = sum(map(len, iter(lambda: answer.read(65536), b"")))
    connection.close()

    assert size == int(answer.headers["Content-Length"]) == 40_000_000


def test_a_page_too_large_to_rewrite_whole_still_arrives_whole(replay, monkeypatch):
    monkeypatch.setattr(responses, "MOST_REWRITTEN", 1 << 20)
    filler = random.Random(1).randbytes(1 << 20).hex().encode()

    answer = replay(response(URL, CSS + filler, mime="text/css")).get(f"/2020mp_/{URL}")

    assert answer.body == REWRITTEN_CSS + filler


def test_a_file_lost_or_damaged_after_cataloguing_is_named(replay, tmp_path):
    client = replay(response(URL))
    [warc] = tmp_path.glob("*.warc.gz")

    for harm in (lambda: warc.write_bytes(warc.read_bytes()[:-30]), warc.unlink):
        harm()
        answer = client.get(f"/2020mp_/{URL}")
        assert answer.status == 500
        assert warc.name.encode() in answer.body


def test_the_banner_names_the_capture_and_its_date(replay):
    client = replay(response(URL))

    banner = client.get("/1999/a.test").body.decode()

    assert f">{URL}</dd>" in banner
    assert "1 June 2020" in banner
    assert f'src="/20200601120000mp_/{URL}"' in banner
    assert json.loads(client.get("/1999info_/a.test").body)["datetime"] == "2020-06-01T12:00:00+00:00"


@pytest.mark.parametrize("target", [f"/2020/{URL}x", f"/2020mp_/{URL}x", "/2020id_/http://[", "/x", "/2020/"])
def test_what_is_not_there_gets_a_page_that_says_so(replay, target):
    answer = replay(response(URL)).get(target)

    assert answer.status == 404
    assert b"<h1>" in answer.body


@pytest.mark.parametrize(
    ("mime", "stored"),
    [
        ("text/javascript", 'import{a}from"~http://b.test/a.js";export*from"./b.js";go("http://b.test/")'),
        ("audio/x-mpegurl", '#EXTM3U\r\n#EXT-X-MAP:URI="~http://b.test/i"\r\n~http://b.test/1.ts\r\n2.ts'),
        ("image/svg+xml", '<svg><image href="~http://b.test/a.png"/></svg>'),
    ],
)
def test_modules_playlists_and_drawings_point_at_the_archive(replay, mime, stored):
    client = replay(response("http://a.test/file", stored.replace("~", ""), mime=mime))

    assert client.get("/2020mp_/http://a.test/file").body.decode() == stored.replace("~", "/2020mp_/")
