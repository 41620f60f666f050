"""Every page and interface through real nginx, with the core under /harvestry/."""

import re
from contextlib import closing
from pathlib import Path
from urllib.parse import urljoin

import pytest
import requests
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import select

import webapp
from core_server.mail.models import Mail
from core_server.mail.services import content_of
from harvestry_common.serving import listening
from tests.core_server.library import Library
from tests.curator import PASSWORD, Curator
from tests.nginx import needs_nginx, running_nginx, strays
from tests.ports import free_ports
from tests.world import address_of, populate
from webapp.api.app import with_api
from webapp.app import pages
from webapp.pages import ROUTES
from webapp.pages.help import CHAPTERS

pytestmark = needs_nginx


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    port, folder = free_ports(), tmp_path_factory.mktemp("prefix")
    with closing(Library(folder, port=port + 3, public_url=f"http://127.0.0.1:{port}/harvestry")) as library:
        populate(library)
        with (
            listening(with_api(library.core, pages(library.core)), "127.0.0.1", port + 3),
            running_nginx(folder / "nginx", port=port, cores=[port + 3], prefixed=True),
        ):
            yield library


def test_every_link_form_and_redirect_keeps_the_prefix(library):
    site = library.settings.url
    admin = Curator(site)
    shown = [address_of(route) for route in ROUTES if route.method == "GET"]
    shown += [f"/help/{chapter}" for chapter in CHAPTERS]
    responses = [admin.get(path, allow_redirects=False) for path in shown]
    responses.append(admin.post("/targets/new"))
    responses.append(admin.post("/logout"))

    assert sum(each.status_code == 200 for each in responses) > len(shown) * 0.8
    assert responses[-1].url == f"{site}/login"
    assert not {stray for each in responses for stray in strays(each, site)}


def test_a_login_returns_to_the_page_that_was_asked_for_with_a_cookie_for_the_prefix_alone(library):
    site, browser = library.settings.url, requests.Session()
    form = browser.get(f"{site}/account?tab=1")
    fields = {
        each.attributes["name"]: each.attributes.get("value")
        for each in LexborHTMLParser(form.text).css("input")
    }
    action = urljoin(form.url, LexborHTMLParser(form.text).css_first("form").attributes.get("action"))

    page = browser.post(action, fields | {"username": "admin", "password": PASSWORD})

    assert page.url == f"{site}/account?tab=1"
    assert browser.cookies and all(cookie.path.startswith("/harvestry") for cookie in browser.cookies)


@pytest.mark.parametrize(
    ("path", "fields", "onward"),
    [
        ("/harvests/1/mark", {}, "/harvests/1"),
        ("/harvests/bulk?q=1", {"selected": 1, "action": "flag:0"}, "/harvests?q=1"),
        ("/harvests/1/notes", {"url": "https://example.org/", "note": "Thin"}, "/harvests/1/review?url="),
        ("/collections/1/labels", {"labels": "Parties"}, "/collections/1/labels"),
        ("/restrictions/remove?q=x", {}, "/restrictions?q=x"),
    ],
)
def test_a_form_leads_on_within_the_prefix(library, path, fields, onward):
    page = Curator(site := library.settings.url).press(path, **fields)

    assert page.history and page.url.startswith(site + onward)


def test_a_form_that_is_sent_after_its_login_has_ended_leads_back_to_its_page(library):
    site = library.settings.url
    form = requests.post(f"{site}/targets/new", headers={"Referer": f"{site}/targets/new?seeds=a"})

    assert requests.post(form.url, {"username": "admin", "password": PASSWORD}).url == (
        f"{site}/targets/new?seeds=a"
    )


def test_a_mailed_report_links_to_its_page_under_the_prefix(library):
    admin = Curator(site := library.settings.url)

    admin.press("/reports/statistics/email", recipients="a@example.org", subject="Sums", file_type="csv")

    with library.database.reading() as session:
        text, _ = content_of(session.scalars(select(Mail).filter_by(subject="Sums")).one())
    assert f"{site}/reports/statistics?" in text


@pytest.mark.parametrize(
    ("path", "attribute"), [("/accessions/1", "data-home"), ("/harvests/1/review", "data-place")]
)
def test_a_script_is_given_its_address_with_the_prefix(library, path, attribute):
    page = LexborHTMLParser(Curator(library.settings.url).get(path).text)

    assert page.css_first(f"[{attribute}]").attributes[attribute].startswith(f"/harvestry{path}")


@pytest.mark.parametrize(
    ("path", "own"),
    [
        ("/services/curator?wsdl", "/services/curator"),
        ("/api/v1/openapi.json", "/api/v1"),
        ("/oai?verb=Identify", "/oai"),
    ],
)
def test_an_interface_gives_its_address_with_the_prefix(library, path, own):
    response = requests.get((site := library.settings.url) + path)

    assert site + own in response.text and not strays(response, site)


def test_no_script_or_style_sheet_names_an_address_from_the_root():
    from_the_root = re.compile(r"""(url\(|fetch\(|import\(|from |(href|src|action|location) = )["'`]?/""")
    files = [path for path in Path(webapp.__file__).parent.rglob("*.*") if path.suffix in (".js", ".css")]

    assert files and not [path for path in files if from_the_root.search(path.read_text())]
