#!/usr/bin/env python3
"""Crawl 100,000 URLs and then 1,000,000. docs/benchmarks.md gives the method."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from measuring import MB, Cost, Verdicts, cost_of, summary
from workloads import Server, serving

MOST_GROWTH = 0.25
MOST_MEMORY = 300 * MB


def crawl(server: Server, digits: int, folder: Path, verdicts: Verdicts) -> Cost:
    folder.mkdir()
    cost = cost_of(server.web_of(digits).harvestry("max_documents=0"), folder)
    with (folder / "crawl.log").open() as log:
        captured = len({words[3] for words in map(str.split, log) if words[1] == "200"})
    shutil.rmtree(folder)
    figure = f"{captured:,} captured, {cost.seconds / 10**digits * 10**6:.0f} µs each; {summary([cost])}"
    met = captured == 10**digits and cost.memory < MOST_MEMORY
    verdicts.report(f"{10**digits:,}", figure, met=met, target=f"all, in {MOST_MEMORY // MB} MB")
    return cost


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--digits", type=int, default=6, choices=range(3, 8), help="the larger crawl's zeros")
    parser.add_argument("--folder", type=Path, default=tempfile.gettempdir(), help="where the crawler writes")
    options = parser.parse_args()
    verdicts = Verdicts()
    with (
        tempfile.TemporaryDirectory(prefix="harvestry-benchmark-", dir=options.folder) as folder,
        serving(Path(folder)) as server,
    ):
        # The small crawl runs on either side of the large one, since a machine's speed drifts.
        sizes = (options.digits - 1, options.digits, options.digits - 1)
        before, large, after = (crawl(server, each, Path(folder) / "out", verdicts) for each in sizes)
    growth = large.seconds / 10 / ((before.seconds + after.seconds) / 2) - 1
    verdicts.report("time per URL", f"{growth:+.1%}", met=growth <= MOST_GROWTH, target=f"{MOST_GROWTH:+.0%}")
    return verdicts.missed


if __name__ == "__main__":
    sys.exit(main())
