"""`harvestry up`, and the commands that run one service."""

import re
import socket
import stat
import subprocess
import tomllib
from pathlib import Path

import pytest
import requests

from core_server.settings import CoreSettings
from digital_asset_store.settings import StoreSettings
from harvest_agent.settings import AgentSettings
from tests.curator import Curator
from tests.ports import accepts, free_ports
from tests.processes import alive
from tests.system.services import HARVESTRY
from tests.waiting import eventually

pytestmark = pytest.mark.cold

CONF = Path(__file__).parents[2] / "conf"


def refusal(*arguments, cwd):
    done = subprocess.run([*HARVESTRY, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)
    assert (done.returncode, done.stdout) == (1, "")
    [line] = done.stderr.splitlines()
    return line


def test_the_first_run_prints_a_password_and_control_c_stops_everything_for_later(background, site, tmp_path):
    port = free_ports()
    command = [*HARVESTRY, "up", "--data", "data", "--port", port, "--allow-network", "127.0.0.0/8"]
    up = background(*command, password=None)
    up.wait_for("is running at")
    password = re.search(r"The password for admin is (\S+)", up.output)[1]
    curator = Curator(f"http://127.0.0.1:{port}", password=password)
    for each in range(port, port + 4):
        eventually(lambda: accepts(each))  # noqa: B023
        assert requests.get(f"http://127.0.0.1:{each}/health").text.strip() == "ok"
    assert stat.S_IMODE((tmp_path / "data/core.toml").stat().st_mode) == 0o600
    harvest = site.held_harvest(curator)
    family = up.family()

    assert up.press_control_c() == 0

    assert not any(map(alive, family))
    assert len(up.output.splitlines()) == 4, up.output
    site.held.open()
    again = background(*command, password=None)
    again.wait_for("is running at")
    assert "password" not in again.output
    curator.wait_for(harvest, "Harvested")
    assert curator.captures(harvest) == site.expected


def test_a_service_that_dies_is_started_again_and_all_end_with_their_supervisor(background):
    port = free_ports()
    up = background(*HARVESTRY, "up", "--port", port)
    up.wait_for("is running at")
    store = next(
        each for each in up.family() if any(c.laddr.port == port + 2 for c in each.net_connections())
    )

    store.kill()

    up.wait_for("The store was killed by signal 9")
    eventually(lambda: accepts(port + 2))
    family = up.family()
    up.process.kill()
    background(*HARVESTRY, "up", "--port", port).wait_for("is running at")
    eventually(lambda: not any(map(alive, family)))


def test_a_second_up_on_one_folder_is_refused_and_a_lost_password_can_be_reset(background, tmp_path):
    port = free_ports()
    background(*HARVESTRY, "up", "--port", port).wait_for("is running at")
    before = Curator(f"http://127.0.0.1:{port}")

    assert "already running" in refusal("up", "--port", free_ports(), cwd=tmp_path)
    reset = background(*HARVESTRY, "reset-password", password=None)

    assert reset.process.wait() == 0
    after = Curator(before.url, password=re.search(r"admin is (\S+)", reset.output)[1])
    assert after.get("/").url.endswith("/")
    assert before.get("/").url.endswith("/login")


@pytest.mark.parametrize("offset", range(4))
def test_a_taken_port_is_named_in_one_line(tmp_path, offset):
    port = free_ports()
    with socket.create_server(("127.0.0.1", port + offset)):
        assert f"port {port + offset} of 127.0.0.1" in refusal("up", "--port", port, cwd=tmp_path)


def test_a_bad_network_is_named_in_one_line(tmp_path):
    assert "'10.0.0/33'" in refusal("up", "--allow-network", "10.0.0/33", cwd=tmp_path)


@pytest.mark.parametrize(
    ("service", "change", "words"),
    [
        ("core", {"prot": 80}, "no setting called prot. Check that this is the core's file"),
        ("core", {"database": "postgres"}, "The setting database must be a URL"),
        ("core", {"store_secret": "short"}, "store_secret"),
        ("core", {"format": 2}, "Upgrade Harvestry"),
        ("store", {"archive": {"adapter": "tape"}}, "archive.adapter cannot be 'tape'"),
        ("store", {"min_free": "1,5 GB"}, "min_free"),
        ("store", {"tls_certificate": "absent.pem"}, "absent.pem"),
        ("one", {"port": "eighty"}, "HARVESTRY_AGENT_PORT"),
        ("one", {"host": "0.0.0.0"}, "public_url"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(services, service, change, words):
    services.settings[service] |= change
    assert words in refusal(*services.command_for(service)[len(HARVESTRY) :], cwd=services.folder)


@pytest.mark.parametrize("service", ["core", "store", "one"])
def test_each_service_stops_cleanly_on_control_c(services, service):
    services.start(service)
    command = services.running[service]
    eventually(lambda: service == "one" or len(command.family()) > 1)  # a starter, and its child
    family = command.family()

    assert command.press_control_c() == 0

    assert not any(map(alive, family))
    assert "Traceback" not in command.output


@pytest.mark.parametrize(
    ("name", "settings"), [("core", CoreSettings), ("store", StoreSettings), ("agent", AgentSettings)]
)
def test_the_example_settings_show_every_setting_and_load(name, settings, tmp_path):
    example = (CONF / f"{name}.toml").read_text()
    in_full = re.sub(r"(?m)^#(\w+ = |\[)", r"\1", example).replace('= ""', f'= "{"x" * 24}"')
    (tmp_path / "settings.toml").write_text(in_full)

    assert settings.load(tmp_path / "settings.toml").folder == tmp_path / name
    assert set(settings.model_fields) <= set(tomllib.loads(in_full))
