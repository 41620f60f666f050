"""Harvests of one target that depend on each other, through the real services."""

import io
import random
import sqlite3
from contextlib import closing

import bagit
import pytest
import requests
from selectolax.lexbor import LexborHTMLParser
from warcio import ArchiveIterator

from tests.curator import text_of
from tests.sites import Site
from tests.waiting import eventually

FILM = random.Random(1).randbytes(200_000)


@pytest.fixture
def site():
    with Site() as site:
        site.page("/", images=["/film"])
        site.file("/film", FILM)
        yield site


def harvest_again(curator):
    return int(curator.press("/targets/1/harvest").url.rpartition("/")[2])


def age_closed_harvests(services):
    services.kill("core")
    with closing(sqlite3.connect(services.folder / "core/core.sqlite")) as database, database:
        database.execute("UPDATE harvests SET closed_at = datetime('now', '-15 days') WHERE closed_at")
        database.execute("UPDATE agencies SET keep_archived_days = 14")
    services.start("core")


def revisited_payloads(warcs):
    """What warcio finds for each revisit, among these files alone."""
    held, revisits = {}, {}
    for warc in warcs:
        for record in ArchiveIterator(io.BytesIO(warc), check_digests="raise"):
            fields = record.rec_headers
            held[fields["WARC-Record-ID"]] = record.content_stream().read()
            if record.rec_type == "revisit":
                revisits[fields["WARC-Target-URI"]] = fields["WARC-Refers-To"]
    return {url: held[original] for url, original in revisits.items()}


def test_a_harvest_stays_whole_when_the_one_that_it_refers_to_is_rejected_and_purged(services, site):
    services.start("core", "store", "one")
    curator = services.curator()
    curator.wait_for(curator.start_harvest(site.url()), "Harvested")
    curator.wait_for(harvest_again(curator), "Harvested")
    page = text_of(curator.get("/harvests/2"))
    assert "1 document, 200.0 kB, not stored again: held by harvest no. 1" in page
    assert "Space saved" in page

    curator.press("/harvests/1/reject", reason="Not wanted.")
    age_closed_harvests(services)

    curator.wait_for(1, "its WARC files stay in the store for the sake of harvest no. 2")
    frame = LexborHTMLParser(curator.get("/harvests/2/replay").text).css_first("iframe").attributes["src"]
    assert requests.get(frame.replace("/http:", "mp_/http:") + "film", timeout=60).content == FILM
    exported = [content for name, content in curator.files(2).items() if name.startswith("warcs/")]
    exported.append(curator.get("/harvests/2/results/1/originals").content)
    assert revisited_payloads(exported) == {site.url("/film"): FILM}

    curator.press("/harvests/2/endorse", result=1)
    curator.press("/harvests/2/archive")
    curator.wait_for(2, "Archived")
    (bag,) = services.folder.glob("archive/*/bagit.txt")
    bagit.Bag(str(bag.parent)).validate()
    packaged = [path.read_bytes() for path in bag.parent.glob("data/warcs/*")]
    assert sorted(packaged) == sorted(exported)

    age_closed_harvests(services)
    curator.wait_for(1, "Its files were purged")
    assert not list(services.folder.glob("store/**/*.warc.gz"))


def test_a_crawl_does_without_the_earlier_harvests_while_the_store_is_down_and_says_so(services, site):
    services.start("core", "store", "one")
    curator = services.curator()
    curator.wait_for(curator.start_harvest(site.url()), "Harvested")
    services.kill("store")

    harvest_again(curator)

    eventually(lambda: site.requested_paths.count("/film") == 2)
    assert "had to do without the target's earlier harvests" in text_of(curator.get("/harvests/2"))
    services.start("store")
    curator.wait_for(2, "Harvested")
    assert (site.url("/film"), FILM) in curator.captures(2)


def test_a_feed_harvest_takes_only_what_is_new(services, site):
    def publish(*stories):
        items = "".join(f"<item><link>{site.url(each)}</link></item>" for each in stories)
        site.file("/rss.xml", f"<rss><channel>{items}</channel></rss>", content_type="application/rss+xml")

    for story in ("/1", "/3"):
        site.page(story)
    publish("/1", "/2")
    services.start("core", "store", "one")
    curator = services.curator()
    curator.wait_for(curator.start_harvest(site.url("/rss.xml"), mode="feed"), "Harvested")
    site.page("/2")
    publish("/1", "/3")

    situation = curator.wait_for(harvest_again(curator), "Harvested")

    assert "listed 1 new or changed, and 1 unchanged" in situation
    assert [site.requested_paths.count(story) for story in ("/1", "/2", "/3")] == [1, 2, 1]
