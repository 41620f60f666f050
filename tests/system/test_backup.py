"""Backups of running services, and what follows a restore."""

import re
import stat
import subprocess

import pytest

from tests.curator import Curator, text_of
from tests.ports import free_ports
from tests.sites import Site
from tests.system.services import HARVESTRY
from tests.waiting import eventually


@pytest.fixture
def harvestry(tmp_path):
    def run(*arguments):
        done = subprocess.run(
            [*HARVESTRY, *map(str, arguments)], capture_output=True, text=True, cwd=tmp_path
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_a_backup_under_load_restores_to_a_working_system_that_passes_an_audit(
    background, harvestry, site, tmp_path
):
    def up(data):
        command = background(
            *HARVESTRY, "up", "--data", data, "--port", port, "--allow-network", "127.0.0.0/8"
        )
        command.wait_for("is running at")
        return command, Curator(f"http://127.0.0.1:{port}")

    port = free_ports()
    old, curator = up("old")
    done = curator.start_harvest(site.url())
    curator.wait_for(done, "Harvested")
    with Site() as other:
        other.file("/", b"<p>Another site", content_type="text/html")
        site.hold_at("/5")
        running = curator.start_harvest(site.url("/1"), scope="host")
        site.wait_until_held()
        backup = background(*HARVESTRY, "backup", "safe", "--data", "old")
        curator.start_harvest(other.url())
        assert backup.process.wait(90) == 0, backup.output
        old.kill()
        site.held.open()

        said = harvestry("restore", "safe", "--data", "new")

        assert "are held" in said and "erasures" in said
        assert stat.S_IMODE((tmp_path / "new/core.toml").stat().st_mode) == 0o600
        with (tmp_path / "new/core.toml").open("r+") as settings:
            rest = settings.read()
            settings.seek(0)
            # Or the new agent would wait this long for the old one's name.
            settings.write(f"silent_seconds = 5\n{rest}")
        _, curator = up("new")
        assert curator.captures(done) == site.expected
        curator.press("/harvests/bulk", action="release", selected=running)
        curator.wait_for(running, "Harvested")
        assert curator.captures(running) == site.expected
        eventually(lambda: list((tmp_path / "new/store/catalogues").glob("*.sqlite"))[1:])
        assert "primary" in harvestry("audit", "--data", "new", "--port", port)


def test_a_paused_job_from_after_the_backup_is_delivered_and_adopted(services, harvestry, site, tmp_path):
    services.start("core", "store", "one")
    curator = services.curator()
    harvestry("backup", "safe", "--config", "core.toml")
    lost = site.held_harvest(curator)
    curator.press(f"/harvests/{lost}/pause")
    curator.wait_for(lost, "Paused")
    services.kill("core")
    for path in tmp_path.glob("core/core.sqlite*"):
        path.unlink()

    harvestry("restore", "safe", "--config", "core.toml")
    services.start("core")

    curator = services.curator()
    curator.wait_to_see("/tray/notifications", "can be adopted")
    result = re.search(r"The result (\S+) can be adopted", text_of(curator.get("/tray/notifications")))[1]
    eventually(lambda: "no record of" not in text_of(curator.get("/agents")))
    harvestry("import", "--result", result, "--config", "core.toml")
    curator.wait_for(1, "Harvested")
    assert [url for url, _ in curator.captures(1)] == [site.url(f"/{page or ''}") for page in range(5)]
    curator.wait_to_see("/harvests/1", "may have cut its crawl short")
    curator.wait_to_see("/harvests/1", "Investigate")
