"""Screenshots through the three services, from the harvest form and from the command."""

import re

import psutil
import requests
from selectolax.lexbor import LexborHTMLParser

from tests.curator import text_of
from tests.ports import free_ports
from tests.processes import alive
from tests.sites import Site
from tests.system.services import HARVESTRY
from tests.waiting import eventually

PAGE = """<h1>Parish news</h1><div style="height: 300px; background: teal"></div>
<script>const name = ["pho", "to", 7].join("");
document.write(`<img src="/${name}.svg" width=600 height=300>`)</script>"""
PHOTO = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 1"><rect width="2" height="1" fill="red"/></svg>'
)


def parish():
    site = Site()
    site.page("/", body=PAGE, links=["/about"])
    site.page("/about", body="<h1>About</h1><script>fetch(['/da', 'ta', 3].join(''))</script>")
    site.file("/photo7.svg", PHOTO)
    return site


def pictures_on(response):
    return [image.attributes["src"] for image in LexborHTMLParser(response.text).css("#screenshots img")]


def test_a_reviewer_gets_the_seeds_pictures_and_asks_for_more(services, agents_browse):
    def shown(words, path="screenshots", **query):
        return curator.wait_to_see(f"/harvests/{harvest}/{path}", words, seconds=180, **query)

    services.start("core", "store", "one")
    curator = services.curator()
    with parish() as site:
        harvest = curator.start_harvest(site.url())
        curator.wait_to_see(f"/harvests/{harvest}", "loaded 2 of 2 pages", seconds=180)

        listed = shown("% alike")
        assert 40 < int(re.search(r"(\d+)% alike", text_of(listed))[1]) < 75
        live, _ = pictures_on(listed)
        picture = curator.get(live)
        assert (picture.headers["Content-Type"], picture.content[:3]) == ("image/jpeg", b"\xff\xd8\xff")
        assert picture.headers["X-Content-Type-Options"] == "nosniff"
        assert requests.get(curator.url + live, allow_redirects=False).status_code == 303
        shown(site.url("/photo7.svg"), "review", url=site.url())
        shown(site.url("/data3"), "review", url=site.url("/about"))
        assert "/data3" not in site.requested_paths

        refused = curator.post(f"/harvests/{harvest}/screenshots", result=1, url=site.url("/never"))
        assert (refused.status_code, "/never" in site.requested_paths) == (409, False)

        # The agent is killed in the midst of it. Its browser ends too, and the work is done again.
        gate, about = site.gate("/about"), site.url("/about")
        curator.press(
            f"/harvests/{harvest}/screenshots", result=1, url=about, tool="review", view="screenshots"
        )
        assert gate.reached.wait(120)
        family = services.running["one"].family()
        assert any("chrom" in name_of(each) for each in family)
        services.running["one"].process.kill()
        eventually(lambda: not any(map(alive, family)))
        gate.open()
        services.start("one")
        assert len(pictures_on(shown("100% alike", "review", url=about, view="screenshots"))) == 2

        asked = len(site.requests)
        curator.press(f"/harvests/{harvest}/repair/prune", result=1, url=about)
        curator.press(f"/harvests/{harvest}/repair/apply", result=1, note="Less")
        derived = shown("% alike", result=2)
        assert curator.get(pictures_on(derived)[0]).content == picture.content
        assert len(site.requests) == asked


def name_of(process):
    try:
        return process.name()
    except psutil.Error:
        return ""


def test_with_no_browser_the_screen_says_how_to_turn_them_on(services):
    services.start("core", "store", "one")
    curator = services.curator()
    with parish() as site:
        harvest = curator.start_harvest(site.url())
        curator.wait_to_see(f"/harvests/{harvest}", "No agent has a browser")

    screen = text_of(curator.get(f"/harvests/{harvest}/review", params={"view": "screenshots"}))
    assert "one: Its setting browser is off." in screen
    assert "pip install 'harvestry[browser]'" in screen
    assert "Take screenshots" not in screen


def test_the_command_renders_only_when_a_setting_asks(background, agents_browse, tmp_path):
    options = ["--port", free_ports(), "--set", "politeness=none"]
    with parish() as site:
        assert background(*HARVESTRY, "harvest", site.url(), *options).process.wait(120) == 0
        assert site.requested_paths.count("/") == 1
        assert not list(tmp_path.rglob("*.archived"))

        asking = background(*HARVESTRY, "harvest", site.url(), *options, "--set", "render=yes")
        assert asking.process.wait(180) == 0

    assert "/photo7.svg" in site.requested_paths
    assert sorted(each.suffix for each in tmp_path.rglob("screenshots/*/*")) == [".archived", ".live"]
