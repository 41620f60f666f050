"""What is changed in scripts, and in a page that gets the shim. test_shim.py runs the outcome."""

import json
import random
import re
from contextlib import closing

import pytest

from digital_asset_store.catalogue import Catalogue, build_derived_catalogue
from digital_asset_store.replay import shim
from digital_asset_store.replay.app import open_replay
from digital_asset_store.replay.rewrite_html import with_shim
from digital_asset_store.replay.rewrite_location import rewrite_location
from tests.warcs import response
from wsdl.exploring import Selection

URL = "http://a.test/"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("location.href = a", "@.of(location).href = a"),
        ("a.b(c)[0].location = d", "@(a.b(c)[0]).location = d"),
        ("if (top != self) f(location)", "if (@.of(top) != self) f(@.of(location))"),
        ("`${location.host} location.host`", "`${@.of(location).host} location.host`"),
        ("a = b / location.port / c", "a = b / @.of(location).port / c"),
        ("const { location } = window;", "const { location } = @(window);"),
        ("for (t = top; w !== w.top; f(w.top)) ;", "for (t = @.of(top); w !== @(w).top; f(@(w).top)) ;"),
        ("import(a + b, c); eval(d)", "import(@.module(a + b), c); eval(@.script(d))"),
    ],
)
def test_an_expression_is_only_ever_wrapped(script, expected):
    assert rewrite_location(script) == expected.replace("@", "__harvestry")


@pytest.mark.parametrize(
    "script",
    [
        "'location.href' + \"top.x\" + /location.href/ // location.href\n/* top.x */",
        "var location = 1, top; function f(location, top) {} (location) => 1",
        "a = { location: 1, top: 2, eval(b) {} }; box.style.top = box.top - 1; geolocation.x; $location.y",
        "class A { location = 1; #location; f() { return super.location + this.#location.x } }",
        "location.href = 'never closed",
        "<p>The location.of this (text is no script",
    ],
)
def test_the_rest_of_a_script_is_left_as_it_was(script):
    assert rewrite_location(script) == script


def test_no_byte_of_a_script_is_lost_however_broken():
    chance = random.Random(3)
    parts = [*"()[]{}.,;=/'\"`\\\n \xff", "location", "top", "window", "import", "eval", "${", "?.", "a"]
    for _ in range(5000):
        script = "".join(chance.choices(parts, k=chance.randrange(1, 12)))
        rest = iter(rewrite_location(script))
        assert all(character in rest for character in script), script


@pytest.mark.parametrize("unit", ["(location,", "a.location", "eval(", "`${", ")/", "location,", "/["])
def test_endless_repetition_in_a_script_is_no_trap(unit):
    assert len(rewrite_location(f"location.x;{unit * 30_000}{')' * unit.count('(') * 30_000}")) > 30_000


@pytest.mark.parametrize(
    ("mime", "before", "after"),
    [
        (
            "text/html",
            b"\xef\xbb\xbf<!DOCTYPE html>\r\n<HTML lang=x><head><meta charset=koi8-r>",
            b"<title>\xf1",
        ),
        ("text/html", b"<!-- <head> -->", b"<script>1</script><head>"),
        ("text/html", b"", b"Plain \xff words"),
        ("image/svg+xml", b'<?xml version="1.0"?><svg a=">">', b"<g/></svg>"),
    ],
)
def test_a_page_that_is_shown_gains_one_tag_and_a_fetched_one_none(replay, mime, before, after):
    client = replay(response(URL, before + after, mime=mime))

    shown = client.get(f"/2020mp_/{URL}", Sec_Fetch_Dest="iframe").body

    tag = rb'<script [^<>]*src="%b"(?:></script|/)>' % re.escape(shim.PATH.encode())
    assert re.split(tag, shown) == [before, after]
    assert client.get(f"/2020mp_/{URL}", Sec_Fetch_Dest="empty").body == before + after
    assert client.get(f"/2020id_/{URL}", Sec_Fetch_Dest="iframe").body == before + after


@pytest.mark.parametrize(
    "around", ["{}", "\ufeff [{}]", ")]}}'\n{}", "/**/ jQuery1_2({})", "for (;;);{}", "var list = {};"]
)
def test_json_or_a_script_that_is_labelled_as_html_stays_valid(replay, around):
    data = around.format(json.dumps({"html": '<a href="http://a.test/x"><img src="/y.png"></a>'})).encode()

    assert replay(response(URL, data)).get(f"/2020mp_/{URL}").body == data


def test_endless_comments_in_a_drawing_are_no_trap():
    assert with_shim("<!--" * 500_000, "/shim", xml=True) == "<!--" * 500_000


@pytest.mark.parametrize("wish", ["https://a.test/d", "http://www.a.test/d", "http://a.test/d/"])
def test_a_script_that_insists_on_another_spelling_is_not_sent_round_in_circles(replay, wish):
    client, prefix = replay(response(f"{URL}d")), "/20200601120000mp_/"
    headers = {"Accept": "text/html", "Referer": f"{client.origin}{prefix}{URL}d"}

    assert client.get(prefix + wish, **headers).status == 200
    assert client.get(prefix + wish, Sec_Fetch_User="?1", **headers).status == 302


def test_nothing_stands_in_for_a_url_that_was_pruned(server, catalogue_of, tmp_path, cleanup):
    parent = catalogue_of(response(f"{URL}a.jpg?v=1"), response(f"{URL}a.jpg?v=2"))
    build_derived_catalogue(tmp_path / "derived", parent.layers[0].path, [Selection(url=f"{URL}a.jpg?v=2")])
    client = server(open_replay(cleanup.enter_context(closing(Catalogue(tmp_path / "derived")))))

    assert b"pruned in review" in client.get(f"/2020mp_/{URL}a.jpg?v=2").body


def test_data_that_reads_like_a_script_is_left_alone(replay):
    text = b'{"a": location.href}'
    page = b'<script type="application/json">%b</script>' % text
    client = replay(response(URL, page), response(f"{URL}a", text, mime="application/json"))

    assert client.get(f"/2020mp_/{URL}").body == page
    assert client.get(f"/2020mp_/{URL}a").body == text


@pytest.mark.parametrize(
    ("captured", "asked", "status"),
    [
        ("list?page=2&_=1591012800000", "list?_=1791012800123&page=2", 200),
        ("list?page=2&_=1591012800000", "list?page=3&_=1591012800000", 404),
        ("app.js?v=1.2", "app.js?v=1.3", 200),
        ("watch?v=abc", "watch?v=abd", 404),
        ("search.html", "search.html?q=word", 200),
        ("search.php", "search.php?q=word", 404),
    ],
)
def test_only_a_query_that_means_nothing_to_the_server_may_differ(replay, captured, asked, status):
    client = replay(response(URL + captured))

    assert client.get(f"/2020mp_/{URL}{asked}").status == status
    assert client.get(f"/2020id_/{URL}{asked}").status == 404
