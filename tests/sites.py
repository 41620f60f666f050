"""A web site on loopback, for crawling in tests."""

import html
import mimetypes
import threading
from collections import defaultdict
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.ports import unused


def response(body=b"", *, status=200, content_type="text/html; charset=utf-8", headers=None):
    """The bytes of a whole HTTP response."""
    body = body.encode() if isinstance(body, str) else body
    fields = {"Content-Type": content_type, "Content-Length": len(body), **(headers or {})}
    lines = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}"]
    lines += [f"{name}: {value}" for name, value in fields.items() if value is not None]
    return "\r\n".join([*lines, "", ""]).encode() + body


def closed_port():
    """Not one that the kernel chose, as it might give that to another test's server a moment later."""
    return unused("closed", 1)


class Gate:
    """Holds requests for a path until `open()`. `reached` is set when the first arrives."""

    def __init__(self):
        self.reached = threading.Event()
        self.opened = threading.Event()

    def open(self):
        self.opened.set()


class Site:
    """Serves on a free port inside a `with` block. A path that was not described is a 404."""

    def __init__(self, address="127.0.0.1", *, tls=None):
        self.address = address
        self.requests = []
        """(path, headers) of each request, in order of arrival."""
        self._answers = {}
        self._delays = defaultdict(float)
        self._gates = {}
        self._closing = threading.Event()
        self._scheme = "https" if tls else "http"
        self._server = _Server((address, 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_address[1]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closing.set()
        for gate in self._gates.values():
            gate.open()
        self._server.shutdown()
        self._server.server_close()

    def url(self, path="/", *, host=None):
        return f"{self._scheme}://{host or self.address}:{self.port}{path}"

    @property
    def requested_paths(self):
        return [path for path, _ in self.requests]

    def page(self, path, *, links=(), images=(), body="", **details):
        """An HTML page. `details` are those of `response`."""
        parts = [f"<!doctype html><title>{html.escape(path)}</title>", body]
        parts += [f'<a href="{html.escape(link)}">{html.escape(link)}</a>' for link in links]
        parts += [f'<img src="{html.escape(image)}" alt="">' for image in images]
        self.file(path, "\n".join(parts), **{"content_type": "text/html; charset=utf-8", **details})

    def file(self, path, body=b"content", **details):
        """Exactly this body, with the content type that its name suggests."""
        guessed = mimetypes.guess_type(path)[0] or "application/octet-stream"
        self.raw(path, response(body, **{"content_type": guessed, **details}), close=False)

    def fails_once(self, path, body=b"content"):
        """A server error at the first request, and the file from then on."""

        def answer():
            self.file(path, body)
            yield response("Try again later", status=500)

        self.raw(path, answer)

    def redirect(self, path, to, *, status=301):
        self.file(path, b"", status=status, headers={"Location": to})

    def raw(self, path, answer, *, close=True):
        """Send these bytes, or those of each piece that `answer()` yields, then close the connection."""
        self._answers[path] = (answer, close)

    def delay(self, path, seconds):
        self._delays[path] = seconds

    def gate(self, path):
        self._gates[path] = Gate()
        return self._gates[path]

    def _serve(self, request):
        path = request.path
        self.requests.append((path, request.headers))
        if gate := self._gates.get(path):
            gate.reached.set()
            gate.opened.wait()
        self._closing.wait(self._delays[path])
        answer, request.close_connection = self._answers.get(path, (response("Not here", status=404), False))
        for piece in answer() if callable(answer) else [answer]:
            if self._closing.is_set():
                request.close_connection = True
                break
            request.wfile.write(piece)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self):
        # The standard one also looks up the address's name.
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # Crawlers hang up, and get killed.
        with suppress(OSError):
            super().handle()

    def do_GET(self):
        self.server.site._serve(self)

    do_POST = do_PUT = do_CONNECT = do_GET

    def log_message(self, *arguments):
        pass
