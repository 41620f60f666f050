"""The inspection, through the store's contract."""

import gzip
from uuid import uuid4

import pytest

from digital_asset_store.misses import Miss, note_miss
from harvestry_common.errors import Conflict, Forbidden, Invalid
from tests.digital_asset_store.inspected import SITE, derived, finish, inspected, left_out, logged
from tests.digital_asset_store.stores import damage
from tests.warcs import digest, http_head, redirect, response, revisit
from wsdl.exploring import Selection, UrlOutcome
from wsdl.inspecting import FoundBy, Suspicion

LATER = "20200602120000"


def at(path, body="x", mime="text/html", **details):
    return response(SITE + path, body, mime=mime, **details)


def gaps_of(store, result, page=""):
    return [gap.record.url.removeprefix(SITE) for gap in store.core.list_gaps(result, page, 0).gaps]


def pages_of(store, result, text="", offset=0):
    found = store.core.list_pages(result, text, offset).pages
    return [(page.url.removeprefix(SITE), page.requisites, page.missing) for page in found]


def test_requisites_are_followed_through_style_sheets_frames_and_redirects(store):
    home = '<title>Caf\xe9  &amp;\nbar</title><link rel=stylesheet href=old.css><iframe src="/f"></iframe>'
    frame = '<base href="/deep/"><img src=held.png><img src=lost.png><iframe src="/"></iframe>'
    result = inspected(
        store,
        at("/", gzip.compress(home.encode("latin-1")), headers=["Content-Encoding: gzip"]),
        redirect(f"{SITE}/old.css", "/css/a.css"),
        at("/css/a.css", '@import "b.css"; p { background: url(tile.png) }', "text/css"),
        at("/css/b.css", '@import "a.css"; @import url(c.css);', "text/css"),
        at("/css/c.css", status=503),
        at("/f", frame),
        revisit(f"{SITE}/copy", digest(frame.encode()), head=http_head()),
        at("/deep/held.png", mime="image/png"),
        at("/whole", "<img src=/deep/held.png>"),
        log=logged("/") + logged("/f", "F"),
        refused=left_out("/css/tile.png", "robots"),
    )

    [first, *_] = store.core.list_pages(result, "", 0).pages
    assert (first.url, first.title, first.is_seed, first.missing) == (f"{SITE}/", "Café & bar", True, 3)
    assert [(path, missing) for path, _, missing in pages_of(store, result)[1:]] == [
        ("/f", 3),
        ("/copy", 3),
        ("/whole", 0),
    ]
    gaps = store.core.list_gaps(result, f"{SITE}/", 0).gaps
    assert {gap.record.url.removeprefix(SITE): (gap.record.outcome, gap.pages) for gap in gaps} == {
        "/css/c.css": (UrlOutcome.ERROR, 3),
        "/css/tile.png": (UrlOutcome.LEFT_OUT, 3),
        "/deep/lost.png": (UrlOutcome.UNSEEN, 3),
    }
    assert gaps_of(store, result, f"{SITE}/whole") == gaps_of(store, result, f"{SITE}/none") == []
    assert [path for path, *_ in pages_of(store, result, "CAFÉ")] == ["/"]
    assert pages_of(store, result, "%") == []


def test_gaps_with_long_urls_come_in_answers_that_fit_a_message(store):
    names = [f"/{number:03}?{'&' * 2000}" for number in range(500)]
    result = inspected(store, at("/", "".join(f'<img src="{name}">' for name in names)))

    found = []
    while len(found) < len(names):
        gaps = store.core.list_gaps(result, "", len(found)).gaps
        assert 0 < len(gaps) < 500
        found += [gap.record.url.removeprefix(SITE) for gap in gaps]
    assert found == names
    assert [len(store.core.list_gaps(result, "", 0, count).gaps) for count in (0, 3)] == [0, 3]


def test_a_page_is_found_by_the_letters_of_its_address_or_by_their_escapes(store):
    result = inspected(store, at("/%C4%80whina"), at("/awhina"))

    for typed in ("āwhina", "%C4%80whina"):
        assert [path for path, *_ in pages_of(store, result, typed)] == ["/%C4%80whina"]


def test_what_a_browser_can_do_without_is_no_gap(store):
    page = """
        <link rel=icon href=i.ico><link rel=preload href=p.js><link rel=manifest href=m.json>
        <link rel="alternate stylesheet" href=alt.css><link rel=stylesheet href=s.css>
        <!--[if IE]><script src=ie.js></script><![endif]--><script nomodule src=old.js></script>
        <script>var guess = "/guess.png"</script><a href=other.html>x</a><img src="{{ picture }}">
        <img src=""><img src="data:image/gif;base64,AAAA"><iframe src="about:blank"></iframe>
        <svg><use href="#symbol"/></svg><img src=small.png srcset="held.png 2x, large.png 3x">
        <picture><source srcset=a.avif><source srcset=a.webp><img src=held.png></picture>
        <video><source src=film.ogv><source src=film.mp4></video>
        <img src=none.png srcset="none2.png 2x"><img src=dead.png><img src=ruled.png>
    """
    style = (
        "@font-face { src: url(f.eot); src: url(f.woff2), url(f.ttf) } .old { background: url(unused.png) }"
    )
    result = inspected(
        store,
        at("/", page),
        at("/s.css", style, "text/css"),
        *(at(path, mime="application/octet-stream") for path in ("/held.png", "/film.mp4", "/f.woff2")),
        *(at(path, status=404) for path in ("/unused.png", "/dead.png")),
        refused=left_out("/ruled.png", "exclude"),
    )

    assert gaps_of(store, result) == ["/dead.png", "/none.png", "/ruled.png"]
    survey = store.core.survey_result(result)
    assert (survey.pages, survey.missing.urls, survey.excused.count) == (1, [f"{SITE}/none.png"], 2)


def test_walls_and_soft_404s_come_first_and_the_addresses_are_counted(store):
    lost = "<title>Page not found</title>"
    result = inspected(
        store,
        at("/", "<img src=a.png>"),
        at("/gone", lost),
        at("/guessed", lost),
        at("/honest", lost, status=404),
        at("/private", "<title>403 Forbidden</title>", status=403),
        at("/wall", "<title>Just a moment...</title><script src=c.js></script>", status=403),
        at("/retried", "Slow down", status=429),
        at("/retried", "Here it is", when=LATER),
        at("/robots.txt", "User-agent: *\nDisallow: /a\n disallow: /b\nDisallow:\n", "text/plain"),
        *(at(path, mime="image/png") for path in ("/a/b/b/c", "/2020/01/01/", "/a/b/bb", "/" + "x" * 125)),
        log=logged("/guessed", "LXL"),
    )

    pages = store.core.list_pages(result, "", 0).pages
    assert [(each.url.removeprefix(SITE), each.suspicion) for each in pages] == [
        ("/wall", Suspicion.BLOCKED),
        ("/gone", Suspicion.SOFT_404),
        *((path, Suspicion.NONE) for path in ("/", "/guessed", "/retried")),
    ]
    assert pages[1].evidence == "Its title is “Page not found”, yet its status is 200."
    survey = store.core.survey_result(result)
    assert (survey.blocked.urls, survey.soft_404s.urls) == ([f"{SITE}/wall"], [f"{SITE}/gone"])
    assert (survey.disallowed.count, survey.long_urls.count) == (2, 1)
    assert survey.repeating_urls.urls == [f"{SITE}/a/b/b/c"]


def test_misses_count_at_once_and_every_page_of_the_lists_keeps_its_order(store):
    # Page n lacks n % 9 pictures of its own.
    lacking = {f"/{n:03}": [f"/{n:03}-{each}.png" for each in range(n % 9)] for n in range(160)}
    pages = [at(path, "".join(f"<img src={each}>" for each in own) or "x") for path, own in lacking.items()]
    result = inspected(store, *pages, at("/held.js", mime="text/javascript"))
    before = store.core.list_gaps(result, "", 0).total

    held = store.on_disk(result)
    for path in list(lacking)[::7]:
        for url in ("/api.json", "/held.js", "/008-0.png", *lacking[path][:1]):
            note_miss(held, Miss(SITE + url, SITE + path, True))
        lacking[path] += ["/api.json", "/008-0.png"]
    note_miss(held, Miss(f"{SITE}/clicked", f"{SITE}/001", False))

    listed = [row for offset in range(0, 200, 50) for row in pages_of(store, result, "", offset)]
    assert {path: missing for path, _, missing in listed} == {path: len(own) for path, own in lacking.items()}
    assert [row[2] for row in listed] == sorted(map(len, lacking.values()), reverse=True)
    assert pages_of(store, result, "", 73) == listed[73:123]
    assert pages_of(store, result, "org/0", 50) == [row for row in listed if row[0].startswith("/0")][50:]
    assert store.core.list_pages(result, "org/0", 0).total == 100
    parts = [store.core.list_gaps(result, "", offset) for offset in (0, 500)]
    gaps = [gap for part in parts for gap in part.gaps]
    assert len({gap.record.url for gap in gaps}) == len(gaps) == parts[0].total == before + 2
    assert [(gap.record.url, gap.found_by, gap.pages) for gap in gaps[:2]] == [
        (f"{SITE}/008-0.png", FoundBy.MARKUP, 24),
        (f"{SITE}/api.json", FoundBy.REPLAY, 23),
    ]
    assert (gaps[-1].record.url, gaps[-1].is_requisite) == (f"{SITE}/clicked", False)
    assert set(gaps_of(store, result, f"{SITE}/014")) == set(lacking["/014"])
    assert store.core.survey_result(result).missing.count == before + 1


def test_a_derived_result_reads_only_what_changed_and_comes_to_what_a_full_reading_does(store):
    parent = inspected(
        store,
        at("/picture", "<img src=a.png><img src=still.png>"),
        at("/pruned-picture", "<img src=ad.png>"),
        at("/untouched", "<img src=still.png>"),
        at("/new-style", "<link rel=stylesheet href=new.css>"),
        at("/pruned-style", "<link rel=stylesheet href=old.css>"),
        at("/pruned", "<img src=b.png>"),
        at("/replaced", "<title>Not found</title><img src=c.png>"),
        at("/old.css", "p { background: url(d.png) }", "text/css"),
        at("/ad.png", mime="image/png"),
    )
    for url in ("/asked.js", "/asked-still.js"):
        note_miss(store.on_disk(parent), Miss(SITE + url, f"{SITE}/untouched", True))
    before = pages_of(store, parent), gaps_of(store, parent)

    result, message = derived(
        store,
        parent,
        at("/a.png", mime="image/png", when=LATER),
        at("/asked.js", mime="text/javascript", when=LATER),
        at("/new.css", "p { background: url(e.png) }", "text/css", when=LATER),
        at("/replaced", "<title>Found</title>", when=LATER),
        prunes=[Selection(url=SITE + path) for path in ("/old.css", "/pruned", "/ad.png")],
        replaces=[f"{SITE}/replaced"],
    )

    assert "left 3 of the pages as they were" in message
    assert gaps_of(store, result) == ["/still.png", "/e.png", "/asked-still.js"]
    assert store.core.survey_result(result).soft_404s.count == 0
    assert (pages_of(store, parent), gaps_of(store, parent)) == before
    reused = store.core.list_pages(result, "", 0), store.core.list_gaps(result, "", 0)
    damage(store.on_disk(parent).inspection, b"not a database" * 100)
    assert "as they were" not in finish(store, result)
    assert (store.core.list_pages(result, "", 0), store.core.list_gaps(result, "", 0)) == reused


def test_refusals_name_their_remedy_and_a_purge_takes_the_file(store, harvested):
    with pytest.raises(Conflict, match="not been inspected"):
        store.core.list_pages(harvested, "", 0)
    finish(store, harvested)
    with pytest.raises(Invalid, match="0 or more"):
        store.core.list_gaps(harvested, "", -1)
    with pytest.raises(Forbidden):
        store.agent(harvested).start_inspecting(uuid4(), harvested)
    beyond = store.core.list_pages(harvested, "", 2**62)
    assert (beyond.total, beyond.pages) == (3, [])
    file = store.on_disk(harvested).inspection
    damage(file, b"not a database" * 100)
    with pytest.raises(Conflict, match=r"damaged.*Assess again"):
        store.core.survey_result(harvested)

    store.core.purge_result(harvested, False)

    assert not file.exists()


def test_a_real_site_is_inspected_without_a_false_alarm(store, samples):
    result = store.sealed({"warcs/iana.warc.gz": (samples / "pywb/iana.warc.gz").read_bytes()})
    finish(store, result)

    [home] = store.core.list_pages(result, "iana.org/ internet assigned", 0).pages
    assert home.requisites > 5
    survey = store.core.survey_result(result)
    assert (survey.soft_404s.count, survey.blocked.count) == (0, 0)
