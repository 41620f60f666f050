"""SOAP written by hand, so that our reader is not checked only against our writer, and a line that breaks."""

import base64
import http.client
import socket
import threading
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from lxml import etree

from tests import waiting

SOAP = "http://schemas.xmlsoap.org/soap/envelope/"
INCLUDE = '<xop:Include xmlns:xop="http://www.w3.org/2004/08/xop/include" href="cid:file%40test"/>'
RELATED = 'multipart/related; type="application/xop+xml"; boundary="cut-here"; start="<root@test>"'
CLOSING = b"\r\n--cut-here--\r\n"


def envelope(contract, body, header=""):
    return (
        f'<s:Envelope xmlns:s="{SOAP}" xmlns="{contract.namespace}" '
        'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns:xs="http://www.w3.org/2001/XMLSchema">'
        f"{header}<s:Body>{body}</s:Body></s:Envelope>"
    ).encode()


def part(content_id, content, encoding="binary"):
    head = f"--cut-here\r\nContent-ID: <{content_id}>\r\nContent-Transfer-Encoding: {encoding}\r\n\r\n"
    return head.encode() + content


def related(*parts):
    return b"\r\n".join(parts) + CLOSING


def basic(name, secret):
    return "Basic " + base64.b64encode(f"{name}:{secret}".encode()).decode()


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def text_of(self, name):
        return etree.fromstring(self.body).findtext(f".//{{*}}{name}")

    @property
    def fault(self):
        return self.text_of("HarvestryFault/{*}code")


def connection_to(url):
    return closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=30))


def reply_on(connection):
    response = connection.getresponse()
    return Reply(response.status, response.headers, response.read())


def request(method, url, body=None, headers=None):
    """A body that is an iterator goes in chunks, unless the headers give its length."""
    with connection_to(url) as connection:
        connection.request(method, urlsplit(url)._replace(scheme="", netloc="").geturl(), body, headers or {})
        return reply_on(connection)


def post(url, body, authorization, content_type="text/xml; charset=utf-8", **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    headers |= {"Authorization": authorization} if authorization else {}
    return request("POST", url, body, {"Content-Type": content_type, **headers})


@contextmanager
def begun(url, authorization, beginning, length):
    """An MTOM request of which only the beginning has been sent."""
    with connection_to(url) as connection:
        headers = {"Authorization": authorization, "Content-Type": RELATED, "Content-Length": str(length)}
        connection.request("POST", urlsplit(url).path, beginning, headers)
        yield connection


def eventually(look):
    """For what takes moments, in this process."""
    return waiting.eventually(look, every=0.01)


class Line:
    """Relays to a loopback port, counts bytes, and drops one connection when a direction reaches a count."""

    def __init__(self, port):
        self._port = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.carried = {"up": 0, "down": 0}
        self.drop_at = {}
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        _hang_up(*self._sockets)
        for each in self._sockets:
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [near, far]
                for way in ((near, far, "up"), (far, near, "down")):
                    threading.Thread(target=self._relay, args=way, daemon=True).start()

    def _relay(self, source, target, direction):
        with suppress(OSError):
            while block := source.recv(65536):
                room = self.drop_at.get(direction, 2**60) - self.carried[direction]
                self.carried[direction] += len(block[:room])
                target.sendall(block[:room])
                if len(block) >= room:
                    del self.drop_at[direction]
                    break
        _hang_up(source, target)
        source.close()


def _hang_up(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
