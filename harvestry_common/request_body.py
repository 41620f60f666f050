"""A request's body, read off the socket in blocks.

cheroot's own readers hold each HTTP chunk whole, and wait for ever on a sender that drips.
"""

import re
import time
from contextlib import suppress
from typing import Any

from harvestry_common.errors import Malformed
from harvestry_common.files import BLOCK

SLOWEST_BYTES_PER_SECOND = 1024
GRACE_SECONDS = 30.0


class RequestBody:
    def __init__(self, connection: Any, length: int | None) -> None:
        """`length` is None for a chunked body."""
        self._connection = connection
        self._more_chunks = length is None
        self._left = length or 0
        self._received = 0
        self._waited = 0.0

    @property
    def finished(self) -> bool:
        return self._left == 0 and not self._more_chunks

    def read(self, size: int | None = None) -> bytes:
        """Up to `size` bytes, and none only at the end: a body that is cut short raises."""
        if size is None or size < 0:
            return b"".join(iter(lambda: self.read(BLOCK), b""))
        if self.finished or size == 0:
            return b""
        began = time.monotonic()
        try:
            block = self._next_block(size)
        except OSError as error:
            raise Malformed(f"The request broke off ({error}). Send it again.") from None
        self._received += len(block)
        self._waited += time.monotonic() - began
        if self._waited > GRACE_SECONDS + self._received / SLOWEST_BYTES_PER_SECOND:
            raise Malformed(f"The request arrives at under {SLOWEST_BYTES_PER_SECOND} bytes a second.")
        return block

    def discard(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        with suppress(Malformed, OSError):
            self._connection.socket.settimeout(2)
            while time.monotonic() < deadline and self.read(BLOCK):
                pass

    def _next_block(self, size: int) -> bytes:
        if self._left == 0:
            self._start_chunk()
            if self.finished:
                return b""
        reader = self._connection.rfile
        receive = reader.read1 if reader.has_data() else self._connection.socket.recv
        # With larger blocks, the allocator keeps megabytes for every thread that has served an upload.
        block: bytes = receive(min(size, self._left, BLOCK))
        if not block:
            raise ConnectionError("the connection was closed")
        self._left -= len(block)
        return block

    def _start_chunk(self) -> None:
        reader = self._connection.rfile
        if self._received and reader.readline(2) != b"\r\n":
            raise ConnectionError("a chunk does not end where its size says")
        size = re.fullmatch(rb"([0-9a-fA-F]{1,15})[ \t]*(;.*)?\r\n", reader.readline(1024))
        if size is None:
            raise ConnectionError("a chunk does not begin with its size")
        self._left = int(size[1], 16)
        if self._left == 0:
            for _trailer in range(32):
                if not reader.readline(1024).strip():
                    break
            self._more_chunks = False
