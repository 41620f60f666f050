"""What the store opens to readers, how much it lists at once, and what it does when things go wrong."""

import errno
import os
import re
import sqlite3
from contextlib import closing
from uuid import uuid4

import pytest
import requests

from digital_asset_store.access import dropping, filling, index, rules, scanning
from digital_asset_store.borrowing import catalogue_alone
from harvestry_common.errors import NoSpace
from harvestry_common.places import place_of_url
from harvestry_common.url_keys import url_key
from tests.digital_asset_store.explored import fetched
from tests.digital_asset_store.public.hall import SITE, page
from tests.waiting import eventually
from tests.warcs import WHEN, digest, http_head, record, redirect, revisit, write_warc
from wsdl.access import Extent, Level, Publication, Rule, RuleSet, Viewer
from wsdl.deciding import Access, Item

HOME, OTHER = f"{SITE}/", f"{SITE}/other"
NEEDED = {
    "/a.css": ("p { background: url(/back.png) }", "text/css"),
    "/back.png": ("", "image/png"),
    "/frame": ("<img src=/moved.png>", "text/html"),
    "/framed.png": ("", "image/png"),
    "/film.m3u8": ("#EXTM3U\n#EXTINF:1,\npiece.ts\n", "application/vnd.apple.mpegurl"),
    "/piece.ts": ("", "video/mp2t"),
    "/a.js": ("fetch('/data.json'); go('/other'); go('/report.pdf')", "text/javascript"),
    "/data.json": ("{}", "application/json"),
}
UNNEEDED = {
    "/other": ("<img src=/private.png>", "text/html"),
    "/private.png": ("", "image/png"),
    "/report.pdf": ("", "application/pdf"),
}


def taken_down(*paths):
    return (Rule(level=Level.TAKEN_DOWN, places=tuple(place_of_url(SITE + each) for each in paths)),)


@pytest.mark.parametrize("part", [{"page": url_key(HOME)}, {"seed": HOME}], ids=["page", "seed"])
def test_a_part_opens_what_it_needs_and_no_more(hall, part):
    home = """<link rel=stylesheet href=a.css><iframe src=frame></iframe><video src=film.m3u8></video>
        <script src=a.js></script><a href=other>Other</a><a href=private.png>Picture</a>"""
    files = NEEDED | UNNEEDED
    log = fetched(HOME) + fetched(f"{SITE}/api", via=HOME, hops="E")
    # The other seed got to each of them first.
    log += "".join(fetched(SITE + each, via=OTHER, hops="E", seed=OTHER) for each in files)
    records = [page(path, body, mime=mime) for path, (body, mime) in files.items()]
    records += [page("/", home), page("/api"), redirect(f"{SITE}/moved.png", f"{SITE}/framed.png")]
    hall.publish(hall.keep(*records, log=log), **part)

    assert {each for each in [*files, "/api"] if hall.status(each) == 200} == {*NEEDED, "/api"}
    assert "a.css" not in hall.get("cdx?url=example.org/*").text
    assert hall.get(f"2020info_/{SITE}/frame").json()["record"]


def test_many_single_pages_of_one_result_are_each_in_their_own_collection():
    result, ours, theirs = uuid4(), uuid4(), uuid4()
    extents = (
        *(Extent(collection=ours, page=f"a)/{n}") for n in range(50)),
        Extent(collection=theirs, seed="s"),
    )
    access = Access(RuleSet(publications=(Publication(result=result, extents=extents),)))

    def verdicts(collection):
        items = Item(result, "a)/7", "t"), Item(result, "a)/70", "s"), Item(result, "a)/70")
        return [access.decide(each, Viewer(), [collection]).verdict for each in items]

    assert (verdicts(ours), verdicts(theirs)) == (["open", "hidden", "hidden"], ["hidden", "open", "hidden"])


def test_a_stand_in_does_not_give_away_what_is_unpublished(hall):
    result = hall.keep(page("/find.html", "Plain"), page("/find.html?q=secret", "Secret"))
    hall.publish(result, page=url_key(f"{SITE}/find.html"))

    for query in ("secret", "never"):
        assert hall.get(f"2020mp_/{SITE}/find.html?q={query}").text == "Plain"


@pytest.mark.parametrize(("listed", "scanned"), [(3, 100), (100, 2)])
def test_long_lists_come_in_pages_that_name_nothing_hidden(hall, monkeypatch, listed, scanned):
    years = [page("/", when=f"{year}0101000000") for year in range(2010, 2018)]
    hidden = [page("/hidden", when=f"{year}0101000000") for year in range(2010, 2015)]
    hall.publish(hall.keep(*years, *hidden, page("/z")), rules=taken_down("/hidden"))
    monkeypatch.setattr(scanning, "MOST_LISTED", listed)
    monkeypatch.setattr(scanning, "MOST_SCANNED", scanned)

    replies = [hall.get("cdx?url=*.example.org&fl=timestamp")]
    while further := replies[-1].links.get("next"):
        replies.append(requests.get(further["url"], timeout=30))
    maps = [hall.get(f"timemap/link/{HOME}").text]
    while further := re.search(r'<([^>]*)>; rel="timemap"', maps[-1]):
        maps.append(requests.get(further[1], timeout=30).text)

    assert [x[:4] for each in replies for x in each.text.split()] == [*map(str, range(2010, 2018)), "2020"]
    assert max(len(each.text.split()) for each in replies) <= min(listed, scanned)
    assert "hidden" not in str([each.headers for each in replies])
    assert re.findall(r'"([a-z ]*)memento"', "".join(maps)) == ["first ", *[""] * 6, "last "]
    assert len(maps) > 2
    assert "can be sorted" in hall.get("cdx?url=*.example.org&sort=reverse").text
    assert "Start again" in hall.get("cdx?url=example.org&resumeKey=é").text


def test_each_memento_is_the_one_that_was_promised(hall):
    hall.publish(hall.keep(redirect("http://example.org/", HOME, when="20200601115959"), page("/")))
    early = {"Accept-Datetime": "Wed, 01 Jan 2020 00:00:00 GMT"}

    gate = hall.get(f"timegate/{HOME}", "HEAD", headers=early)
    memento = requests.get(gate.headers["Location"], timeout=30)
    assert memento.headers["Memento-Datetime"] == gate.links["memento"]["datetime"]
    assert "accept-datetime" not in memento.headers.get("Vary", "").lower()
    assert hall.get(f"timemap/link/{HOME}").text.count("memento") == 1

    on_the_way = hall.get(f"2020mp_/{HOME}", headers={"Accept": "text/html"})
    refused = hall.get(f"timegate/{HOME}", headers={"Accept-Datetime": "soon"})
    for reply, status in [(gate, 302), (on_the_way, 302), (refused, 400)]:
        assert (reply.status_code, reply.links["original"]["url"]) == (status, HOME)
        assert "Memento-Datetime" not in reply.headers
    assert refused.headers["Vary"] == "accept-datetime"
    for loose in ("1 Jun 2020 12:00 GMT", "Mon, 01 Jun 2020 12:00:00 +0200", "Sun, 31 Jun 2020 12:00:00 GMT"):
        assert hall.get(f"timegate/{HOME}", headers={"Accept-Datetime": loose}).status_code == 400


def test_links_can_be_read_by_clients_that_split_at_a_semicolon(hall):
    hall.publish(hall.keep(page("/a,b;c?x=1,2", "<p>Found</p>")))
    written = f"{SITE}/a,b%3Bc?x=1,2"

    gate = hall.get(f"timegate/{SITE}/a,b;c?x=1,2")
    memento = hall.get(gate.links["memento"]["url"].partition("/public/all/")[2])

    assert gate.links["memento"]["url"] == gate.headers["Location"]
    assert "Found" in memento.text
    assert gate.links["original"]["url"] == memento.links["original"]["url"] == written
    assert memento.links["timemap"]["url"] == f"{hall.url}/public/all/timemap/link/{written}"
    assert 'rel="first last memento"' in hall.get(f"timemap/link/{written}").text


def test_a_browser_keeps_no_page_and_its_parts_only_briefly(hall):
    hall.publish(hall.keep(page("/"), page("/a.png", mime="image/png")))

    kept = [hall.get(f"{WHEN}mp_/{SITE}{each}").headers["Cache-Control"] for each in ("/", "/a.png")]
    assert kept == ["no-store", "private, max-age=10"]


def test_a_post_gets_its_own_answer_under_the_same_rules(hall):
    def exchange(query):
        asked = b"POST /api HTTP/1.1\r\nContent-Length: 1\r\n\r\n" + query
        kind = "application/http; msgtype=request"
        return page("/api", b"To " + query, mime="text/plain"), record(
            "request", f"{SITE}/api", asked, WHEN, kind
        )

    result = hall.keep(*exchange(b"a"), *exchange(b"b"))
    hall.publish(result)
    assert [hall.get(f"2020mp_/{SITE}/api", "POST", data=x).text for x in "ab"] == ["To a", "To b"]
    hall.publish(result, rules=taken_down("/api"))
    assert hall.get(f"2020mp_/{SITE}/api", "POST", data="a").status_code == 404


def test_a_revisit_into_another_result_opens_its_payload_alone(hall):
    lender = hall.keep(page("/first", "Lent"), page("/rest"))
    borrower = hall.keep(revisit(f"{SITE}/copy", digest(b"Lent"), head=http_head()), lender=lender)

    hall.publish(borrower)
    assert hall.get(f"2020id_/{SITE}/copy").text == "Lent"
    assert (hall.status("/first"), hall.status("/rest")) == (404, 404)
    hall.publish(borrower, rules=taken_down("/first"))
    assert (hall.status("/copy"), hall.get("cdx?url=example.org/*").text) == (404, "")


def test_a_result_that_is_indexed_again_or_dropped_is_read_afresh(hall):
    result = hall.keep(page("/"), page("/erased-word"))
    hall.publish(result)
    assert hall.status("/erased-word") == 200
    [warc] = hall.store.on_disk(result).warcs()
    warc.unlink()
    write_warc(warc, page("/"), page("/new"))

    catalogue_alone(hall.store.on_disk(result))
    assert hall.get("cdx?url=example.org/*&fl=url&output=text").text.split() == [HOME, f"{SITE}/new"]

    dropping.drop_captures(hall.store.folder, [result])
    assert not any(b"erased-word" in each.read_bytes() for each in (hall.store.folder / "access").iterdir())
    assert hall.status("/new") == 200


def test_an_unreadable_result_gives_way_to_another_and_names_no_file(hall):
    broken, sound = (
        hall.keep(page("/", "New"), page("/only")),
        hall.keep(page("/", "Old", when="20190101000000")),
    )
    hall.publish(broken, sound)
    assert hall.status("/only") == 200
    hall.store.on_disk(broken).warcs()[0].unlink()

    reply = hall.get(f"{WHEN}/{SITE}/only")
    assert (reply.status_code, "warc" in reply.text) == (503, False)
    assert hall.get(f"{WHEN}id_/{HOME}").text == "Old"


@pytest.mark.parametrize("start", [0, 4096], ids=["header", "pages"])
def test_a_damaged_index_is_made_again(hall, start):
    hall.publish(hall.keep(page("/")))
    assert hall.status("/") == 200
    path = dropping.index_in(hall.store.folder)
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xaa" * (path.stat().st_size - start))

    assert [hall.status("/") for _ in range(2)] in ([503, 200], [200, 200])
    assert b"\xaa" * 100 not in path.read_bytes()


def test_at_the_floor_readers_keep_what_is_indexed_and_get_the_rest_later(hall, monkeypatch):
    def full(self):
        raise NoSpace("Full.")

    first, second = hall.keep(page("/")), hall.keep(page("/other"))
    hall.publish(first)
    assert hall.status("/") == 200
    monkeypatch.setattr(index, "RETRY_SECONDS", 0)
    with monkeypatch.context() as patch:
        patch.setattr(filling._Filling, "_require_room", full)
        hall.publish(first, second)
        assert (hall.status("/"), hall.status("/other")) == (200, 404)

    eventually(lambda: hall.status("/other") == 200)


@pytest.mark.parametrize("writer", ["write_durably", "write_versioned"])
def test_a_takedown_that_finds_no_room_closes_the_archive(hall, monkeypatch, writer):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    result = hall.keep(page("/"))
    hall.publish(result)
    monkeypatch.setattr(rules, writer, full)
    with pytest.raises(NoSpace):
        hall.publish(result, rules=taken_down("/"))

    assert hall.status("/") == 503


@pytest.mark.parametrize("path", ["elections/cdx?url=a.test", "all/timemap/json/a.test", "all/timegate/"])
def test_a_mistyped_address_is_told_what_there_is(hall, path):
    reply = requests.get(f"{hall.url}/public/{path}")

    assert reply.status_code == 404 and "timemap/link/URL" in reply.text
