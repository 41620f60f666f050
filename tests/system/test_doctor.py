from typer.testing import CliRunner

from core_server.settings import CoreSettings
from harvestry.cli import app
from harvestry.doctor.database import port_of_agent
from tests.harvestry.doctor.patients import doctor
from tests.ports import free_ports
from tests.system.services import HARVESTRY, Command
from tests.waiting import eventually


def test_an_installation_is_sound_while_it_runs_and_is_told_how_to_start_when_it_does_not(tmp_path):
    data, port = tmp_path / "data", free_ports()
    up = Command([*HARVESTRY, "up", "--data", data, "--port", str(port)], tmp_path / "log")
    try:
        up.wait_for(f"127.0.0.1:{port}")
        eventually(lambda: port_of_agent(CoreSettings.load(data / "core.toml"), "local-1"))
        report = doctor("--data", data)
    finally:
        up.kill()

    assert report.status == 0, report.findings
    for subject in ("core", "store", "agent local-1"):
        report.said("ok", subject, "takes the credentials")
        report.said("ok", subject, "clock agrees")
    stopped = CliRunner().invoke(app, ["doctor", "--data", str(data), "--timeout=60"])
    assert stopped.exit_code == 1 and "3 problems" in stopped.stdout, stopped.stdout
    assert f"Fix: Start it with `harvestry up --data {data} --port {port}`." in stopped.stdout
