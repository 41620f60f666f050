"""Hosts on one machine: each has a network namespace, a disk and one program."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

INSIDE = "HARVESTRY_SOAK_INSIDE"
LIBRARY, WEB = "10.77.0", "10.78.0"
DISK_SIZE = "768m"
UNPRIVILEGED = ["unshare", "--map-user=1", "--map-group=1"]
"""PostgreSQL will not run as root, and nginx would try to become someone else."""


def isolate() -> None:
    """Starts this program again in namespaces of its own. No process, mount or address outlives it."""
    os.environ["PATH"] += ":/usr/sbin"
    if INSIDE not in os.environ:
        spaces = ["--map-root-user", "--net", "--mount", "--pid", "--kill-child", "--mount-proc"]
        os.execvpe("unshare", ["unshare", *spaces, *sys.orig_argv], os.environ | {INSIDE: "yes"})
    run("mount", "-t", "tmpfs", "tmpfs", "/run")
    run("ip", "link", "set", "lo", "up")
    for bridge, network in (("library", LIBRARY), ("web", WEB)):
        run("ip", "link", "add", bridge, "up", "type", "bridge")
        run("ip", "address", "add", f"{network}.1/24", "dev", bridge)


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True)


class Host:
    def __init__(self, name: str, number: int, folder: Path, logs: Path) -> None:
        self.name, self._number = name, number
        self.address = f"{LIBRARY}.{number}"
        self.disk, self.log = folder / name, logs / f"{name}.log"
        self.command: Sequence[object] = ()
        self.process: psutil.Popen | None = None
        self.disk.mkdir()
        run("mount", "-t", "tmpfs", "-o", f"size={DISK_SIZE},mode=700", "tmpfs", self.disk)
        run("ip", "netns", "add", name)
        run("ip", "-n", name, "link", "set", "lo", "up")
        self.join("library", LIBRARY)

    def join(self, bridge: str, network: str) -> None:
        link = f"{bridge}-{self._number}"
        pair = ["type", "veth", "peer", "name", bridge, "netns", self.name]
        run("ip", "link", "add", link, "up", "master", bridge, *pair)
        run("ip", "-n", self.name, "address", "add", f"{network}.{self._number}/24", "dev", bridge)
        run("ip", "-n", self.name, "link", "set", bridge, "up")

    def cut_link(self) -> None:
        """Packets vanish, and neither side is told."""
        run("ip", "link", "set", f"library-{self._number}", "nomaster")

    def mend_link(self) -> None:
        run("ip", "link", "set", f"library-{self._number}", "master", "library")

    def fill_disk(self) -> None:
        with (self.disk / "ballast").open("wb") as ballast:
            while free := shutil.disk_usage(self.disk).free:
                with suppress(OSError):
                    os.posix_fallocate(ballast.fileno(), os.fstat(ballast.fileno()).st_size, free)

    def free_disk(self) -> None:
        (self.disk / "ballast").unlink()

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def start(self) -> None:
        command = ["nsenter", f"--net=/run/netns/{self.name}", *map(str, self.command)]
        with self.log.open("a") as log:
            self.process = psutil.Popen(
                command, stdout=log, stderr=log, cwd=self.disk, start_new_session=True
            )

    def family(self) -> list[psutil.Process]:
        with suppress(psutil.NoSuchProcess):
            if self.process and self.is_running:
                return list(filter(_is_alive, [self.process, *self.process.children(recursive=True)]))
        return []

    def kill(self) -> None:
        family = self.family()
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        while self.is_running or any(map(_is_alive, family)):
            time.sleep(0.02)
        self.process = None


def reap_orphans(hosts: Sequence[Host]) -> None:
    """This is process 1 of its namespace, and PostgreSQL takes a zombie for a server that still runs."""
    own = {host.process.pid for host in hosts if host.process}
    for child in psutil.Process().children():
        if child.pid not in own and not _is_alive(child):
            with suppress(ChildProcessError):
                os.waitpid(child.pid, os.WNOHANG)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
