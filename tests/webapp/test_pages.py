import re
from dataclasses import replace

import pytest
from selectolax.lexbor import LexborHTMLParser

from core_server.authorisations.services import Consent
from core_server.harvests.finding import list_harvests
from core_server.paging import PAGE_SIZE
from core_server.review.services import reject
from harvestry_common.profile import Profile
from tests.curator import text_of
from webapp.pages import ROUTES

MARKUP = "\"'><img src=x id=planted>{{ 7*7 }}"
PAGES = [
    re.sub(r"\{\w+:int\}", "1", route.path)
    for route in ROUTES
    if route.method == "GET" and "{name}" not in route.path
]


def test_the_form_as_offered_starts_a_harvest_with_the_default_settings(library, curator):
    harvest = curator.start_harvest("example.org/news/\r\n\r\nhttps://example.net", politeness="medium")

    seeds, settings = library.look(harvest, lambda it: (it.seeds, it.settings))
    assert [seed.partition("//")[2] for seed in seeds] == ["example.org/news/", "example.net/"]
    assert settings == Profile().model_dump(mode="json")
    assert "example.org, example.net" in text_of(curator.get("/authorisations/1"))


def test_the_same_form_sent_twice_makes_one_harvest(library, curator):
    form = curator.harvest_form(seeds="example.org")

    assert curator.press("/harvests", **form).url == curator.press("/harvests", **form).url
    curator.press("/harvests", **form | {"seeds": "example.net"})

    assert library.do(list_harvests).total == 2


def test_a_covered_address_is_offered_its_recorded_permission(library, curator):
    library.queue("https://example.org/")

    def chosen(seed):
        return text_of(curator.get("/harvests/new", params={"seeds": seed}), "#permission [selected]")

    assert "Whichever recorded" in chosen("www.example.org/shop")
    assert chosen("example.net") == ""
    assert curator.start_harvest("https://example.org/shop", permission="1", granted_by="") == 2


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("seeds", "ftp://example.org/", "https://"),
        ("granted_by", "", "whoever granted it"),
        ("patterns", "example.net", "None of these patterns covers"),
        ("ends_on", "31/02/2031", "date"),
        ("max_bytes", "lots", "500 MB"),
        ("permission", "77", "choice"),
    ],
)
def test_a_mistake_is_shown_beside_its_field_and_what_was_typed_is_kept(curator, field, value, words):
    form = curator.harvest_form(seeds="example.org", evidence="A long letter.") | {field: value}

    response = curator.post("/harvests", **form)

    assert response.status_code == 400
    assert words in text_of(response, f"#{field}-error")
    assert text_of(response, "#evidence") == "A long letter."
    assert bool(text_of(response, "details[open]")) == (field == "max_bytes")


def test_typed_and_reported_text_stays_text_on_every_page(library, curator):
    consent = Consent(granted_by=MARKUP, evidence=MARKUP)
    harvest = library.harvested(
        f"https://example.org/?{MARKUP.replace(' ', '')}", name=MARKUP, permission=consent
    )
    library.do(reject, harvest, MARKUP)
    _, job = library.running("https://example.net/")
    library.register(version=MARKUP)
    library.heartbeat(replace(job, waiting=MARKUP))

    showing = 0
    for path in [*PAGES, "/harvests/2"]:
        response = curator.get(path, params={"seeds": MARKUP, "next": MARKUP})
        assert response.ok, path
        assert not LexborHTMLParser(response.text).css("img, [id=planted]"), path
        assert response.headers["Content-Security-Policy"].startswith("default-src 'self';")
        showing += MARKUP in text_of(response)
    assert showing >= len(PAGES) - 2


@pytest.mark.parametrize("path", ["/", "/harvests", "/targets", "/authorisations", "/agents"])
def test_an_empty_page_says_so(curator, path):
    assert "yet" in text_of(curator.get(path), ".empty")


@pytest.mark.parametrize("tab", ["", "/replay", "/log", "/files", "/history"])
def test_every_tab_of_a_queued_harvest_says_why_it_waits(library, curator, tab):
    harvest = library.queue()

    assert "No agent has registered" in text_of(curator.get(f"/harvests/{harvest}{tab}"))


def test_a_store_that_is_down_is_named_where_it_is_needed(library, curator):
    library.harvested()

    for tab in ("log", "files"):
        assert "does not answer" in text_of(curator.get(f"/harvests/1/{tab}"), ".empty")
    assert curator.get("/harvests/1/results/1/logs/crawl.log").status_code == 503


def test_the_buttons_follow_the_lifecycle(library, curator):
    def buttons():
        page = LexborHTMLParser(curator.get("/harvests/1").text)
        return [each.text() for each in page.css("#actions > button, #actions > a, #actions > form > button")]

    library.harvested()
    assert buttons() == ["Reject", "Endorse", "Review"]
    curator.press("/harvests/1/endorse", result=1)
    assert buttons() == ["Withdraw endorsement", "Submit to the archive"]

    late = curator.post("/harvests/1/reject", reason="From a page that was left open.")
    assert late.status_code == 409
    assert "Harvest 1 is endorsed now" in text_of(late)


def test_lists_are_filtered_and_paged_by_their_address(library, curator):
    for number in range(PAGE_SIZE + 2):
        library.queue(f"https://example.org/{number}", name=f"Gazette {number}")
    library.queue("https://example.net/", name="Almanac")

    first = LexborHTMLParser(curator.get("/harvests?q=gazette&state=queued").text)
    second = curator.get(first.css_first("[rel=next]").attributes["href"])

    assert len(first.css("tbody tr")) == PAGE_SIZE
    assert text_of(second, "tbody td > a") == "Gazette 1 Gazette 0"
    assert "Clear the filters" in text_of(curator.get("/harvests?state=archived"))


def test_times_are_in_the_agencys_zone(library, curator):
    library.queue()

    shown = LexborHTMLParser(curator.get("/harvests").text).css_first("time").attributes["datetime"]

    assert shown.endswith(("+12:00", "+13:00"))
