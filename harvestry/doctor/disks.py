"""This machine's disks and limits."""

import os
import resource
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from core_server.status.reports import CORES_FLOOR
from digital_asset_store.settings import StoreSettings
from harvest_agent.settings import AgentSettings
from harvestry.doctor.findings import Area, Check, Finding, Findings, Level, ok, problem, warning
from harvestry_common.settings import ServiceSettings
from harvestry_common.wording import size

MARGIN = 10**9
FEWEST_INODES, FEW_INODES = 100, 10_000
FEWEST_FILES, FEW_FILES = 1024, 8192

HANGS = "Check that its disk is mounted and answers, and that this user may read it."


def privacy(path: Path) -> Iterator[Finding]:
    with suppress(OSError):
        if path.stat().st_mode & 0o006:
            yield warning(f"Every user of this machine can get at the secrets in {path}.", f"chmod o= {path}")


def nearest(folder: Path) -> Path:
    return next(each for each in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(each))


def space(where: object, free: int, floor: int, margin: int = MARGIN, full: Level = Level.PROBLEM) -> Finding:
    has = f"{where} has {size(free)} free"
    if free < floor:
        return Finding(full, f"{has}, which is under its floor of {size(floor)}.", "Free some space there.")
    if free < floor + margin:
        return warning(f"{has}, and its floor is {size(floor)}.", "Free some space there, or add a disk.")
    return ok(f"{has}.")


def folder(path: Path, floor: int, margin: int = MARGIN, full: Level = Level.PROBLEM) -> Iterator[Finding]:
    """One that is not there yet is judged by where it would be made."""
    found = nearest(path)
    if not found.is_dir():
        yield problem(f"{found} is not a folder.", "Mount what belongs there, or correct the setting.")
        return
    usage = os.statvfs(found)
    if usage.f_flag & os.ST_RDONLY:
        yield problem(
            f"{found} is on a read-only disk.", "Check the disk for faults, and mount it for writing."
        )
    elif not os.access(found, os.W_OK | os.X_OK):
        yield problem(
            f"This user may not write in {found}.",
            "Run this as the service's user. If you did, make that user the folder's owner.",
        )
    else:
        where = path.resolve() if found == path.absolute() else f"{path.resolve()}, which is yet to be made,"
        yield space(where, usage.f_bavail * usage.f_frsize, floor, margin, full)
    # Some file systems make inodes as needed, and report none.
    if usage.f_files and usage.f_favail < FEW_INODES:
        yield Finding(
            full if usage.f_favail < FEWEST_INODES else Level.WARNING,
            f"The disk of {found} has inodes for only {usage.f_favail:,} more files.",
            "Remove small files from it, or move to a file system with more inodes.",
        )


def folder_check(subject: str, path: Path, floor: int) -> Check:
    return Check(Area.DISKS, subject, partial(folder, path, floor), HANGS)


def machine() -> Findings:
    yield Check(
        Area.DISKS, "temporary files", lambda: folder(Path(tempfile.gettempdir()), 10**7, 10**8), HANGS
    )
    # The services raise their soft limit by themselves.
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if limit == resource.RLIM_INFINITY or limit >= FEW_FILES:
        yield ok("A process may have enough open files.")
    else:
        yield Finding(
            Level.PROBLEM if limit < FEWEST_FILES else Level.WARNING,
            f"A process may have only {limit:,} open files.",
            "Set LimitNOFILE=65536 in the systemd unit, or raise nofile in /etc/security/limits.conf.",
        )


def floors(services: Mapping[str, ServiceSettings]) -> Findings:
    """On a shared disk, crawls must pause before the store refuses files, and that before the core stops."""
    store, agent = services["store"], services["agent"]
    assert isinstance(store, StoreSettings) and isinstance(agent, AgentSettings)
    disks = {name: nearest(each.folder).stat().st_dev for name, each in services.items()}
    if disks["agent"] == disks["store"] and agent.min_free <= store.min_free:
        yield warning(
            f"The agent crawls down to {size(agent.min_free)} free, but the store, on the same disk, refuses "
            f"its files from {size(store.min_free)}.",
            "Make min_free in agent.toml larger than in store.toml.",
        )
    elif greedy := [
        name
        for name, floor in (("store", store.min_free), ("agent", agent.min_free))
        if disks[name] == disks["core"] and floor < CORES_FLOOR
    ]:
        yield warning(
            f"The {greedy[0]} may fill the disk that it shares with the core.",
            f"Set min_free in {greedy[0]}.toml to {size(CORES_FLOOR)} or more.",
        )
    else:
        yield ok("No service can take the room that another needs.")
