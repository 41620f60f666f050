"""Timing commands, and judging figures against their targets."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage

MB = 10**6

# As an installed program runs: from cached bytecode, and with its output buffered.
_ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONUNBUFFERED": ""}


@dataclass(frozen=True)
class Cost:
    seconds: float
    processor_seconds: float
    memory: int
    """The sum of each process's peak."""


def cost_of(commands: Sequence[Sequence[str]], folder: Path, *, passing: Sequence[int] = (0,)) -> Cost:
    """Runs them all at once in `folder`, start-up included. Their output goes to the file `output` there."""
    peaks: dict[int, int] = {}
    ended = threading.Event()
    with (folder / "output").open("wb") as output, tempfile.TemporaryFile("w+") as errors:
        before, began = getrusage(RUSAGE_CHILDREN), time.perf_counter()
        processes = [
            subprocess.Popen(each, cwd=folder, env=_ENVIRONMENT, stdout=output, stderr=errors)
            for each in commands
        ]
        watcher = threading.Thread(target=_watch, args=([each.pid for each in processes], peaks, ended))
        watcher.start()
        codes = [process.wait() for process in processes]
        seconds, after = time.perf_counter() - began, getrusage(RUSAGE_CHILDREN)
        ended.set()
        watcher.join()
        if not set(codes) <= set(passing):
            errors.seek(0)
            sys.exit(f"{' '.join(commands[0])[:200]} failed:\n{errors.read()}")
    used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(seconds, used, sum(peaks.values()))


def _watch(pids: list[int], peaks: dict[int, int], ended: threading.Event) -> None:
    while not ended.wait(0.1):
        family = list(pids)
        for pid in family:
            with suppress(OSError):
                for children in Path(f"/proc/{pid}/task").glob("*/children"):
                    family += map(int, children.read_text().split())
                for kibibytes in re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
                    peaks[pid] = int(kibibytes) * 1024


def summary(costs: Sequence[Cost]) -> str:
    seconds = statistics.median(each.seconds for each in costs)
    processor = statistics.median(each.processor_seconds for each in costs)
    return (
        f"{seconds:.2f} s, {processor:.2f} s of processor, {max(each.memory for each in costs) / MB:.0f} MB"
    )


def speedup(peers: Sequence[Cost], ours: Sequence[Cost]) -> tuple[float, str]:
    """The median of the pairs' ratios, and that with its range."""
    ratios = [peer.seconds / own.seconds for peer, own in zip(peers, ours, strict=True)]
    ratio = statistics.median(ratios)
    return ratio, f"{ratio:.2f} times ({min(ratios):.2f} to {max(ratios):.2f})"


class Verdicts:
    def __init__(self) -> None:
        self.missed = False

    def report(self, label: str, figure: str, *, met: bool = True, target: str = "") -> None:
        print(f"  {label:13}{figure}{'' if met else f'  MISS: the target is {target}'}", flush=True)
        self.missed |= not met
