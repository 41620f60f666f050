import pytest
from selectolax.lexbor import LexborHTMLParser

from core_server.paging import PAGE_SIZE
from tests.curator import text_of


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
    for number in range(3):
        newest = library.queue(f"https://example.org/{number}", name=f"Gazette {number}")
    library.repeat(newest, PAGE_SIZE - 1)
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
