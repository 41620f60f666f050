from http import HTTPStatus

import pytest
from playwright.sync_api import expect

from digital_asset_store.replay.pages import SANDBOX
from harvestry_common.serving import answer, listening
from tests.warcs import response

URL = "http://a.test/"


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


def test_a_real_site_loads_whole_from_the_archive_alone(replay, visit, samples):
    client = replay(files=[samples / "pywb/iana.warc.gz"])

    page = visit(f"{client.origin}/2014/http://www.iana.org/domains", client.origin)

    frame = page.frames[1]
    expect(frame.get_by_role("heading", name="Domain Name Services")).to_be_visible()
    assert frame.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    assert "Open Sans" in frame.evaluate("getComputedStyle(document.body).fontFamily")
    assert frame.evaluate("typeof jQuery") == "function"
    assert page.strayed == []


def test_the_banner_follows_navigation_inside_the_curators_frame(granted, catalogue_of, visit, other_server):
    core, _ = other_server(
        lambda: f'<iframe sandbox="{SANDBOX}" src="{client.origin}/grant/G/2020/{URL}" width=900 height=500>'
    )
    catalogue = catalogue_of(
        response(URL, '<a href="http://b.test/#end" target="_blank">on</a>'),
        response("http://b.test/", '<a href="/lost" target="_top">on</a>', when="20210304050607"),
    )
    client = granted({"G": catalogue}, [core])
    page = visit(f"{core}/", core, client.origin)
    banner = page.frames[1]

    banner.frame_locator("iframe").get_by_role("link").click()
    expect(banner.locator("#url")).to_have_text("http://b.test/")
    expect(banner.locator("#captured")).to_have_text("4 March 2021 05:06:07 UTC")
    assert banner.evaluate("location.href") == f"{client.origin}/grant/G/20210304050607/http://b.test/#end"

    banner.frame_locator("iframe").get_by_role("link").click()
    expect(banner.locator("#captured")).to_have_text("Not in this archive")
    assert page.strayed == []


def test_scripts_reach_the_archive_and_not_the_live_site(granted, catalogue_of, visit, other_server):
    live, asked = other_server()
    catalogue = catalogue_of(response(f"{live}/"), response(f"{live}/data", "archived", mime="text/plain"))
    client = granted({"G": catalogue})
    page = visit(f"{client.origin}/grant/G/2020/{live}/", client.origin, live)
    frame = page.frames[1]

    assert frame.evaluate("fetch('/data').then(answer => answer.text())") == "archived"
    assert frame.evaluate(f"fetch('{live}/data', {{mode: 'no-cors'}}).catch(() => 'blocked')") == "blocked"
    assert frame.evaluate(f"open('{live}/popup')") is None
    assert frame.evaluate("navigator.serviceWorker.register('sw.js').catch(() => 'refused')") == "refused"
    frame.evaluate(f"try {{ top.location = '{live}/top' }} catch {{}}")
    frame.evaluate(f"setTimeout(() => location = '{live}/away')")

    expect(page.locator("#url")).to_contain_text("tried to leave the archive")
    assert asked == []


def test_modules_on_other_hosts_run_and_pictures_load_late(replay, visit):
    html = """<script type=importmap>{"imports": {"lib/": "https://cdn.test/lib/"}}</script>
        <img data-src="https://cdn.test/a.svg">
        <script type=module>import { show } from "lib/a.js"; show()</script>"""
    show = "export const show = () => document.images[0].src = document.images[0].dataset.src"
    client = replay(
        response(URL, html),
        response("https://cdn.test/lib/a.js", 'export * from "https://b.test/b.js"', mime="text/javascript"),
        response("https://b.test/b.js", show, mime="text/javascript"),
        response(
            "https://cdn.test/a.svg",
            '<svg xmlns="http://www.w3.org/2000/svg" width="7"/>',
            mime="image/svg+xml",
        ),
    )

    page = visit(f"{client.origin}/2020mp_/{URL}", client.origin)

    expect(page.locator("img")).to_have_js_property("naturalWidth", 7)
    assert page.strayed == []
