"""One request and its reply. cheroot reads the head and speaks WSGI; its threads and sockets are not used."""

import logging
from dataclasses import dataclass
from http import HTTPStatus
from io import BytesIO
from types import SimpleNamespace
from typing import Any
from wsgiref.types import WSGIApplication

from cheroot import wsgi
from cheroot.server import HeaderReader, HTTPRequest

from harvestry_common.limits import RETRY_SECONDS
from harvestry_common.listener import reception
from harvestry_common.listener.reception import Stage
from harvestry_common.listener.request_body import RequestBody
from harvestry_common.listener.wire import Wire

_FAILURE = b"Something went wrong. The service's log has the details.\n"

log = logging.getLogger(__name__)


@dataclass
class _Connection:
    rfile: BytesIO
    wfile: Wire
    remote_addr: str
    remote_port: int
    ssl_env: dict[str, str]


class _HeaderReader(HeaderReader):
    def _allow_header(self, key_name: bytes) -> bool:
        # In WSGI, X_Forwarded_For would pass for the header that a proxy has set.
        return b"_" not in key_name


class _Request(HTTPRequest):
    header_reader = _HeaderReader()


class _Gateway(wsgi.Gateway_10):
    """Answers before an unread body. Left alone, cheroot would read the rest of it into memory."""

    def __init__(self, request: Any) -> None:
        length = None if request.chunked_read else request.rfile.remaining
        self._request = request
        self._body = request.rfile = RequestBody(request.conn.wfile, length)
        self._unsent = 0
        super().__init__(request)

    def start_response(self, status: str, headers: Any, exc_info: Any = None) -> Any:
        if not self._body.finished:
            self._request.close_connection = True
        if status.startswith(("429", "503")) and all(name.lower() != "retry-after" for name, _ in headers):
            headers = [*headers, ("Retry-After", str(RETRY_SECONDS))]
        write = super().start_response(status, headers, exc_info)
        self._unsent = self.remaining_bytes_out or 0
        return write

    def write(self, chunk: bytes) -> None:
        self._unsent -= len(chunk)
        super().write(chunk)

    def respond(self) -> None:
        try:
            super().respond()
        except Exception:
            if self.started_response:
                raise
            log.exception("A request failed.")
            self._request.sent_headers = False  # cheroot notes them as sent even when there were none.
            about = [("Content-Type", "text/plain; charset=utf-8"), ("Content-Length", str(len(_FAILURE)))]
            self.start_response(f"500 {HTTPStatus.INTERNAL_SERVER_ERROR.phrase}", about)
            self.write(_FAILURE)
        if self._unsent > 0 and self._request.method != b"HEAD":
            # Or the client would wait for the rest of a reply that has ended.
            self._request.close_connection = True


class Exchanges:
    def __init__(self, app: WSGIApplication, address: tuple[str, int], *, is_secure: bool) -> None:
        # What cheroot's requests ask of their server.
        self._server = SimpleNamespace(
            wsgi_app=app,
            gateway=_Gateway,
            bind_addr=address,
            protocol="HTTP/1.1",
            server_name="Harvestry",
            software="Harvestry",
            ssl_adapter=True if is_secure else None,
            max_request_header_size=0,
            max_request_body_size=0,
            can_add_keepalive_connection=True,
            timeout=reception.KEEP_ALIVE_SECONDS,
        )
        self._tls = {"wsgi.url_scheme": "https", "HTTPS": "on"} if is_secure else {}

    def serve(self, wire: Wire) -> Stage | None:
        """Returns what the connection is to wait for, or None to have it closed."""
        request: Any = _Request(self._server, _Connection(BytesIO(wire.head), wire, *wire.peer, self._tls))
        try:
            if not _is_understood(request):
                return Stage.LINGERING
            request.respond()
        except OSError as error:
            log.debug("The reply to %s broke off: %s", wire.peer[0], error)
            return None
        except BaseException:
            log.exception("A reply was cut short.")
            return None
        if not request.rfile.finished:
            return Stage.LINGERING
        return None if request.close_connection else Stage.BETWEEN_REQUESTS


def _is_understood(request: Any) -> bool:
    """If it is not, the client has been told."""
    try:
        request.parse_request()
    except (ValueError, UnboundLocalError):
        # cheroot trips over an address such as //[ and over a first header that is indented.
        request.simple_response("400 Bad Request", "The request's address or headers are malformed.")
        return False
    length = request.inheaders.get(b"Content-Length")
    if request.ready and length is not None and (request.chunked_read or not length.isdigit()):
        request.simple_response("400 Bad Request", "Give Content-Length in digits, or chunks without it.")
        return False
    return bool(request.ready)
