"""From nothing to separate hosts: issued settings, TLS, nginx under a prefix, and the units' commands."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urljoin

import pytest
import requests
from selectolax.lexbor import LexborHTMLParser

from tests.curator import Curator, text_of
from tests.issuing import Operator
from tests.nginx import needs_nginx, running_nginx, strays
from tests.ports import accepts, free_ports
from tests.system.services import HARVESTRY
from tests.waiting import eventually
from tests.world import address_of
from webapp.pages import ROUTES

UNITS = Path(__file__).parents[2] / "conf" / "systemd"


def command_of(unit, machine):
    """With `machine` standing for the root of its disk."""
    program, *words = shlex.split(
        re.search("(?m)^ExecStart=(.*)", (UNITS / f"{unit}.service").read_text())[1]
    )
    assert program == "/opt/harvestry/bin/harvestry"
    return [*HARVESTRY, *(f"{machine}{word}" if word.startswith("/") else word for word in words)]


class Machines:
    def __init__(self, root, background):
        self.root, self.background, self.running = root, background, {}
        self.hosts = Operator(root / "core/var/lib/harvestry")

    def start(self, name, service):
        """Or restart it, with what has been issued to it."""
        if old := self.running.get(name):
            old.process.terminate()
            assert old.process.wait(60) == 0
        if name != "core":
            shutil.copytree(
                self.hosts.folder(name), self.root / name / "var/lib/harvestry", dirs_exist_ok=True
            )
        self.running[name] = self.background(*command_of(f"harvestry-{service}", self.root / name))

    def wait(self):
        for command in self.running.values():
            command.wait_for("is listening")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_finds_no_fault_in_the_units(tmp_path):
    for unit in UNITS.iterdir():
        text = unit.read_text().replace("/opt/harvestry/bin/harvestry", sys.executable)
        (tmp_path / unit.name).write_text(text.replace("#ReadWritePaths", "ReadWritePaths"))

    done = subprocess.run(["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True)

    assert done.returncode == 0 and "harvestry" not in done.stderr, done.stderr


def test_the_unit_for_one_machine_starts_and_stops_cleanly(background, tmp_path):
    up = background(*command_of("harvestry", tmp_path), "--port", free_ports())
    up.wait_for("is running at")

    up.process.terminate()

    assert up.process.wait(60) == 0


@needs_nginx
def test_a_harvest_outlives_rotations_and_a_revocation_on_issued_hosts_behind_nginx(
    background, site, tmp_path
):
    machines = Machines(tmp_path, background)
    hosts, front, core, store = machines.hosts, free_ports(), free_ports(), free_ports() + 1
    readers, agents = core + 1, store + 1
    public, for_readers = (f"https://127.0.0.1:{port}/harvestry" for port in (front, front + 2))
    hosts(
        "issue",
        "core",
        "--url",
        f"https://localhost:{core}",
        "--public-url",
        public,
        "--readers-url",
        for_readers,
    )
    hosts(
        "issue",
        "store",
        "--url",
        f"https://localhost:{store}",
        "--replay-url",
        f"https://127.0.0.1:{front + 1}",
    )
    settings = hosts.data / "core.toml"
    settings.write_text(
        settings.read_text().replace(f"readers_port = {core + 4}", f"readers_port = {readers}")
    )

    def issue_agent(name, port):
        hosts("issue", "agent", name, "--url", f"https://localhost:{port}")
        with (hosts.folder(name) / "agent.toml").open("a") as file:
            file.write(
                'allow_networks = ["127.0.0.0/8"]\nheartbeat_seconds = 0.3\nmin_free = 0\nbrowser = "off"\n'
            )
        machines.start(name, "agent")

    machines.start("core", "core")
    machines.start("store", "store")
    issue_agent("one", agents)
    authority, pair = hosts.data / "authority.pem", (hosts.data / "core.pem", hosts.data / "core.key")
    upstreams = {"cores": [core], "replay": store - 1, "readers": [readers]}
    with running_nginx(
        tmp_path / "nginx", port=front, tls=pair, authority=authority, prefixed=True, **upstreams
    ):
        machines.wait()
        curator = Curator(public, verify=str(authority))
        harvest = site.held_harvest(curator)

        hosts("rotate", "agent", "one")
        hosts("rotate", "store")
        machines.start("one", "agent")
        machines.start("store", "store")
        machines.wait()
        hosts("rotate", "store")
        eventually(lambda: hosts.listed()["one"] == "in use", every=0.5)

        hosts("revoke", "one", "--reason", "It was stolen")
        assert "was revoked: It was stolen" in curator.situation(harvest)
        assert "Revoked" in text_of(curator.get("/agents"))
        machines.running["one"].wait_for("has revoked them")
        issue_agent("two", agents + 1)
        curator.press(f"/harvests/{harvest}/move")
        site.held.open()
        curator.wait_for(harvest, "Harvested")

        curator.url = public.removesuffix("/harvestry")
        files = LexborHTMLParser(curator.get(f"/harvestry/harvests/{harvest}/files").text).css("#files td a")
        [warc] = [link.attributes["href"] for link in files if link.text().startswith("warcs/")]
        assert curator.get(warc).content[:2] == b"\x1f\x8b"
        eventually(lambda: accepts(store - 1))
        screen = curator.get(f"/harvestry/harvests/{harvest}/review")
        # These pages need a store, so the test of every route cannot see them.
        for route in ROUTES:
            if route.method == "GET" and "/results/{number" in route.path and "/payload" not in route.path:
                assert not strays(curator.get(f"/harvestry{address_of(route)}"), public)
        framed = LexborHTMLParser(screen.text).css_first("iframe").attributes["src"]
        assert framed.startswith(f"https://127.0.0.1:{front + 1}/grant/")
        banner = LexborHTMLParser(requests.get(framed, verify=authority).text)
        inner = urljoin(framed, banner.css_first("iframe").attributes["src"])
        assert inner.startswith(f"https://127.0.0.1:{front + 1}/grant/")
        assert "Next</a>" in requests.get(inner, headers={"Sec-Fetch-Dest": "iframe"}, verify=authority).text
        assert requests.get(for_readers, verify=authority).url == f"{for_readers}/read/"
        assert requests.get(f"{for_readers}/login", verify=authority).status_code == 404
        assert (
            f"{for_readers}/oai<" in requests.get(f"{for_readers}/oai?verb=Identify", verify=authority).text
        )

        (tmp_path / "core/var/backups/harvestry").mkdir(parents=True)
        backup = background(*command_of("harvestry-backup", tmp_path / "core"))
        assert backup.process.wait(180) == 0 and "of the store" in backup.output, backup.output
