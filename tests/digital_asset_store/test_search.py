"""The store's search index."""

import hashlib
import random
import threading
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from digital_asset_store import tasks
from digital_asset_store.copies.extracting import Extractor, NoText
from digital_asset_store.reindexing import reindex
from digital_asset_store.search import feeding
from digital_asset_store.search.finding import find, of_results
from digital_asset_store.search.index import SearchIndex
from digital_asset_store.search.readers import of_reader
from digital_asset_store.search.rebuilding import empty_if_damaged
from digital_asset_store.search.words import analyser, composed, folded, is_plain
from harvestry_common.errors import Forbidden, Invalid, Malformed, NoSpace, Unavailable
from harvestry_common.page_words import read_page
from harvestry_common.places import place_of_url
from harvestry_common.url_keys import url_key
from tests.digital_asset_store.explored import fetched
from tests.digital_asset_store.stores import RunningStore
from tests.pdfs import pdf_saying
from tests.waiting import eventually
from tests.warcs import WHEN, digest, http_head, redirect, response, revisit, write_warc
from wsdl.access import Extent, Level, Publication, Rule, RuleSet, Viewer
from wsdl.deciding import Access, Item, Verdict
from wsdl.mtom import Attachment
from wsdl.searching import DocumentKind, Edition, Search, SearchIn, SiteRecord, packed
from wsdl.store_jobs import JobStatus

SITE = "http://a.test"
HOME = (
    '<title>Harbour news</title><meta name="keywords" content="shipping"><script>unseen()</script>'
    "<h1>Te Reo M\u0101ori</h1><p>The old <b>har</b>bour bridge</p>next<li>Stra\xdfe \u0141\xf3d\u017a</li>"
).encode()
RECORD = SiteRecord(seeds=[f"{SITE}/old"], values=["Wharf Society"])


def page(url, text, **more):
    return response(url, text.encode(), **more)


def indexed(store, *records, log="", record=RECORD):
    write_warc(path := store.folder.parent / f"{uuid4()}.warc.gz", *records)
    result = store.sealed({"warcs/a.warc.gz": path.read_bytes(), "logs/crawl.log": log.encode()})
    tasks.index(store.on_disk(result))
    if record:
        feeding.extract(store.on_disk(result), record)
    return result


def ask(store, results, words="", **more):
    return find(store.folder, Search(words=words, **more), of_results([each.hex for each in results]))


def paths(found):
    return sorted(hit.url.removeprefix(SITE) for hit in found.hits)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with closing(RunningStore(tmp_path_factory.mktemp("search") / "store")) as store:
        first = indexed(
            store,
            redirect(f"{SITE}/old", f"{SITE}/home"),
            response(f"{SITE}/home", HOME),
            page(
                f"{SITE}/news", "<p>A bridge over the harbour, " + "and so on " * 900 + "to the Cafe\u0301."
            ),
            page(f"{SITE}/news/ja", "<p>国立国会<ruby>図<rt>と</rt></ruby>書館のｶﾞｲﾄﾞ。かっこう"),
            page(f"{SITE}/newsletter", "<p>我们在北京大学学习。Ελλάδας"),
            response(f"{SITE}/a.txt", b"Cr\xe8me br\xfbl\xe9e", mime="text/plain; charset=iso-8859-1"),
            response(f"{SITE}/a.pdf", pdf_saying("Annual report", "Dredging"), mime="application/pdf"),
            response(f"{SITE}/bad.pdf", b"%PDF-1.4 and no more", mime="application/pdf"),
            page(f"{SITE}/large", "<title>Large</title>" + "<p>filler</p>" * 90_000 + "finally"),
            page(f"{SITE}/gone", "bridge", status=404),
            page("http://sub.a.test/", "<p>Elsewhere"),
            record=None,
        )
        job = store.job("start_extracting", first, RECORD)
        assert job.status is JobStatus.DONE, job.message
        assert job.message.startswith("9 documents can be searched. 1 can be found only by address.")
        later = "20240101000000"
        again = revisit(f"{SITE}/home", digest(HOME), head=http_head(), when=later)
        yield store, [first, indexed(store, response(f"{SITE}/home", HOME, when="20230101000000"), again)]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("BRIDGE harbour", ["/home", "/news"]),
        ('"harbour bridge"', ["/home"]),
        ("\u201cbridge next", ["/home"]),
        ("bridge -maori", ["/news"]),
        ("maori STRASSE lodz", ["/home"]),
        ("caf\xe9", ["/news"]),
        ("ΕΛΛΑΔΑΣ", ["/newsletter"]),
        ("図書館", ["/news/ja"]),
        ("ガイド 国", ["/news/ja"]),
        ("がっこう", []),
        ("北京\u3000大学", ["/newsletter"]),
        ("京北", []),
        ("creme", ["/a.txt"]),
        ("dredging", ["/a.pdf"]),
        ("large finally", ["/large"]),
        ("bad", ["/bad.pdf"]),
        ("unseen", []),
        ("text:* OR (bridge", []),
    ],
)
def test_words_are_found_however_they_are_written(site, words, expected):
    assert paths(ask(*site, words)) == expected


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("a<B>b</B><custom-tag>c</custom-tag><TD>d<br/>e", "abc d e"),
        ('<a title=\'1 > "0">\' href="x>y" on=it\'s>a</a><p data-x="<script>">b', "a b"),
        ("<!doctype html><?x y?>a<!-- <p>x -->b<!-->c<!-- open", "abc"),
        ("a<SCRIPT>x<y; '</p>'</Script >b<script src=x />c<style>open", "abc"),
        ("1 < 2 > 0 ->x &lt;b&gt; &eacute;&#x101;", "1 < 2 > 0 ->x <b> \xe9\u0101"),
        ("a &#" + "9" * 5000 + "; b", "a \ufffd; b"),
        # A tree builder needs hours, or all memory, for these.
        ("<div>" * 100_000 + "<b a=1><p>" * 50_000 + "end", "end"),
        ("a" + '<a b="' * 100_000, "a"),
        ("a" + "<a <script <title " * 100_000, "a"),
        ("a" + """<script a= ">" b= '""" * 100_000 + "/>", "a"),
    ],
    ids=range(10),
)
def test_markup_gives_what_a_browser_would_show(source, shown):
    assert " ".join(read_page(source).body.split()) == shown


def test_text_that_is_left_unfolded_has_the_words_that_folding_would_give():
    split = analyser().analyze
    plain = [text for code in range(0x80, 0x3400) if is_plain((text := f"a{chr(code)}b").encode())]

    assert {"a\u2019b", "a\xa0b", "a\xa9b", "a\u2026b"} <= set(plain)
    assert [text for text in plain if split(text) != split(folded(composed(text)))] == []


def test_a_title_and_descriptions_are_not_taken_from_comments_or_scripts():
    read = read_page(
        "<!-- <title>No</title> --><script>'<body><title>No'</script><TITLE>a<b> &amp; c</TITLE>"
        "<meta content='x > y' NAME=description><meta name=viewport content=z><body><svg><title>No</title>"
    )
    assert (read.title, read.about, read.body.strip()) == ("a<b> & c", ["x > y"], "")


def test_odd_bytes_stop_neither_the_feeding_nor_a_reply(store):
    odd = {"utf-7": b"+2AA-", "hex": b"", "idna": b"\xff", "utf-8": b"\0\x01\xef\xbf\xbe\xff"}
    records = (
        response(
            f"{SITE}/{name}", b"<title>%s</title>bridge %s" % (it, it), mime=f"text/html; charset={name}"
        )
        for name, it in odd.items()
    )
    found = store.core.search_results(Search(words="bridge"), packed([indexed(store, *records)]))
    assert len(found.hits) == len(odd)


def test_odd_searches_are_answered_or_refused(site):
    for odd in ("http://", "[", "http://[::1", "*", "a b", "/", "?", "\u3002", "a" * 70_000):
        with suppress(Invalid):
            assert not ask(*site, url=odd).hits
        assert not ask(*site, "bridge", host=odd).hits
    assert not ask(*site, "bridge", offset=900).hits


def test_captures_are_grouped_alike_when_too_many_match_to_count_their_pages(site, monkeypatch):
    exact = ask(*site, '"harbour"', count=1)
    monkeypatch.setattr("digital_asset_store.search.finding.COUNTED_EXACTLY", 3)
    assert ask(*site, "harbour", count=1) == replace(exact, is_estimate=True)


def test_pdfs_that_hang_the_reader_get_ever_less_time(store, monkeypatch):
    allowed = []

    def hang(self, *_, **__):
        allowed.append(self._seconds)
        raise NoText("It took too long.")

    monkeypatch.setattr(Extractor, "text_of", hang)
    monkeypatch.setattr("digital_asset_store.search.texts.SECONDS_AFTER_SLOW_PDFS", -1)
    result = indexed(store, *(response(f"{SITE}/{n}.pdf", b"%PDF", mime="application/pdf") for n in range(5)))
    assert (allowed, ask(store, [result], "pdf").pages) == ([120, 120, 120, -1, -1], 5)


def test_metadata_and_text_can_be_searched_apart(site):
    for word in ("shipping", "wharf"):
        assert paths(ask(*site, word, within=SearchIn.METADATA)) == ["/home"]
        assert not ask(*site, word, within=SearchIn.TEXT).hits
    assert not ask(*site, "bridge", within=SearchIn.METADATA).hits
    assert paths(ask(*site, "wharf bridge")) == ["/home"]


def test_an_address_finds_itself_first_and_then_what_lies_beneath(site):
    assert [hit.url for hit in ask(*site, url="https://WWW.a.test/news/").hits] == [
        f"{SITE}/news",
        f"{SITE}/news/ja",
    ]
    assert ask(*site, url="a.test").pages == 9
    assert paths(ask(*site, "bridge", url="a.test:80/news")) == ["/news"]
    assert not ask(*site, url="a.test/news?page=2").hits


def test_captures_are_grouped_counted_and_narrowed(site):
    store, results = site
    found = store.core.search_results(Search(words="harbour"), packed(results))

    home = found.hits[0]
    assert (found.pages, found.captures, home.title, home.captures) == (2, 4, "Harbour news", 3)
    assert ask(store, results[1:], "harbour").hits[0].timestamp.startswith("2024")
    assert [(it.timestamp[:4], it.result) for it in home.latest] == [
        ("2024", results[1]),
        ("2023", results[1]),
        (WHEN[:4], results[0]),
    ]
    assert [(it.value, it.captures) for it in found.years] == [("2024", 1), ("2023", 1), (WHEN[:4], 2)]
    assert [(it.value, it.captures) for it in found.hosts + found.kinds] == [("a.test", 4), ("html", 4)]
    assert ask(*site, "harbour", year=2023).captures == 1
    assert ask(store, results[:1], "harbour").captures == 2
    assert paths(ask(*site, "harbour", offset=1)) == ["/news"]
    assert paths(ask(*site, url="a.test", kind=DocumentKind.PDF)) == ["/a.pdf", "/bad.pdf"]
    assert ask(*site, url="a.test", host="sub.a.test").pages == 1
    assert not store.core.search_results(Search(words="harbour"), packed([])).hits


@pytest.mark.parametrize(
    ("words", "marked"),
    [("maori strasse", ["M\u0101ori", "Stra\xdfe"]), ("cafe", ["Caf\xe9"]), ("図書館", ["図書館"])],
)
def test_a_snippet_marks_the_words_as_the_page_wrote_them(site, words, marked):
    (hit,) = ask(*site, words).hits
    assert [each.text for each in hit.snippet if each.matches] == marked
    assert len("".join(each.text for each in hit.snippet)) < 250


def test_bad_searches_are_refused(site):
    store, results = site
    for bad in (
        {},
        {"words": "-a ?"},
        {"words": "a" * 501},
        {"words": "a " * 33},
        {"words": "a", "offset": 999},
    ):
        with pytest.raises(Invalid):
            store.core.search_results(Search(**bad), packed(results))
    with pytest.raises(Forbidden):
        store.agent(results[0]).search_results(Search(words="a"), packed(results))


def test_a_new_record_replaces_the_old_and_doubles_nothing(store):
    result = indexed(store, response(f"{SITE}/", HOME), page(f"{SITE}/other", "bridge"))
    renamed = SiteRecord(seeds=RECORD.seeds, values=["Quay Trust"])
    assert store.core.list_unextracted([Edition(result=result, edition=RECORD.edition)]) == []
    assert store.core.list_unextracted([Edition(result=result, edition=renamed.edition)]) == [result]

    feeding.extract(store.on_disk(result), renamed)

    assert [ask(store, [result], it).captures for it in ("wharf", "quay", "bridge")] == [0, 1, 2]


def test_a_run_that_is_cut_short_or_has_no_room_is_repeated(store, monkeypatch):
    result = indexed(store, *(page(f"{SITE}/{n}", "bridge") for n in range(6)), record=None)
    with pytest.raises(NoSpace):
        feeding.extract(store.on_disk(result), RECORD, min_free=10**18)
    checks = iter(range(5))
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(feeding, "TURN_SECONDS", -1)
        patch.setattr(feeding, "LOOK_SECONDS", -1)
        patch.setattr(feeding._Feed, "_check", lambda self: next(checks))
        feeding.extract(store.on_disk(result), RECORD)
    assert ask(store, [result], "bridge").captures == 2
    assert store.core.list_unextracted([Edition(result=result, edition=RECORD.edition)]) == [result]

    feeding.extract(store.on_disk(result), RECORD)
    assert ask(store, [result], "bridge").captures == 6


def test_a_large_result_is_shared_out_between_processes(store, monkeypatch):
    monkeypatch.setattr("digital_asset_store.search.entries.SHARED_FROM", 10)
    result = indexed(store, *(page(f"{SITE}/{n}", "bridge") for n in range(45)))
    found = ask(store, [result], "bridge")
    assert (found.pages, found.captures, ask(store, [result], "wharf").pages) == (45, 45, 1)


def test_a_purge_waits_for_the_writer_and_empties_the_index(store):
    gone, kept = (indexed(store, page(f"{SITE}/{n}", "bridge")) for n in range(2))
    index = SearchIndex(store.folder)
    with index.writing():
        purge = threading.Thread(target=store.core.purge_result, args=(gone,))
        purge.start()
        eventually(index.is_wanted)
    purge.join()
    assert paths(ask(store, [gone, kept], "bridge")) == ["/1"]
    assert not index.record_path(gone).exists()


def test_a_dropped_capture_leaves_no_bytes_and_stays_out(store, monkeypatch):
    monkeypatch.setattr("digital_asset_store.search.scrubbing._MOVED_TOGETHER", 1)
    monkeypatch.setattr("digital_asset_store.search.scrubbing.TURN_SECONDS", -1)
    files = SearchIndex(store.folder).files
    other = indexed(store, page(f"{SITE}/c", "bridge"))
    untouched = set(files.glob("*.store"))
    records = page(f"{SITE}/", "bridge qzxjkvw"), response(f"{SITE}/home", HOME), page(f"{SITE}/b", "bridge")
    result = indexed(store, *records, record=SiteRecord(seeds=[f"{SITE}/"]))
    # This leaves a deleted copy of the front page, beside the one that is alive.
    feeding.extract(store.on_disk(result), SiteRecord(seeds=[f"{SITE}/", f"{SITE}/home"], values=["Wharf"]))
    before = ask(store, [result], "wharf shipping bridge")

    def is_on_disk():
        return any(b"qzxjkvw" in each.read_bytes() for each in files.rglob("*") if each.is_file())

    assert is_on_disk()
    for _ in range(2):
        feeding.drop_captures(store.folder, [("https://www.a.test/", WHEN)], [result])
        assert not is_on_disk()
        assert paths(ask(store, [result, other], "bridge")) == ["/b", "/c", "/home"]
    assert before.hits and ask(store, [result], "wharf shipping bridge") == before
    assert untouched < set(files.glob("*.store"))

    assert "search" in reindex(store.on_disk(result)).rebuilt
    assert paths(ask(store, [result], "bridge")) == ["/b", "/home"]
    assert not is_on_disk()


def test_a_twin_of_a_dropped_capture_stays_in_another_result(store):
    erased, twin = (indexed(store, page(f"{SITE}/", "bridge"), page(f"{SITE}/b", "wharf")) for _ in range(2))
    # This leaves a deleted copy beside the twin, which must be moved and not lost.
    feeding.extract(store.on_disk(twin), SiteRecord(seeds=[f"{SITE}/"], values=["Pier"]))

    feeding.drop_captures(store.folder, [(f"{SITE}/", WHEN)], [erased])
    assert [hit.result for hit in ask(store, [erased, twin], "bridge").hits] == [twin]

    for each in (erased, twin):
        feeding.extract(store.on_disk(each), RECORD, afresh=True)
    assert [ask(store, [each], "bridge").captures for each in (erased, twin)] == [0, 1]


@pytest.mark.parametrize("pattern", ["meta.json", "*.term", "*.store"])
def test_a_damaged_index_says_so_and_is_made_again(store, pattern):
    result = indexed(store, response(f"{SITE}/", HOME))
    assert not empty_if_damaged(store.folder)
    assert "search" not in reindex(store.on_disk(result), only_damaged=True).rebuilt
    next(SearchIndex(store.folder).files.glob(pattern)).write_bytes(b"rot")
    with pytest.raises(Malformed, match="harvestry reindex"):
        ask(store, [result], "bridge")

    assert empty_if_damaged(store.folder)
    assert reindex(store.on_disk(result), only_damaged=True).rebuilt == ["search"]
    assert ask(store, [result], "wharf bridge").pages == 1


def publish(store, rules):
    content = rules.to_bytes()
    store.core.save_rule_set(1, hashlib.sha256(content).hexdigest(), Attachment.of_bytes(content))


def test_readers_find_nothing_without_rules_and_only_metadata_of_what_is_restricted(site):
    store, (first, _) = site
    collection = uuid4()

    def read(words, *audiences, collections=(), **more):
        viewer = Viewer(audiences=list(audiences))
        return store.core.search_collections(Search(words=words, **more), viewer, list(collections))

    with pytest.raises(Unavailable):
        read("bridge")
    on_site = Rule(level=Level.READING_ROOM, places=("*test,a",), audiences=("room",))
    published = Publication(result=first, extents=(Extent(collection=collection),))
    publish(store, RuleSet(publications=(published,), rules=(on_site,)))

    assert read("bridge", "room", collections=[collection]).captures == 2
    assert not read("bridge", "room", collections=[uuid4()]).hits
    for word in ("bridge", "shipping", "annual"):
        assert read(word) == read("nowhere")
    (hit,) = read("harbour -bridge").hits
    assert (hit.title, hit.snippet, "on site" in hit.restriction) == ("Harbour news", [], True)
    assert read("", url=f"{SITE}/a.pdf").hits[0].title == ""


def test_the_query_agrees_with_the_decision_under_any_rules(store):
    urls = [f"http://{host}/{path}" for host in ("a.test", "w.a.test", "b.test") for path in ("", "x", "x/y")]
    seeds, body = [*urls[::3], ""], b"<title>Title</title>secret "
    seed_of = {url: seeds[number % 4] for number, url in enumerate(urls)}
    log = "".join(fetched(url, seed=seed, via=seed) for url, seed in seed_of.items() if seed)
    results = []
    for _ in range(2):
        records = [response(url, body + url.encode()) for url in urls[:-1]]
        again = revisit(urls[-1], digest(body + urls[1].encode()), head=http_head())
        results.append(indexed(store, *records, again, log=log))
    items = [
        Item(result, url_key(url), seed_of[url], url_key(urls[1]) if url == urls[-1] else "")
        for result in results
        for url in urls
    ]
    chance, collections, seen = random.Random(1), [uuid4(), uuid4()], set()
    places = ["*test,a", "test,a)/", "test,b)/x", *map(place_of_url, urls)]
    times = [None, None, *(datetime.now(UTC) + timedelta(days=days) for days in (-1, 1))]

    def some(things, most=2):
        return tuple(chance.sample(things, chance.randint(0, most)))

    def rule(**where):
        level, until = chance.choice(list(Level)), chance.choice(times)
        return Rule(level=level, until=until, audiences=some(["room", "campus"]), **where)

    def extent():
        seed, key = chance.choice(["", "", *seeds]), chance.choice(["", "", url_key(chance.choice(urls))])
        return Extent(collection=chance.choice(collections), seed=seed, page=key)

    for _ in range(80):
        publications = tuple(
            Publication(
                result=result,
                extents=(extent(), extent()),
                agencies=(agency,),
                rules=(rule(places=some(places, 1), seeds=some(seeds, 1)),),
            )
            for agency, result in enumerate(results)
        )
        sites = tuple(rule(places=(chance.choice(places),), agency=each) for each in (None, 0, 1))
        access = Access(RuleSet(publications=publications, rules=sites))
        viewer, chosen = Viewer(audiences=list(some(["room", "campus"], 1))), some(collections) or None
        verdicts = [access.decide(item, viewer, chosen).verdict for item in items]
        seen.update(verdicts)
        scope = of_reader(access, viewer, chosen)
        for word, allowed in (("secret", [Verdict.OPEN]), ("title", [Verdict.OPEN, Verdict.METADATA])):
            expected = [it.key for it, verdict in zip(items, verdicts, strict=True) if verdict in allowed]
            found = find(store.folder, Search(words=word), scope)
            assert {url_key(hit.url) for hit in found.hits} == set(expected)
            assert found.captures == sum(each.captures for each in found.hosts) == len(expected)
            assert all(bool(hit.snippet) != bool(hit.restriction) for hit in found.hits)
    assert seen == set(Verdict)
