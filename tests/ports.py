"""Ports for services that are told theirs in advance, and ports that nothing answers on."""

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
            return {
                "free": itertools.cycle(range(first, first + 360, 4)),
                "closed": itertools.cycle(range(first + 360, first + 400)),
            }
    raise AssertionError("Too many test processes are running.")


def unused(kind, count):
    for first in itertools.islice(_own_ports()[kind], 100):
        with suppress(OSError):
            for port in range(first, first + count):
                socket.create_server(("127.0.0.1", port)).close()
            return first
    raise AssertionError("No ports are free.")


def free_ports():
    """The first of four in a row."""
    return unused("free", 4)


def accepts(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0
