"""The agent's hold on a render job's process: it is ended when it takes too long or too much memory."""

import socket
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

import psutil

from harvest_agent.rendering.visits import Loading, Outfit, Visit, browse
from harvestry_common import wording
from harvestry_common.errors import HarvestryError
from harvestry_common.processes import Child, Descriptor

VISIT_SECONDS = 120
"""Longer than the process allows itself, so this ends only a browser that hangs."""


class Lost(HarvestryError):
    """The browser is gone, and the next page needs a new one."""


class Browser:
    def __init__(self, outfit: Outfit, most_memory: int, unwanted: Callable[[], bool]) -> None:
        self._most_memory = most_memory
        self._unwanted = unwanted
        ours, theirs = socket.socketpair()
        with theirs:
            self._child = Child(browse, outfit, line=Descriptor(theirs.fileno()))
        self._line = Connection(ours.detach())
        self._process = psutil.Process(self._child.pid)
        self._family: list[psutil.Process] = []
        try:
            self._hear()
        except HarvestryError:
            self.close()
            raise

    def make(self, visit: Visit) -> Loading:
        with suppress(OSError):
            self._line.send(visit)
        loading = self._hear()
        assert loading
        return loading

    def _hear(self) -> Loading | None:
        deadline = time.monotonic() + VISIT_SECONDS
        while not self._line.poll(0.25):
            if self._unwanted():
                raise Lost("The job was stopped.")
            if time.monotonic() > deadline:
                raise Lost(f"The browser hung for {wording.duration(VISIT_SECONDS)}.")
            if self._memory() > self._most_memory:
                raise Lost(
                    f"The browser needed more than {wording.size(self._most_memory)} (browser_memory)."
                )
        try:
            news: Loading | HarvestryError | None = self._line.recv()
        except (EOFError, OSError):
            raise Lost("The browser crashed. The agent's log may say more.") from None
        if isinstance(news, HarvestryError):
            raise news
        return news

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

    def close(self) -> None:
        family = self._members()
        self._line.close()
        self._child.kill()
        # Playwright's driver now closes Chromium, and removes its temporary files.
        deadline = time.monotonic() + 3
        while any(map(_alive, family)) and time.monotonic() < deadline:
            time.sleep(0.05)
        for member in reversed(family):
            with suppress(psutil.Error):
                member.kill()


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
