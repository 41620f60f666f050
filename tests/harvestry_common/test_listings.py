import gzip
import json
import random
from datetime import UTC, datetime
from xml.sax.saxutils import escape, quoteattr

import pytest

from harvestry_common.links import xml
from harvestry_common.links.listings import Entry, listing_entries

MARCH = datetime(2026, 3, 2, tzinfo=UTC)
SITEMAP = """
<?xml version="1.0" encoding="UTF-8"?><!-- <html> -->
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="i" xmlns:xhtml="x">
  <url><loc> <![CDATA[http://a.test/?a=1&b=é]]> </loc><lastmod>2026-03-02</lastmod>
    <image:image><image:loc>http://a.test/a.png</image:loc></image:image>
    <video:video><video:content_loc>http://a.test/a.mp4</video:content_loc></video:video>
    <xhtml:link rel="alternate" hreflang="da" href="http://a.test/da?a&amp;b"/></url>
  <url><loc>http://a.test/?c=1&d=2&amp;e</loc><lastmod>soon</lastmod></url>
</urlset>"""


@pytest.mark.parametrize(
    "content",
    [
        SITEMAP.encode(),
        SITEMAP.encode("utf-8-sig"),
        SITEMAP.encode("utf-16"),
        SITEMAP.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        gzip.compress(SITEMAP.encode()),
        gzip.compress(SITEMAP.encode())[:-8],
    ],
    ids=["plain", "marked", "utf-16", "latin-1", "gzip", "cut gzip"],
)
def test_a_sitemap_gives_its_pages_with_their_dates_and_media(content):
    assert listing_entries(content) == [
        Entry("http://a.test/?a=1&b=é", MARCH, False, ("http://a.test/a.png", "http://a.test/a.mp4")),
        Entry("http://a.test/da?a&b", MARCH, False),
        Entry("http://a.test/?c=1&d=2&e", None, False),
    ]


@pytest.mark.parametrize(
    ("content", "entries"),
    [
        (
            "<sitemapindex><sitemap><loc>/s</loc><lastmod>2026-03-02T01:00+01:00</lastmod></sitemap>",
            [Entry("/s", MARCH, True)],
        ),
        (
            "\ufeffhttp://a.test/1 \r\n\r\nno\r\nhttps://a.test/2",
            [Entry("http://a.test/1", None, False), Entry("https://a.test/2", None, False)],
        ),
        (
            """<rss><channel><link>/home</link><pubDate>Tue, 02 Mar 2027 00:00:00 GMT</pubDate>
            <image><url>/logo.png</url><link>/home</link></image>
            <item><title>A&nbsp;B\x0b</title><link>/1</link><pubDate>Mon, 02 Mar 2026 00:00:00 GMT</pubDate>
              <enclosure url="/1.mp3"/><media:thumbnail url="/1.jpg"/>
              <description>&lt;img src="/1.png"></description></item>
            <item><guid>http://a.test/2</guid></item>
            <item><guid isPermaLink="false">http://a.test/no</guid><enclosure url="/3.mp3"/></item>
            </channel></rss>""",
            [
                Entry("/1", MARCH, False, ("/1.mp3", "/1.jpg", "/1.png")),
                Entry("http://a.test/2", None, False),
                Entry("/3.mp3", None, False, ("/3.mp3",)),
                Entry("", None, False, ("/logo.png",)),
            ],
        ),
        (
            """<rdf:RDF xmlns:rdf="r"><channel><link>/home</link></channel><image><link>/no</link></image>
            <item rdf:about="/1"><dc:date>2026-03-02T00:00:00Z</dc:date></item></rdf:RDF>""",
            [Entry("/1", MARCH, False)],
        ),
        (
            """<feed xmlns="http://www.w3.org/2005/Atom" xml:base="http://a.test/blog/">
            <link rel="self" href="no"/><link rel="next" href="?page=2"/><entry xml:base="2026/">
            <link rel="edit" href="no"/><link href="1"/><link rel="enclosure" href="/1.mp3"/>
            <published>2020-01-01T00:00:00Z</published><updated>2026-03-02T00:00:00Z</updated></entry></feed>""",
            [
                Entry("http://a.test/blog/?page=2", None, True),
                Entry("http://a.test/blog/2026/1", MARCH, False, ("http://a.test/1.mp3",)),
            ],
        ),
        (
            json.dumps(
                {
                    "version": "https://jsonfeed.org/version/1.1",
                    "next_url": "/2.json",
                    "items": [
                        {"url": "/1", "date_published": "2026-03-02", "attachments": [{"url": "/1.mp3"}]},
                        {"url": 7, "attachments": 7},
                        None,
                    ],
                }
            ),
            [Entry("/1", MARCH, False, ("/1.mp3",)), Entry("/2.json", None, True)],
        ),
        (
            "<rss><channel><item><description>a<br>b</description><link>/1</link></item>"
            "<item><link>/2</link></item></channel></rss>",
            [Entry("/1", None, False), Entry("/2", None, False)],
        ),
        ("<!doctype html><html>\nhttp://a.test/\n<url><loc>/no</loc></url>", []),
        ('{"items": [{"url": "/no"}]}', []),
        ("", []),
    ],
    ids=["index", "text", "rss", "rdf", "atom", "json", "unclosed tag", "html", "other json", "empty"],
)
def test_each_kind_of_listing_is_read(content, entries):
    assert listing_entries(content.encode()) == entries


def test_entities_are_neither_expanded_nor_fetched(tmp_path):
    (tmp_path / "private.txt").write_text("private")
    laughs = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(12))
    content = f"""<!DOCTYPE urlset [<!ENTITY e0 "<ha>">{laughs}
        <!ENTITY file SYSTEM "{(tmp_path / "private.txt").as_uri()}">]>
        <urlset><url><loc>/&e12;</loc></url><url><loc>/&file;</loc></url></urlset>"""

    assert [entry.url for entry in listing_entries(content.encode())] == ["/&e12;", "/&file;"]


@pytest.mark.parametrize("piece", ["<a>", "<a/>", "&", "<![CDATA[", "<!--", "<a b='", "<?x ", "<!x '"])
@pytest.mark.parametrize("start", ["", "<urlset>"])
def test_a_great_many_unclosed_pieces_do_not_hang_the_reader(start, piece, monkeypatch):
    monkeypatch.setattr(xml, "MAX_ELEMENTS", 20_000)

    assert listing_entries((start + piece * 300_000).encode()) == []


def test_any_url_survives_being_written_into_a_feed():
    generator = random.Random(5)
    for _ in range(300):
        url = "/" + "".join(
            generator.choices([*"ab/?&;=#<>\"'é☃%", "&amp;", "&#38;"], k=generator.randint(1, 20))
        )
        text = generator.choice([escape(url), f"<![CDATA[{url}]]>"])
        feed = f"<rss><channel><item><link>{text}</link><enclosure url={quoteattr(url)}/></item>"

        assert listing_entries(feed.encode()) == [Entry(url, None, False, (url,))]


def test_a_damaged_listing_never_raises():
    generator = random.Random(6)
    for _ in range(1000):
        content = bytearray(SITEMAP.encode())
        for _ in range(generator.randint(1, 6)):
            content[generator.randrange(len(content))] = generator.choice(b'<>&/"\0\xff :')

        assert len(listing_entries(bytes(content))) <= 3
