"""Running `harvestry crawl` as a process of its own."""

import os
import subprocess
import sys
from contextlib import contextmanager

QUICK = "politeness=none"


@contextmanager
def started(seed, out, *assignments, flags=(), stderr=subprocess.PIPE):
    """Leaving the block kills it with SIGKILL."""
    command = [sys.executable, "-m", "harvestry", "crawl", seed, "--out", out, *flags]
    command += [f"--set={assignment}" for assignment in (QUICK, *assignments)]
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=environment
    ) as process:
        try:
            yield process
        finally:
            process.kill()
