"""Memory, open files and threads of the services' lasting processes, compared between moments of rest."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import psutil

from scripts.soak.hosts import Host

MB = 10**6
MOST_MEMORY, MOST_FILES, MOST_THREADS = 25 * MB, 15, 10
"""Pools of connections and threads, and the allocator's, fill over the first minutes."""


@dataclass(frozen=True)
class Use:
    harvests: int
    memory: int
    files: int
    threads: int


@dataclass(frozen=True)
class Growth:
    host: str
    first: Use
    last: Use

    @property
    def has_crept(self) -> bool:
        return (
            self.last.memory - self.first.memory > MOST_MEMORY
            or self.last.files - self.first.files > MOST_FILES
            or self.last.threads - self.first.threads > MOST_THREADS
        )

    def __str__(self) -> str:
        first, last = self.first, self.last
        return (
            f"{self.host} over {last.harvests - first.harvests} harvests: "
            f"{first.memory / MB:.0f} to {last.memory / MB:.0f} MB, {first.files} to {last.files} files, "
            f"{first.threads} to {last.threads} threads"
        )


class Creep:
    def __init__(self, hosts: Iterable[Host]) -> None:
        self._hosts = list(hosts)
        self._uses: dict[tuple[str, psutil.Process], list[Use]] = {}
        self.processes: list[int] = []
        """How many there were at each rest."""

    def measure(self, harvests: int) -> None:
        self.processes.append(0)
        for host in self._hosts:
            for process in host.family():
                with suppress(psutil.NoSuchProcess):
                    use = Use(harvests, process.memory_info().rss, process.num_fds(), process.num_threads())
                    self._uses.setdefault((host.name, process), []).append(use)
                    self.processes[-1] += 1

    def growths(self) -> Iterator[Growth]:
        for (host, _), uses in sorted(self._uses.items(), key=lambda each: each[0][0]):
            if len(uses) > 1:
                yield Growth(host, uses[0], uses[-1])
