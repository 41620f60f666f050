"""Finding out which services are to be checked, whatever state their settings are in."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from core_server.settings import CoreSettings
from digital_asset_store.settings import StoreSettings
from harvest_agent.settings import AgentSettings
from harvestry.doctor import database
from harvestry.doctor.disks import privacy
from harvestry.doctor.findings import Area, Check, Finding, Findings, Level, examine, ok, problem, told
from harvestry.installation import Installation
from harvestry_common.errors import HarvestryError
from harvestry_common.settings import ServiceSettings

USUAL_PORT = 8080

_KINDS: dict[str, type[ServiceSettings]] = {
    "core": CoreSettings,
    "store": StoreSettings,
    "agent": AgentSettings,
}
_PORT_OFFSETS = {"core": {"port": 0}, "store": {"replay_port": 1, "port": 2}, "agent": {"port": 3}}


@dataclass
class Host:
    """The services of this machine whose settings can be used."""

    services: dict[str, ServiceSettings] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    """Of the settings files."""
    start: str = ""
    """How to start them."""
    is_whole: bool = False
    """It has all three, which call each other."""
    is_alone: bool = False

    def load(self, name: str, path: Path, **overrides: Any) -> None:
        try:
            self.services[name] = _KINDS[name].load(path, **overrides)
            finding = ok(f"These are sound settings for the {name}.")
        except HarvestryError as error:
            finding = told(Level.PROBLEM, str(error), f"Correct it: conf/{name}.toml explains every setting.")
        self.checks.append(Check(Area.SETTINGS, path.name, partial(_file, path, finding), "Check its disk."))


def _file(path: Path, finding: Finding) -> Findings:
    yield finding
    yield from privacy(path)


def one_service(path: Path) -> Host:
    name = _service_of(path)
    host = Host(
        start=f"Start it with its systemd unit, or `harvestry {name} --config {path}`.", is_alone=True
    )
    host.load(name, path)
    return host


def _service_of(path: Path) -> str:
    """The one that knows most of its names. Secrets may be in the environment, so none need be there."""
    names: set[str] = set()
    with suppress(OSError, ValueError):
        names = set(tomllib.loads(path.read_text("utf-8")))

    def likeness(service: str) -> tuple[int, bool, bool]:
        loads = False
        with suppress(HarvestryError):
            loads = bool(_KINDS[service].load(path))
        return len(names & _KINDS[service].model_fields.keys()), loads, service in path.stem

    return max(_KINDS, key=likeness)


def installation(folder: Path, port: int | None, seconds: float) -> Host:
    files = [path for name in _KINDS if os.path.lexists(path := folder / f"{name}.toml")]
    if len(files) == 1 and not port:
        # As `harvestry hosts` lays a machine out.
        return one_service(files[0])
    host = Host()
    if not files:
        missing = problem(
            f"There is no installation in {folder}.",
            "Give its folder as --data, or a service's settings as --config. `harvestry up` makes one.",
        )
        host.checks.append(Check(Area.SETTINGS, "installation", lambda: [missing], ""))
        return host
    port = port or _last_port(folder, seconds)
    host.start = f"Start it with `harvestry up --data {folder}{f' --port {port}' * (port != USUAL_PORT)}`."
    for name, offsets in _PORT_OFFSETS.items():
        host.load(name, folder / f"{name}.toml", **{key: port + offset for key, offset in offsets.items()})
    if len(host.services) == len(_KINDS):
        whole = Installation.open(folder, port)
        host.services = {"core": whole.core, "store": whole.store, "agent": whole.agent}
        host.is_whole = True
    return host


def _last_port(folder: Path, seconds: float) -> int:
    """No file has the --port of `harvestry up`, but its agent told the core."""
    ports = [USUAL_PORT]

    def look() -> Iterator[Finding]:
        name = AgentSettings.load(folder / "agent.toml").name
        if port := database.port_of_agent(CoreSettings.load(folder / "core.toml"), name):
            ports.append(port - _PORT_OFFSETS["agent"]["port"])
        yield from ()

    # The checks proper report whatever goes wrong here.
    examine([Check(Area.DATABASE, "", look, "")], seconds)
    return ports[-1]
