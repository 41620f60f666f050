"""A request's body, read off the socket in blocks. cheroot's own readers hold each HTTP chunk whole."""

import re

from harvestry_common.errors import Malformed
from harvestry_common.files import BLOCK
from harvestry_common.listener.wire import Wire


class RequestBody:
    def __init__(self, wire: Wire, length: int | None) -> None:
        """`length` is None for a chunked body."""
        self._wire = wire
        self._more_chunks = length is None
        self._left = length or 0
        self._has_begun = False

    @property
    def finished(self) -> bool:
        return self._left == 0 and not self._more_chunks

    def read(self, size: int | None = None) -> bytes:
        """Up to `size` bytes, and none only at the end: a body that is cut short or too slow raises."""
        if size is None or size < 0:
            return b"".join(iter(lambda: self.read(BLOCK), b""))
        if self.finished or size == 0:
            return b""
        try:
            return self._next_block(size)
        except OSError as error:
            raise Malformed(f"The request broke off ({error}). Send it again.") from None

    def _next_block(self, size: int) -> bytes:
        if self._left == 0:
            self._start_chunk()
            if self.finished:
                return b""
        # With larger blocks, the allocator keeps megabytes for every thread that has served an upload.
        block = self._wire.read(min(size, self._left, BLOCK))
        if not block:
            raise ConnectionError("the connection was closed")
        self._left -= len(block)
        return block

    def _start_chunk(self) -> None:
        if self._has_begun and self._wire.readline(2) != b"\r\n":
            raise ConnectionError("a chunk does not end where its size says")
        self._has_begun = True
        size = re.fullmatch(rb"([0-9a-fA-F]{1,15})[ \t]*(;.*)?\r\n", self._wire.readline(1024))
        if size is None:
            raise ConnectionError("a chunk does not begin with its size")
        self._left = int(size[1], 16)
        if self._left == 0:
            if all(self._wire.readline(1024).strip() for _trailer in range(32)):
                raise ConnectionError("it has too many trailers")
            self._more_chunks = False
