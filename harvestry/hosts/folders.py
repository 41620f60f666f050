"""The settings files that `harvestry hosts` looks after: those beside the core's, and those under hosts/."""

import os
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from sqlalchemy.orm import Session
from tomlkit.exceptions import TOMLKitError

from core_server.authority import Actor
from core_server.credentials.models import Holder
from core_server.credentials.services import record
from core_server.database import Database
from core_server.settings import CoreSettings
from digital_asset_store.settings import StoreSettings
from harvest_agent.settings import AgentSettings
from harvestry.first_run import prepare_database
from harvestry_common.errors import BadSetting, NameTaken, NotFound
from harvestry_common.files import lock, make_folder, write_durably
from harvestry_common.settings import FORMAT, ServiceSettings

OPERATOR = Actor.system("The operator")
_MODELS: dict[str, type[ServiceSettings]] = {
    "core": CoreSettings,
    "store": StoreSettings,
    "agent": AgentSettings,
}


def new_secret() -> str:
    return secrets.token_hex(24)


class Host:
    """One service's settings file, edited so that its comments stay, and the files that go with it."""

    def __init__(self, service: str, path: Path, *, carried: bool) -> None:
        self.service, self.path, self.carried = service, path, carried
        self.files: dict[Path, bytes] = {}
        """Those that are yet to be written."""
        try:
            self._saved = path.read_text("utf-8") if path.exists() else ""
            head = f"# Harvestry's conf/{service}.toml explains every setting.\nformat = {FORMAT}\n"
            self.values: Any = tomlkit.parse(self._saved or head)
        except (TOMLKitError, ValueError) as error:
            raise BadSetting(f"{path} is not valid TOML in UTF-8: {error}.") from None

    @property
    def name(self) -> str:
        if self.service == "agent":
            return str(self.get("name"))
        return self.path.parent.name if self.carried else self.service

    @property
    def changed(self) -> bool:
        return bool(self.files) or self.values.as_string() != self._saved

    def get(self, name: str, otherwise: Any = None) -> Any:
        return self.values.unwrap().get(name, otherwise)

    def saved(self, name: str) -> Any:
        """As the file has it, whatever has been set since."""
        return tomlkit.parse(self._saved).unwrap().get(name)

    def file(self, setting: str) -> Path | None:
        return self.path.parent / name if (name := self.get(setting)) else None

    def set(self, **values: Any) -> None:
        """None removes a setting."""
        for name, value in values.items():
            if value == self.get(name):
                continue
            if "secret" in name:
                self.require_in_file(name)
            if value is None:
                del self.values[name]
            else:
                self.values[name] = value

    def require_in_file(self, name: str) -> None:
        if (variable := f"HARVESTRY_{self.service}_{name}".upper()) in os.environ:
            raise BadSetting(f"{variable} overrides {name} in {self.path}. Move it into that file first.")

    def put(self, setting: str, name: str, content: bytes) -> None:
        self.set(**{setting: name})
        self.files[self.path.parent / name] = content

    def settings(self) -> Any:
        return _MODELS[self.service].from_values(self.values.unwrap(), self.path)

    def save(self) -> None:
        for path, content in self.files.items():
            write_owned(path, content, 0o600 if b"PRIVATE KEY" in content else 0o644)
        write_owned(self.path, (text := self.values.as_string()).encode(), 0o600)
        self._saved, self.files = text, {}


class Hosts:
    def __init__(self, config: Path) -> None:
        self.folder = config.parent / "hosts"
        self.core = Host("core", config, carried=False)
        self.all = [self.core]
        for service in _MODELS:
            if service != "core" and (path := config.with_name(f"{service}.toml")).exists():
                self.all.append(Host(service, path, carried=False))
            self.all += [
                Host(service, path, carried=True) for path in sorted(self.folder.glob(f"*/{service}.toml"))
            ]

    def of(self, service: str, name: str | None = None) -> list[Host]:
        """A name has two files if its folder was copied to this very machine."""
        return [each for each in self.all if each.service == service and name in (None, each.name)]

    def primaries(self) -> list[Host]:
        """Known by their secret, as a replica may have been promoted."""
        secret = self.settings().store_secret.get_secret_value()
        return [
            each for each in self.of("store") if secret in (each.get("secret"), each.get("previous_secret"))
        ]

    def add(self, service: str, name: str) -> Host:
        if any(each.name.lower() == name.lower() for each in self.all):
            raise NameTaken(f"Another service is called {name}. Choose another name.")
        self.all.append(host := Host(service, self.folder / name / f"{service}.toml", carried=True))
        host.set(installation=self.core.get("installation"))
        return host

    def settings(self) -> CoreSettings:
        settings: CoreSettings = self.core.settings()
        return settings

    def save(self, *first: Host) -> list[Host]:
        """Those that changed. Nothing is written unless all are sound."""
        changed = [each for each in dict.fromkeys([*first, *self.all]) if each.changed]
        for each in changed:
            each.settings()
        for each in changed:
            each.save()
        return changed

    @contextmanager
    def writing(self) -> Iterator[Session]:
        prepare_database(settings := self.settings())
        with closing(Database(settings.database_url)) as database, database.writing() as session:
            yield session

    def record(self, holder: Holder, name: str, action: str, message: str) -> None:
        with self.writing() as session:
            record(session, OPERATOR, holder, name, action, message)


@contextmanager
def hosts_of(config: Path, *, may_be_new: bool = False) -> Iterator[Hosts]:
    if not (may_be_new or config.exists()):
        raise NotFound(
            f"There are no settings in {config}. Give --data or --config, or begin with "
            "`harvestry hosts issue core`."
        )
    make_folder(config.parent)
    with lock(config.with_name("hosts.lock"), "Another `harvestry hosts` is at work. Try again in a moment."):
        yield Hosts(config)


def write_owned(path: Path, content: bytes, mode: int) -> None:
    """What root writes must stay readable by the service, which owns the file or its folder."""
    path = path.resolve()
    missing = [each for each in path.parents if not each.exists()]
    owner = next(each for each in (path, *path.parents) if each.exists()).stat()
    make_folder(path.parent)
    for folder in missing:
        folder.chmod(0o700)
    write_durably(path, content, mode=mode)
    if os.geteuid() == 0:
        for each in (path, *missing):
            os.chown(each, owner.st_uid, owner.st_gid)


def tell_of(changed: list[Host]) -> None:
    for host in changed:
        if host.carried:
            print(f"Copy the files in {host.path.parent} to their machine, and (re)start the {host.service}.")
        else:
            print(f"(Re)start the {host.service} here, with {host.path}.")
