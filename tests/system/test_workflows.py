import os
import subprocess
import sys
from pathlib import Path

from tests.curator import text_of
from tests.sites import Site

EXAMPLE = Path(__file__).parents[2] / "examples/checksum_robot.py"


def test_a_harvest_reaches_the_archive_unattended_once_an_outside_robot_has_passed_it(services):
    services.start("core", "store", "one")
    curator, add = services.curator(), "/workflows/1/new-step?doer="
    curator.press("/workflows/new", name="unattended")
    curator.press(add + "outside", name="checksums", before_archiving="y")
    curator.press(add + "robot", name="seeds-captured", before_archiving="y")
    for name in ("auto-endorse", "auto-archive"):
        curator.press(add + "built-in", name=name)
    curator.press("/workflows/1/edit", is_default="y")
    token = text_of(curator.press("/account/tokens", name="Example"), "#made")

    with Site() as site:
        site.page("/", links=[f"/{number}" for number in range(12)])
        for number in range(12):
            site.page(f"/{number}", body=f"Page {number}. " * 200)
        harvest = curator.start_harvest(site.url())
        curator.wait_to_see(f"/harvests/{harvest}", "Check Completed", "#steps")
    curator.wait_for(harvest, "Archiving waits for the step “checksums”")
    assert not list(services.folder.glob("archive/*/bagit.txt"))
    subprocess.run(
        [sys.executable, EXAMPLE, services.urls["core"], "admin"],
        env=os.environ | {"HARVESTRY_TOKEN": token},
        check=True,
        timeout=120,
    )

    curator.wait_for(harvest, "Archived")
    assert "admin (Example) Reported the step “checksums” of result 1 as completed" in curator.history(
        harvest
    )
    assert len(list(services.folder.glob("archive/*/bagit.txt"))) == 1
