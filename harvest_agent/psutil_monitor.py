"""The standard machine monitor."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil

from harvest_agent.settings import AgentSettings
from wsdl.jobs import MachineState

# Over less time than this, the kernel's ticks give only nought or a hundred.
_SHORTEST_SECONDS = 0.1


class Memory(NamedTuple):
    used: int
    limit: int


class PsutilMonitor:
    def __init__(self, settings: AgentSettings) -> None:
        self._folder = settings.folder
        # psutil's own percentage counts from the calling thread's last call, and each reading has a new one.
        self._times = _processor_times()
        self._processor: float | None = None

    def read(self) -> MachineState:
        machine = psutil.virtual_memory()
        bounds = [Memory(machine.total - machine.available, machine.total)]
        bounds += [each for each in cgroup_memory() if each.limit < machine.total]
        memory = min(bounds, key=lambda each: each.limit - each.used)

        (idle_before, all_before), (idle, whole) = self._times, _processor_times()
        if whole - all_before >= _SHORTEST_SECONDS:
            self._times, self._processor = (
                (idle, whole),
                100 * (1 - (idle - idle_before) / (whole - all_before)),
            )
        return MachineState(
            disk_percent=psutil.disk_usage(str(self._folder)).percent,
            memory_percent=100 * memory.used / memory.limit,
            memory_bytes=memory.limit,
            processor_percent=self._processor,
        )


def _processor_times() -> tuple[float, float]:
    """Seconds idle, and in all. Linux counts a guest's time a second time under `user` and `nice`."""
    times = psutil.cpu_times()._asdict()
    whole = sum(seconds for kind, seconds in times.items() if not kind.startswith("guest"))
    return times["idle"] + times.get("iowait", 0), whole


def cgroup_memory(root: Path = Path("/")) -> Iterator[Memory]:
    """Each limit over this process, as a container or a systemd unit sets. psutil sees only the machine."""
    try:
        memberships = [line.split(":", 2) for line in (root / "proc/self/cgroup").read_text().splitlines()]
    except OSError:
        return
    for _, controllers, group in memberships:
        if not controllers:
            mount, files, prefix = "sys/fs/cgroup", ("memory.current", "memory.max"), ""
        elif "memory" in controllers.split(","):
            mount, prefix = "sys/fs/cgroup/memory", "total_"
            files = ("memory.usage_in_bytes", "memory.limit_in_bytes")
        else:
            continue
        path = PurePosixPath(group.lstrip("/"))
        for level in (path, *path.parents):
            folder = root / mount / level
            # A level may be hidden from a container, and one without a limit says "max".
            with suppress(OSError, ValueError, KeyError):
                used, limit = (int((folder / name).read_text()) for name in files)
                stat = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                # Writing WARC files fills the page cache, which the kernel gives back when asked.
                cache = int(stat[f"{prefix}active_file"]) + int(stat[f"{prefix}inactive_file"])
                if limit:
                    yield Memory(max(used - cache, 0), limit)
