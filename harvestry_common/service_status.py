"""What a service says of itself and its machine."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path

from harvestry_common.errors import Busy
from harvestry_common.recent_warnings import RecentWarning, read_warnings

WARNINGS_TOLD = 50
PATIENCE_SECONDS = 2

_looking = threading.Lock()


@dataclass(frozen=True, kw_only=True)
class Disk:
    name: str
    folder: str
    size: int = 0
    free: int = 0
    floor: int = 0
    """With less free than this, the service puts no more there."""
    takes_files: bool = True
    """False for a volume that the settings make read-only."""
    trouble: str = ""
    """Why it cannot be used, and the remedy."""


@dataclass(frozen=True, kw_only=True)
class Program:
    """One that the service can do without."""

    name: str
    lack: str = ""
    """Why it cannot be used, and the remedy. Empty if it can."""


@dataclass(frozen=True, kw_only=True)
class ServiceStatus:
    clock: datetime
    version: str
    started_at: datetime
    disks: list[Disk] = field(default_factory=list)
    programs: list[Program] = field(default_factory=list)
    processes: int = 0
    memory_bytes: int = 0
    """Resident, added up over its processes, as are the open files."""
    open_files: int = 0
    warnings: list[RecentWarning] = field(default_factory=list)
    """The latest 50, newest first."""
    replay_trouble: str = ""
    """Of a store: why its replay does not answer."""
    archive_adapter: str = ""
    """Of a store."""
    archive_disk: Disk | None = None
    """Of a store whose archive is a folder."""


@contextmanager
def one_look_at_a_time() -> Iterator[None]:
    """A disk that hangs would otherwise take one more of the service's threads at every question."""
    if not _looking.acquire(timeout=PATIENCE_SECONDS):
        raise Busy("The service is still answering an earlier question. Check that none of its disks hangs.")
    try:
        yield
    finally:
        _looking.release()


def disk_at(name: str, folder: Path, floor: int = 0) -> Disk:
    where = str(folder.absolute())
    try:
        usage = shutil.disk_usage(folder)
    except OSError as error:
        trouble = f"{where} cannot be read ({error.strerror}). Check that its disk is mounted."
        return Disk(name=name, folder=where, trouble=trouble)
    return Disk(name=name, folder=where, size=usage.total, free=usage.free, floor=int(floor))


@cache
def own_version() -> str:
    return version("harvestry")


def own_status(folder: Path, disks: list[Disk], programs: list[Program]) -> ServiceStatus:
    """Call it in the service's first process."""
    import psutil

    own = psutil.Process()
    processes = memory = files = 0
    for process in (own, *own.children(recursive=True)):
        with suppress(psutil.Error):
            memory += process.memory_info().rss
            processes += 1
            files += process.num_fds()
    return ServiceStatus(
        version=own_version(),
        started_at=datetime.fromtimestamp(own.create_time(), UTC),
        disks=disks,
        programs=programs,
        processes=processes,
        memory_bytes=memory,
        open_files=files,
        warnings=read_warnings(folder)[:WARNINGS_TOLD],
        clock=datetime.now(UTC),
    )
