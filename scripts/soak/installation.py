"""The library's ten hosts and their settings. Every call between services is by TLS."""

import json
import secrets
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

import requests
import trustme

from scripts.soak.faults import AGENTS, CORES
from scripts.soak.hosts import LIBRARY, UNPRIVILEGED, WEB, Host
from tests.nginx import configure_nginx
from tests.waiting import eventually

NAMES = ("database", "front", *CORES, *AGENTS, "store", "replica", "archive")
PORT = 8080
HARVESTRY = [sys.executable, "-m", "harvestry"]
_CORES_NAME = "harvestry.test"


class Installation:
    def __init__(self, folder: Path, logs: Path) -> None:
        self._folder, self._issuer = folder, trustme.CA()
        self.hosts = {name: Host(name, number, folder, logs) for number, name in enumerate(NAMES, 10)}
        self.authority = folder / "authority.pem"
        self._issuer.cert_pem.write_to_path(self.authority)
        self._secrets = {name: secrets.token_hex(24) for name in NAMES}
        self.database_url = f"postgresql://harvestry@/postgres?host={folder}"
        """For the soak's own questions, which no cut link stops."""
        self._database()
        self._front()
        self._archive()
        self._stores()
        for name in CORES:
            self._core(name)
        for name in AGENTS:
            self._agent(name)

    def url(self, name: str) -> str:
        return f"https://{self.hosts[name].address}:{PORT}"

    def start(self) -> None:
        """The cores start together, on an empty database."""
        for names in (NAMES[:1], NAMES[1:]):
            for name in names:
                self.hosts[name].start()
            for name in names:
                host = self.hosts[name]
                eventually(lambda: _listens(host) or not host.is_running, seconds=300)  # noqa: B023
                assert host.is_running, host.log.read_text()
        # nginx gives a core that it has found down a rest.
        eventually(
            lambda: requests.get(f"{self.url('front')}/health", verify=str(self.authority), timeout=60).ok
        )

    def _database(self) -> None:
        host = self.hosts["database"]
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        data = host.disk / "data"
        initdb = [programs / "initdb", "-D", data, "-U", "harvestry", "-A", "trust", "--locale=C.UTF-8"]
        subprocess.run([*UNPRIVILEGED, *initdb], check=True, stdout=subprocess.DEVNULL)
        with (data / "pg_hba.conf").open("a") as rules:
            rules.write(f"host all all {LIBRARY}.0/24 trust\n")
        options = ["-D", data, "-h", host.address, "-p", PORT, "-k", self._folder, "-c", "max_wal_size=128MB"]
        host.command = [*UNPRIVILEGED, programs / "postgres", *options]
        self.database_url += f"&port={PORT}"

    def _front(self) -> None:
        host, certificate = self.hosts["front"], self._certificate("front")
        command = configure_nginx(
            host.disk,
            host=host.address,
            port=PORT,
            cores=[f"{self.hosts[name].address}:{PORT}" for name in CORES],
            tls=(certificate, certificate),
            authority=self.authority,
            core_name=_CORES_NAME,
        )
        (host.disk / "error.log").symlink_to(host.log)
        host.command = [*UNPRIVILEGED, *command]

    def _archive(self) -> None:
        host, certificate = self.hosts["archive"], self._certificate("archive")
        (host.disk / "secret").write_text(self._secrets["archive"])
        address = ["--host", host.address, "--port", PORT]
        tls = ["--tls-certificate", certificate, "--tls-key", certificate]
        host.command = [*HARVESTRY, "archive", "receive", host.disk, *address, *tls]

    def _stores(self) -> None:
        both = {"replay_port": PORT + 1, "min_free": "20 MB", "warn_free": "50 MB"}
        replica, archive = (
            {"url": self.url(name), "secret": self._secrets[name], "authority": self.authority}
            for name in ("replica", "archive")
        )
        self._service(
            "store",
            "store",
            secret=self._secrets["store"],
            replicas={"second": {"adapter": "store", **replica}},
            archive={"adapter": "soap", **archive},
            **both,
        )
        self._service(
            "replica", "store", secret=secrets.token_hex(24), replica_secret=self._secrets["replica"], **both
        )

    def _core(self, name: str) -> None:
        self._service(
            name,
            "core",
            database=f"postgresql+psycopg://harvestry@{self.hosts['database'].address}:{PORT}/postgres",
            public_url=self.url("front"),
            trusted_proxies=[f"{self.hosts['front'].address}/32"],
            store_url=self.url("store"),
            replay_url=f"https://{self.hosts['store'].address}:{PORT + 1}",
            store_secret=self._secrets["store"],
            agent_secrets={agent: self._secrets[agent] for agent in AGENTS},
        )

    def _agent(self, name: str) -> None:
        self.hosts[name].join("web", WEB)
        self._service(
            name,
            "agent",
            name=name,
            secret=self._secrets[name],
            core_url=self.url("front"),
            allow_networks=[f"{WEB}.0/24"],
            hosts={"*.test": f"{WEB}.1"},
            slots=3,
            min_free="40 MB",
            warc_size="300 kB",
            browser="off",
            # All ten share one machine, whose load says nothing of any.
            monitor="none",
        )

    def _service(self, on: str, service: str, **settings: Any) -> None:
        host, file = self.hosts[on], self._folder / f"{on}.toml"
        settings |= {"folder": host.disk / service, "host": host.address, "port": PORT}
        settings |= {"tls_certificate": self._certificate(on), "tls_authority": self.authority}
        file.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in settings.items()))
        host.command = [*HARVESTRY, service, "--config", file]

    def _certificate(self, name: str) -> Path:
        path = self._folder / f"{name}.pem"
        names = [self.hosts[name].address, *([_CORES_NAME] if name in CORES else [])]
        self._issuer.issue_cert(*names).private_key_and_cert_chain_pem.write_to_path(path)
        return path


def _listens(host: Host) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host.address, PORT)) == 0


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, default=str)
