"""The short version of scripts/soak."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import program


@pytest.mark.timeout(900)
def test_scheduled_harvests_are_deposited_whole_and_once_while_things_break(tmp_path):
    for name, package in (("nginx", "nginx"), ("ip", "iproute2"), ("pg_lsclusters", "postgresql")):
        program(name, package)
    if subprocess.run([program("unshare", "util-linux"), "--map-root-user", "--net", "true"]).returncode:
        pytest.skip("this system lets no user make a network namespace")
    short = ["--harvests", "8", "--faults", "10", "--longest", "4", "--logs", tmp_path]

    soak = subprocess.run(
        [sys.executable, "-m", "scripts.soak", *short],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )

    assert soak.returncode == 0, soak.stdout + soak.stderr
    assert "8 of 8 harvests" in soak.stdout
    for kind in ("kill", "cut the link", "restart", "fill the disk"):
        assert f"  {kind} on " in soak.stderr
