"""Keeping socket buffers in proportion to a crawl's rate.

Left alone they grow to some megabytes, which a server fills at the full speed of the line.
"""

import socket
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress

_LEAST_SECONDS = 0.03
_LEAST_BYTES = 16 * 1024
_ETHERNET_SEGMENT = 1460
# Linux's, which Python does not name: the option that undoes SO_RCVBUF, and tcp_info up to tcpi_rtt.
_SO_BUF_LOCK = 72
_ROUND_TRIP = struct.Struct("68xI")


class Buffers:
    def __init__(self) -> None:
        self._rate = 0
        self._fitted: set[int] = set()
        self.in_hand = False
        """Some connection may need fitting, or setting free."""

    def set_rate(self, rate: int) -> None:
        if rate != self._rate:
            self._rate, self.in_hand = rate, sys.platform == "linux"
            self._fitted.clear()

    def opened(self, connection: socket.socket) -> socket.socket:
        """Before it connects."""
        if self.in_hand:
            # It may get the number of one that has closed.
            self._fitted.clear()
        if self._rate:
            # A sender's buffer grows with the segment size, which on loopback is 45 times that of a network.
            with suppress(OSError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, _ETHERNET_SEGMENT)
        return connection

    def fit(self, descriptors: Iterable[int]) -> None:
        """Once they are connected: before that, a small buffer would fix a small window for good."""
        for descriptor in set(descriptors) - self._fitted:
            self._fitted.add(descriptor)
            # Some are the resolver's, and no TCP sockets.
            with suppress(OSError), socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as borrowed:
                if not (self._rate and _shrink(borrowed, self._rate)):
                    borrowed.setsockopt(socket.SOL_SOCKET, _SO_BUF_LOCK, 0)


def _shrink(connection: socket.socket, rate: int) -> bool:
    """To what a distant server needs to keep up the rate. False if the system allows no buffer so large."""
    (microseconds,) = _ROUND_TRIP.unpack(
        connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _ROUND_TRIP.size)
    )
    wanted = min(max(int(rate * max(2 * microseconds / 10**6, _LEAST_SECONDS)), _LEAST_BYTES), 2**30)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, wanted)
    return connection.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) >= wanted
