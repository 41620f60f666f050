"""Memory, open files and threads of the services' lasting processes, compared between moments of rest."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import psutil

from scripts.measuring import MB
from scripts.soak.hosts import Host

MOST_MEMORY, MOST_FILES, MOST_THREADS = 8 * MB, 10, 5
"""Between the last two rests. Before that, the scheduler's threads are still filling their caches."""


@dataclass(frozen=True)
class Use:
    harvests: int
    memory: int
    files: int
    threads: int


@dataclass(frozen=True)
class Growth:
    name: str
    uses: list[Use]

    @property
    def has_crept(self) -> bool:
        earlier, last = self.uses[-2:]
        return (
            last.memory - earlier.memory > MOST_MEMORY
            or last.files - earlier.files > MOST_FILES
            or last.threads - earlier.threads > MOST_THREADS
        )

    def __str__(self) -> str:
        columns = zip(
            *((it.harvests, it.memory // MB, it.files, it.threads) for it in self.uses), strict=True
        )
        harvests, memory, files, threads = (", ".join(map(str, each)) for each in columns)
        return f"{self.name} after {harvests} harvests: {memory} MB; {files} files; {threads} threads"


class Creep:
    def __init__(self, hosts: Iterable[Host]) -> None:
        self._hosts = list(hosts)
        self._growths: dict[psutil.Process, Growth] = {}
        self.processes = [sum(len(host.family()) for host in self._hosts)]
        """How many there were at the start, and at each rest."""

    def measure(self, harvests: int) -> None:
        self.processes.append(0)
        for host in self._hosts:
            for process in host.family():
                with suppress(psutil.NoSuchProcess):
                    use = Use(harvests, process.memory_info().rss, process.num_fds(), process.num_threads())
                    title = " ".join(process.cmdline()).strip().removeprefix("harvestry ")
                    name = (
                        host.name if process == host.process else f"{host.name} ({title.rpartition('.')[2]})"
                    )
                    self._growths.setdefault(process, Growth(name, [])).uses.append(use)
                    self.processes[-1] += 1

    def growths(self) -> Iterator[Growth]:
        return (each for each in sorted(self._growths.values(), key=str) if len(each.uses) > 1)
