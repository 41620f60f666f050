"""Every route in the table, whoever adds it: who is refused, and what becomes of awkward text."""

import re

import pytest
import requests
from selectolax.lexbor import LexborHTMLParser

from core_server.migrations import all_tables
from tests.curator import text_of
from tests.world import AWKWARD, GUARDED, address_of, each
from webapp.pages.help import CHAPTERS, guide

# These need no privilege, as they hold only what is the user's own.
PERSONAL = re.compile(r"/(account|logout|help|tray)(/[^{]*|/\{chapter\})?")
TABLES = [name for name in all_tables().tables if name != "logins"]


def records(library):
    """The rows of each table, but for the logins, which every request may touch."""
    with library.database.reading() as session:
        driver = session.connection().connection.driver_connection
        return {name: driver.execute(f'SELECT * FROM "{name}"').fetchall() for name in TABLES}


def ask(curator, route):
    return curator.get(address_of(route)) if route.method == "GET" else curator.post(address_of(route))


@each(GUARDED)
def test_an_anonymous_user_is_sent_to_log_in(world, route):
    response = requests.request(route.method, world.settings.url + address_of(route), allow_redirects=False)

    assert (response.status_code, response.content) == (303, b"")
    assert response.headers["Location"].startswith("/login")


@each(route for route in GUARDED if not PERSONAL.fullmatch(route.path))
def test_a_user_without_privileges_is_refused(world, route):
    before = records(world)

    response = ask(world.as_["powerless"], route)

    assert response.status_code == 403, text_of(response)
    assert "Māori" not in response.text.partition("<main")[2]
    assert records(world) == before


@each(route for route in GUARDED if route.path != "/logout")
def test_a_user_of_another_agency_is_refused_every_record_and_shown_none(world, route):
    before = records(world)

    response = ask(world.as_["outsider"], route)

    assert "Māori" not in response.content.decode(errors="replace")
    if ":int}" in route.path:
        assert response.status_code == 403, text_of(response)
        assert records(world) == before
    else:
        assert response.status_code < 500, text_of(response)


@each(route for route in GUARDED if route.method == "GET")
def test_a_page_changes_nothing_keeps_text_as_text_and_links_to_its_help(world, route):
    before = records(world)

    response = world.as_["admin"].get(address_of(route), params={"seeds": AWKWARD})

    assert records(world) == before
    # The store is down in these tests.
    assert response.status_code == (503 if "/results/{number" in route.path else 200), text_of(response)
    page = LexborHTMLParser(response.text)
    if response.headers["Content-Type"].startswith("text/html"):
        assert not page.css("#planted, [onerror]")
        assert "> 49 '" not in text_of(response)
        assert response.headers["Content-Security-Policy"].startswith("default-src 'self';")
        [link] = page.css(".user a[href^='/help/']")
        assert_in_the_guide(link.attributes["href"].removeprefix("/help/"))


def assert_in_the_guide(link):
    chapter, _, anchor = link.partition("#")
    assert not anchor or f'id="{anchor}"' in guide()[chapter].html, link
    assert chapter in guide()


def test_the_awkward_text_does_reach_the_pages(world):
    for path in ("/targets", "/targets/1", "/harvests", "/authorisations/1", "/groups", "/agents"):
        assert AWKWARD in text_of(world.as_["admin"].get(path)), path


@pytest.mark.parametrize(
    ("path", "part", "words"),
    [
        ("/permissions", ".places [aria-current]", "Permissions"),
        ("/collections/1/material/1", ".tabs [aria-current]", "Material"),
        ("/targets/1/annotations/new", ".trail a", AWKWARD),
        ("/harvests/1/annotations/1", ".trail a", "Harvest no. 1"),
        ("/groups/2", ".lead", "(Collection), owned by admin"),
        ("/outbox/1", "#situation", "No mail server is set."),
    ],
)
def test_a_page_gives_its_bearings(world, path, part, words):
    assert words in text_of(world.as_["admin"].get(path), part)


def test_a_rule_for_any_number_of_readers_shows_no_limit(world):
    assert world.as_["admin"].form_on("/rights/rules/1")["readers"] == ""


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_the_guides_own_links_lead_somewhere(chapter):
    for link in LexborHTMLParser(guide()[chapter].html).css("a"):
        target = link.attributes["href"]
        assert_in_the_guide(f"{chapter}{target}" if target.startswith("#") else target)
