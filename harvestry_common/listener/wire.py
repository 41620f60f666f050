"""A client's connection, and how long a request may be kept waiting by it."""

import errno
import select
import socket
import ssl
import time
from contextlib import suppress

from harvestry_common.errors import TooSlow
from harvestry_common.listener.lanes import aside

STALL_SECONDS = 60
SLOWEST_BYTES_PER_SECOND = 1024

NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)

# The kernel calls a socket writable only once a third of its buffer is free, which hides slow progress.
_LOOK_AGAIN_SECONDS = 1


class Wire:
    """Waiting for the client spends a request's patience. Each byte that moves earns some of it back."""

    def __init__(self, sock: socket.socket, peer: tuple[str, int]) -> None:
        self.socket, self.peer = sock, peer
        self.unread = bytearray()
        self.head = b""
        self._spent = 0.0
        self._waiting_since: float | None = None
        self._is_given_up = False

    def begin_request(self, head_bytes: int) -> None:
        self.head, self._spent = bytes(self.unread[:head_bytes]), 0.0
        del self.unread[:head_bytes]

    @property
    def seconds_behind(self) -> float | None:
        """None unless the request is waiting for its client now."""
        since = self._waiting_since
        return None if since is None else self._spent + time.monotonic() - since

    def read(self, most: int) -> bytes:
        if not self.unread:
            return self._receive(most)
        block = bytes(self.unread[:most])
        del self.unread[:most]
        return block

    def readline(self, most: int) -> bytes:
        while not (end := self.unread.find(b"\n", 0, most) + 1) and len(self.unread) < most:
            if not (block := self._receive(4096)):
                return b""
            self.unread += block
        return self.read(end or most)

    def write(self, block: bytes) -> None:
        rest = memoryview(block)
        while rest:
            try:
                sent = self.socket.send(rest)
            except NOT_YET as error:
                if not self._wait(
                    select.POLLIN if isinstance(error, ssl.SSLWantReadError) else select.POLLOUT
                ):
                    raise ConnectionAbortedError(errno.ECONNABORTED, "the client reads too slowly") from None
            else:
                self._earn(sent)
                rest = rest[sent:]

    def give_up(self) -> None:
        """From another thread. A reply that needs no waiting can still be sent."""
        self._is_given_up = True
        with suppress(OSError):
            # Not the method of a TLS socket, which would leave the other thread writing in the clear.
            socket.socket.shutdown(self.socket, socket.SHUT_RD)

    def close(self) -> None:
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()

    def _receive(self, most: int) -> bytes:
        while True:
            try:
                block = self.socket.recv(most)
            except NOT_YET as error:
                if self._wait(select.POLLOUT if isinstance(error, ssl.SSLWantWriteError) else select.POLLIN):
                    continue
            except OSError:
                if not self._is_given_up:
                    raise
            else:
                if block or not self._is_given_up:
                    self._earn(len(block))
                    return block
            if self._is_given_up:
                raise TooSlow("The service could wait no longer for the rest of the request. Send it again.")
            raise TooSlow(
                f"The request stalled for {STALL_SECONDS} seconds, or arrives at under "
                f"{SLOWEST_BYTES_PER_SECOND:,} bytes a second. Check the connection, and send it again."
            )

    def _earn(self, count: int) -> None:
        if self._spent:
            self._spent = max(0.0, self._spent - count / SLOWEST_BYTES_PER_SECOND)

    def _wait(self, event: int) -> bool:
        """False once patience is at an end."""
        left = STALL_SECONDS - self._spent
        if left <= 0 or self._is_given_up:
            return False
        poll = select.poll()
        poll.register(self.socket, event)
        began = self._waiting_since = time.monotonic()
        with aside():
            poll.poll(1000 * min(left, _LOOK_AGAIN_SECONDS))
        self._waiting_since = None
        self._spent += time.monotonic() - began
        return True
