"""An installation's three services, as supervised children of this process."""

import socket
import threading
import time
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from typing import IO

from harvestry.installation import Installation
from harvestry_common.errors import Busy, HarvestryError
from harvestry_common.files import lock, make_folder
from harvestry_common.forking import Starter
from harvestry_common.memory import collect_garbage_seldom
from harvestry_common.processes import Supervised, describe_exit, stop_all
from harvestry_common.serving import check_port_free
from harvestry_common.settings import ServiceSettings


class LocalServices:
    def __init__(self, installation: Installation) -> None:
        """Make it before any thread starts or any database opens."""
        self._installation = installation
        self._settings = {"store": installation.store, "core": installation.core, "agent": installation.agent}
        self._supervised: dict[str, Supervised] = {}
        self._lock: IO[bytes] | None = None
        self._starter = Starter("the services", "wsdl.asset_store", "wsdl.client", "wsdl.server")
        self._forked = ExitStack()
        self._forked.enter_context(self._starter.forked())

    @property
    def ours(self) -> bool:
        return self._lock is not None

    def take_charge(self) -> None:
        """Raises Busy if another process runs any of the services."""
        folder, store = self._installation.folder, self._installation.store
        refusal = f"Harvestry is already running on {folder}. Use that one, or stop it first."
        with ExitStack() as on_failure:
            held = on_failure.enter_context(lock(folder / "up.lock", refusal))
            for name, settings in self._settings.items():
                make_folder(settings.folder)
                lock(settings.folder / f"{name}.lock", refusal).close()
            check_port_free(self._installation.core.host, self._installation.core.port)
            if readers_port := self._installation.core.readers_port:
                check_port_free(self._installation.core.readers_host, readers_port)
            check_port_free(store.host, store.replay_port)
            check_port_free(store.host, store.port)
            check_port_free(self._installation.agent.host, self._installation.agent.port)
            on_failure.pop_all()
        self._lock = held

    def take_charge_within(self, seconds: float, stop: threading.Event) -> None:
        """The services of a command that was killed take a moment to end."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                return self.take_charge()
            except Busy:
                if time.monotonic() > deadline or self._has_supervisor() or stop.wait(0.2):
                    raise

    def _has_supervisor(self) -> bool:
        try:
            lock(self._installation.folder / "up.lock", "").close()
        except Busy:
            return True
        return False

    def start(self, stop: threading.Event, *, with_agent: bool = True) -> None:
        """Returns when all are listening. The agent starts last, so that it finds the others there."""
        for names in (("store", "core"), ("agent",) if with_agent else ()):
            for name in names:
                start = partial(self._starter.start, _SERVE[name], self._settings[name])
                self._supervised[name] = Supervised(name, start)
            for name in names:
                while not _listening(self._settings[name]) and not stop.wait(0.03):
                    if (code := self._supervised[name].child.exit_code) is not None:
                        raise HarvestryError(f"The {name} {describe_exit(code)} while starting.")

    def tend(self) -> None:
        for each in self._supervised.values():
            each.tend()

    def close(self) -> None:
        # The agent goes first, so that it never finds the others gone.
        for names in (("agent",), ("core", "store")):
            stop_all(self._supervised.pop(name).child for name in names if name in self._supervised)
        self._forked.close()
        if self._lock:
            self._lock.close()


# Each process shows its function's name in `ps`, and loads its own service alone.
def core(settings: ServiceSettings) -> None:
    collect_garbage_seldom()
    import_module("harvestry.commands.core").serve(settings)


def store(settings: ServiceSettings) -> None:
    collect_garbage_seldom()
    import_module("harvestry.commands.store").serve(settings)


def agent(settings: ServiceSettings) -> None:
    collect_garbage_seldom()
    import_module("harvestry.commands.agent").serve(settings)


_SERVE = {"core": core, "store": store, "agent": agent}


def _listening(settings: ServiceSettings) -> bool:
    try:
        socket.create_connection((settings.host, settings.port), timeout=1).close()
    except OSError:
        return False
    return True
