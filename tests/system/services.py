"""The three services as real processes, each with its own settings file and folder."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from core_server.database import Database
from core_server.migrations import migrate
from tests.curator import PASSWORD, Curator
from tests.ports import accepts, free_ports
from tests.processes import alive, command_line
from tests.waiting import eventually
from tests.warm import hear_control_c

HARVESTRY = [sys.executable, "-m", "harvestry"]


def secret_of(name):
    return f"the secret of {name}, for these tests alone"


class Command:
    """A command in the background, with its output in a file."""

    def __init__(self, arguments, log, *, cwd=None, password=PASSWORD):
        self.log = log
        environment = os.environ | ({"HARVESTRY_ADMIN_PASSWORD": password} if password else {})
        with log.open("w") as output:
            self.process = subprocess.Popen(
                list(map(str, arguments)),
                stdout=output,
                stderr=output,
                cwd=cwd,
                env=environment,
                start_new_session=True,
                preexec_fn=hear_control_c,
            )

    @property
    def output(self):
        return self.log.read_text()

    def wait_for(self, words, seconds=90):
        eventually(lambda: words in self.output or self.process.poll() is not None, seconds=seconds)
        assert words in self.output

    def family(self):
        with suppress(psutil.NoSuchProcess):
            if self.process.poll() is None:
                return psutil.Process(self.process.pid).children(recursive=True)
        return []

    def press_control_c(self):
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(60)

    def kill(self):
        """As a power cut would: the process and all that it started."""
        family = self.family()
        self.process.kill()
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self.process.wait()
        eventually(lambda: not any(map(alive, family)))


def content_of(path):
    """Empty if it has gone, as the services replace their files while they run."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, default=str)


@cache
def _empty_tables():
    with TemporaryDirectory() as folder:
        with closing(Database(f"sqlite:///{folder}/new")) as database:
            migrate(database)
        return Path(folder, "new").read_bytes()


def _lay_tables(folder):
    """Spares each new core a second. The tests of `up` and of the hosts start from nothing."""
    if not folder.exists():
        folder.mkdir()
        (folder / "core.sqlite").write_bytes(_empty_tables())


class Services:
    """`core`, `store`, and the agents `one` and `two`. Change `settings` before starting one."""

    def __init__(self, folder, scheme="http"):
        self.folder = folder
        self.running = {}
        first, more = free_ports(), free_ports()
        self.ports = {"core": first, "replay": first + 1, "store": first + 2, "one": more, "two": more + 1}
        self.urls = {name: f"{scheme}://127.0.0.1:{port}" for name, port in self.ports.items()}
        agents = {
            name: {
                "name": name,
                "secret": secret_of(name),
                "core_url": self.urls["core"],
                "allow_networks": ["127.0.0.0/8"],
                "heartbeat_seconds": 0.3,
                "min_free": 0,
            }
            for name in ("one", "two")
        }
        self.settings = {
            "core": {
                "store_url": self.urls["store"],
                "replay_url": self.urls["replay"],
                "store_secret": secret_of("store"),
                "agent_secrets": {name: secret_of(name) for name in agents},
            },
            "store": {
                "replay_port": self.ports["replay"],
                "secret": secret_of("store"),
                "core_urls": [self.urls["core"]],
                "min_free": 0,
                "archive": {"folder": folder / "archive", "min_free": 0},
            },
            **agents,
        }

    def command_for(self, name):
        settings = {"folder": name, "port": self.ports[name], **self.settings[name]}
        config = self.folder / f"{name}.toml"
        config.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in settings.items()))
        return [*HARVESTRY, name if name in ("core", "store") else "agent", "--config", config]

    def start(self, *names, inside=()):
        if "core" in names and not inside and not {"database", "folder"} & set(self.settings["core"]):
            _lay_tables(self.folder / "core")
        for name in names:
            self.running[name] = Command([*inside, *self.command_for(name)], self.folder / f"{name}.log")
        for name in names:
            command, port = self.running[name], self.ports[name]
            eventually(lambda: accepts(port) or command.process.poll() is not None)  # noqa: B023
            assert command.process.poll() is None, command.output

    def kill(self, name):
        self.running.pop(name).kill()

    def curator(self, **options):
        return Curator(self.urls["core"], **options)

    def harvest_processes(self, agent):
        return [each for each in self.running[agent].family() if command_line(each).endswith(":harvest")]

    def files_left_on(self, agent):
        return [path for path in (self.folder / agent / "jobs").glob("*/*/*") if path.is_file()]

    def close(self):
        for name in list(self.running):
            self.kill(name)
        for log in self.folder.glob("*.log"):
            print(f"--- {log.name}\n{log.read_text()}")
