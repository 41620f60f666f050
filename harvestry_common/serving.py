"""Serving WSGI applications on cheroot, the same way in every service."""

import logging
import os
import socket
import ssl
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from cheroot import wsgi
from cheroot.errors import FatalSSLAlert
from cheroot.server import HTTPConnection
from cheroot.ssl.builtin import BuiltinSSLAdapter

from harvestry_common.errors import BadSetting
from harvestry_common.processes import wait_for_stop
from harvestry_common.request_body import RequestBody

__all__ = ["answer", "check_port_free", "listening", "routing", "wait_for_stop"]

THREADS = 32
STALL_SECONDS = 60
LINGER_SECONDS = 20
MAX_HEADER_BYTES = 64 * 1024

log = logging.getLogger(__name__)


class _Gateway(wsgi.Gateway_10):
    """Answers before an unread body, then discards that body in blocks.

    Left alone, cheroot would read the rest of a refused upload into memory in one piece. Closing at once
    would reset the connection under a client that is still sending, and it would never see the refusal.
    """

    def __init__(self, request: Any) -> None:
        length = None if request.chunked_read else max(request.rfile.remaining, 0)
        self._request = request
        self._body = request.rfile = RequestBody(request.conn, length)
        self._unsent = 0
        super().__init__(request)

    def start_response(self, status: str, headers: Any, exc_info: Any = None) -> Any:
        if not self._body.finished:
            self._request.close_connection = True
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
            failure = b"Something went wrong. The service's log has the details.\n"
            self.write(*answer(self.start_response, HTTPStatus.INTERNAL_SERVER_ERROR, failure))
        if self._unsent > 0 and self._request.method != b"HEAD":
            # Or the client would wait for the rest of a reply that has ended.
            self._request.close_connection = True
        if not self._body.finished:
            self._body.discard(LINGER_SECONDS)


class _Tls(BuiltinSSLAdapter):
    """Leaves the handshake to a worker.

    cheroot shakes hands in the one thread that accepts, where a silent client would hold up everyone.
    """

    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, str]]:
        try:
            wrapped = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        except OSError as error:
            raise FatalSSLAlert(*error.args) from error
        return wrapped, {"wsgi.url_scheme": "https", "HTTPS": "on"}


class _Connection(HTTPConnection):
    def communicate(self) -> bool:
        if isinstance(self.socket, ssl.SSLSocket):
            try:
                self.socket.do_handshake()
            except OSError:
                return False
        return bool(super().communicate())  # type: ignore[no-untyped-call]


class _Server(wsgi.Server):
    ConnectionClass = _Connection

    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        # Below ERROR, cheroot reports only clients that hung up or failed a TLS handshake.
        log.log(level if level >= logging.ERROR else logging.DEBUG, msg, exc_info=traceback)


def check_port_free(host: str, port: int) -> None:
    try:
        family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        reason = error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        raise BadSetting(
            f"Cannot listen on port {port} of {host}: {str(reason).lower()}. "
            "Stop what is using it, or choose another port or host."
        ) from None


@contextmanager
def listening(
    app: WSGIApplication, host: str, port: int, *, tls: tuple[Path, Path] | None = None
) -> Iterator[int]:
    """Serve from background threads, and yield the port. `tls` is a certificate and its key."""
    check_port_free(host, port)
    server: Any = _Server(
        (host, port),
        app,
        numthreads=THREADS,
        server_name="Harvestry",
        request_queue_size=128,
        timeout=STALL_SECONDS,
        shutdown_timeout=1,
    )
    server.gateway = _Gateway
    server.max_request_header_size = MAX_HEADER_BYTES
    server.expiration_interval = 0.1
    if tls:
        try:
            server.ssl_adapter = _Tls(str(tls[0]), str(tls[1]))
        except OSError as error:
            raise BadSetting(f"Cannot use the certificate {tls[0]} with the key {tls[1]}: {error}.") from None
    server.prepare()
    thread = threading.Thread(target=server.serve, name=f"port {port}", daemon=True)
    thread.start()
    try:
        yield server.bind_addr[1]
    finally:
        server.stop()
        thread.join()


def answer(
    start_response: StartResponse,
    status: HTTPStatus,
    body: bytes,
    content_type: str = "text/plain; charset=utf-8",
    headers: Iterable[tuple[str, str]] = (),
) -> list[bytes]:
    start_response(
        f"{status.value} {status.phrase}",
        [("Content-Type", content_type), ("Content-Length", str(len(body))), *headers],
    )
    return [body]


def routing(apps: Mapping[str, WSGIApplication], otherwise: WSGIApplication | None = None) -> WSGIApplication:
    """A service's front door: `/health`, the apps at their exact paths, and one for the rest."""

    def app(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        if path == "/health":
            body = answer(start_response, HTTPStatus.OK, b"ok\n")
        elif chosen := apps.get(path, otherwise):
            return chosen(environ, start_response)
        else:
            body = answer(start_response, HTTPStatus.NOT_FOUND, b"There is nothing at this address.\n")
        return [] if environ["REQUEST_METHOD"] == "HEAD" else body

    return app
