"""The viewer proxy: an HTTP proxy that answers from one result, and has no code to connect anywhere."""

import base64
import io
import logging
import re
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any

from digital_asset_store.catalogue import Catalogue
from digital_asset_store.misses import Miss
from digital_asset_store.replay.addresses import printable
from digital_asset_store.viewers.authority import Authority
from digital_asset_store.viewers.notices import notice
from digital_asset_store.viewers.ranges import Answer
from digital_asset_store.viewers.tunnel import Tunnel
from digital_asset_store.viewers.unrewritten import Asked, answer_for
from harvestry_common.errors import Busy, Forbidden, HarvestryError, Invalid
from harvestry_common.listener import heads
from harvestry_common.listener.reception import HEAD_SECONDS
from harvestry_common.listener.wire import STALL_SECONDS
from harvestry_common.serving import check_port_free

log = logging.getLogger(__name__)

MOST_CONNECTIONS = 256
MOST_POSTED = 1024 * 1024

_HOST_AND_PORT = re.compile(r"([A-Za-z0-9._-]{1,253}|\[[0-9A-Fa-f:.]{2,45}\]):([0-9]{1,5})")
_CHALLENGE = ("Proxy-Authenticate", 'Basic realm="Harvestry: the password is on the harvest\'s Files tab"')


@dataclass(frozen=True)
class Proxy:
    catalogue_for: Callable[[str], Catalogue]
    """From the proxy password, which is a grant. It raises Forbidden to have the browser ask for another."""
    authority: Authority
    note: Callable[[str, Miss], None] = lambda grant, miss: None


@contextmanager
def proxying(proxy: Proxy, host: str, port: int, *, tls: tuple[Path, Path] | None = None) -> Iterator[int]:
    """Serve from background threads, and yield the port."""
    check_port_free(host, port)
    with _Server(proxy, host, port, tls) as server:
        threading.Thread(target=server.serve_forever, args=[0.1], name="viewer proxy", daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


class _Server(ThreadingTCPServer):
    """A thread for each connection, since a browser keeps a tunnel open to every host."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(self, proxy: Proxy, host: str, port: int, tls: tuple[Path, Path] | None) -> None:
        self.proxy, self.tls = proxy, None
        self._lock = threading.Lock()
        self._connected: set[socket.socket] = set()
        # Those that have shown no password yet, oldest first, with when they came.
        self._strangers: dict[socket.socket, float] = {}
        if tls:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.load_cert_chain(*tls)
        self.address_family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        super().__init__((host, port), BaseHTTPRequestHandler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        with self._lock:
            if len(self._connected) >= MOST_CONNECTIONS and self._strangers:
                self._send_away(next(iter(self._strangers)))
            if len(self._connected) < MOST_CONNECTIONS:
                self._connected.add(request)
                self._strangers[request] = time.monotonic()
                return True
        if not self.tls:
            busy = Busy(
                f"The viewer proxy takes {MOST_CONNECTIONS} connections at a time. Try again shortly."
            )
            with suppress(OSError):
                request.send(heads.refusal(busy), socket.MSG_DONTWAIT)
        return False

    def service_actions(self) -> None:
        with self._lock:
            overdue = time.monotonic() - HEAD_SECONDS
            for stranger in [each for each, came in self._strangers.items() if came < overdue]:
                self._send_away(stranger)

    def _send_away(self, stranger: socket.socket) -> None:
        del self._strangers[stranger]
        self._connected.remove(stranger)
        with suppress(OSError):
            stranger.shutdown(socket.SHUT_RDWR)

    def _welcome(self, request: socket.socket) -> None:
        with self._lock:
            self._strangers.pop(request, None)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            # The client hung up, fell silent, or does not trust the certificate.
            with suppress(OSError), ExitStack() as stack:
                request.settimeout(STALL_SECONDS)
                line = request
                if self.tls:
                    # Wrapping detaches a socket, and this one must stay fit to be shut down.
                    line = stack.enter_context(self.tls.wrap_socket(request.dup(), server_side=True))
                _Visit(line, client_address, self, partial(self._welcome, request))
        except HarvestryError as error:
            log.warning("The viewer proxy's answer was cut short. %s", error)

    def shutdown_request(self, request: Any) -> None:
        with self._lock:
            self._strangers.pop(request, None)
            self._connected.discard(request)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.exception("A request to the viewer proxy failed.")


class _Visit(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    _origin = ""
    """That of the tunnel, once there is one. Its requests come without a password."""
    _grant = ""

    def __init__(
        self, line: socket.socket, address: Any, server: _Server, welcome: Callable[[], None]
    ) -> None:
        self._welcome = welcome
        super().__init__(line, address, server)

    def do_CONNECT(self) -> None:
        try:
            self._catalogue()
            if self._origin or not (target := _HOST_AND_PORT.fullmatch(self.path)):
                raise Invalid("CONNECT takes a host and a port, such as example.org:443.")
        except HarvestryError as error:
            self._send(self._refusal(error))
            return
        context = self.server.proxy.authority.context_for(target[1].strip("[]").lower())
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        tunnel: Any = Tunnel(context, self.rfile, self.connection.sendall)
        self.rfile, self.wfile = io.BufferedReader(tunnel), tunnel
        self._origin = f"https://{self.path.removesuffix(':443')}"
        self.close_connection = False

    def do_GET(self) -> None:
        body = self._body()
        with ExitStack() as files:
            try:
                answer = self._answer(body if self.command == "POST" else None, files)
            except HarvestryError as error:
                answer = self._refusal(error)
            self._send(answer)

    # A page's scripts may post for what they show, and then get the capture of that URL.
    do_HEAD = do_POST = do_GET

    def _answer(self, posted: bytes | None, files: ExitStack) -> Answer:
        # The base class would have merged the slashes that start a path.
        url = self._origin + printable(self.requestline.split(" ")[1] if self._origin else self.path)
        if not url.lower().startswith(("http://", "https://")):
            raise Invalid("This is the viewer proxy. Set it as a browser's proxy, then open a harvested URL.")
        catalogue, note = self._catalogue(), self.server.proxy.note
        asked = Asked(self.command, url, self.headers, posted)
        return answer_for(catalogue, asked, lambda miss: note(self._grant, miss), files)

    def _catalogue(self) -> Catalogue:
        if not self._origin:
            self._grant = ""
            with suppress(ValueError):
                login = base64.b64decode(self.headers.get("Proxy-Authorization", "").partition(" ")[2])
                self._grant = login.decode().partition(":")[2].strip()
        try:
            catalogue = self.server.proxy.catalogue_for(self._grant)
        except Forbidden:
            # The browser's next tunnel then asks for a password.
            self.close_connection |= bool(self._origin)
            raise _NoGrant(
                "The viewer proxy needs a password that has not expired. It is on the harvest's Files tab."
            ) from None
        self._welcome()
        return catalogue

    def _refusal(self, error: HarvestryError) -> Answer:
        if isinstance(error, _NoGrant) and not self._origin:
            return notice(HTTPStatus.PROXY_AUTHENTICATION_REQUIRED, str(error), _CHALLENGE)
        return notice(error.status, str(error))

    def _body(self) -> bytes | None:
        """None if it is too long, or does not say how long it is. What is left unread ends the connection."""
        length = self.headers.get("Content-Length", "0")
        if not self.headers["Transfer-Encoding"] and re.fullmatch("[0-9]{1,9}", length):
            body = self.rfile.read(min(int(length), MOST_POSTED))
            if len(body) == int(length):
                return body
        self.close_connection = True
        return None

    def _send(self, answer: Answer) -> None:
        chunked = answer.length is None and self.request_version == "HTTP/1.1"
        self.send_response_only(answer.status)
        for name, value in answer.headers:
            self.send_header(name, value)
        if chunked:
            self.send_header("Transfer-Encoding", "chunked")
        elif answer.length is not None and answer.status not in (204, 304):
            self.send_header("Content-Length", str(answer.length))
        if self.close_connection or (answer.length is None and not chunked):
            self.send_header("Connection", "close")
        self.end_headers()
        if self.command != "HEAD":
            for piece in filter(None, answer.body):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece) if chunked else piece)
            if chunked:
                self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format: str, *args: Any) -> None:
        log.debug(format, *args)


class _NoGrant(Forbidden):
    pass
