"""The machine monitor plug-in point: what tells the core how the agent's disk, memory and processor are."""

import logging
import math
import threading
import time
from typing import Protocol

from harvest_agent.settings import AgentSettings
from harvestry_common.plugins import load_plugin
from wsdl.jobs import MachineState

__all__ = ["MachineMonitor", "MachineState", "Readings", "open_monitor"]

MONITORS = "harvestry.monitors"
WAIT_SECONDS = 0.1
STALE_SECONDS = 60.0

log = logging.getLogger(__name__)


class MachineMonitor(Protocol):
    def __init__(self, settings: AgentSettings) -> None:
        """Raise BadSetting for settings that cannot work. A plug-in's own are `monitor_options`."""

    def read(self) -> MachineState:
        """Asked at each heartbeat, one call at a time. It may take seconds, as `sar` does."""


def open_monitor(settings: AgentSettings) -> MachineMonitor | None:
    if settings.monitor == "none":
        return None
    monitor: MachineMonitor = load_plugin(MONITORS, settings.monitor, setting="monitor")(settings)
    return monitor


class Readings:
    """Asks the monitor in a thread of its own, so that one that hangs or fails never stops a heartbeat."""

    def __init__(self, monitor: MachineMonitor | None) -> None:
        self._monitor = monitor
        self._state = MachineState()
        self._reader: threading.Thread | None = None
        self._asked_at = 0.0
        self._lock = threading.Lock()

    def latest(self) -> MachineState:
        with self._lock:
            if self._monitor and not (self._reader and self._reader.is_alive()):
                self._asked_at = time.monotonic()
                self._reader = threading.Thread(target=self._read, args=(self._monitor,), daemon=True)
                self._reader.start()
                self._reader.join(WAIT_SECONDS)
            elif self._monitor and time.monotonic() - self._asked_at > STALE_SECONDS:
                return MachineState(trouble="Its machine monitor does not answer.")
            return self._state

    def _read(self, monitor: MachineMonitor) -> None:
        try:
            self._state = _checked(monitor.read())
        except Exception as error:
            if not self._state.trouble:
                log.exception("The machine monitor failed, and is asked again at each heartbeat.")
            self._state = MachineState(trouble=f"Its machine monitor failed: {error!r:.300}.")


def _checked(state: MachineState) -> MachineState:
    """What the contract cannot carry would fail the whole heartbeat."""
    return MachineState(
        disk_percent=_percent(state.disk_percent),
        memory_percent=_percent(state.memory_percent),
        memory_bytes=int(min(max(state.memory_bytes, 0), 2**62)) if state.memory_bytes else None,
        processor_percent=_percent(state.processor_percent),
        trouble="".join(filter(str.isprintable, state.trouble[:400])),
    )


def _percent(value: float | None) -> float | None:
    return None if value is None or math.isnan(value) else float(min(max(value, 0), 100))
