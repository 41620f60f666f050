"""Render jobs in a real Chromium, with a real store and its replay."""

import gzip
import re
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from io import BytesIO
from pathlib import Path
from uuid import uuid4

import psutil
import pytest
from PIL import Image

from digital_asset_store.granted import Reviewers, catalogue_finder
from digital_asset_store.misses import misses_of
from digital_asset_store.replay.app import granted_replay
from harvest_agent.lists import Lists
from harvest_agent.rendering.installed import find_browser
from harvest_agent.rendering.renders import Renders
from harvest_agent.settings import AgentSettings
from harvestry_common import restrictions_file
from harvestry_common.errors import Busy, NotFound
from harvestry_common.grants import make_grant, make_ticket
from harvestry_common.identity import Identity
from harvestry_common.restrictions import Ban, Restrictions
from harvestry_common.serving import listening
from tests import warcs
from tests.digital_asset_store.stores import SECRET, RunningStore
from tests.processes import alive, command_line
from tests.proxy import Proxy
from tests.sites import Site, closed_port
from tests.waiting import eventually
from wsdl.jobs import Destination, Setting
from wsdl.rendering import PageToRender, RenderPlan, Side, View

BOTH = list(Side)


class Studio:
    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        self.store = stack.enter_context(closing(RunningStore(folder / "store")))
        replay = granted_replay(
            catalogue_finder(self.store.folder, SECRET), [], Reviewers(self.store.folder, SECRET, [])
        )
        self.replay = f"http://127.0.0.1:{stack.enter_context(listening(replay, '127.0.0.1', 0))}"

    def archive(self, pages):
        records = [warcs.response(url, body.encode()) for url, body in pages.items()]
        warcs.write_warc(self.folder / "a.warc.gz", *records)
        self.result = self.store.sealed({"warcs/a.warc.gz": (self.folder / "a.warc.gz").read_bytes()})
        self.store.job("start_indexing", self.result)

    def agent(self, bans=(), **settings):
        folder = self.folder / "agent"
        folder.mkdir()
        lists = Restrictions(version="1", bans=[Ban(pattern=each, reason="Asked.") for each in bans])
        (folder / "restrictions.json").write_bytes(restrictions_file.encode(lists))
        settings = AgentSettings(
            folder=folder, name="one", secret="s" * 24, allow_networks=["127.0.0.1"], **settings
        )
        self.renders = self._stack.enter_context(closing(Renders(settings, Lists(folder, None))))

    def plan(self, pages, **details):
        grant = f"{self.replay}/grant/{make_grant(SECRET, self.result, int(time.time()) + 3600)}/"
        ticket = make_ticket(SECRET, self.result)
        return RenderPlan(
            pages=[
                PageToRender(url=url, archived=f"{grant}{warcs.WHEN}mp_/{url}", pictured=sides)
                for url, sides in pages.items()
            ],
            replay=grant,
            destination=Destination(store_url=self.store.base_url, result=self.result, ticket=ticket),
            seeds=list(pages),
            **{"settings": [Setting("politeness", "none")]} | details,
        )

    def render(self, pages, **details):
        key = uuid4()
        self.renders.start(key, self.plan(pages, **details))
        return eventually(lambda: (report := self.renders.get(key)).ended and report, seconds=240)

    def page(self, url):
        return self.store.core.describe_screenshots(self.result, url)

    def picture(self, url, side, view):
        return Image.open(
            BytesIO(b"".join(self.store.core.fetch_screenshot(self.result, url, side, view).blocks))
        )


@pytest.fixture
def studio(tmp_path, agents_browse):
    with ExitStack() as stack:
        yield Studio(tmp_path, stack)


class Bystander:
    """A TCP and a UDP port that nothing should reach, and the script that tries all the same."""

    def __init__(self, tcp, udp):
        self._tcp, self._udp = tcp, udp
        udp.bind(("127.0.0.1", 0))
        port, udp_port = tcp.getsockname()[1], udp.getsockname()[1]
        self.script = f"""<link rel=preconnect href="http://127.0.0.1:{port}"><script>
            for (const attempt of [
              () => new WebSocket("ws://127.0.0.1:{port}/"),
              () => new Worker(URL.createObjectURL(new Blob(['new WebSocket("ws://127.0.0.1:{port}/")']))),
              () => new WebTransport("https://127.0.0.1:{udp_port}/"),
              () => {{
                const turn = {{urls: "turn:127.0.0.1:{port}?transport=tcp", username: "a", credential: "b"}};
                const stun = {{urls: "stun:127.0.0.1:{udp_port}"}};
                const call = new RTCPeerConnection({{iceServers: [stun, turn]}});
                call.createDataChannel("x");
                call.setLocalDescription();
              }},
            ]) try {{ attempt() }} catch {{}}</script>"""

    @property
    def reached(self):
        return select.select([self._tcp, self._udp], [], [], 0)[0]


@pytest.fixture
def bystander():
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        yield Bystander(tcp, udp)


def block(colour, height=400):
    return f'<div style="height: {height}px; background: {colour}"></div>'


def is_near(pixel, colour):
    return all(abs(a - b) < 12 for a, b in zip(pixel, colour, strict=True))


@pytest.mark.whole_chromium
def test_an_archived_page_reaches_only_replay_which_notes_all_that_it_lacks(studio, site, bystander):
    home, other = site.url("/"), site.url("/other")
    backwards = site.url("/escaped.png")[::-1]
    studio.archive(
        {
            home: f"""<!doctype html>{bystander.script}{block("blue", 9000)}
                <img loading=lazy src=lazy.png width=9 height=9><iframe src=frame></iframe>
                <script>fetch("/built" + ".json");
                // A worker is beyond the reach of replay's shim.
                const far = [..."{backwards}"].reverse().join("");
                new Worker(URL.createObjectURL(new Blob([`fetch("${{far}}")`])));</script>""",
            other: "<script>alert('Hello'); open('/popup'); fetch('other' + '.json')</script>",
        }
    )
    studio.agent()

    report = studio.render({home: [Side.ARCHIVED], other: []})

    assert (report.loaded, report.screenshots, report.trouble) == (2, 1, "")
    noted = {
        (each.url, each.page) for each in misses_of(studio.store.on_disk(studio.result)) if each.is_requisite
    }
    assert noted == {
        *((site.url(path), home) for path in ("/lazy.png", "/frame", "/built.json", "/escaped.png")),
        (site.url("/other.json"), other),
    }
    assert (site.requests, bystander.reached) == ([], [])
    sizes = [studio.picture(home, Side.ARCHIVED, view).size for view in View]
    assert sizes == [(1280, 800), (1280, 8000), (640, 400), (640, 4000)]
    assert is_near(studio.picture(home, Side.ARCHIVED, View.FULL).getpixel((600, 7900)), (0, 0, 255))
    assert studio.page(other).archived is None


def test_code_that_a_rendered_page_makes_sees_the_original_address(studio, site):
    home = site.url("/")
    studio.archive({home: """<script>eval("fetch('/from-' + location.port)")</script>"""})
    studio.agent()

    studio.render({home: []})

    assert [each.url for each in misses_of(studio.store.on_disk(studio.result))] == [
        f"{home}from-{site.port}"
    ]


@pytest.mark.whole_chromium
def test_a_live_page_is_fetched_as_a_crawl_would_and_compared(studio, site, bystander):
    with Site("127.0.0.2") as unlisted, Proxy(site, unlisted) as proxy:
        same, changed, barred = site.url("/"), site.url("/changed"), site.url("/robots/page")
        refused = ["/robots/a.png", "/owners/a.png", "/banned/a.png", "/excluded.png"]
        images = "".join(f"<img hidden src={url}>" for url in [*refused, "/detour", unlisted.url("/a.png")])
        script = "<script>fetch('/form', {method: 'POST'}); navigator.sendBeacon('/count')</script>"
        site.file("/robots.txt", "User-agent: *\nDisallow: /robots/")
        site.redirect("/", "/home")
        site.page(
            "/home", body=f"<link rel=stylesheet href=s.css><div></div>{images}{script}{bystander.script}"
        )
        style = gzip.compress(b"div {height: 400px; background: lime}")
        site.file("/s.css", style, headers={"Content-Encoding": "gzip"})
        site.redirect("/detour", "/owners/b.png")
        site.page("/changed", body=block("lime", 200) + block("white", 800) + block("red", 600))
        pages = dict.fromkeys([same, changed, barred], "<!doctype html>" + block("lime"))
        studio.archive(pages)
        studio.agent(bans=["127.0.0.1/banned/*"], proxy=proxy.url(""))

        report = studio.render(
            dict.fromkeys(pages, BOTH),
            exclusions=["127.0.0.1/owners/*"],
            settings=[Setting("politeness", "none"), Setting("exclude", r".*/excluded\.png")],
            identity=Identity(institution="The Library"),
        )

    assert (report.loaded, report.screenshots) == (3, 5)
    assert set(site.requested_paths) == {"/robots.txt", "/", "/home", "/s.css", "/detour", "/changed"}
    assert len(proxy.requests) == len(site.requests)
    assert all("The Library" in headers["User-Agent"] for _, headers in site.requests)
    assert (unlisted.requests, bystander.reached) == ([], [])
    assert is_near(studio.picture(same, Side.LIVE, View.WINDOW).getpixel((600, 200)), (0, 255, 0))
    assert studio.page(same).likeness == 100
    assert 10 < studio.page(changed).likeness < 30
    assert (studio.page(barred).live.sizes, studio.page(barred).likeness) == ([], None)
    assert "robots.txt" in studio.page(barred).live.remark


def test_a_greedy_page_costs_only_itself_and_a_stopped_job_leaves_no_process(studio, site):
    greedy, plain = site.url("/greedy"), site.url("/plain")
    hoard = "<script>all = Array.from({length: 12}, () => new Uint8Array(1e8).fill(1)); for (;;);</script>"
    studio.archive({greedy: hoard, plain: block("lime")})
    studio.agent(browser_memory="900 MB")

    report = studio.render({greedy: [Side.ARCHIVED], plain: [Side.ARCHIVED]})

    assert (report.loaded, report.screenshots) == (1, 1)
    assert "browser_memory" in studio.page(greedy).archived.remark

    before, key, plan = set(psutil.Process().children(recursive=True)), uuid4(), studio.plan({plain: BOTH})
    gate = site.gate("/plain")
    studio.renders.start(key, plan)
    assert gate.reached.wait(120)
    family = set(psutil.Process().children(recursive=True)) - before
    words = " ".join(map(command_line, family))
    profile = Path(re.search(r"--user-data-dir=(\S+)", words)[1])
    with pytest.raises(Busy):
        studio.renders.start(uuid4(), plan)
    studio.renders.stop(key)

    assert len(family) > 3
    eventually(lambda: not any(map(alive, family)))
    assert profile.parent.name.startswith("hvy-")
    eventually(lambda: not profile.parent.exists())
    with pytest.raises(NotFound):
        studio.renders.get(key)
    assert studio.page(plain).live is None


def test_a_job_waits_for_replay_and_ends_if_the_browser_does_not_start(studio):
    url = "http://site.test/"
    studio.archive({url: "A page"})
    studio.agent()
    working, studio.replay = studio.replay, f"http://127.0.0.1:{closed_port()}"
    key = uuid4()

    studio.renders.start(key, studio.plan({url: []}))

    assert "cannot reach replay" in eventually(lambda: studio.renders.get(key).waiting)
    studio.renders.stop(key)

    studio.replay, studio.renders.installed = working, find_browser("false")
    report = studio.render({url: []})
    assert report.loaded == 0
    assert "does not start" in report.trouble


@pytest.mark.parametrize(("setting", "words"), [("off", "is off"), ("/no/such/chromium", "cannot be run")])
def test_an_agent_says_why_it_has_no_browser(setting, words):
    found = find_browser(setting)

    assert not found.program
    assert words in found.trouble


def test_an_agent_without_chromium_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))

    # In a thread, as in the agent: this one may be running another test's Playwright.
    with ThreadPoolExecutor() as pool:
        assert "playwright install chromium" in pool.submit(find_browser, "auto").result().trouble
