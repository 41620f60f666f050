"""A real file system that a test can fill, mounted in a namespace of its own."""

import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.conftest import program


@contextmanager
def small_disk(folder, size):
    """Yields the words that start a command with this disk at `folder`, and the disk as seen from here."""
    unshare, nsenter = program("unshare", "util-linux"), program("nsenter", "util-linux")
    folder.mkdir()
    script = 'mount -t tmpfs -o size="$1" tmpfs "$2" && echo mounted && cat'
    command = [unshare, "--map-root-user", "--mount", "sh", "-c", script, "sh", size, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system lets no user mount a file system in a namespace of their own")
        inside = [nsenter, f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        yield inside, Path(f"/proc/{holder.pid}/root{folder}")


def fill(disk):
    with suppress(OSError), (disk / "ballast").open("wb", buffering=0) as ballast:
        while True:
            ballast.write(bytes(4096))
