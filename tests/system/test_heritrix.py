"""Real Heritrix, started by a real agent, from a profile and from NetarchiveSuite's own template."""

import random
import re
import time
from contextlib import suppress

import psutil
import pytest
import requests
from selectolax.lexbor import LexborHTMLParser

from harvest_agent.heritrix.harvester import HeritrixHarvester
from tests.curator import text_of
from tests.metered_site import MeteredSite
from tests.processes import alive
from tests.waiting import eventually

ALWAYS = {"days": range(7), "starts": "00:00", "ends": "24:00"}
PATIENCE = 400
PHOTO = random.Random(3).randbytes(40_000)
FILM_BYTES = 6 * 10**6


@pytest.fixture
def site():
    """A chain of pages, so that a gate holds the crawl at a known point. A film ends it."""
    with MeteredSite() as serving:
        serving.page("/", links=["/1"], images=["/photo.jpg"], body="<h1>The parish</h1>")
        for number in (1, 2, 3):
            serving.page(f"/{number}", links=[f"/{number + 1}"])
        serving.page("/4", links=["/film.bin"])
        serving.file("/photo.jpg", PHOTO)
        serving.blob("/film.bin", FILM_BYTES)
        yield serving


def jvm_of(services):
    for process in services.running["one"].family():
        with suppress(psutil.Error):
            if process.name() == "java":
                return process
    raise AssertionError("Heritrix is not running.")


def use_heritrix(curator, template):
    if template:
        upload = {"file": (template.name, template.read_bytes())}
        added = curator.http.post(
            f"{curator.url}/profiles/crawler-beans/new", {"token": curator.token}, files=upload
        )
        assert "checked and saved" in text_of(added)
        curator.press("/profiles/crawler-beans/1/assign", profile_id=default_profile(curator))
    else:
        path = f"/profiles/{default_profile(curator)}/edit"
        curator.press(path, **curator.form_on(path) | {"harvester": "heritrix"})


def default_profile(curator):
    rows = LexborHTMLParser(curator.get("/profiles").text).css("main tbody tr")
    (row,) = [each for each in rows if "default" in each.text().lower()]
    return int(re.search(r'href="/profiles/(\d+)', row.html)[1])


def replayed(services, curator, harvest, url):
    frame = LexborHTMLParser(curator.get(f"/harvests/{harvest}/replay").text).css_first("iframe")
    grant = re.search(r"/grant/[^/]+", frame.attributes["src"])[0]
    return requests.get(f"{services.urls['replay']}{grant}/2id_/{url}").content


@pytest.mark.timeout(1500)
@pytest.mark.parametrize("source", ["profile", "template"])
def test_a_harvest_outlasts_a_pause_a_new_bandwidth_and_kills_and_then_replays(
    heritrix, samples, services, site, source
):
    template = samples / "nas/default_orderxml.xml" if source == "template" else None
    gates = [site.gate(f"/{number}") for number in (2, 3, 4)]
    services.start("core", "store", "one")
    curator = services.curator()
    use_heritrix(curator, template)
    harvest = curator.start_harvest(site.url())

    assert gates[0].reached.wait(PATIENCE), curator.situation(harvest)
    jvm = jvm_of(services)
    assert {
        each.laddr.ip.removeprefix("::ffff:") for each in jvm.net_connections() if each.status == "LISTEN"
    } == {"127.0.0.1"}
    (login,) = services.folder.glob("one/jobs/*/out/state/heritrix/engine/login")
    assert login.read_text().partition(":")[2] not in " ".join(jvm.cmdline())
    curator.press(f"/harvests/{harvest}/pause")
    curator.wait_for(harvest, "Paused", PATIENCE)
    eventually(lambda: not alive(jvm))
    gates[0].open()
    assert "/3" not in site.requested_paths
    curator.press(f"/harvests/{harvest}/resume")

    # The agent and the harvest's process are killed, and nobody tells Heritrix.
    assert gates[1].reached.wait(PATIENCE), curator.situation(harvest)
    jvm, agent = jvm_of(services), services.running["one"]
    (process,) = services.harvest_processes("one")
    agent.process.kill()
    process.kill()
    eventually(lambda: not alive(jvm))
    (torn,) = services.folder.glob("one/jobs/*/out/state/heritrix/*/written/warcs/*.open")
    with torn.open("ab") as file:
        file.write(torn.read_bytes()[:100])
    gates[1].open()
    services.start("one")

    assert gates[2].reached.wait(PATIENCE), curator.situation(harvest)
    if not template:
        jvm_of(services).kill()
    curator.press("/bandwidth/windows/new", **ALWAYS, limit="30 kB/s")
    (directions,) = services.folder.glob("one/jobs/*/directions.json")
    eventually(lambda: '"bytes_per_second": 30000' in directions.read_text())
    # The crawl follows its directions before each report.
    told = time.time()
    eventually(lambda: directions.with_name("progress.json").stat().st_mtime > told + 1)
    gates[2].open()
    eventually(lambda: site.sent, seconds=PATIENCE)
    curator.wait_for(harvest, "as fast as its share of the bandwidth allows", PATIENCE)
    # Socket buffers take the rest. Unhindered, the whole film would have gone at once.
    assert sum(size for _, size in site.sent) < 30_000 * (time.time() - site.sent[0][0]) + FILM_BYTES * 0.8
    watch = HeritrixHarvester().watch(directions.with_name("out"))
    (film,) = eventually(lambda: [each for each in watch.activity().fetching if "film" in each.url])
    assert film.bytes < 30_000 * (time.time() - site.sent[0][0]) + 100_000
    curator.press("/bandwidth/windows/1", **ALWAYS, limit="5 MB/s")
    curator.wait_for(harvest, "Harvested", PATIENCE)

    captures = dict(curator.captures(harvest))
    assert set(captures) == {site.url(x) for x in ("/", "/1", "/2", "/3", "/4", "/photo.jpg", "/film.bin")}
    assert len(captures[site.url("/film.bin")]) == FILM_BYTES
    assert site.requested_paths.count("/1") == 1
    assert all("heritrix/3." in headers["User-Agent"] for path, headers in site.requests if path == "/1")
    files = curator.files(harvest)
    assert (b"calendar_scheduler" in files["reports/crawler-beans.cxml"]) == bool(template)
    assert {"logs/crawl.log", "reports/hosts-report.txt", "reports/heritrix-crawl-report.txt"} <= set(files)
    assert b"<h1>The parish</h1>" in replayed(services, curator, harvest, site.url())
    assert replayed(services, curator, harvest, site.url("/photo.jpg")) == PHOTO

    if template:
        again = int(curator.press("/targets/1/harvest").url.rpartition("/")[2])
        curator.wait_for(again, "Harvested", PATIENCE)
        assert f"not stored again: held by harvest no. {harvest}" in text_of(
            curator.get(f"/harvests/{again}")
        )
        assert replayed(services, curator, again, site.url("/photo.jpg")) == PHOTO


def test_an_agent_without_heritrix_says_so_and_its_harvest_waits(services, site, tmp_path):
    services.settings["one"]["heritrix_home"] = tmp_path / "nowhere"
    services.start("core", "store", "one")
    curator = services.curator()
    curator.wait_to_see("/agents", "In touch")
    use_heritrix(curator, None)

    curator.wait_for(curator.start_harvest(site.url()), "harvestry heritrix install")

    assert "holds no Heritrix" in text_of(curator.get("/agents/1"))
