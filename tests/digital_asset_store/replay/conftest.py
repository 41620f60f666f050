import http.client
import itertools
from contextlib import ExitStack, closing
from dataclasses import dataclass
from http import HTTPStatus

import pytest

from digital_asset_store.catalogue import Catalogue, build_catalogue
from digital_asset_store.replay.app import granted_replay, open_replay
from harvestry_common.errors import Forbidden
from harvestry_common.serving import answer, listening
from tests.warcs import write_warc


@dataclass
class Client:
    port: int

    @property
    def origin(self):
        return f"http://127.0.0.1:{self.port}"

    def get(self, target, method="GET", body=None, **headers):
        """One exchange, with nothing followed, decoded or normalised."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(
                method, target, body, headers={k.replace("_", "-"): v for k, v in headers.items()}
            )
            answer = connection.getresponse()
            answer.body = answer.read()
        return answer


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def catalogue_of(tmp_path, cleanup):
    numbers = itertools.count()

    def make(*records, files=()):
        warc = tmp_path / f"{next(numbers)}.warc.gz"
        write_warc(warc, *records)
        build_catalogue(warc.with_suffix(".sqlite"), files or [warc])
        return cleanup.enter_context(closing(Catalogue(warc.with_suffix(".sqlite"))))

    return make


@pytest.fixture(scope="module")
def server():
    """One server for a module, as each takes a moment to stop. Tests set the app behind it."""
    apps = []
    with listening(lambda environ, start: apps[-1](environ, start), "127.0.0.1", 0) as port:

        def serve(app):
            apps[:] = [app]
            return Client(port)

        yield serve


@pytest.fixture
def replay(server, catalogue_of):
    return lambda *records, files=(): server(open_replay(catalogue_of(*records, files=files)))


@pytest.fixture
def granted(server):
    def serve(catalogues, frame_ancestors=()):
        def catalogue_for(grant):
            if grant not in catalogues:
                raise Forbidden("This grant has <expired>.")
            return catalogues[grant]

        return server(granted_replay(catalogue_for, frame_ancestors))

    return serve


@pytest.fixture
def visit(browser, cleanup):
    """Opens a page that can reach only the origins given; `strayed` lists what else it asked for."""

    def open_page(url, *origins):
        page = cleanup.enter_context(browser.new_context()).new_page()
        page.strayed = []

        def guard(route):
            if route.request.url.startswith(tuple(f"{origin}/" for origin in origins)):
                route.continue_()
            else:
                page.strayed.append(route.request.url)
                route.abort()

        page.context.route("**/*", guard)
        page.goto(url)
        return page

    return open_page


@pytest.fixture
def other_server(cleanup):
    """A second origin of the test's own, with the paths that it was asked for."""

    def start(page=lambda: ""):
        asked = []

        def app(environ, start_response):
            asked.append(environ["PATH_INFO"])
            return answer(start_response, HTTPStatus.OK, page().encode(), "text/html")

        return f"http://127.0.0.1:{cleanup.enter_context(listening(app, '127.0.0.1', 0))}", asked

    return start
