"""A process that drives a Chromium, and all that it has started: weighed together, and ended together."""

import socket
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

import psutil

from harvestry_common.leavings import remove_unheld
from harvestry_common.processes import Child, Descriptor

# Short, since Chromium puts a socket there, whose path may have only 107 bytes.
SCRATCH = "hvy-"


class BrowserProcess:
    def __init__(self, browse: Callable[..., None], outfit: object) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._child = Child(browse, outfit, line=Descriptor(theirs.fileno()))
        self._line = Connection(ours.detach())
        self._process = psutil.Process(self._child.pid)
        self._family: list[psutil.Process] = []

    def _members(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            self._family = self._process.children(recursive=True) or self._family
        return self._family

    def _memory(self) -> int:
        """Without what is shared, which is mostly the program, and would count once for each process."""
        total = 0
        for member in [self._process, *self._members()]:
            with suppress(psutil.Error):
                memory = member.memory_info()
                total += memory.rss - getattr(memory, "shared", 0)
        return total

    def _hang_up(self) -> None:
        self._line.close()

    def close(self) -> None:
        family = self._members()
        self._child.kill()
        self._hang_up()
        # Playwright's driver now closes Chromium, and removes its temporary files.
        deadline = time.monotonic() + 3
        while any(map(_alive, family)) and time.monotonic() < deadline:
            time.sleep(0.05)
        for member in reversed(family):
            with suppress(psutil.Error):
                member.kill()
        remove_unheld(SCRATCH)


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
