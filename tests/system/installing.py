"""The interpreters and wheels that `scripts/test --all` prepares, so that installing needs no network."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def prepared_python(version):
    folder = ROOT / ".venv" / "pythons" / version
    if not (folder / "ready").exists():
        pytest.skip(f"Python {version} and its wheels are not prepared (scripts/test --all does that)")
    return folder / "bin" / "python"


def offline(python):
    """Environment variables that keep pip to the prepared wheels, and compile only what is run, once."""
    wheels = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(python.parents[1] / "wheels")}
    return wheels | {"PIP_COMPILE": "false", "PYTHONDONTWRITEBYTECODE": ""}
