#!/usr/bin/env python3
"""Compare MTOM through the store with plain HTTP on the same server. docs/benchmarks.md gives the method."""

import argparse
import hashlib
import multiprocessing
import os
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from transfer_peers import Mtom, Plain, Sample

LEAST_RATIO = 0.8
MOST_MEMORY = 150 * 10**6
MIB = 2**20


class Side:
    """A server and its client, each in a new interpreter."""

    def __init__(self, kind: type[Mtom | Plain], folder: Path, sample: Sample, running: ExitStack) -> None:
        self.name = "MTOM" if kind is Mtom else "plain"
        self._folder = folder / self.name
        spawning = multiprocessing.get_context("spawn")
        self.processes = {
            role: running.enter_context(ProcessPoolExecutor(1, spawning)) for role in ("server", "client")
        }
        port = self.processes["server"].submit(kind.serve, self._folder).result()
        running.callback(lambda: self.processes["server"].submit(kind.stop).result())
        self._peer = kind(port, sample)

    def upload(self) -> float:
        self._peer = self._peer.with_new_name()
        return self._timed(self._peer.upload)

    def download(self) -> float:
        return self._timed(self._peer.download, self._folder / "downloaded")

    def clear(self) -> None:
        (self._folder / "downloaded").unlink()
        shutil.rmtree(self._folder / "results" / str(self._peer.name))

    def _timed(self, *call: Any) -> float:
        # Or this transfer's fsync would pay for deleting the files of the last.
        os.sync()
        return float(self.processes["client"].submit(*call).result())


def peak_memory() -> int:
    """VmHWM belongs to this program alone, whereas ru_maxrss also counts the parent before exec."""
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024


def make_sample(path: Path, mebibytes: int) -> Sample:
    digest = hashlib.sha256()
    with path.open("wb") as file:
        for _ in range(mebibytes):
            digest.update(block := os.urandom(MIB))
            file.write(block)
    return Sample(path, mebibytes * MIB, digest.hexdigest())


def pairs_of(plain: Side, mtom: Side, count: int) -> Iterator[tuple[int, str, float, float]]:
    """Pair 0 warms up. The sides take turns at going first."""
    for number in range(count + 1):
        for direction in (Side.upload, Side.download):
            seconds = {side: direction(side) for side in ((plain, mtom) if number % 2 else (mtom, plain))}
            yield number, direction.__name__, seconds[plain], seconds[mtom]
        plain.clear()
        mtom.clear()


def measure(folder: Path, mebibytes: int, count: int) -> bool:
    sample = make_sample(folder / "sample", mebibytes)
    speeds: dict[str, list[tuple[float, float]]] = {"upload": [], "download": []}
    with ExitStack() as running:
        sides = Side(Plain, folder, sample, running), Side(Mtom, folder, sample, running)
        for number, direction, *seconds in pairs_of(*sides, count):
            plain, mtom = (sample.size / each / 10**6 for each in seconds)
            label = f"pair {number}" if number else "warm-up"
            print(f"{label:8} {direction:8} plain {plain:5.0f} MB/s, MTOM {mtom:5.0f} MB/s", file=sys.stderr)
            if number:
                speeds[direction].append((plain, mtom))
        peaks = {
            f"{side.name} {role}": process.submit(peak_memory).result()
            for side in sides
            for role, process in side.processes.items()
        }
    print(f"{mebibytes} MiB, medians of {count} pairs")
    verdicts = [report_speed(*each) for each in speeds.items()]
    verdicts += [report_memory(*each) for each in peaks.items()]
    return all(verdicts)


def report_speed(direction: str, pairs: list[tuple[float, float]]) -> bool:
    plain, mtom = map(statistics.median, zip(*pairs, strict=True))
    ratios = [mtom / plain for plain, mtom in pairs]
    met = (ratio := statistics.median(ratios)) >= LEAST_RATIO
    print(
        f"{direction:12} plain {plain:5.0f} MB/s, MTOM {mtom:5.0f} MB/s, ratio {ratio:.2f} "
        f"({min(ratios):.2f} to {max(ratios):.2f}){'' if met else f'  MISS: under {LEAST_RATIO}'}"
    )
    return met


def report_memory(process: str, peak: int) -> bool:
    met = peak < MOST_MEMORY
    print(
        f"{process:12} peak RSS {peak / 10**6:.0f} MB{'' if met else f'  MISS: over {MOST_MEMORY // 10**6}'}"
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--size", type=int, default=2048, metavar="MIB", help="size of the file")
    parser.add_argument("--pairs", type=int, default=8, help="measured pairs in each direction")
    parser.add_argument("--folder", type=Path, default=tempfile.gettempdir(), help="on the disk to measure")
    options = parser.parse_args()
    if min(options.size, options.pairs) < 1:
        parser.error("--size and --pairs start at 1")
    if not options.folder.is_dir() or shutil.disk_usage(options.folder).free < 5 * options.size * MIB:
        parser.error(f"{options.folder} must be a folder with {5 * options.size} MiB free")
    with tempfile.TemporaryDirectory(prefix="harvestry-benchmark-", dir=options.folder) as folder:
        return 0 if measure(Path(folder), options.size, options.pairs) else 1


if __name__ == "__main__":
    sys.exit(main())
