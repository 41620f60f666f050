from dataclasses import replace

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.curator import text_of

NEW = "/bandwidth/windows/new"
NIGHT = {"days": [5, 6], "starts": "18:00", "ends": "06:00", "limit": "5 MB/s"}


def value_of(page, name):
    return LexborHTMLParser(page.text).css_first(f"#{name}").attributes["value"]


def test_a_window_is_added_drawn_and_deleted(curator):
    assert "There is no limit" in text_of(curator.get("/bandwidth"))

    page = curator.press(NEW, **NIGHT)

    assert "Sat, Sun 18:00 to 06:00 the next day 5.0 MB/s Not allowed" in text_of(page, "tbody")
    days = LexborHTMLParser(page.text).css(".week .day")
    drawn = [[(each.attrs["x"], each.attrs["width"]) for each in day.css("[class^=shade]")] for day in days]
    morning, evening = ("0.0%", "25.0%"), ("75.0%", "25.0%")
    assert drawn == [[morning], [], [], [], [], [evening], [morning, evening]]
    assert "There is no limit" in text_of(curator.press("/bandwidth/windows/1/delete"))
    assert "Deleted the window" in text_of(curator.get("/bandwidth/history"))


def test_a_refusal_keeps_what_was_typed(curator):
    page = curator.post(NEW, **NIGHT | {"limit": "<b>lots"})

    assert "Give a rate such as" in text_of(page, "#limit-error")
    assert (value_of(page, "limit"), value_of(page, "starts")) == ("<b>lots", "18:00")
    assert "one or more days" in text_of(curator.post(NEW, **NIGHT | {"days": []}), "#days-error")
    assert curator.post(NEW, **NIGHT | {"days": "Monday"}).status_code == 400


@pytest.mark.parametrize("limit", ["12.5 MB/s", "1048576 bytes/s", "1234.56 MB/s", "123456.78 MB/s"])
def test_saving_a_window_as_it_is_shown_changes_nothing(curator, limit):
    curator.press(NEW, **NIGHT | {"limit": limit})

    shown = value_of(curator.get("/bandwidth/windows/1"), "limit")
    curator.press("/bandwidth/windows/1", **NIGHT | {"limit": shown})

    assert "Changed" not in text_of(curator.get("/bandwidth/history"))


def test_a_harvests_page_shows_its_share_once_there_is_a_table(library, curator):
    harvest, report = library.running()
    assert "Bandwidth" not in text_of(curator.get(f"/harvests/{harvest}"), "#details")
    curator.press(NEW, days=range(7), starts="0", ends="0", limit="5 MB/s")
    library.heartbeat(replace(report, share=3_000_000, bytes_per_second=40_000))

    page = curator.press(f"/harvests/{harvest}/bandwidth", percent="60")

    assert "60% of the limit. It may use 3.0 MB/s now, and uses 40.0 kB/s." in text_of(page, "#details")
    assert "one 60% 3.0 MB/s 40.0 kB/s" in text_of(curator.get("/bandwidth"), "#shares")
