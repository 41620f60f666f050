"""Reading an answer that browsers accept but libcurl refuses, such as one with a stray line in its header.

libcurl still makes the connection, with the guard, the proxy and TLS. The request is then sent again by hand.
"""

import re
import time

import pycurl

from harvest_agent.builtin.routes import as_the_server_gets_it
from harvest_agent.builtin.transfer import ABORT, Transfer

MAX_HEAD = 256 * 1024

_STATUS_LINE = re.compile(rb"(?:HTTP/[\d.]+|ICY)[ \t]+\d{3}", re.IGNORECASE)
_BEFORE_THE_HEAD = b" \t\r\n\0\xef\xbb\xbf"
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_LENGTH = re.compile(rb"^content-length[ \t]*:[ \t]*(.*?)\s*$", re.IGNORECASE | re.MULTILINE)
_LAST_CHUNK = b"\r\n0\r\n\r\n"
_READ, _READS_AT_ONCE = 64 * 1024, 16


class ForgivingReader:
    def __init__(self, transfer: Transfer, request: bytes) -> None:
        self.connected = False
        self._transfer = transfer
        self._request = request.removesuffix(b"\r\n") + b"Connection: close\r\n\r\n"
        self._sent = 0
        self._buffer = b""
        self._length: int | None = None

    def advance(self, curl: pycurl.Curl) -> int | None:
        """None while there is more to come, and then libcurl's code for how it ended."""
        transfer, throttle = self._transfer, self._transfer.hold.throttle
        if not transfer.request:
            transfer.request = as_the_server_gets_it(self._request) if transfer.tunnelled else self._request
        try:
            while self._sent < len(transfer.request):
                self._sent += curl.send(transfer.request[self._sent :])
            for _ in range(_READS_AT_ONCE):
                if throttle.rate and throttle.debt() > 0:
                    transfer.heard = time.monotonic()
                    break
                if not (data := curl.recv(_READ)):
                    return pycurl.E_PARTIAL_FILE if self._length or self._in_chunks() else 0
                if (ending := self._take(data)) is not None:
                    return ending
        except BlockingIOError:
            pass
        except pycurl.error:
            return pycurl.E_RECV_ERROR
        return None

    def _take(self, data: bytes) -> int | None:
        transfer = self._transfer
        while not transfer.status:
            self._buffer = (self._buffer + data).lstrip(_BEFORE_THE_HEAD)
            end = _END_OF_HEAD.search(self._buffer)
            if len(self._buffer) > MAX_HEAD or (
                b"\n" in self._buffer and not _STATUS_LINE.match(self._buffer)
            ):
                return pycurl.E_UNSUPPORTED_PROTOCOL
            if not end:
                return None
            head, data, self._buffer = self._buffer[: end.end()], self._buffer[end.end() :], b""
            for line in head.split(b"\n")[:-1]:
                transfer.header_line(line + b"\n")
            lengths = set(_LENGTH.findall(head))
            if len(lengths) == 1 and "transfer-encoding" not in transfer.fields:
                (length,) = lengths
                self._length = int(length) if length.isdigit() and len(length) < 19 else None
        if self._length is not None:
            data = data[: self._length - transfer.size]
        transfer.heard = time.monotonic()
        transfer.hold.throttle.received += len(data)
        if data and transfer.keep(data) == ABORT:
            return pycurl.E_WRITE_ERROR
        self._buffer = (self._buffer + data[-len(_LAST_CHUNK) :])[-len(_LAST_CHUNK) :]
        whole = transfer.size == self._length or (self._buffer == _LAST_CHUNK and self._in_chunks())
        return 0 if whole else None

    def _in_chunks(self) -> bool:
        return self._transfer.says_chunked and not self._transfer.is_falsely_chunked()
