"""Finding links in harvested pages, sitemaps and feeds."""

import gzip
from collections.abc import Iterable

from fuzzing import Target, chance_of, cut, words
from fuzzing.rewriting import HTML
from harvestry_common.links import listings, scripts, xml
from harvestry_common.links.pages import header_page, page_links

KINDS = ("links", "embeds", "styled", "frames", "refreshes", "feeds", "icons", "guesses")


def found_in(pieces: Iterable[str]) -> set[tuple[str, str]]:
    pages = page_links(pieces, guess=True)
    return {(kind, url.partition("#")[0]) for page in pages for kind in KINDS for url in getattr(page, kind)}


def check_page(data: bytes) -> None:
    text = data.decode(errors="replace")
    assert found_in(cut(text, chance_of(data))) == found_in([text])
    header_page([text])
    assert all(isinstance(link, str) for link in scripts.manifest_links(text))


LINKS = Target(
    check_page,
    lambda: [
        *HTML.seeds(),
        b"<applet codebase=c code=a archive='b,c'><param name=movie value=/m>",
        b"<!--[if IE]><img src=i><![endif]-->",
        b'<link rel="alternate" type="application/rss+xml" href=/f><script>f("\\/a\\u002fb.png")</script>',
        b'</a.css>; rel="preload", <b>; rel=icon',
        b'{"icons": [{"src": "a.png"}], "shortcuts": [{"icons": []}]}',
    ],
    [*HTML.words, *words("<!--[if &#0000000001; &#xd800; &copy= \\ud83d ·data-a= .png <svg: <span·class=")],
)


def check_listing(data: bytes) -> None:
    entries = listings.listing_entries(data)
    assert all(each.modified is None or each.modified.tzinfo for each in entries)
    if not data.startswith(b"\x1f\x8b"):
        assert listings.listing_entries(gzip.compress(data, 1)) == entries
    xml.style_sheets(data)


LISTINGS = Target(
    check_listing,
    lambda: [
        b'<?xml version="1.0" encoding="latin1"?><?xml-stylesheet href="s.xsl"?><urlset><url>'
        b"<loc>/a?b&c</loc><lastmod>2020-01-01T00:00+01:00</lastmod></url></urlset>",
        b"<rss><channel><item><link>/a</link><pubDate>Mon, 1 Jun 2020 12:00:00 +0100</pubDate>"
        b"<description><![CDATA[<img src=i>]]></description><enclosure url='e'/></item></channel></rss>",
        b'<feed xml:base="//b.test/"><link rel="next" href="n"/><entry><link href="a"/></entry></feed>',
        b'{"version": "jsonfeed.org", "items": [{"url": "a", "date_published": "2020-01-01"}]}',
        b"Sitemap: http://a.test/s\r\nhttp://a.test/a\n",
    ],
    words(
        "hex idna utf-7 utf-16 rot13 punycode unicode_escape \\ud800 &#0; <br> </a> <!DOCTYPE· //[ 0001 9999"
    ),
)
