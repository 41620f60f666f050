import itertools
import secrets
from datetime import date, timedelta

import pytest

from harvest_agent.builtin.traps.dates import Span, day_number, read_date
from harvest_agent.harvester import Ending
from tests.harvest_agent.builtin.crawling import harvest
from tests.harvest_agent.builtin.endless import THIS_MONTH, TODAY, Endless, month_path

BOUNDLESS = {"max_hops": 0, "max_documents": 3000}


@pytest.fixture
def site():
    with Endless() as site:
        yield site


def months_of(result, folder):
    """Counted from this one."""
    dated = (path.removeprefix(folder).split("/") for path in result.paths if path.startswith(folder))
    return sorted({int(year) * 12 + int(month) - 1 - THIS_MONTH for year, month, *_ in dated})


def cuts_of(result):
    assert result.outcome.ending is Ending.FINISHED
    return {each.rule: each.place.partition("/")[2] for each in result.outcome.progress.findings.cuts}


def test_a_calendar_is_followed_across_empty_years_to_its_last_event_and_then_cut_off(site, tmp_path):
    events = {0: "fair", -30: "flood", -60: "opening", 10: "jubilee"}
    site.page("/", links=[month_path("/cal/", THIS_MONTH)])

    def content(month):
        login = f"/login?next={month_path('/cal/', month)}"
        event = events.get(month - THIS_MONTH)
        return f"<!-- {secrets.token_hex()} -->{event or 'No events'}", [login, f"/{event or ''}"]

    site.months("/cal/", content)

    result = harvest(tmp_path, site.url(), **BOUNDLESS)

    assert {f"/{name}" for name in events.values()} <= set(result.paths)
    months = months_of(result, "/cal/")
    assert months == list(range(-60 - 37, 10 + 14))
    assert cuts_of(result) == {"calendar": "cal/"}
    assert result.left_out == {
        site.url(month_path("/cal/", THIS_MONTH + each)): "calendar" for each in (-98, 24)
    }
    assert f"endless calendar at 127.0.0.1:{site.port}/cal/ (2 URLs)" in result.outcome.explanation


def test_under_the_default_link_depth_a_calendar_is_still_named_as_one(site, tmp_path):
    site.page("/", links=[month_path("/cal/", THIS_MONTH - 100)])
    site.months("/cal/")

    assert list(harvest(tmp_path, site.url()).left_out.values()) == ["calendar", "calendar"]


def test_a_calendar_of_days_in_another_language_ends(site, tmp_path):
    names = "janvier février mars avril mai juin juillet août septembre octobre novembre décembre".split()  # noqa: SIM905

    def page(text):
        day = date.fromisoformat(text)
        return f"Le {day.day} {names[day.month - 1]} {day.year}", [f"?jour={day + timedelta(1)}"]

    site.make(r"/agenda\?jour=(.*)", page)

    result = harvest(tmp_path, site.url(f"/agenda?jour={TODAY}"), **BOUNDLESS)

    assert cuts_of(result) == {"calendar": "agenda"}
    assert 365 < len(result.paths) < 500


def test_a_calendar_whose_every_page_differs_ends_some_years_ahead(site, tmp_path):
    site.make(
        r"/calendar\?month=(\d+)&year=(\d+)",
        lambda month, year: (
            f"Weekly meeting x{secrets.token_hex()}",
            [f"?month={int(month) % 12 + 1}&year={int(year) + int(month) // 12}"],
        ),
    )

    result = harvest(tmp_path, site.url(f"/calendar?month=1&year={TODAY.year}"), **BOUNDLESS)

    assert cuts_of(result) == {"calendar": "calendar"}
    assert 6 * 12 <= len(result.paths) <= 7 * 12 + 2


@pytest.mark.parametrize(
    "content",
    [
        lambda month: ("", [month_path("/news/", month) + "story-1"]),
        lambda month: (f"The council met, and spent {month * 7}.50 pounds.", []),
        lambda month: (f'<img src="{month_path("/scans/", month)}front.png">', []),
    ],
    ids=["stories", "text", "images"],
)
def test_a_news_archive_is_taken_back_to_its_first_month(site, tmp_path, content):
    first = THIS_MONTH - 120
    site.page("/", links=[month_path("/news/", THIS_MONTH)])
    site.months("/news/", lambda month: content(month) if first <= month <= THIS_MONTH else ("", []))

    assert set(range(-120, 1)) <= set(months_of(harvest(tmp_path, site.url(), **BOUNDLESS), "/news/"))


@pytest.mark.parametrize("form", ["file", "redirect", "script"])
def test_an_archive_whose_content_is_not_in_its_pages_text_is_taken_whole_and_ends(site, tmp_path, form):
    first = THIS_MONTH - 60

    def content(month):
        day, name = month_path("/g/", month) + "01/", "".join(chr(97 + int(each)) for each in str(month))
        exists = first <= month <= THIS_MONTH
        if form == "script":
            title = f"The {name} affair" if exists else ""
            return f'<script>show("{title}", "{secrets.token_urlsafe()}")</script>', []
        if form == "redirect":
            site.redirect(day, f"/{name}.pdf" if exists else "/")
        elif exists:
            site.file(day, f"%PDF-1.4 {name}", content_type="application/pdf")
        return "", [day]

    site.page("/", links=[month_path("/g/", THIS_MONTH)])
    site.months("/g/", content)

    result = harvest(tmp_path, site.url(), **BOUNDLESS)

    assert set(range(-60, 1)) <= set(months_of(result, "/g/"))
    assert cuts_of(result) == {"calendar": "g/"}


def test_months_that_show_only_a_grid_are_followed_for_the_sake_of_their_days(site, tmp_path):
    site.page("/", links=[month_path("/archive/", THIS_MONTH)])
    site.months("/archive/", lambda month: ("", [f"/day/{month // 12}-{month % 12 + 1:02}-01"]))
    oldest = f"{TODAY.year - 8}-01-01"
    site.make("/day/(.*)", lambda day: (f"x{day.encode().hex()}" if oldest <= day <= str(TODAY) else "", []))

    assert f"/day/{oldest}" in harvest(tmp_path, site.url(), **BOUNDLESS).paths


@pytest.mark.parametrize("form", ["/page/{}", "/list?page={}", "/story?sid={}", "/thread/{}/1", "/events/{}"])
def test_a_long_numbered_list_is_taken_whole(site, tmp_path, form):
    paths = [form.format(number) for number in range(2090, 2210)]
    for path, following in itertools.zip_longest(paths, paths[1:], fillvalue=paths[0]):
        site.page(path, links=[following], body=f"Item x{path.encode().hex()}")

    result = harvest(tmp_path, site.url(paths[0]), scope="host", **BOUNDLESS)

    assert (result.paths, result.left_out) == (sorted(paths), {})


def test_links_that_wait_for_a_calendar_are_recorded_at_a_limit_and_taken_when_it_is_raised(site, tmp_path):
    site.page("/", links=[month_path("/cal/", THIS_MONTH), "/about"])
    site.months("/cal/")

    result = harvest(tmp_path, site.url(), max_hops=0, max_documents=2)

    assert list(result.left_out.values()) == ["max_documents"] * 3
    assert result.outcome.progress.left_out == 3
    assert cuts_of(harvest(tmp_path, site.url(), **BOUNDLESS)) == {"calendar": "cal/"}


@pytest.mark.parametrize(
    "form", ["{};jsessionid={}", "{}?PHPSESSID={}", "{0}?CFID={1}&CFTOKEN={1}", "{}?x=1&sid={}"]
)
def test_a_site_that_hands_out_a_session_id_at_every_request_is_taken_and_ends(site, tmp_path, form):
    pages = ["/a", "/b", "/c", "/d"]

    def page(name):
        session = secrets.token_hex(16)
        return f"Page {name}", [form.format(each, session) for each in pages]

    site.make(r"(/\w?)(?:[;?].*)?", page)

    result = harvest(tmp_path, site.url(), **BOUNDLESS)

    assert cuts_of(result) == {"session_id": ""}
    assert {path[:2] for path in result.paths} == {"/", *pages}
    assert len(result.paths) == 5 if "sid=" not in form else len(result.paths) < 60


@pytest.mark.parametrize("new_id", [secrets.token_hex, itertools.count().__next__], ids=["token", "number"])
def test_a_page_that_links_to_itself_under_a_new_id_ends(site, tmp_path, new_id):
    site.make(r"/(?:\?session=.*)?", lambda: ("Welcome", [f"/?session={new_id()}"]))

    assert cuts_of(harvest(tmp_path, site.url(), **BOUNDLESS)) == {"session_id": ""}


def test_stories_whose_ids_look_like_sessions_are_all_taken_even_if_some_are_alike(site, tmp_path):
    paths = [f"/story?sid={number:032x}" for number in range(30)]
    site.page("/", links=paths[:10])
    for number, path in enumerate(paths):
        text, links = (
            ("Withdrawn", paths[9:10]) if number < 9 else (f"Story {number}", paths[number + 1 :][:2])
        )
        site.file(path, text + "".join(f'<a href="{each}"></a>' for each in links), content_type="text/html")

    assert harvest(tmp_path, site.url()).paths == ["/", *paths]


def test_a_page_of_relative_links_that_answers_every_path_ends_soon(site, tmp_path):
    site.make("/shop/.*", lambda: ("Our shop", [f"{name}/" for name in ("hats", "coats", "bags", "shoes")]))

    result = harvest(tmp_path, site.url("/shop/"), **BOUNDLESS)

    assert "repeating_path" in cuts_of(result)
    assert len(result.paths) == 1 + 4 + 16


def test_what_only_looks_like_a_trap_is_taken(site, tmp_path):
    site.page("/", links=["/2011/11/11/11/armistice", "/words/w/w/w/www", "/call?cfid=1", "/call?cfid=2"])

    assert harvest(tmp_path, site.url()).left_out == {}


def test_traps_are_followed_if_the_curator_says_so(site, tmp_path):
    site.page(
        "/", links=[month_path("/cal/", THIS_MONTH), "/en/en/en/", "/x;jsessionid=1", "/x;jsessionid=2"]
    )
    site.months("/cal/")

    result = harvest(tmp_path, site.url(), traps="follow", max_hops=0, max_documents=100)

    assert set(result.left_out.values()) == {"max_documents"}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/news/2020/05/", (2020, 5)),
        ("/news/2020/May/page/2/", (2020, 5)),
        ("/events/2020-05-12/", (2020, 5, 12)),
        ("/calendar/2020/5/12/-", (2020, 5, 12)),
        ("/calendar/year/2020/month/5", (2020, 5)),
        ("/termine/12.05.2020.html", (2020, 5, 12)),
        ("/calendar/2020", (2020,)),
        ("/calendar/202005", (2020, 5)),
        ("/?m=202005", (2020, 5)),
        ("/c.php?d=12&m=5&y=2020", (2020, 5, 12)),
        ("/e?view=day&tribe-bar-date=2020-05-12T00:00", (2020, 5, 12)),
        ("/e?tx_cal%5Byear%5D=2020&tx_cal%5Bmonth%5D=05", (2020, 5)),
        ("/news/2020/05/12/a-story", None),
        ("/minutes/2020-05-12.pdf", None),
        ("/page/2020", None),
        ("/item/202005", None),
        ("/item?id=20200512", None),
        ("/local/17", None),
    ],
)
def test_which_addresses_are_those_of_dates(path, expected):
    found = read_date(f"https://example.org{path}")

    span = expected and (Span.YEAR, Span.MONTH, Span.DAY)[len(expected) - 1]
    assert (found and (found.day, found.span)) == (expected and (day_number(*expected), span))
