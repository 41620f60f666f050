"""Serving WSGI applications alike in every service. docs/operating/limits.md says how slow clients fare."""

import os
import resource
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from harvestry_common.errors import BadSetting
from harvestry_common.forwarding import Networks
from harvestry_common.listener import heads
from harvestry_common.listener.exchange import Exchanges
from harvestry_common.listener.lanes import Lane
from harvestry_common.listener.reception import Reception
from harvestry_common.listener.wire import Wire

OPEN_FILES = 8192
"""Enough for two full listeners. Many systems start a process with 1,024, and let it ask for more."""
BACKLOG = 1024
STOPPING_SECONDS = 1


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
    app: WSGIApplication,
    host: str,
    port: int,
    *,
    tls: tuple[Path, Path] | None = None,
    proxies: Networks = (),
) -> Iterator[int]:
    """Serve from background threads, and yield the port. `tls` is a certificate and its key."""
    check_port_free(host, port)
    context = _tls_context(*tls) if tls else None
    _allow_open_files()
    listener = _listener(host, port)
    address = listener.getsockname()[:2]
    exchanges = Exchanges(app, address, is_secure=context is not None)

    def serve(wire: Wire) -> Callable[[Wire], None]:
        stage = exchanges.serve(wire)
        return partial(reception.take_back, stage=stage) if stage else Wire.close

    def admit(wire: Wire) -> None:
        lane = for_services if heads.is_between_services(wire.head) else for_others
        lane.admit(wire, heads.source_of(wire.head, wire.peer[0], proxies))

    for_services, for_others = Lane(serve), Lane(serve)
    reception = Reception(listener, context, admit)
    thread = threading.Thread(target=reception.run, name=f"port {address[1]}", daemon=True)
    thread.start()
    try:
        yield address[1]
    finally:
        reception.stop()
        thread.join()
        _finish(for_services, for_others)


def _listener(host: str, port: int) -> socket.socket:
    family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
    both = host == "::" and socket.has_dualstack_ipv6()
    listener = socket.create_server((host, port), family=family, backlog=BACKLOG, dualstack_ipv6=both)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _tls_context(certificate: Path, key: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key)
    except OSError as error:
        raise BadSetting(f"Cannot use the certificate {certificate} with the key {key}: {error}.") from None
    return context


def _allow_open_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < OPEN_FILES:
        with suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (OPEN_FILES if hard < 0 else min(OPEN_FILES, hard), hard)
            )


def _finish(*lanes: Lane[Wire]) -> None:
    """Work that has begun is finished, but its clients are not waited for long."""
    threads = [thread for lane in lanes for thread in lane.close()]
    deadline = time.monotonic() + STOPPING_SECONDS
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    for lane in lanes:
        lane.give_up()
    for thread in threads:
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
