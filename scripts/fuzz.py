#!/usr/bin/env python3
"""Fuzz the project's own parsers with atheris (the extra `fuzz`). docs/benchmarks.md gives the method."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from fuzzing import TARGETS, load

PACKAGES = ["core_server", "digital_asset_store", "harvest_agent", "harvestry_common", "wsdl"]
MOST_MEGABYTES = 1024
# By the clock, so it must allow for a busy machine. Processor time has a stricter limit in `Target.run`.
TIMEOUT = 120


def fuzz_here(name: str, runs: int, seed: int, folder: Path) -> None:
    """libFuzzer ends the process, so each target needs its own."""
    import atheris

    with atheris.instrument_imports(include=PACKAGES):
        target = load(name)
    seeds = target.seeds()
    (corpus := folder / "corpus").mkdir(exist_ok=True)
    for number, content in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(content)
    words = ("".join(f"\\x{byte:02x}" for byte in word) for word in target.words)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in words))
    options = {
        "runs": runs,
        "seed": seed,
        "dict": folder / "words",
        "artifact_prefix": f"{folder}/",
        "max_len": max(map(len, seeds)) + 500,
        "timeout": TIMEOUT,
        "rss_limit_mb": MOST_MEGABYTES,
        "reload": 0,
    }
    atheris.Setup([name, *(f"-{key}={value}" for key, value in options.items()), str(corpus)], target.run)
    atheris.Fuzz()


def fuzz_apart(name: str, runs: int, seed: int, folder: Path) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, __file__, name, f"--runs={runs}", f"--seed={seed}", f"--folder={folder}"]
    with (folder / "log").open("wb") as log:
        failed = subprocess.run([*command, "--here"], stdout=log, stderr=log).returncode
    said = (folder / "log").read_text(errors="replace")
    if not failed and (done := re.search(r"#(\d+)\s+DONE\s+cov: (\d+) ft: (\d+)", said)):
        inputs, edges, features = map(int, done.groups())
        print(f"{name:<10} {inputs:>9,} inputs {edges:>6,} edges {features:>6,} features  clean", flush=True)
        return True
    finding = re.search(r"Test unit written to (.*)", said)
    print(f"{name:<10} FAILED{f' on {finding[1]}' if finding else ''}. See {folder / 'log'}", flush=True)
    return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"all, unless some are named: {', '.join(TARGETS)}")
    parser.add_argument("--runs", type=int, default=10_000, help="inputs for each target")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--folder", type=Path, help="for the corpus and findings; a new temporary one if not")
    parser.add_argument("--again", type=Path, metavar="FILE", help="try one input, without atheris")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := [name for name in options.targets if name not in TARGETS]:
        parser.error(f"there is no target {unknown[0]}. Choose from {', '.join(TARGETS)}")
    if options.runs < 1 or options.seed < 1:
        parser.error("--runs and --seed must be 1 or more")
    if options.again:
        if len(options.targets) != 1:
            parser.error("name the one target that --again is for")
        load(options.targets[0]).run(options.again.read_bytes())
        return 0
    if options.here:
        fuzz_here(options.targets[0], options.runs, options.seed, options.folder)
    folder = options.folder or Path(tempfile.mkdtemp(prefix="harvestry-fuzz-"))
    print(f"The corpus and any findings go in {folder}", flush=True)
    names = options.targets or TARGETS
    clean = [fuzz_apart(name, options.runs, options.seed, folder / name) for name in names]
    return int(not all(clean))


if __name__ == "__main__":
    sys.exit(main())
