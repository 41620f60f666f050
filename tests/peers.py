"""Other people's viewers and clients, unmodified. scripts/test --all puts them in this environment."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.ports import accepts, free_ports
from tests.sites import closed_port
from tests.waiting import eventually


def _installed(name, path):
    if not (found := Path(sys.prefix, name, path)).exists():
        pytest.skip(f"{name} is not installed (scripts/test --all installs it)")
    return found


def _kept_on_loopback():
    """Their libraries may look for updates, such as the public suffix list's."""
    nowhere = f"http://127.0.0.1:{closed_port()}"
    return {
        "PATH": os.environ["PATH"],
        "http_proxy": nowhere,
        "https_proxy": nowhere,
        "no_proxy": "127.0.0.1,localhost",
    }


def context_on_loopback(browser):
    nowhere = f"http://127.0.0.1:{closed_port()}"
    return browser.new_context(proxy={"server": nowhere, "bypass": "127.0.0.1,*.localhost"})


def replayweb_folder():
    return _installed("replaywebpage", "package")


def wacz_is_valid(path):
    command = [_installed("wacz", "bin/wacz"), "validate", "--file", path]
    done = subprocess.run(command, capture_output=True, text=True, env=_kept_on_loopback(), timeout=300)
    print(done.stdout, done.stderr)
    return done.returncode == 0 and "the passed WACZ is valid" in done.stdout


def run_client(name, program, *arguments, cwd, **environment):
    command = [_installed(name, f"bin/{program}"), *map(str, arguments)]
    environment = _kept_on_loopback() | {"HOME": str(cwd)} | environment
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment, timeout=400)
    print(done.stdout, done.stderr)
    return done


@contextmanager
def pywb(folder, config):
    """Yields its address."""
    program, port = _installed("pywb", "bin/wayback"), free_ports()
    (folder / "config.yaml").write_text(config)
    command = [program, "--bind", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, cwd=folder, env=_kept_on_loopback()) as process:
        try:
            eventually(lambda: accepts(port) or process.poll() is not None)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()
