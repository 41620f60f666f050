import gzip

import pytest

from tests.harvest_agent.builtin.crawling import harvest


def sitemap(*urls, root="urlset", entry="url"):
    return f"<{root}>{''.join(f'<{entry}><loc><![CDATA[{url}]]></loc></{entry}>' for url in urls)}</{root}>"


@pytest.mark.parametrize("robots", ["obey", "ignore"])
def test_sitemaps_are_found_by_robots_txt_and_by_their_usual_name(site, tmp_path, robots):
    site.page("/in/")
    site.file("/robots.txt", f"User-agent: *\nDisallow: /private\nSitemap: {site.url('/index')}")
    site.file("/index", sitemap("/false.xml.gz", "/true", "/list.txt", root="sitemapindex", entry="sitemap"))
    site.file("/false.xml.gz", gzip.compress(sitemap("/in/1").encode()), headers={"Content-Encoding": "gzip"})
    site.file("/true", gzip.compress(sitemap("/in/2?a&b", "/out").encode()))
    site.file("/list.txt", site.url("/in/3\n"))
    site.file("/sitemap.xml", sitemap("/in/4"), content_type="text/html")

    result = harvest(tmp_path, site.url("/in/"), sitemaps=True, robots=robots)

    assert [path for path in result.paths if "/in/" in path] == [
        "/in/",
        "/in/1",
        "/in/2?a&b",
        "/in/3",
        "/in/4",
    ]
    assert result.left_out == {site.url("/out"): "scope"}
    assert result.logged(site.url("/in/2?a&b"))[4].endswith("MML")


def test_a_site_without_a_sitemap_has_no_failure(site, tmp_path):
    site.page("/")

    result = harvest(tmp_path, site.url(), sitemaps=True)

    assert result.paths == ["/", "/sitemap.xml"]
    assert result.outcome.progress.failed == 0


@pytest.mark.parametrize("settings", [{"sitemaps": False}, {"sitemaps": True, "scope": "page"}])
def test_no_sitemap_is_asked_for_if_it_is_not_wanted(site, tmp_path, settings):
    site.page("/")
    site.file("/robots.txt", f"Sitemap: {site.url('/map')}")

    assert harvest(tmp_path, site.url(), **settings).paths == ["/"]


def test_a_feed_gives_the_pages_in_scope_and_only_their_media(site, other_site, tmp_path):
    site.page("/in/", body="<link rel=alternate type=application/rss+xml href=/feed>")
    items = (
        f'<item><link>/{name}/1</link><enclosure url="{other_site.url(f"/{name}.mp3")}"/></item>'
        for name in ("in", "out")
    )
    only_sound = f'<item><enclosure url="{other_site.url("/episode.mp3")}"/></item>'
    site.file("/feed", f"<rss><channel>{''.join(items)}{only_sound}</channel></rss>", content_type="text/xml")

    result = harvest(tmp_path, site.url("/in/"))

    assert result.paths == ["/episode.mp3", "/feed", "/in.mp3", "/in/", "/in/1"]


def test_a_feed_is_followed_through_many_pages(site, tmp_path):
    site.page("/", body="<link rel=alternate type=application/atom+xml href=/feed/0>")
    for number in range(12):
        entry = f'<entry><link href="/story/{number}"/></entry>'
        site.file(f"/feed/{number}", f'<feed><link rel="next" href="{number + 1}"/>{entry}</feed>')

    assert "/story/11" in harvest(tmp_path, site.url()).paths
