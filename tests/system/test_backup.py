"""A backup under load, restored on an empty folder."""

import stat
import subprocess

from tests.curator import Curator
from tests.ports import free_ports
from tests.sites import Site
from tests.system.services import HARVESTRY
from tests.waiting import eventually


def test_a_backup_under_load_restores_to_a_working_system_that_passes_an_audit(background, site, tmp_path):
    def harvestry(*arguments):
        done = subprocess.run(
            [*HARVESTRY, *map(str, arguments)], capture_output=True, text=True, cwd=tmp_path
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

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
