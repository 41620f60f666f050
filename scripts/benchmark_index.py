#!/usr/bin/env python3
"""Compare `harvestry index` with cdxj-indexer. docs/benchmarks.md gives the method."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from measuring import MB, Cost, Verdicts, cost_of, speedup, summary
from workloads import HARVESTRY, serving

LEAST_SPEEDUP = 3.0
PEER = "cdxj-indexer==1.5.0"
COPIES = 4


def install_peer(folder: Path) -> Path:
    venv.create(folder, with_pip=True)
    subprocess.run([folder / "bin" / "pip", "install", "-q", "--disable-pip-version-check", PEER], check=True)
    return folder / "bin" / "cdxj-indexer"


def make_warc(folder: Path) -> Path:
    with serving(folder) as server:
        cost_of(server.workload("A").wget(), folder, passing=(0, 8))
    warc = folder / "manuals.warc.gz"
    warc.write_bytes((folder / "wget-0.warc.gz").read_bytes() * COPIES)
    return warc


def places(index: Path) -> list[tuple[str, ...]]:
    lines = [line.split(" ", 2) for line in index.read_text().splitlines()]
    named = ("url", "offset", "length", "filename")
    return [(key, time, *map(json.loads(rest).get, named)) for key, time, rest in lines]


def compare(peer: Path, warcs: list[Path], folder: Path, pairs: int, verdicts: Verdicts) -> None:
    names = [str(warc.resolve()) for warc in warcs]
    sides = {"cdxj-indexer": [str(peer), "--sort", *names], "Harvestry": [*HARVESTRY, "index", *names]}
    costs: dict[str, list[Cost]] = {side: [] for side in sides}
    for number in range(pairs):
        for side in sorted(sides, reverse=bool(number % 2)):
            costs[side].append(cost_of([sides[side]], folder))
            (folder / "output").rename(folder / f"{side}.cdxj")
    theirs, ours = (places(folder / f"{side}.cdxj") for side in sides)
    print(f"{sum(warc.stat().st_size for warc in warcs) / MB:.0f} MB, medians of {pairs} pairs")
    for side in sides:
        verdicts.report(side, summary(costs[side]))
    ratio, figure = speedup(*costs.values())
    verdicts.report("speed", figure, met=ratio >= LEAST_SPEEDUP, target=f"{LEAST_SPEEDUP}")
    figure = f"{len(set(theirs) & set(ours)):,} of its {len(theirs):,} lines, and ours has {len(ours):,}"
    verdicts.report("agreement", figure, met=theirs == ours, target="the same lines in the same order")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("warcs", nargs="*", type=Path, help="to index in place of wget's crawl of workload A")
    parser.add_argument("--pairs", type=int, default=7, help="runs of each indexer")
    parser.add_argument(
        "--peer", type=Path, default=shutil.which("cdxj-indexer"), help="else it is installed"
    )
    options = parser.parse_args()
    if options.pairs < 1:
        parser.error("--pairs starts at 1")
    verdicts = Verdicts()
    with tempfile.TemporaryDirectory(prefix="harvestry-benchmark-") as name:
        folder = Path(name)
        peer = options.peer.absolute() if options.peer else install_peer(folder / "peer")
        compare(peer, options.warcs or [make_warc(folder)], folder, options.pairs, verdicts)
    return verdicts.missed


if __name__ == "__main__":
    sys.exit(main())
