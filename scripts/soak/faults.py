"""What goes wrong, and when: a plan that follows from the seed, and carrying it out."""

import random
import signal
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum

import psutil

from scripts.soak.hosts import Host

AT_ONCE = 3
LONG_SECONDS = 45
"""Longer than a step's lease, and than an agent may be silent."""


class Kind(StrEnum):
    KILL = "kill"
    KILL_CHILD = "kill a process"
    RESTART_DATABASE = "restart"
    FILL = "fill the disk"
    CUT = "cut the link"


AGENTS = ("agent-1", "agent-2", "agent-3")
CORES = ("core-1", "core-2")
_STORES = ("store", "store", "replica", "archive")
# core-1 and agent-1 are never killed, so that their memory is watched over the whole run.
_VICTIMS = {
    Kind.KILL: ("core-2", "core-2", "agent-2", "agent-3", *_STORES, "front"),
    Kind.KILL_CHILD: ("core-2", "store", *AGENTS),
    Kind.RESTART_DATABASE: ("database",),
    Kind.FILL: ("database", *CORES, *AGENTS, *_STORES),
    Kind.CUT: ("database", "front", *CORES, *AGENTS, *_STORES),
}
KILLS_END_AT = 0.6
"""From then on every service lives, so that the others' memory is watched too."""


@dataclass(frozen=True)
class Fault:
    due: float
    """The share of the work that is done by then."""
    kind: Kind
    host: str
    seconds: float
    pick: int

    def __str__(self) -> str:
        lasting = "" if self.kind is Kind.KILL_CHILD else f" for {self.seconds:.0f} s"
        return f"{self.kind} on {self.host}{lasting}"


def plan(count: int, seed: int, longest: float) -> list[Fault]:
    dice, faults = random.Random(seed), []
    early = [Kind.KILL, Kind.CUT, Kind.RESTART_DATABASE, Kind.KILL, Kind.KILL_CHILD, Kind.FILL, Kind.KILL]
    late = [Kind.FILL, Kind.CUT, Kind.KILL_CHILD, Kind.RESTART_DATABASE, Kind.CUT, Kind.FILL]
    for number in range(count):
        due = (number + 0.5) / count
        kinds = early if due < KILLS_END_AT else late
        kind = kinds[number % len(kinds)]
        victims = AGENTS if kinds is late and kind is Kind.KILL_CHILD else _VICTIMS[kind]
        seconds = LONG_SECONDS if dice.random() < 0.12 else dice.uniform(1, 12)
        faults.append(Fault(due, kind, dice.choice(victims), min(seconds, longest), dice.randrange(1000)))
    return faults


class Trouble:
    """The faults that are yet to come, and those under way."""

    def __init__(self, faults: list[Fault], hosts: Mapping[str, Host]) -> None:
        self.coming, self._hosts = list(faults), hosts
        self.under_way: dict[str, tuple[Fault, float]] = {}
        self.done: Counter[Kind] = Counter()

    def is_due(self, progress: float) -> bool:
        return bool(self.coming) and self.coming[0].due <= progress

    def advance(self, progress: float) -> Fault | None:
        """Mends what has lasted long enough. Returns the fault that it began, if it began one."""
        for name, (fault, until) in list(self.under_way.items()):
            if time.monotonic() >= until:
                _mend(fault, self._hosts[name])
                del self.under_way[name]
        if not self.is_due(progress) or len(self.under_way) >= AT_ONCE:
            return None
        fault = self.coming[0]
        host = self._hosts[fault.host]
        if fault.host in self.under_way or not host.is_running:
            return None
        del self.coming[0]
        if fault.kind is Kind.KILL_CHILD and not host.family()[1:]:
            # An agent that has no harvest just now.
            fault = replace(fault, kind=Kind.CUT)
        _cause(fault, host)
        self.done[fault.kind] += 1
        if fault.kind is not Kind.KILL_CHILD:
            self.under_way[fault.host] = (fault, time.monotonic() + fault.seconds)
        return fault


def _cause(fault: Fault, host: Host) -> None:
    if fault.kind is Kind.FILL:
        host.fill_disk()
    elif fault.kind is Kind.CUT:
        host.cut_link()
    elif fault.kind is Kind.KILL_CHILD:
        children = host.family()[1:]
        with suppress(psutil.NoSuchProcess):
            children[fault.pick % len(children)].kill()
    elif fault.kind is Kind.RESTART_DATABASE and fault.pick % 2 and host.process:
        # Half of the restarts are orderly, and half are crashes.
        host.process.send_signal(signal.SIGINT)
        host.process.wait()
        host.process = None
    else:
        host.kill()


def _mend(fault: Fault, host: Host) -> None:
    if fault.kind is Kind.FILL:
        host.free_disk()
    elif fault.kind is Kind.CUT:
        host.mend_link()
    else:
        host.start()
