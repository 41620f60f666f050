"""An HTTP proxy on loopback. It leads only to the sites that it is given."""

import base64
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

from tests.sites import Site, response


class Proxy(Site):
    def __init__(self, *sites, credentials=""):
        super().__init__()
        self._sites = {site.port: site.address for site in sites}
        self._wanted = credentials and f"Basic {base64.b64encode(credentials.encode()).decode()}"

    def _serve(self, request):
        self.requests.append((request.path, request.headers))
        request.close_connection = True
        tunnel = request.command == "CONNECT"
        target = urlsplit(f"//{request.path}" if tunnel else request.path)
        if (request.headers["Proxy-Authorization"] or "") != self._wanted:
            request.wfile.write(response(status=407, headers={"Proxy-Authenticate": "Basic realm=x"}))
        elif target.port not in self._sites:
            request.wfile.write(
                response(status=403, headers={"Proxy-Status": "it; error=http_request_denied"})
            )
        else:
            with socket.create_connection((self._sites[target.port], target.port)) as server:
                if tunnel:
                    request.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                else:
                    fields = [
                        f"{name}: {value}" for name, value in request.headers.items() if "Proxy" not in name
                    ]
                    lines = [
                        f"{request.command} {request.path.partition(target.netloc)[2]} HTTP/1.1",
                        *fields,
                        "Connection: close",
                        "",
                        "",
                    ]
                    server.sendall("\r\n".join(lines).encode())
                    server.sendall(request.rfile.read(int(request.headers["Content-Length"] or 0)))
                    server.shutdown(socket.SHUT_WR)
                if tunnel:
                    threading.Thread(target=_relay, args=(request.connection, server), daemon=True).start()
                _relay(server, request.connection)


def _relay(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
