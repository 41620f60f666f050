"""Every page and interface through real nginx, with the core under /harvestry/."""

import re
from contextlib import closing
from pathlib import Path
from urllib.parse import urljoin

import pytest
import requests
from selectolax.lexbor import LexborHTMLParser

import webapp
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
