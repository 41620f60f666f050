import pytest
from selectolax.lexbor import LexborHTMLParser

from core_server.authority import Privilege, Scope
from tests.core_server.planner import Planner
from tests.curator import Curator, text_of

NEW = "/targets/1/schedules/new"
AWKWARD = '=Māori <b>"news"</b>'


@pytest.fixture
def planner(library, monkeypatch):
    planner = Planner(library, monkeypatch)
    planner.target(name=AWKWARD)
    return planner


@pytest.fixture
def curator(planner):
    """Logged in by the planner's clock."""
    return Curator(planner.library.settings.url)


def fields_of(response):
    """What a browser would send."""
    form = LexborHTMLParser(response.text).css_first("#timetable")
    inputs = form.css("input:not([type=radio]):not([name=token]), input[checked]")
    fields = {each.attributes["name"]: each.attributes.get("value") or "" for each in inputs}
    for select in form.css("select"):
        fields[select.attributes["name"]] = select.css_first("[selected]").attributes["value"]
    return fields


def send(curator, path, **changes):
    return curator.post(path, **fields_of(curator.get(path)) | changes)


def test_the_form_opens_on_a_weekly_schedule_in_the_agencys_zone_with_ten_firings(curator):
    page = curator.get(NEW)

    assert text_of(page, "#preview p") == "Every Thursday at 21:00 (Pacific/Auckland)"
    assert len(LexborHTMLParser(page.text).css("#preview li")) == 10
    assert text_of(page, "#preview li:first-child") == "Thu 2 Jan 2031, 21:00 NZDT"
    assert AWKWARD in text_of(page, ".trail")


def test_a_schedule_is_added_edited_and_deleted_under_the_targets_history(curator):
    page = send(curator, NEW, frequency="quarterly", day="5", month="8", at="06:30")
    assert "On day 5 of February, May, August and November at 06:30" in text_of(page, "table")
    assert "5 Feb 2031, 06:30" in text_of(page, "table")

    assert "Every day at 06:30" in text_of(send(curator, "/schedules/1", frequency="daily"), "table")
    assert "No schedules yet" in text_of(curator.press("/schedules/1/delete"))

    history = text_of(curator.get("/targets/1/history"))
    assert all(f"{done} a schedule" in history for done in ("Added", "Changed", "Deleted"))
    assert "0 30 6 5 2/3 ? * → 0 30 6 * * ? *" in history


def test_day_31_is_warned_of_with_the_last_day_on_offer(curator):
    previewed = send(curator, NEW, frequency="monthly", day="31", preview="yes")
    assert "There is no day 31 in February, April" in text_of(previewed, "#preview")
    assert text_of(previewed, "#preview button") == "Use the last day instead"
    assert "No schedules yet" in text_of(curator.get("/targets/1/schedules"))

    mended = curator.post(NEW, **fields_of(previewed), preview="last-day")
    assert fields_of(mended)["day"] == "L"
    assert "28 Feb 2031" in text_of(mended, "#preview")

    saved = curator.press(NEW, **fields_of(previewed))
    offer = LexborHTMLParser(saved.text).css_first("td .help a").attributes["href"]
    saved = curator.press("/schedules/1", **fields_of(curator.get(offer)))
    assert "On the last day of every month" in text_of(saved, "table")


@pytest.mark.parametrize(
    ("changes", "field", "words"),
    [
        ({"frequency": "custom", "cron": "0 * * * * ?"}, "cron", "the limit is 24"),
        ({"frequency": "custom", "cron": "0 0 <b> * * ?"}, "cron", "The hours field cannot have “<B>”"),
        ({"frequency": "annually", "day": "30", "month": "2"}, "day", "would never fire"),
        ({"at": ""}, "at", "Give a time of day"),
        ({"time_zone": "Mars/Olympus"}, "time_zone", "There is no time zone"),
        ({"ends_on": "2030-01-01"}, "ends_on", "cannot be before the first"),
        ({"starts_on": "soon"}, "starts_on", "year-month-day"),
        ({"starts_on": "9999-12-31"}, "starts_on", "2199"),
    ],
)
def test_a_refusal_stands_beside_its_field_and_keeps_what_was_typed(curator, changes, field, words):
    page = send(curator, NEW, **changes)

    assert page.status_code == 400
    assert words in text_of(page, f"#{field}-error")
    assert changes.items() <= fields_of(page).items()


def test_the_second_of_two_editors_is_told(planner, curator):
    planner.schedule(1)
    stale = fields_of(curator.get("/schedules/1"))
    send(curator, "/schedules/1", frequency="daily")

    page = curator.post("/schedules/1", **stale | {"frequency": "weekly"})

    assert "changed this while you were editing" in text_of(page)
    assert "Every Thursday" in text_of(curator.press("/schedules/1", **fields_of(page)), "table")


def test_a_member_shows_its_groups_schedules_and_a_reader_gets_no_buttons(planner):
    planner.schedule(1)
    planner.schedule(planner.group(1), "0 0 9 L * ?")
    planner.library.user("reader", Scope.AGENCY, [Privilege.VIEW_RECORDS])
    reader = Curator(planner.library.settings.url, "reader")

    page = reader.get("/targets/1/schedules")

    assert "Group 2 Cron 0 0 9 L * ? (UTC)" in text_of(page)
    assert "Edit" not in text_of(page, "table")
    assert reader.get("/targets/2/schedules").ok
    for path in (NEW, "/schedules/1", "/schedules/1/delete"):
        assert reader.post(path).status_code == 403


def test_the_calendar_counts_each_of_the_agencys_days_and_links_to_it(planner, curator):
    for cron in ("0 0 12 9 2 ?", "0 0 0-6 12 2 ?", "0 0/5 0 20 2 ?"):
        planner.schedule(1, cron)
    planner.work()

    page = curator.get("/calendar?month=2031-02")

    assert text_of(page, "td.load-light") == "10 February 1 harvest Light"
    assert text_of(page, "td.load-busy") == "12 February 7 harvests Busy"
    assert text_of(page, "td.load-very_busy") == "20 February 12 harvests Very busy"
    link = LexborHTMLParser(page.text).css_first("td.load-busy a").attributes["href"]
    assert link == "/harvests?from=2031-02-12&to=2031-02-12"
    assert text_of(curator.get(link), ".pager") == "7 harvests"

    planner.library.user("outsider", Scope.AGENCY, agency="Archive")
    outsider = Curator(planner.library.settings.url, "outsider")
    assert not text_of(outsider.get("/calendar?month=2031-02"), "td b")


@pytest.mark.parametrize("month", ["", "2031-13", "0000-01", "soon"])
def test_the_calendar_falls_back_to_this_month(curator, month):
    assert text_of(curator.get(f"/calendar?month={month}"), "h1") == "January 2031"
