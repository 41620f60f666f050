"""The administrator's controls and alerts, with real agents."""

import re

from tests.curator import LOOK_SECONDS, text_of
from tests.system.conftest import Library
from tests.waiting import eventually

PLUG_IN = """
from pathlib import Path
from harvest_agent.monitor import MachineState

class FromFile:
    def __init__(self, settings):
        self.path = Path(settings.monitor_options["path"])

    def read(self):
        return MachineState(disk_percent=float(self.path.read_text()))
"""


def test_a_pause_of_all_outlasts_a_restart_and_a_drained_agent_finishes_its_harvest(services, site):
    services.start("core", "store", "one")
    curator = services.curator()
    first = site.held_harvest(curator)

    curator.press("/agents/pause-all", reason="Power work")
    eventually(lambda: not services.harvest_processes("one"))
    site.held.open()
    with Library() as other:
        second = curator.start_harvest(other.url())
        asked = list(site.requested_paths)
        services.kill("core")
        services.start("core", "two")
        curator.wait_to_see("/agents", services.urls["two"])
        assert all("Power work" in curator.situation(each) for each in (first, second))
        assert (site.requested_paths, other.requested_paths) == (asked, [])

        curator.press("/agents/1/drain")
        curator.press("/agents/resume-all")

        for harvest, harvested in ((first, site), (second, other)):
            curator.wait_for(harvest, "Harvested")
            assert curator.captures(harvest) == harvested.expected
    assert "Gave the harvest to the agent two" in curator.history(second)
    curator.wait_to_see("/tray/notifications", "The agent one is empty, and safe to stop")
    highest = "Bytes a second In the last hour, the highest was [1-9]"
    eventually(lambda: re.search(highest, text_of(curator.get("/agents/2"))), every=LOOK_SECONDS)


def test_a_plug_in_monitor_and_a_killed_agent_each_raise_one_alert_and_end_it(
    services, tmp_path, monkeypatch
):
    package = tmp_path / "plug-ins" / "from_file-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: from-file\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[harvestry.monitors]\nfile = from_file:FromFile\n")
    (package.parent / "from_file.py").write_text(PLUG_IN)
    monkeypatch.setenv("PYTHONPATH", str(package.parent), prepend=":")
    monkeypatch.delenv("HARVESTRY_AGENT_MONITOR")
    figure = tmp_path / "figure"
    figure.write_text("85")
    services.settings["one"] |= {"monitor": "file", "monitor_options": {"path": figure}}
    services.settings["core"]["silent_seconds"] = 3
    services.start("core", "one")
    curator = services.curator()
    curator.wait_to_see("/tray/notifications", "Warning: the agent one is running out of disk space")

    curator.press("/parameters", silence_warning_seconds=1, revision=1)
    services.kill("one")
    curator.wait_to_see("/tray/notifications", "Warning: the agent one is silent")
    figure.write_text("50")
    services.start("one")

    curator.wait_to_see("/tray/notifications", "The silence alert for the agent one is over")
    curator.wait_to_see("/tray/notifications", "The disk alert for the agent one is over")
    assert text_of(curator.get("/agents/1/alerts")).count("Disk warning") == 1
