"""Ports for services that are told theirs in advance."""

import itertools
import socket
from contextlib import suppress
from functools import cache

_claim = socket.socket(socket.AF_UNIX)


@cache
def _own_ports():
    """Below the range that the kernel hands out. The socket's name keeps other test processes off them."""
    for first in range(20000, 32000, 400):
        with suppress(OSError):
            _claim.bind(f"\0harvestry-test-ports-{first}")
            return itertools.cycle(range(first, first + 400, 4))
    raise AssertionError("Too many test processes are running.")


def free_ports():
    """The first of four in a row."""
    for first in itertools.islice(_own_ports(), 100):
        try:
            for port in range(first, first + 4):
                socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return first
    raise AssertionError("No ports are free.")
