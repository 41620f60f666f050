"""What a reader is told around a replayed page: what it is, its other captures, and where its links lead."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from digital_asset_store.access import timeline
from harvestry_common.places import place_of_url
from tests.digital_asset_store.public.hall import COLLECTION, MATERIAL, NAME, SITE, WARNING, page
from tests.warcs import WHEN, digest, http_head, redirect, revisit
from wsdl.access import Level, Notice, Rule

AXE = Path(__file__).parents[3] / ".venv" / "axe" / "package" / "axe.min.js"
STORY = " ".join(f"word{number}" for number in range(300))
CLOSED = (
    Rule(level=Level.TAKEN_DOWN, places=(place_of_url(f"{SITE}/hidden"),)),
    Rule(level=Level.INSTITUTION, places=(place_of_url(f"{SITE}/campus"),), audiences=("u",)),
)


def changes(hall, when="2020", path="/"):
    return [each["change"] for each in hall.get(f"timeline/{when}/{SITE}{path}").json()["captures"]]


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        ("Hi <p>Monday, 1 June 2020 12:00:01", "Hi <p>Friday, 2nd July 2021 9:15 pm", "slight"),
        ("Hi <footer>1 visitor", "Hi <footer>2 visitors, says the counter", "slight"),
        ("Hi <script>a = 1</script>", "<b>Hi</b><script>other(things)</script><!-- new -->", "slight"),
        (f"{STORY} Visitor 1", f"{STORY} Visitor 2", "slight"),
        (STORY, f"{STORY} {STORY[:700]}", "significant"),
        ("Polls are open", "Results are in", "significant"),
        (
            "<svg width='1' /><time>now<p>Polls are open",
            "<svg width='1' /><time>now<p>Results in",
            "significant",
        ),
        ("Hi <time datetime=x>a minute ago</time>", "Hi <time datetime=y>just now</time>", "slight"),
        ("<img src=a.png>", "<img src=b.png>", "significant"),
        ("<meta charset=utf-8>投票は明日です", "<meta charset=utf-8>投票は本日です", "slight"),
        ("<a <script " * 50_000, "Hi &#" + "9" * 5000 + "<!--" * 50_000, "significant"),
    ],
    ids=[
        *("clock", "footer", "markup", "counter", "addition", "rewritten"),
        *("unclosed", "time", "picture", "japanese", "broken"),
    ],
)
def test_a_change_is_significant_by_what_a_reader_would_see(hall, before, after, change):
    hall.publish(hall.keep(page("/", before), page("/", after, when="20210101000000")))

    assert changes(hall) == ["first", change]


def test_a_timeline_passes_over_redirects_and_what_the_viewer_may_not_see(hall):
    first = hall.keep(redirect("http://example.org/", f"{SITE}/", when="20200601115959"), page("/", "Same"))
    unpublished = hall.keep(page("/", "Quite another thing", when="20210101000000"))
    last = hall.keep(
        page("/", "Same", when="20220101000000"),
        revisit(f"{SITE}/", digest(b"Same"), when="20230101000000", head=http_head()),
        page("/", "Same", when="20240101000000", status=404),
        page("/hidden"),
        page("/campus"),
    )
    hall.publish(first, unpublished, last)
    assert changes(hall) == ["first", "significant", "significant", "none", "significant"]

    hall.publish(first, last, rules=CLOSED)
    assert changes(hall) == ["first", "none", "none", "significant"]
    assert len({hall.get(f"timeline/2020/{SITE}/{each}").text for each in ("hidden", "campus", "never")}) == 1


def test_a_long_timeline_comes_in_pages_and_reads_few_captures(hall, monkeypatch):
    hall.publish(hall.keep(*(page("/", f"v{n}", when=f"{1900 + n}0101000000") for n in range(100))))
    read, gist_of = [], timeline.gist_of
    monkeypatch.setattr(timeline, "gist_of", lambda archived: read.append(1) or gist_of(archived))

    middle = hall.get(f"timeline/1950/{SITE}/").json()
    assert (middle["total"], middle["earlier"][:4], middle["later"][:4]) == (100, "1947", "1960")
    assert hall.get(f"timeline/1950/{SITE}/").json() == middle
    assert len(read) == 13
    assert hall.get(f"timeline/2999/{SITE}/").json()["later"] is None


def test_a_link_to_what_is_hidden_leads_out(hall):
    records = page("/"), page("/hidden"), page("/campus"), page("/gone", status=404)
    hall.publish(hall.keep(*records), rules=CLOSED)
    leads = {"": "archived", "?utm_source=a": "archived", "campus": "restricted"}
    leads |= dict.fromkeys(["hidden", "hidden?_=1", "never", "gone", "?page=2", "\ud800"], "outside")

    assert hall.get("links/2020", "POST", json=[f"{SITE}/{x}" for x in leads]).json() == list(leads.values())
    for bad in ("{", "[1]", "[" * 100_000, str([""] * 201).replace("'", '"')):
        assert "at most 200 URLs" in hall.get("links/2020", "POST", data=bad).text


def test_a_page_has_its_own_rights_statement_or_the_warning(hall):
    notices = (
        Notice(
            id=1, patterns=("example.org/free",), statement="Free.", copyright="By A", link="javascript:x"
        ),
        Notice(id=2, patterns=("example.org/free/not",), link="https://example.org/terms"),
    )
    paths = "/free", "/free/not", "/"
    hall.publish(hall.keep(*map(page, paths)), notices=notices)

    told = [hall.get(f"2020info_/{SITE}{each}").json() for each in paths]
    assert [each["rights"] for each in told] == [["Free.", "By A"], [WARNING, "By A"], [WARNING]]
    assert [each["terms"] for each in told] == [[], ["https://example.org/terms"], []]


@pytest.mark.parametrize("width", [1200, 390])
def test_a_reader_follows_links_and_the_timeline_by_keyboard(hall, browser, width):
    if not AXE.exists():
        pytest.skip("axe-core is not installed (scripts/test --all fetches it with npm)")
    links = "".join(f"<p><a href='/{each}'>{each}</a>" for each in ("news", "hidden", "campus"))
    home = f"<title>&lt;img src=x> Home</title><meta name=description content='<i>Votes</i>'>{links}"
    home += "<form name=title></form>"
    old = page("/", "<h1>Coming soon</h1>", when="20190101000000")
    hall.publish(
        hall.keep(old, page("/", home), page("/news"), page("/hidden"), page("/campus")), rules=CLOSED
    )

    with browser.new_context(viewport={"width": width, "height": 800}) as context:
        context.add_init_script(path=AXE)
        tab = context.new_page()
        inside, errors = tab.frame_locator("#capture"), []
        tab.on("pageerror", lambda error: errors.append(error))

        def press(*keys):
            for key in keys:
                tab.keyboard.press(key)

        def check():
            found = tab.evaluate("axe.run({ iframes: false, resultTypes: ['violations'] })")["violations"]
            assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []
            assert tab.evaluate("document.documentElement.scrollWidth") <= width

        tab.goto(f"{hall.url}/public/{COLLECTION}/{WHEN}/{SITE}/")
        expect(tab.get_by_role("banner")).to_contain_text(f"Archived copy of {SITE}/ Captured 1 June 2020")
        expect(tab.get_by_role("link", name=NAME)).to_have_attribute(
            "href", f"{hall.url}/read/collections/{COLLECTION}"
        )
        press("Tab", "Tab", "Enter")
        for words in ("<img src=x> Home", "<i>Votes</i>", WARNING):
            expect(tab.locator("#about")).to_contain_text(words)
        expect(tab.get_by_role("link", name="Full record")).to_have_attribute(
            "href", f"{hall.url}/read/items/{MATERIAL}"
        )
        check()

        press("Escape", "Tab", "Enter", "Tab", "Enter")
        expect(tab.locator("#legend")).to_contain_text("1 archived, 1 restricted, 1 not archived")
        expect(inside.get_by_role("link", name="not archived")).to_have_text("hidden")
        expect(tab.locator("[aria-current]")).to_contain_text("Differs significantly")
        check()
        press("Tab", "Enter")
        expect(inside.locator("h1")).to_have_text("Coming soon")
        expect(tab.locator("[aria-current]")).to_contain_text("1 January 2019")
        press("Tab", "Enter")

        inside.get_by_role("link", name="hidden").click()
        expect(tab.locator("#date")).to_have_text("Not in this archive")
        check()
        inside.get_by_role("button", name="Go back").click()
        inside.get_by_role("link", name="campus").click()
        expect(tab.locator("#date")).to_have_text("Restricted")
        check()
        inside.get_by_role("link", name="Log in through the university").click()
        expect(tab.locator("h1")).to_have_text("Elsewhere")

        for path in ("campus", "never"):
            tab.goto(f"{hall.url}/public/{COLLECTION}/{WHEN}/{SITE}/{path}")
            check()
        tab.get_by_role("link", name=NAME).click()
        expect(tab).to_have_url(f"{hall.url}/read/collections/{COLLECTION}")

        tab.goto(f"{hall.url}/public/all/{WHEN}/{SITE}/")
        inside.get_by_role("link", name="hidden").click()
        inside.get_by_role("link", name="All collections").click()
        expect(tab).to_have_url(f"{hall.url}/read/")
        assert errors == []
