"""Settings files, and what `harvestry doctor` says of them."""

import json

from typer.testing import CliRunner

from harvestry.cli import app
from tests.sites import closed_port
from tests.system.services import _toml

SECRET = "s" * 24


def nowhere():
    return f"http://127.0.0.1:{closed_port()}"


def write_config(folder, service, /, **settings):
    """Every address that is not given leads to a closed port."""
    usual = {
        "core": {"store_secret": SECRET, "store_url": nowhere(), "replay_url": nowhere()},
        "store": {"secret": SECRET, "replay_port": closed_port(), "min_free": 0, "warn_free": 0},
        "agent": {"name": "one", "secret": SECRET, "core_url": nowhere(), "min_free": 0},
    }[service] | {"port": closed_port()}
    path = folder / "settings.toml"
    path.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in (usual | settings).items()))
    path.chmod(0o600)
    return path


class Report:
    def __init__(self, output, status):
        self.findings, self.status = json.loads(output)["findings"], status
        assert status == any(each["level"] == "problem" for each in self.findings)
        assert all(each["remedy"] for each in self.findings if each["level"] != "ok"), output
        assert SECRET not in output

    def said(self, level, subject, *words):
        """Asserts it."""
        lines = [" ".join(each.values()) for each in self.findings if each["subject"] == subject]
        assert any(it.startswith(level) and all(each in it for each in words) for it in lines), self.findings

    def troubles(self, area):
        return [each for each in self.findings if each["area"] == area and each["level"] != "ok"]


def doctor(*arguments, timeout=60):
    result = CliRunner().invoke(app, ["doctor", "--json", f"--timeout={timeout}", *map(str, arguments)])
    assert result.stdout, result.exception
    return Report(result.stdout, result.exit_code)


def examined(folder, service, /, timeout=60, **settings):
    return doctor("--config", write_config(folder, service, **settings), timeout=timeout)
