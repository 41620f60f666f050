"""A bad page costs that page alone, and nothing is left behind."""

import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from harvest_agent.browser import shelf
from harvest_agent.declaring import survey_harvesters
from harvest_agent.harvester import Chromium, Ending, Wish
from harvest_agent.settings import AgentSettings
from tests.harvest_agent.browser.application import BIRDS, rendered
from tests.harvest_agent.builtin.crawling import Harvest, Remote, in_background
from tests.processes import alive
from tests.waiting import eventually

PICTURES = {f"/pictures/{name}.svg" for name in BIRDS}


def with_a_good_page_after(site, code):
    site.script("/", code, links=["/good"])
    site.script("/good", "fetch('/of-' + 'good')")


def started_since(before):
    return [each for each in psutil.Process().children(recursive=True) if each not in before]


def with_argument(processes, wanted):
    found = []
    for each in processes:
        with suppress(psutil.Error):
            if "chrom" in each.name() and wanted(" ".join(each.cmdline())):
                found.append(each)
    return found


def test_a_page_that_hangs_costs_that_page_alone(site, harvest, tmp_path):
    with_a_good_page_after(site, "for (;;);")

    result = harvest(site.url(), browser_page_time=5, browser_windows=1)

    assert result.paths == ["/", "/good", "/of-good"]
    assert rendered(tmp_path)[site.url()] == ("failed", "mount", "Its scripts hung.")
    assert f"Only the plain capture is kept of {site.url()}. Its scripts hung." in result.outcome.explanation


@pytest.mark.whole_chromium
def test_a_page_that_eats_memory_costs_that_page_alone(site, harvest, settings, tmp_path):
    with_a_good_page_after(site, "held = [1, 2, 3, 4, 5].map(n => new Uint8Array(2e8).fill(n)); for (;;);")

    result = harvest(site.url(), browser=replace(settings["browser"], memory=9 * 10**8), browser_windows=1)

    assert result.paths == ["/", "/good", "/of-good"]
    assert "more than 900.0 MB of memory (browser_memory)" in rendered(tmp_path)[site.url()].said


@pytest.mark.parametrize("whole", [False, True], ids=["page", "whole browser"])
@pytest.mark.whole_chromium
def test_a_crash_costs_at_most_its_page(site, settings, tmp_path, whole):
    with_a_good_page_after(site, "fetch('/held').then(() => fetch('/after-' + 'all'))")
    gate, before = site.gate("/held"), started_since([])
    crawl = in_background(tmp_path, site.url(), browser_windows=1, timeout=120, **settings)
    assert gate.reached.wait(90)

    wanted = (lambda line: "--type=" not in line) if whole else (lambda line: "--type=renderer" in line)
    for process in with_argument(started_since(before), wanted):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    if not whole:
        eventually(lambda: rendered(tmp_path))
    gate.open()

    result = crawl.result(120)
    assert "/of-good" in result.paths
    assert ("/after-all" in result.paths) == whole
    assert rendered(tmp_path)[site.url()].said == ("-" if whole else "It crashed in the browser.")
    assert site.repeated == []


def test_without_a_browser_that_starts_the_pages_are_captured_plainly(site, harvest, tmp_path):
    with_a_good_page_after(site, "")

    result = harvest(site.url(), browser=Chromium(program="false"), browser_windows=3)

    assert result.paths == ["/", "/good"]
    assert "and 1 other page. Its browser does not start" in result.outcome.explanation


def test_a_pause_closes_the_browser_and_the_page_is_rendered_afterwards(site, harvest, settings, tmp_path):
    with_a_good_page_after(site, "fetch('/held').then(() => fetch('/after-' + 'all'))")
    gate, before, remote = site.gate("/held"), started_since([]), Remote()
    crawl = in_background(tmp_path, site.url(), control=remote, **settings)
    assert gate.reached.wait(90)
    family = started_since(before)

    remote.wanted = Wish.SUSPEND

    outcome = crawl.result(90).outcome
    assert outcome.ending is Ending.SUSPENDED
    assert outcome.progress.queued > outcome.progress.to_render >= 1
    eventually(lambda: not any(map(alive, family)))
    gate.open()
    assert harvest(site.url()).paths == ["/", "/after-all", "/good", "/held", "/of-good"]


@pytest.mark.whole_chromium
def test_a_killed_crawl_leaves_no_browser_and_continues_where_it_was(site, agents_browse, tmp_path):
    site.birds()
    gate = site.gate("/api/birds/weka")
    command = [sys.executable, "-m", "harvestry", "crawl", site.url(), "--out", str(tmp_path)]
    with subprocess.Popen([*command, "--set=harvester=browser", "--set=politeness=none"]) as crawl:
        assert gate.reached.wait(120)
        family = psutil.Process(crawl.pid).children(recursive=True)
        crawl.kill()
    assert with_argument(family, bool)
    eventually(lambda: not any(map(alive, family)))
    gate.open()

    subprocess.run(command, check=True, timeout=200)

    paths = Harvest(tmp_path).paths
    assert set(paths) >= PICTURES
    assert [path for path in set(paths) if paths.count(path) > 1] == ["/api/query"]
    assert paths.count("/api/query") == len(BIRDS)
    assert [line.stage for line in rendered(tmp_path).values()] == ["rendered"] * 5


def test_what_has_dropped_off_the_shelf_is_fetched_again(site, harvest, monkeypatch):
    monkeypatch.setattr(shelf, "MOST_BYTES", 100)
    with_a_good_page_after(site, "fetch('/of-' + 'first')")

    assert {"/of-first", "/of-good"} <= set(harvest(site.url()).paths)
    assert "/" in site.repeated


def test_the_crawl_keeps_only_a_little_ahead_of_the_browser(site, harvest, monkeypatch):
    monkeypatch.setattr("harvest_agent.browser.run.PAGES_AHEAD", 1)
    for number in range(3):
        site.script(f"/{number}", "fetch(location.pathname + '-data')", links=[f"/{(number + 1) % 3}"])

    result = harvest(site.url("/0"), browser_windows=1)

    assert len(result.paths) == 6
    assert site.requested_paths.index("/0-data") < site.requested_paths.index("/2")


def test_only_an_agent_with_a_browser_declares_the_harvester(agents_browse, monkeypatch):
    basics = {"name": "one", "secret": "s" * 40}
    assert "browser" in survey_harvesters(AgentSettings(**basics))[0]
    monkeypatch.setenv("HARVESTRY_AGENT_BROWSER", "off")

    declared, lacks = survey_harvesters(AgentSettings(**basics))

    assert "browser" not in declared
    assert [each.reason for each in lacks if each.harvester == "browser"] == ["Its setting browser is off."]


def test_the_command_refuses_at_once_without_a_browser(site, tmp_path):
    command = [sys.executable, "-m", "harvestry", "crawl", site.url(), "--out", str(tmp_path)]
    environment = os.environ | {"HARVESTRY_AGENT_BROWSER": "no-such-browser"}

    done = subprocess.run(
        [*command, "--set=harvester=browser"], env=environment, capture_output=True, text=True
    )

    assert (done.returncode, site.requests) == (1, [])
    assert "no-such-browser, cannot be run" in done.stderr
