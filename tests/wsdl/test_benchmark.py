import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts/benchmark_mtom.py"


def test_the_benchmark_runs_reports_a_miss_by_its_status_and_leaves_no_files(tmp_path):
    command = [sys.executable, SCRIPT, "--size", "1", "--pairs", "1", "--folder", tmp_path]

    run = subprocess.run(command, capture_output=True, text=True, timeout=200)

    assert (run.stdout.count("ratio"), run.stdout.count("peak RSS")) == (2, 4), run.stderr
    assert run.returncode == int("MISS" in run.stdout)
    assert not list(tmp_path.iterdir())
