"""Ports for services that are told theirs in advance."""

import itertools
import os
import socket

# Below the range that the kernel hands out, and apart from those of other test processes.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_FIRST = 20000 + os.getpid() % 7 * 1600 + _WORKER % 4 * 400
_next = itertools.cycle(range(_FIRST, _FIRST + 400, 4))


def free_ports():
    """The first of four in a row."""
    for first in itertools.islice(_next, 100):
        try:
            for port in range(first, first + 4):
                socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return first
    raise AssertionError("No ports are free.")
