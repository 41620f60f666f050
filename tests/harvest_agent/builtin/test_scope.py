import random
import ssl

import pytest
import trustme

from harvest_agent.builtin.resolving import resolve_all
from harvest_agent.harvester import Ending
from harvestry_common.urls import resolve
from tests.harvest_agent.builtin.crawling import chain_of_pages, harvest
from tests.sites import Site

HOSTS = dict.fromkeys(["a.test", "www.a.test", "b.test", "xn--bcher-kva.example"], "127.0.0.1")


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        ("page", ["/docs/index.html", "/logo.png"]),
        ("folder", ["/docs/deep/a.html", "/docs/index.html", "/logo.png"]),
        ("host", ["/docs/deep/a.html", "/docs/index.html", "/logo.png", "/shop.html"]),
    ],
)
def test_scope_takes_the_page_its_folder_or_its_host_always_with_requisites(site, tmp_path, scope, expected):
    site.page("/docs/index.html", links=["deep/a.html#top", "/shop.html", "mailto:a@b"], images=["/logo.png"])

    result = harvest(tmp_path, site.url("/docs/index.html"), scope=scope)

    assert result.outcome.ending is Ending.FINISHED
    assert result.paths == expected
    assert sorted(site.requested_paths) == sorted([*expected, "/robots.txt"])


def test_requisites_of_frames_and_style_sheets_are_taken_but_not_their_links(site, tmp_path):
    site.page("/docs/", body='<iframe src="/frame.html"></iframe>')
    site.page("/frame.html", body='<link rel=stylesheet href="css/a.css">', links=["/elsewhere"])
    site.file("/css/a.css", '@import "b.css";')
    site.file("/css/b.css", "@font-face { src: url(../font.woff) }")

    result = harvest(tmp_path, site.url("/docs/"))

    assert result.paths == ["/css/a.css", "/css/b.css", "/docs/", "/font.woff", "/frame.html"]
    assert result.logged(site.url("/font.woff"))[4:6] == ["EEEE", site.url("/css/b.css")]
    assert result.left_out == {site.url("/elsewhere"): "scope"}


def test_other_hosts_give_requisites_but_not_pages(site, other_site, tmp_path):
    site.page("/", links=[other_site.url("/page")], images=[other_site.url("/logo.png")])

    result = harvest(tmp_path, site.url())

    assert other_site.requested_paths == ["/robots.txt", "/logo.png"]
    assert result.left_out == {other_site.url("/page"): "scope"}


def test_without_offsite_nothing_leaves_the_seeds_hosts(site, other_site, tmp_path):
    away = other_site.url("/away", host="b.test")
    site.page("/", links=["/out"], images=[other_site.url("/logo.png")])
    site.redirect("/out", away)
    site.redirect("/robots.txt", away)

    result = harvest(tmp_path, site.url(), offsite=False, hosts=HOSTS)

    assert other_site.requested_paths == []
    assert result.left_out == {other_site.url("/logo.png"): "offsite", away: "offsite"}


def test_a_url_left_out_is_recorded_once_and_struck_if_it_is_taken_after_all(site, tmp_path):
    site.page("/docs/", links=["/photo.jpg", "/shop", "next"])
    site.page("/docs/next", links=["/shop"], images=["/photo.jpg"])

    result = harvest(tmp_path, site.url("/docs/"))

    assert "/photo.jpg" in result.paths
    assert (tmp_path / "left-out.log").read_text() == (
        f"{site.url('/shop')}\t{site.url('/docs/')}\tscope: is outside the seeds' folders\n"
    )
    assert result.outcome.progress.left_out == 1


def test_the_last_page_within_max_hops_is_still_whole(site, tmp_path):
    chain_of_pages(site, 5)
    site.page("/2", links=["/3"], images=["/2.png"])

    result = harvest(tmp_path, site.url(), max_hops=2)

    assert result.paths == ["/", "/1", "/2", "/2.png"]
    assert result.left_out == {site.url("/3"): "max_hops"}


def test_a_long_hop_path_is_logged_as_heritrix_shortens_it(site, tmp_path):
    chain_of_pages(site, 54)

    assert harvest(tmp_path, site.url(), max_hops=0).logged(site.url("/53"))[4] == "3+" + "L" * 50


def test_traps_are_cut_off_and_named(site, tmp_path):
    deep, long = "/" + "".join(f"{n}/" for n in range(21)), "/" + "x" * 2100
    site.page("/", links=["a/b/", deep, long], images=["/0/0/0/tile.png"])
    for times in range(1, 6):
        site.page("/" + "a/b/" * times, links=["a/b/"])

    result = harvest(tmp_path, site.url())

    assert result.paths == ["/", "/0/0/0/tile.png", "/a/b/", "/a/b/a/b/"]
    assert result.left_out == {
        site.url("/a/b/a/b/a/b/"): "repeating_path",
        site.url(deep): "deep_path",
        site.url(long): "long_url",
    }


@pytest.mark.parametrize("linked_from", ["/", "/later"])
@pytest.mark.parametrize(("image", "link"), [("/about", "/about"), ("/gone", "/about"), ("/gone", "/gone")])
def test_a_page_met_as_an_image_is_whole_once_it_is_linked_to(site, tmp_path, image, link, linked_from):
    site.page("/", links=["/later"], images=[image], body=f'<a href="{link}">' * (linked_from == "/"))
    site.page("/later", links=[link] * (linked_from == "/later"))
    site.redirect("/gone", "/about")
    site.page("/about", images=["/portrait.png"])

    result = harvest(tmp_path, site.url(), host_connections=1)

    assert result.paths == sorted({"/", "/later", image, "/about", "/portrait.png"})


def test_a_page_served_in_place_of_an_image_brings_no_more_images(site, tmp_path):
    site.page("/", images=["img/a.png"])
    site.page("/img/a.png", images=["img/a.png"])

    assert harvest(tmp_path, site.url()).paths == ["/", "/img/a.png"]


@pytest.mark.parametrize("offsite", [True, False])
def test_a_seed_that_moves_to_https_yields_its_site_despite_a_bad_certificate(site, tmp_path, offsite):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("wrong.test").configure_cert(tls)
    with Site(tls=tls) as secure:
        site.redirect("/", secure.url("/"))
        secure.page("/", links=["/about"])

        result = harvest(tmp_path, site.url(), offsite=offsite)

    assert result.urls == [site.url(), secure.url(), secure.url("/about")]


def test_a_seed_that_moves_to_www_and_a_subfolder_yields_its_whole_site(site, other_site, tmp_path):
    site.redirect("/", other_site.url("/en/home", host="www.a.test"))
    other_site.page("/en/home", links=["/fr/"])

    result = harvest(tmp_path, site.url(host="a.test"), hosts=HOSTS)

    assert result.paths == ["/", "/en/home", "/fr/"]
    assert "redirects to another host, www.a.test" in result.outcome.explanation


def test_a_seed_that_turns_out_to_be_a_folder_stands_for_that_folder(site, tmp_path):
    site.redirect("/docs", "/docs/")
    site.page("/docs/", links=["a", "/shop"])

    assert harvest(tmp_path, site.url("/docs")).paths == ["/docs", "/docs/", "/docs/a"]


def test_a_seed_that_moves_by_meta_refresh_yields_its_site(site, tmp_path):
    site.page("/old/", body="""<meta http-equiv=Refresh content="0; URL='/new/'">""")
    site.page("/new/", links=["a"], headers={"Refresh": "300; url=/new/"})

    result = harvest(tmp_path, site.url("/old/"))

    assert result.paths == ["/new/", "/new/a", "/old/"]
    assert result.outcome.explanation == "The crawl finished."


def test_a_link_that_redirects_away_gives_that_document_but_not_its_site(site, other_site, tmp_path):
    site.page("/", links=["/report"])
    site.redirect("/report", other_site.url("/report.html"))
    other_site.page("/report.html", links=["/more"])

    harvest(tmp_path, site.url())

    assert other_site.requested_paths == ["/robots.txt", "/report.html"]


def test_links_are_read_in_the_pages_own_character_set_and_against_its_base(site, tmp_path):
    idn = site.url("/idn.png", host="bücher.example")
    page = f'<meta charset=iso-8859-2><base href="/f/"><base href="/g/"><a href="š">x</a><img src="{idn}">'
    site.file("/a/b/c", page.encode("iso-8859-2"), content_type="text/html")

    result = harvest(tmp_path, site.url("/a/b/c"), scope="host", hosts=HOSTS)

    assert site.url("/f/%C5%A1") in result.urls
    assert site.url("/idn.png", host="xn--bcher-kva.example") in result.urls


@pytest.mark.parametrize(
    ("charset", "link", "requested"),
    [
        ("utf-8", "/é?q=é", "/%C3%A9?q=%C3%A9"),
        ("utf-16", "/é?q=é", "/%C3%A9?q=%C3%A9"),
        ("iso-8859-1", "/é?q=é %41&amp;r=&euro;#é?", "/%C3%A9?q=%E9%20%41&r=%80"),
        ("iso-8859-1", "/é#?é", "/%C3%A9"),
        ("windows-1251", "?q=да&#233;", "/?q=%E4%E0%26%23233%3B"),
        ("shift_jis", "/s?q=表ア", "/s?q=%95\\%83A"),
    ],
)
def test_a_query_is_sent_in_the_character_set_of_its_page(site, tmp_path, charset, link, requested):
    site.file("/", f'<a href="{link}">x</a>'.encode(charset), content_type=f"text/html; charset={charset}")

    harvest(tmp_path, site.url())

    assert site.requested_paths == ["/robots.txt", "/", requested]


def test_queries_in_styles_are_sent_as_chromium_sends_them(site, tmp_path):
    page = '<style>@import "/a.css?é";</style><p style="background: url(/b?é)">'
    site.file("/", page.encode("latin-1"), content_type="text/html; charset=iso-8859-1")
    site.file("/a.css?%E9", b"p { background: url(/c?\xe9) }", content_type="text/css; charset=iso-8859-1")

    assert harvest(tmp_path, site.url()).paths == ["/", "/a.css?%E9", "/b?%C3%A9", "/c?%E9"]


def test_sharing_the_work_among_a_folders_pages_never_changes_a_url():
    generator = random.Random(2)
    pieces = [
        "",
        "a",
        "..",
        ".",
        "/",
        "//",
        "\\",
        "?",
        "q=/",
        "#",
        " ",
        "\t",
        "http:",
        "https:",
        "é",
        "@",
        ":",
    ]
    for _ in range(20_000):
        base = generator.choice(["http://h/d/p", "http://h/d/p?x=/y", "http://h/d/other", "https://h/"])
        link = "".join(generator.choices(pieces, k=generator.randint(0, 5)))

        assert resolve_all(base, [link]) == list(filter(None, [resolve(base, link)])), (base, link)


def test_a_requisite_or_a_signed_download_may_have_a_longer_address_than_a_link(site, tmp_path):
    bundle, signed, absurd = "/c.js?" + "a," * 1500, "/file?" + "s" * 3000, "/" + "x" * 8000
    site.page("/", links=["/download"], images=[bundle, absurd])
    site.redirect("/download", signed)

    assert harvest(tmp_path, site.url()).paths == ["/", bundle, "/download", signed]


def test_frames_and_the_requisites_inside_them_each_have_their_own_depth(site, tmp_path):
    for number in range(10):
        site.page(f"/{number}", body=f"<iframe src={number + 1}></iframe>")
        site.file(f"/{number}.css", f"@import '{number + 1}.css';")
    site.page("/5", body="<iframe src=6></iframe><link rel=stylesheet href=1.css>")

    result = harvest(tmp_path, site.url("/0"))

    assert result.left_out == {site.url("/6"): "embed_depth", site.url("/7.css"): "embed_depth"}
