"""What a crawl asks for, given what a site's documents say."""

import gzip
import json

import brotlicffi
import pytest

from harvest_agent.builtin import extract, finding
from harvestry_common.links import pdf
from harvestry_common.url_keys import url_key
from tests.harvest_agent.builtin.crawling import harvest
from tests.memory import in_less_memory_than
from tests.pdfs import pdf_with
from tests.sites import response

LONG = [f"/{number}/{'x' * 96}.jpg" for number in range(30)]


def asked_for(site):
    return sorted(set(site.requested_paths) - {"/robots.txt", "/", "/a/b/c", "/favicon.ico"})


@pytest.mark.parametrize(
    ("page", "paths"),
    [
        pytest.param(
            b'<img srcset="/i/w=8,q=9/a.jpg 800w, /i/b.jpg 2x">',
            ["/i/b.jpg", "/i/w=8,q=9/a.jpg"],
            id="srcset with commas",
        ),
        pytest.param(b'<base href="/f/"><base href="/g/"><a href=x>', ["/f/x"], id="relative base"),
        pytest.param(b'<img src="data:image/png;base64,/9j/AAAA">', [], id="data image"),
        pytest.param(b'<meta property="og:site_name" content="Shop.com">', [], id="meta text"),
        pytest.param(b"<meta http-equiv=refresh content=\"0; URL='/next'\">", ["/next"], id="quoted refresh"),
        pytest.param(f'<img srcset="{" 1x, ".join(LONG)}">'.encode(), sorted(LONG), id="long attribute"),
        pytest.param(
            "<meta charset=utf-8><p style=\"background:url('/š.png')\">".encode(),
            ["/%C5%A1.png"],
            id="encoded once",
        ),
        pytest.param(b'<meta charset=utf-8><a href="/x\xc2\xa0y">', ["/x%C2%A0y"], id="charset in meta"),
        pytest.param(b'<p>D\xe9j\xe0 vu<a href="/caf\xe9?\xe9">', ["/caf%C3%A9?%E9"], id="charset nowhere"),
        pytest.param(b'<meta charset=utf-8>\xf1<a href="/after">', ["/after"], id="wrong charset"),
        pytest.param(b'<a href="/?a&copy=1&amp;b&#61;2">', ["/?a&copy=1&b=2"], id="references"),
        pytest.param("\ufeff<a href=/š>".encode("utf-16-le"), ["/%C5%A1"], id="utf-16"),
    ],
)
def test_an_ordinary_page_is_read_as_a_browser_reads_it_and_kept_as_it_was(site, tmp_path, page, paths):
    site.file("/a/b/c", page, content_type="text/html")

    result = harvest(tmp_path, site.url("/a/b/c"), scope="host", guess_links=True)

    assert asked_for(site) == paths
    assert result.response(site.url("/a/b/c")).block.endswith(page)


def test_headers_beyond_latin_1_are_kept_and_followed(site, tmp_path):
    site.page("/", headers={"Server": "Best™", "Refresh": "0; url=/a\u2013b"})

    result = harvest(tmp_path, site.url())

    assert result.paths == ["/", "/a%E2%80%93b"]
    assert "Server: Best™".encode() in result.response(site.url()).block


def test_international_hosts_are_fetched_and_keyed_in_ascii(site, tmp_path):
    hosts = ["bücher.example", "xn--ho-hia.example"]
    site.page("/", images=[*(site.url("/a.png", host=host) for host in hosts), "http://[odd/", "/last.png"])
    in_ascii = ["xn--bcher-kva.example", "xn--ho-hia.example"]

    result = harvest(tmp_path, site.url(), hosts=dict.fromkeys(in_ascii, "127.0.0.1"))

    assert result.urls == [site.url(), site.url("/last.png"), *(site.url("/a.png", host=h) for h in in_ascii)]
    assert url_key("http://bücher.example/") == "example,xn--bcher-kva)/"


def test_a_style_sheet_in_brotli_is_read_in_its_own_charset(site, tmp_path):
    sheet = '@charset "iso-8859-2"; p { background: url(š.png) }'.encode("iso-8859-2")
    site.page("/", body="<link rel=stylesheet href=a.css>")
    site.file("/a.css", brotlicffi.compress(sheet), headers={"Content-Encoding": "br"})

    assert harvest(tmp_path, site.url()).paths == ["/", "/%C5%A1.png", "/a.css"]


def test_every_link_header_is_read(site, tmp_path):
    site.raw(
        "/in/",
        b'HTTP/1.1 200 OK\r\nLink: </a,b.css>; title="x, </no>"; rel=stylesheet, </out>; rel=next\r\n'
        b'link: <next>; rel="next", </hint>; rel=preconnect\r\n'
        b'Link: </c.png>; rel=preload; imagesrcset="/d.png 2x"\r\nContent-Length: 0\r\n\r\n',
    )

    result = harvest(tmp_path, site.url("/in/"))

    assert result.paths == ["/a,b.css", "/c.png", "/d.png", "/in/", "/in/next"]
    assert result.left_out == {site.url("/out"): "scope"}


def test_pictures_that_load_late_and_those_of_drawings_and_manifests_are_requisites(site, tmp_path):
    site.page(
        "/in/",
        body='<img data-lazy-src=/1 data-srcset="/2 2x" src=/d.svg><link rel=manifest href=/app/m.json>',
    )
    site.file(
        "/d.svg",
        '<?xml-stylesheet href="/3"?><svg xmlns:xlink="x"><title/><image xlink:href="4"/>'
        '<path fill="url(5#p)"/>'
        '<style><![CDATA[ a { fill: url(6) } ]]></style><a href="/out"/></svg>',
    )
    site.file("/app/m.json", json.dumps({"icons": [{"src": "7"}], "shortcuts": [{"icons": [{"src": "/8"}]}]}))

    result = harvest(tmp_path, site.url("/in/"))

    assert result.paths == [
        "/1",
        "/2",
        "/3",
        "/4",
        "/5",
        "/6",
        "/8",
        "/app/7",
        "/app/m.json",
        "/d.svg",
        "/in/",
    ]


def test_a_long_chain_of_modules_is_followed_to_its_end(site, tmp_path):
    site.page("/in/", body="<script type=module src=/js/0.js></script>")
    for number in range(12):
        site.file(f"/js/{number}.js", f'export * from "./{number + 1}.js"')

    harvest(tmp_path, site.url("/in/"))

    assert site.requested_paths[-1] == "/js/12.js"


def test_a_pages_import_map_serves_the_modules_that_it_loads(site, tmp_path):
    names = '<script type=importmap>{"imports": {"lib/": "../vendor/"}}</script>'
    site.page("/in/", body=f"{names}<script type=module src=/js/main.js></script>")
    site.file("/js/main.js", 'import a from "lib/a.js"')

    assert harvest(tmp_path, site.url("/in/")).paths == ["/in/", "/js/main.js", "/vendor/a.js"]


@pytest.mark.parametrize("charset", ["x-user-defined", "iso-2022-jp", "utf-7", "hex", "big5", "gbk", ""])
def test_an_odd_charset_does_not_hide_links(site, tmp_path, charset):
    site.file("/", b'<a href="/?\xff"><a href=/next>', content_type=f"text/html; charset={charset}")

    result = harvest(tmp_path, site.url())

    assert "/next" in result.paths
    assert result.logged(site.url())[-1] == "-"


def test_a_document_with_too_many_links_is_reported(site, tmp_path, monkeypatch):
    monkeypatch.setattr(finding, "MAX_LINKS", 3)
    site.file(
        "/",
        "<urlset>" + "".join(f"<url><loc>/{number}</loc></url>" for number in range(9)),
        content_type="text/html",
    )

    result = harvest(tmp_path, site.url())

    assert result.paths == ["/", "/0", "/1", "/2"]
    assert "it has more than 3 links" in result.outcome.explanation


def test_a_film_is_taken_with_every_rendition_key_and_segment(site, tmp_path):
    site.page("/in/", body="<video src=/v/all.m3u8></video>")
    site.file("/v/all.m3u8", '#EXTM3U\n#EXT-X-MEDIA:NAME="a",URI="en"\n#EXT-X-STREAM-INF:BANDWIDTH=1\nhi/l\n')
    site.file(
        "/v/hi/l",
        '#EXTM3U\r\n# no.ts\r\n#EXT-X-KEY:METHOD=AES-128,URI="/key"\r\n#EXTINF:4,\r\n1.ts?t=1 \r\n\r\n2.ts',
        content_type="text/plain",
    )

    result = harvest(tmp_path, site.url("/in/"))

    assert result.paths == ["/in/", "/key", "/v/all.m3u8", "/v/en", "/v/hi/1.ts?t=1", "/v/hi/2.ts", "/v/hi/l"]


@pytest.mark.parametrize("compressed", [False, True])
def test_a_pdfs_links_are_followed_within_scope(site, tmp_path, compressed):
    links = [site.url("/in/a b"), "š", "/out", "mailto:a@a.test"]
    site.file("/in/report", pdf_with(links, compressed=compressed))

    result = harvest(tmp_path, site.url("/in/report"))

    assert result.paths == ["/in/%C5%A1", "/in/a%20b", "/in/report"]
    assert result.left_out == {site.url("/out"): "scope"}


@pytest.mark.parametrize(
    ("content", "seconds", "cause"),
    [(b"%PDF-1.7 /URI" + b"[" * 100_000, 60, "damaged"), (pdf_with(["/x"]), 0.001, "took more than")],
    ids=["damaged", "slow"],
)
def test_a_pdf_that_cannot_be_read_is_kept_and_named(site, tmp_path, monkeypatch, content, seconds, cause):
    monkeypatch.setattr(pdf, "MAX_SECONDS", seconds)
    site.page("/", links=["/a.pdf", "/next"])
    site.file("/a.pdf", content)

    result = harvest(tmp_path, site.url())

    assert result.paths == ["/", "/a.pdf", "/next"]
    assert result.logged(site.url("/a.pdf"))[-1] == "linksTrunc"
    assert cause in result.outcome.explanation


@pytest.mark.parametrize("coding", ["identity", "gzip", "br"])
def test_a_huge_page_gives_its_last_link_in_little_memory(site, tmp_path, coding):
    page = b"<meta charset=utf-8><base href=/b/>" + f"<p>{'š' * 500}".encode() * 30_000
    pack = {"gzip": gzip.compress, "br": lambda page: brotlicffi.compress(page, quality=1)}.get(coding, bytes)
    site.file(
        "/",
        pack(page + "<a href=š>".encode()),
        content_type="text/html",
        headers={"Content-Encoding": coding},
    )

    with in_less_memory_than(len(page) / 1.5):
        harvest(tmp_path, site.url())

    assert asked_for(site) == ["/b/%C5%A1"]


@pytest.mark.parametrize(
    ("name", "content", "limit"),
    [
        ("/a.html", '<a href="/whole"><a href="/cut-short">', "MAX_PARSED_BYTES"),
        ("/a.css", "a{b:url(/whole)} a{b:url(/cut-short)}", "MAX_HELD_BYTES"),
        ("/a.m3u8", "#EXTM3U\n/whole\n\n\n\n\n\n\n\n\n\n\n/cut-short\n", "MAX_HELD_BYTES"),
    ],
)
def test_a_limit_on_searching_is_reported_and_gives_no_part_of_a_url(
    site, tmp_path, monkeypatch, name, content, limit
):
    monkeypatch.setattr(extract, limit, 30)
    site.file(name, content)

    result = harvest(tmp_path, site.url(name))

    assert result.paths == [name, "/whole"]
    assert result.logged(site.url(name))[-1] == "linksTrunc"
    assert "may have links that were not found: only its first 30 bytes" in result.outcome.explanation


def test_urls_in_the_styles_and_markup_that_a_script_writes_are_guessed(site, tmp_path):
    site.page("/", body="<script src=/js/a.js></script><link rel=icon href=/js/a.js>")
    site.file(
        "/js/a.js",
        r"""p.style.background = "url(1.png)"; fetch("api/2"); load("/@fs/3.js", "/%C5%A1/4.png")
        p.innerHTML = '<img src=5.gif srcset="6.png 1x, 7.png 2x"><a href=8.html>'; get("d/data.json")
        i.src = "e/\ud83d\ude00.png"; i.src=a.png;""",
    )
    site.file("/d/data.json", '{"image": "9.png"}')

    harvest(tmp_path, site.url(), guess_links=True)

    assert set(asked_for(site)) == {
        *("/js/a.js", "/1.png", "/api/2", "/@fs/3.js", "/%C5%A1/4.png", "/5.gif", "/6.png", "/7.png"),
        *("/8.html", "/d/data.json", "/9.png", "/d/9.png", "/e/%F0%9F%98%80.png"),
    }


def test_a_style_sheets_namespace_is_no_requisite(site, tmp_path):
    site.file("/a.css", '@namespace svg url(/ns); @import/**/"b.css";')

    assert harvest(tmp_path, site.url("/a.css")).paths == ["/a.css", "/b.css"]


def test_a_long_base_is_not_repeated_in_every_link(site, tmp_path):
    base = "/" + "x" * 100_000 + "/"
    site.page("/", body=f"<base href={base}>", links=["feed"])
    site.file("/feed", f'<feed xml:base="{base}"><entry><link href="story"/></entry></feed>')

    assert harvest(tmp_path, site.url()).paths == ["/", "/feed", "/story"]


def test_a_document_whose_links_are_too_long_together_is_reported(site, tmp_path, monkeypatch):
    monkeypatch.setattr(finding, "MAX_CHARACTERS", 100_000)
    site.page("/in/", body=f"<base href=/{'x' * 200}/>", links=map(str, range(3000)))

    result = harvest(tmp_path, site.url("/in/"))

    assert len(result.left_out) == 1000
    assert "more than 100,000 characters in all" in result.outcome.explanation


@pytest.mark.parametrize(
    "tag",
    ["<img src=a " + "bb " * 300_000 + ">", f'<img srcset="{"a, " * 300_000}">'],
    ids=["attributes", "srcset"],
)
def test_a_tag_of_endless_parts_is_read_in_little_memory(site, tmp_path, tag):
    site.page("/", body=tag, links=["/after"])

    with in_less_memory_than(20_000_000):
        harvest(tmp_path, site.url())

    assert asked_for(site) == ["/a", "/after"]


@pytest.mark.parametrize(
    ("content_type", "page"),
    [("text/html; charset=utf-8", b'\xf1<a href="/x\xc2\xa0y">'), ("text/html", b'<a href="/x\xc2\xa0y">')],
    ids=["wrong in the header", "utf-8 unsaid"],
)
def test_a_charset_that_is_wrong_or_missing_loses_no_link_and_no_byte(site, tmp_path, content_type, page):
    site.file("/", page, content_type=content_type)

    result = harvest(tmp_path, site.url())

    assert asked_for(site) == ["/x%C2%A0y"]
    assert result.response(site.url()).block == response(page, content_type=content_type)


def test_a_script_that_another_loads_is_read_against_the_page_and_a_workers_imports_against_itself(
    site, tmp_path
):
    site.page("/in/", body="<script type=module src=/js/a.js></script><link rel=icon href=/js/a.js>")
    site.file("/js/a.js", 'import "./b.js"')
    site.file("/js/b.js", 'new Worker("/w/w.js"); show("x.png")')
    site.file("/w/w.js", """importScripts("1.js", '2.js')""")

    result = harvest(tmp_path, site.url("/in/"), guess_links=True)

    assert result.paths == ["/in/", "/in/x.png", "/js/a.js", "/js/b.js", "/w/1.js", "/w/2.js", "/w/w.js"]
