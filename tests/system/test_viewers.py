"""Real harvests in pywb, ReplayWeb.page and a browser behind the proxy, as the Files tab offers them."""

import random
import re
import shlex
import subprocess
from contextlib import closing
from dataclasses import dataclass

import pytest
import requests
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from tests import peers
from tests.certificates import tls
from tests.conftest import program
from tests.curator import PASSWORD, Curator, text_of
from tests.ports import free_ports
from tests.sites import Site
from tests.system.browsing import follow, log_in
from tests.system.services import Services
from tests.waiting import eventually

pytestmark = pytest.mark.whole_chromium

HOME = """<h1>Parish news</h1><link rel="stylesheet" href="/style.css"><p id="where"></p>
<img id="crest" src="{crest}"><a href="/about">About us</a> <a href="/minutes">The minutes</a>
<script>where.textContent = location.href;
document.write(`<img id="late" src="/${{["pho", "to", 7].join("")}}.svg">`)</script>"""
FILES = "/harvests/2/files"


def picture(width):
    """Long enough to be worth a revisit."""
    padding = random.Random(width).randbytes(9000).hex()
    shape = f'<rect width="{width}" height="50" fill="teal"/><!-- {padding} -->'
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="50">{shape}</svg>'


@dataclass
class Parish:
    services: Services
    curator: Curator
    site: Site
    secure: Site

    def shown(self, selector, result):
        page = self.curator.get(FILES, params={"result": result})
        return LexborHTMLParser(page.text).css_first(selector).text()

    def wacz(self, result):
        def download():
            answer = self.curator.get(f"/harvests/2/results/{result}/wacz")
            return f"result-{result}.wacz" in answer.headers.get("Content-Disposition", "") and answer.content

        return eventually(download)


@pytest.fixture(scope="module")
def harvested(tmp_path_factory, unmonitored):
    """Harvest 2 refers to harvest 1 for what had not changed. Its result 2 is pruned and patched."""
    with (
        closing(Services(tmp_path_factory.mktemp("viewers"))) as services,
        Site() as site,
        Site(tls=tls()) as secure,
    ):
        site.page("/", body=HOME.format(crest=secure.url("/crest.svg")))
        site.page("/about", body="<h1>About the parish</h1>")
        site.page("/minutes", body="<h1>Confidential</h1>")
        site.file("/style.css", "h1 { color: rgb(1, 2, 3) }")
        site.file("/photo7.svg", picture(70))
        secure.file("/crest.svg", picture(120))
        services.settings["store"] |= {
            "proxy_port": free_ports(),
            "replayweb_folder": peers.replayweb_folder(),
        }
        services.start("core", "store", "one")
        curator = services.curator()
        curator.wait_for(curator.start_harvest(site.url()), "Harvested")
        curator.press("/targets/1/harvest")
        curator.wait_for(2, "Harvested")
        assert "not stored again" in text_of(curator.get("/harvests/2"))
        curator.press("/harvests/2/repair/prune", url=site.url("/minutes"))
        curator.press("/harvests/2/repair/fetch", url=site.url("/photo7.svg"))
        curator.press("/harvests/2/repair/apply", note="The minutes are private")
        curator.wait_to_see(FILES, "In pywb", result=2)
        assert site.requested_paths.count("/photo7.svg") == 1
        yield Parish(services, curator, site, secure)


@pytest.fixture
def parish(harvested):
    """The sites are still running, and no viewer may send them a request."""
    before = len(harvested.site.requests), len(harvested.secure.requests)
    yield harvested
    assert (len(harvested.site.requests), len(harvested.secure.requests)) == before


@pytest.fixture
def page(browser):
    with peers.context_on_loopback(browser) as context:
        yield context.new_page()


def assert_home_is_shown(frame, parish, *, patched):
    expect(frame.locator("h1")).to_have_text("Parish news")
    expect(frame.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
    expect(frame.locator("#where")).to_have_text(parish.site.url())
    expect(frame.locator("#crest")).to_have_js_property("naturalWidth", 120)
    expect(frame.locator("#late")).to_have_js_property("complete", True)
    expect(frame.locator("#late")).to_have_js_property("naturalWidth", 70 if patched else 0)


def test_pywb_replays_a_harvest_with_the_lines_on_its_page(parish, page, tmp_path):
    config = parish.shown("#pywb pre", 1) + parish.shown("#pywb pre", 2).removeprefix("collections:")

    with peers.pywb(tmp_path, config) as address:
        for result in (1, 2):
            page.goto(f"{address}/harvest-2-{result}/{parish.site.url()}")
            frame = page.frame_locator("#replay_iframe")
            assert_home_is_shown(frame, parish, patched=result == 2)
            frame.get_by_text("The minutes").click()
            expect(frame.locator("body")).to_contain_text("Confidential" if result == 1 else "URL Not Found")


@pytest.mark.parametrize("result", [1, 2])
def test_replayweb_page_opens_a_harvest_from_its_page(parish, page, result):
    # Or on a busy machine the link would lead to the page that waits for the file.
    parish.wacz(result)
    log_in(page, parish.curator.url, PASSWORD)
    page.goto(f"{parish.curator.url}/harvests/2/review?result={result}")
    follow(page, "Other viewers")

    with page.expect_popup(timeout=90_000) as opened:
        follow(page, "Open in ReplayWeb.page")

    frame = opened.value.frame_locator("replay-web-page iframe").frame_locator("wr-coll-replay iframe")
    assert_home_is_shown(frame, parish, patched=result == 2)
    fetch = "(heading, url) => fetch(url).then((it) => it.status)"
    assert frame.locator("h1").evaluate(fetch, parish.site.url("/never")) == 404
    frame.get_by_text("The minutes").click()
    expect(frame.locator("body")).to_contain_text(
        "Confidential" if result == 1 else "Archived Page Not Found"
    )


def test_each_result_has_an_origin_to_itself_in_replayweb_page(parish):
    def place(result):
        link = parish.curator.get(f"/harvests/2/results/{result}/replayweb", allow_redirects=False)
        found = re.fullmatch(r"http://(.+?)(/grant/.+?)/replayweb/\?url=.+", link.headers["Location"])
        return found and found.groups()

    def get(host, path, **headers):
        with requests.Session() as client:
            client.trust_env = False
            return client.get(parish.services.urls["replay"] + path, headers={"Host": host, **headers})

    (host, grant), (other_host, other_grant) = (eventually(lambda n=n: place(n)) for n in (1, 2))

    assert get(host, f"{grant}/replayweb/result.wacz", Range="bytes=0-1").content == b"PK"
    for elsewhere, path in [
        (other_host, f"{grant}/replayweb/result.wacz"),
        ("127.0.0.1", f"{grant}/replayweb/"),
        (host, f"{other_grant}/cdx?url=*"),
        (host, f"{other_grant}/2030/{parish.site.url()}"),
        (host, f"{grant[:-1]}/replayweb/result.wacz"),
    ]:
        assert get(elsewhere, path).status_code == 403, path
    worker = {"Service-Worker": "script"}
    assert get(host, f"{grant}/replayweb/app/sw.js?serveIndex=1", **worker).ok
    assert (
        get(host, f"{grant}/replayweb/app/sw.js?serveIndex=1&allowProxyPaths=x", **worker).status_code == 403
    )
    assert get(host, f"{grant}/replayweb/app/package.json").status_code == 404


@pytest.mark.parametrize("result", [1, 2])
def test_the_downloaded_wacz_is_valid(parish, tmp_path, result):
    (tmp_path / "a.wacz").write_bytes(parish.wacz(result))

    assert peers.wacz_is_valid(tmp_path / "a.wacz")


def test_a_browser_behind_the_proxy_sees_the_harvest_unrewritten_and_its_gaps_are_noted(parish, browser):
    flags = [
        word for word in shlex.split(parish.shown("#proxy pre", 1)) if word.startswith(("--proxy", "--ign"))
    ]
    # Playwright gives a proxy its password only if it has been told the address too.
    proxy = {name: parish.shown(f"#proxy-{name}", 1) for name in ("server", "username", "password")}
    lacking = parish.site.url("/only-behind-the-proxy.json")

    with closing(
        browser.browser_type.launch(executable_path=program("chromium", "chromium"), args=flags)
    ) as own:
        page = own.new_context(proxy=proxy).new_page()
        answer = page.goto(parish.site.url())
        assert_home_is_shown(page, parish, patched=False)
        assert HOME.format(crest=parish.secure.url("/crest.svg")) in answer.text()
        assert page.evaluate("(url) => fetch(url).then((it) => it.status)", lacking) == 404

    review = parish.curator.get("/harvests/2/review", params={"result": 1, "url": parish.site.url()})
    assert lacking in text_of(review)


def test_a_store_with_a_viewer_set_up_wrongly_does_not_start(services, tmp_path):
    for setting, words in [
        ({"replayweb_folder": tmp_path}, "has no ui.js"),
        ({"proxy_port": services.ports["replay"]}, "needs a port to itself"),
    ]:
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(services.settings, "store", services.settings["store"] | setting)
            done = subprocess.run(services.command_for("store"), capture_output=True, text=True, timeout=90)

        assert (done.returncode, words in done.stderr) == (1, True), done.stderr
