"""Owners' wishes, from the pages to the requests that a site receives."""

import os

import requests

from tests.curator import text_of
from tests.people import submit
from tests.sites import Site
from tests.waiting import eventually

# A harvester of another make. It fetches its seed until the lists forbid that or it is told to stop.
PLUG_IN = """
import time
from urllib.request import ProxyHandler, build_opener

from harvest_agent.harvester import Ending, Outcome, Progress, Wish
from harvestry_common.rulebook import Rulebook


class Heedful:
    def refusal(self, crawl, control):
        directions = control.directions()
        rulebook = Rulebook(directions.restrictions, (*crawl.exclusions, *directions.exclusions))
        return rulebook.refusal(crawl.seeds[0])

    def harvest(self, crawl, folder, control):
        opener, done = build_opener(ProxyHandler({})), 0
        opener.addheaders = [("User-Agent", crawl.identity.user_agent("Other/1"))]
        while control.wish() is Wish.RUN:
            if refusal := self.refusal(crawl, control):
                return Outcome(ending=Ending.FINISHED, progress=Progress(), explanation=refusal.cause)
            opener.open(crawl.seeds[0]).close()
            done += 1
            control.report(Progress(done=done))
            time.sleep(0.1)
        return Outcome(ending=Ending.STOPPED, progress=Progress(), explanation="Stopped.")


class Heedless(Heedful):
    def refusal(self, crawl, control):
        return None
"""


def left_out_by(curator, harvest):
    lines = curator.files(harvest)["logs/left-out.log"].decode().splitlines()
    return {line.split("\t")[0]: line.split("\t")[-1] for line in lines}


def test_each_list_and_a_new_exclusion_reach_a_running_harvest_and_outlast_the_core(services):
    services.start("core", "store", "one")
    curator = services.curator()
    with Site() as site, Site() as other:
        stalled = ["/banned/1", "/trap/1", "/excluded/1"]
        site.page("/", links=[*stalled, "/held"])
        site.page("/held", links=["/banned/2", "/trap/2", "/excluded/2", "/last"], images=[other.url("/a")])
        site.page("/last")
        gates = {path: site.gate(path) for path in (*stalled, "/held")}
        # Nothing but a change to the lists ends these downloads, and so lets the crawl move on.
        harvest = curator.start_harvest(site.url(), host_connections=1, timeout=3600)
        here = f"127.0.0.1:{site.port}"

        assert gates["/banned/1"].reached.wait(90)
        curator.press("/restrictions/new", patterns=f"{here}/banned\n127.0.0.1:{other.port}", reason="Asked")
        assert gates["/trap/1"].reached.wait(60)
        curator.press("/restrictions/traps/new", name="Ours", lines=".*/trap/.*", active="y")
        assert gates["/excluded/1"].reached.wait(60)
        curator.press("/permissions/1/exclusions/new", pattern=f"{here}/excluded")
        assert gates["/held"].reached.wait(60)

        services.kill("core")
        services.kill("one")
        gates["/held"].open()
        services.start("one")
        eventually(lambda: "/last" in site.requested_paths)
        services.start("core")
        curator.wait_for(harvest, "Harvested")

        assert not [path for path in site.requested_paths if path.endswith("/2")]
        assert other.requests == []
        assert [url for url, _ in curator.captures(harvest)] == [
            site.url(it) for it in ("/", "/held", "/last")
        ]
        reasons = left_out_by(curator, harvest)
        assert reasons[other.url("/a")].endswith("which is on the do-not-harvest list (Asked)")
        for folder, rule in (("banned", "do_not_harvest"), ("trap", "trap_list"), ("excluded", "permission")):
            assert {reasons[site.url(f"/{folder}/{number}")].split(":")[0] for number in (1, 2)} == {rule}
        assert f"From now on it leaves out {here}/excluded" in curator.history(harvest)


def test_a_site_is_told_who_harvests_it_and_can_have_the_harvest_slowed_and_checks_kept_away(services):
    services.start("core", "store", "one")
    curator = services.curator()
    texts = {"name": "Te Puna Mātauranga", "purpose": "Legal deposit", "owners_contact": "Ring Ana"}
    assert submit(curator, "/agencies/1/edit", **texts).ok
    with Site() as site, Site() as other:
        for number in range(1000):
            site.page(f"/{number}", links=[f"/{number + 1}"])
            site.delay(f"/{number}", 0.2)
        harvest = curator.start_harvest(site.url("/0"))
        agent = eventually(lambda: site.requests)[0][1]["User-Agent"]

        assert "; Te Puna Matauranga; +http" in agent
        page = text_of(requests.get(agent.partition("+")[2].rstrip(")"), timeout=60))
        assert all(text in page for text in texts.values())

        curator.press("/restrictions/slow-downs/new", patterns="127.0.0.1", reason="Asked", seconds="600")
        curator.wait_for(harvest, "127.0.0.1 is on the slow-down list")

        curator.press("/restrictions/slow-downs/remove", selected=1)
        site.redirect("/0", other.url())
        curator.press("/restrictions/new", patterns=f"127.0.0.1:{other.port}", reason="Has opted out")
        curator.press("/targets/1/check")
        curator.wait_to_see("/targets/1/check", "do-not-harvest list (Has opted out)")
        assert other.requests == []


def test_another_harvester_is_given_the_lists_and_is_stopped_if_it_ignores_them(
    services, site, tmp_path, monkeypatch
):
    record = tmp_path / "plug-in" / "other_make-1.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: other-make\nVersion: 1\n")
    (record / "entry_points.txt").write_text(
        "[harvestry.harvesters]\nheedful = other_make:Heedful\nheedless = other_make:Heedless\n"
    )
    (record.parent / "other_make.py").write_text(PLUG_IN)
    monkeypatch.setenv("PYTHONPATH", str(record.parent), prepend=os.pathsep)
    services.start("core", "store", "one")
    curator = services.curator()
    curator.wait_for(curator.start_harvest(site.url("/11"), scope="page"), "Harvested")

    def harvest_with(harvester):
        assert submit(curator, "/targets/1/profile", harvester=harvester).ok
        return int(curator.press("/targets/1/harvest").url.rpartition("/")[2])

    curator.wait_for(harvest_with("heedless"), "without asking for the do-not-harvest and slow-down lists")

    site.requests.clear()
    harvest = harvest_with("heedful")
    assert "Other/1; Library; +http" in eventually(lambda: site.requests)[0][1]["User-Agent"]
    curator.press("/restrictions/new", patterns="127.0.0.1", reason="Asked")
    curator.wait_for(harvest, "is on the do-not-harvest list (Asked)")
