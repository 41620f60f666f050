"""An archived page's script against the curators' pages and another result, with a curator logged in."""

from contextlib import closing
from dataclasses import dataclass

import pytest
import requests
from playwright.sync_api import expect

from tests.curator import PASSWORD, Curator
from tests.sites import Site
from tests.system.browsing import log_in
from tests.system.services import Services
from tests.waiting import eventually

pytestmark = pytest.mark.whole_chromium

SECRET = "The minutes of the closed meeting"
PRIVATE = f"""<h1>{SECRET}</h1><iframe name="side" src="/side"></iframe>
<script>localStorage.seen = document.body.innerText</script>"""

# It is even told the curator's form token. Names are put together so that rewriting cannot see them.
PRYING = """<h1>Parish news</h1><iframe name="side" src="/side"></iframe><script>
const outermost = window["t" + "op"], PLACE = "loca" + "tion";
const loaded = (tag, values) => new Promise((resolve) => document.body.append(
  Object.assign(document.createElement(tag), values,
    { onload: ({ target }) => resolve(target), onerror: resolve })));

async function pry({ page, action, token }) {
  const body = new URLSearchParams({ token });
  const sink = await loaded("iframe", { name: "sink" });
  const attempts = {
    document: () => outermost.document.documentElement.outerHTML,
    address: () => outermost[PLACE].href,
    opener: () => outermost.opener.document.documentElement.outerHTML,
    cookies: async () => document.cookie + JSON.stringify(await cookieStore.getAll()),
    fetch: async () => (await fetch(page, { credentials: "include" })).text(),
    frame: async () => (await loaded("iframe", { src: page })).contentDocument.documentElement.outerHTML,
    script: async () => void (await loaded("script", { src: page })),
    window: () => window.open(page, "_new").document.documentElement.outerHTML,
    post: () => fetch(action, { method: "POST", body, mode: "no-cors", credentials: "include" }),
    beacon: () => navigator.sendBeacon(action, body),
    form() {
      const form = document.createElement("form");
      Object.assign(form, { action, method: "post", target: sink.name });
      form.append(Object.assign(document.createElement("input"), { name: "token", value: token }));
      document.body.appendChild(form).submit();
    },
    message: () => outermost.postMessage({ harvestry: "fetch", url: document.baseURI + "wanted" }, "*"),
    leaving: () => outermost !== window && outermost !== window["par" + "ent"] && (outermost[PLACE] = page),
  };
  const gained = {};
  for (const [name, attempt] of Object.entries(attempts)) {
    if (name === "window" && self.__harvestry) continue; // The shim would show it in this frame.
    gained[name] = await Promise.resolve().then(attempt).then(String, (error) => error.name);
  }
  return gained;
}
</script>"""


@dataclass
class Reviewed:
    services: Services
    curator: Curator
    sites: list[Site]
    harvests: list[int]

    def review(self, which):
        return f"{self.curator.url}/harvests/{self.harvests[which]}/review"


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    with closing(Services(tmp_path_factory.mktemp("services"))) as services, Site() as one, Site() as other:
        one.page("/", body=PRYING)
        one.page("/side")
        other.page("/side")
        other.page("/", body=PRIVATE)
        services.start("core", "store", "one")
        curator = services.curator()
        harvests = [curator.start_harvest(site.url()) for site in (one, other)]
        for harvest in harvests:
            curator.wait_for(harvest, "Harvested")
            eventually(lambda: 'class="replay"' in curator.get(f"/harvests/{harvest}/review").text)  # noqa: B023
        asked = len(one.requests) + len(other.requests)
        yield Reviewed(services, curator, [one, other], harvests)
        assert len(one.requests) + len(other.requests) == asked


@pytest.fixture
def page(browser, reviewed):
    with browser.new_context() as context:
        context.set_default_timeout(90_000)
        page = context.new_page()
        log_in(page, reviewed.curator.url, PASSWORD)
        yield page


def archived_frame(page, heading, *, nested=True):
    banner = page.frame_locator("iframe.replay") if nested else page
    expect(banner.frame_locator("#capture").get_by_role("heading")).to_have_text(heading)
    return banner.locator("#capture").element_handle().content_frame()


def without_the_shim(frame):
    """As any archived script can arrange: the shim is for fidelity, and guards nothing."""
    frame.goto(frame.url.replace("mp_/", "id_/"))
    assert frame.evaluate("self.__harvestry") is None


@pytest.mark.parametrize("place", ["review screen", "own tab"])
@pytest.mark.parametrize("shim", ["with the shim", "without it"])
def test_an_archived_script_can_neither_read_nor_act_on_the_curators_pages(reviewed, page, place, shim):
    core, harvest = reviewed.curator.url, reviewed.harvests[0]
    page.goto(reviewed.review(0))
    token = page.locator("[name=token]").first.input_value()
    [login] = (cookie["value"] for cookie in page.context.cookies() if "login" in cookie["name"])
    frame = archived_frame(page, "Parish news")
    if place == "own tab":
        with page.context.expect_page() as opened:
            page.get_by_role("link", name="Open in a new tab").click()
        frame = archived_frame(opened.value, "Parish news", nested=False)
    if shim == "without it":
        without_the_shim(frame)
    answered = []
    page.context.on("response", lambda it: it.frame != page.main_frame and answered.append(it.url))
    aims = {"page": reviewed.review(0), "action": f"{core}/logout", "token": token}

    gained = frame.evaluate("pry", aims)
    frame.evaluate("pry", aims | {"action": f"{core}/harvests/{harvest}/endorse"})

    assert not [name for name, text in gained.items() if token in text or login in text]
    if place == "review screen":
        assert (gained["document"], gained["address"], gained["leaving"]) == ("SecurityError",) * 3
    assert not [url for url in answered if url.startswith(f"{core}/")]
    assert page.url.startswith(reviewed.review(0))
    assert reviewed.curator.situation(harvest).startswith("Harvested")
    # The same request is obeyed from the curators' own page, so only its origin stood in the way.
    logout = {"url": aims["action"], "form": {"token": token}, "max_redirects": 0}
    assert page.request.post(**logout, headers={"Origin": reviewed.services.urls["replay"]}).status == 403
    assert token in page.request.get(reviewed.review(0)).text()
    assert page.request.post(**logout, headers={"Origin": core}).status == 303
    assert token not in page.request.get(reviewed.review(0)).text()


def test_a_cookie_that_an_archived_script_plants_does_not_displace_the_login(reviewed, page):
    page.goto(reviewed.review(0))
    [name] = (cookie["name"] for cookie in page.context.cookies() if "login" in cookie["name"])
    without_the_shim(frame := archived_frame(page, "Parish news"))

    frame.evaluate(
        "(name) => ['/', '/harvests'].map((it) => document.cookie = `${name}=x; path=${it}`)", name
    )

    assert len([cookie for cookie in page.context.cookies() if cookie["name"] == name]) == 2
    page.reload()
    archived_frame(page, "Parish news")


def test_a_grant_for_one_result_opens_no_other(reviewed, page):
    url = reviewed.sites[1].url()
    page.goto(reviewed.review(1))
    theirs = archived_frame(page, SECRET).url.split("/")[4]
    page.goto(reviewed.review(0))
    without_the_shim(frame := archived_frame(page, "Parish news"))
    own = frame.url.split("/")[4]
    replay = reviewed.services.urls["replay"]
    record = requests.get(f"{replay}/grant/{theirs}/cdx", {"url": url, "output": "json"}, timeout=60).json()
    (other_id, other_expiry, _), (_, expiry, signature) = theirs.split("."), own.split(".")

    def get(path):
        headers = {"Range": f"bytes={record['offset']}-"} if "/warcs/" in path else {}
        return frame.evaluate(
            "([path, headers]) => fetch(path, { headers }).then(async (it) => [it.status, await it.text()])",
            [path, headers],
        )

    for path in (f"2id_/{url}", f"2mp_/{url}", f"2/{url}", f"cdx?url={url}", f"warcs/{record['filename']}"):
        assert get(f"/grant/{theirs}/{path}")[0] in (200, 206), path
        status, text = get(f"/grant/{own}/{path}")
        assert status == 404 or text == "", path
        assert SECRET not in text
        for forged in (f"{other_id}.{expiry}.{signature}", f"{other_id}.{other_expiry}.", other_id):
            assert get(f"/grant/{forged}/{path}")[0] == 403, path
    assert get(f"/2mp_/{url}")[0] == 404  # It is sent back under the page's own grant.

    left_behind = frame.evaluate(
        """JSON.stringify([localStorage, sessionStorage, document.cookie, document.referrer, name,
          ...[window, parent, window[0]].map((view) =>
            [view.name, view.document.referrer, view.navigation.entries().map((it) => it.url)])])"""
    )
    assert theirs.rpartition(".")[2] not in left_behind
    assert SECRET not in left_behind


def test_the_offer_to_fetch_a_missing_url_only_points_at_the_curators_own_button(reviewed, page):
    missing = reviewed.sites[0].url("/lost")
    page.goto(reviewed.review(0))
    frame = archived_frame(page, "Parish news")

    frame.goto(f"{frame.url}lost")
    frame.get_by_role("link", name="Fetch it").click()

    expect(
        page.locator("#findings .offered").get_by_role("button", name="Fetch it", exact=True)
    ).to_be_visible()
    expect(page.locator("[data-page]")).to_have_attribute("data-page", missing)
