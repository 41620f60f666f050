"""The server's end of TLS inside a CONNECT. An SSLSocket will not do, as the connection may be TLS itself."""

import io
import ssl
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_READ_SIZE = 64 * 1024


class Tunnel(io.RawIOBase):
    def __init__(self, context: ssl.SSLContext, source: io.BufferedIOBase, send: Callable[[bytes], object]):
        self._source, self._send = source, send
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        self._pumped(self._tls.do_handshake)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        plain = self._pumped(lambda: self._tls.read(len(buffer)))
        buffer[: len(plain)] = plain
        return len(plain)

    def write(self, plain: Any) -> int:
        return self._pumped(lambda: self._tls.write(plain))

    def _pumped(self, step: Callable[[], T]) -> T:
        while True:
            try:
                return step()
            except ssl.SSLWantReadError:
                pass
            finally:
                if self._outgoing.pending:
                    self._send(self._outgoing.read())
            if not (received := self._source.read1(_READ_SIZE)):
                raise ConnectionResetError("The client closed the tunnel.")
            self._incoming.write(received)
