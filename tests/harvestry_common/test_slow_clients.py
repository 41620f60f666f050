import http.client
import socket
import ssl
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from http import HTTPStatus
from ipaddress import ip_network
from itertools import repeat
from queue import SimpleQueue

import pytest
import trustme

from harvestry_common.errors import Busy, HarvestryError
from harvestry_common.listener import heads, lanes, reception
from harvestry_common.listener import wire as line
from harvestry_common.serving import answer, listening, routing
from tests.wsdl import wire
from wsdl.client import connect
from wsdl.curator import CURATOR

HALF_A_HEAD = b"GET /page HTTP/1.1\r\nHost: te"
HALF_A_HELLO = b"\x16\x03\x01\x02\x00\x01"


def head(request, source="192.0.2.1", *more):
    return "\r\n".join(
        [f"{request} HTTP/1.1", "Host: test", f"X-Forwarded-For: {source}", *more, "", ""]
    ).encode()


def half_a_body(source="192.0.2.1"):
    return head("POST /echo", source, "Content-Length: 4") + b"ab"


def response_on(connection):
    with closing(http.client.HTTPResponse(connection)) as response:
        response.begin()
        return wire.Reply(response.status, response.headers, response.read())


class Service:
    def __init__(self, stack, tls=None, trust=None):
        self.begun, self.ended, self.go_on = SimpleQueue(), SimpleQueue(), threading.Event()
        self._stack, self._trust = stack, trust
        apps = {f"/{app.__name__}": app for app in (self.echo, self.endless, self.work, self.page)}
        app = routing(apps | {"/services/coordinator": self.page})
        proxies = [ip_network("127.0.0.1/32")]
        self.port = stack.enter_context(listening(app, "127.0.0.1", 0, tls=tls, proxies=proxies))
        stack.callback(self.go_on.set)

    def page(self, environ, start_response):
        return answer(start_response, HTTPStatus.OK, environ.get("HTTP_X_FORWARDED_FOR", "").encode())

    def echo(self, environ, start_response):
        self.begun.put(threading.current_thread())
        try:
            return answer(start_response, HTTPStatus.OK, environ["wsgi.input"].read())
        except HarvestryError as error:
            return answer(start_response, error.status, str(error).encode())

    def endless(self, environ, start_response):
        self.begun.put(threading.current_thread())
        start_response("200 OK", [])
        try:
            yield from repeat(bytes(2**16), 2**14)
        finally:
            self.ended.put(True)

    def work(self, environ, start_response):
        self.begun.put(environ["HTTP_X_FORWARDED_FOR"])
        assert self.go_on.wait(60)
        return self.page(environ, start_response)

    def send(self, beginning, *, raw=False):
        connection = self._stack.enter_context(socket.socket())
        connection.settimeout(30)
        # Small segments keep the kernel's buffers small, so that a reply which is not read soon stalls.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1024)
        connection.connect(("127.0.0.1", self.port))
        if self._trust and not raw:
            connection = self._stack.enter_context(
                self._trust.wrap_socket(connection, server_hostname="127.0.0.1")
            )
        connection.sendall(beginning)
        return connection

    def begin(self, beginning):
        connection = self.send(beginning)
        self.begun.get(timeout=30)
        return connection

    def ask(self, *request):
        with self.send(head(*request)) as connection:
            return response_on(connection)

    def is_answering(self):
        asked = ("GET /health", "POST /services/coordinator", "GET /page")
        return [self.ask(each).status for each in asked] == [200] * 3


@pytest.fixture
def service():
    with ExitStack() as stack:
        yield Service(stack)


@contextmanager
def secure_service(folder):
    authority, certificate, trust = trustme.CA(), folder / "service.pem", ssl.create_default_context()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
    authority.configure_trust(trust)
    with ExitStack() as stack:
        yield Service(stack, (certificate, certificate), trust)


def request_threads():
    return {each for each in threading.enumerate() if each.name == "request"}


def is_closed(connection):
    with suppress(ConnectionError):
        return connection.recv(1) == b""
    return True


def test_hundreds_of_slow_clients_of_every_kind_hold_up_nobody(service):
    senders = [service.begin(half_a_body()) for _ in range(150)]
    for _ in range(150):
        service.begin(head("GET /endless", "192.0.2.2"))
    unfinished = [service.send(HALF_A_HEAD) for _ in range(150)]

    assert service.is_answering()

    senders[0].sendall(b"cd")
    unfinished[0].sendall(b"st\r\n\r\n")
    assert (response_on(senders[0]).body, response_on(unfinished[0]).status) == (b"abcd", 200)


def test_handshakes_heads_and_refused_bodies_take_no_threads(tmp_path):
    before = request_threads()
    with secure_service(tmp_path) as service:
        for _ in range(100):
            service.send(HALF_A_HELLO, raw=True)
            service.send(b"", raw=True)
        for _ in range(40):
            service.send(HALF_A_HEAD)
            assert (
                response_on(service.send(head("POST /none", "192.0.2.1", "Content-Length: 9"))).status == 404
            )

        assert service.is_answering()
        assert len(request_threads() - before) < 20


def test_a_large_body_goes_both_ways_over_tls_to_a_client_with_a_small_window(tmp_path):
    body = bytes(range(256)) * 4096
    with secure_service(tmp_path) as service:
        connection = service.send(head("POST /echo", "192.0.2.1", f"Content-Length: {len(body)}") + body)

        assert response_on(connection).body == body


def test_requests_sent_together_or_a_byte_at_a_time_are_all_answered(service):
    connection = service.send(head("GET /page") + head("GET /page"))
    for byte in head("GET /page", "192.0.2.1", "Connection: close"):
        connection.sendall(bytes([byte]))

    with connection.makefile("rb") as replies:
        assert replies.read().count(b"HTTP/1.1 200") == 3


def test_a_head_or_a_handshake_that_is_late_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(reception, "_SWEEP_SECONDS", 0.05)
    with secure_service(tmp_path) as service:
        kept = service.send(head("GET /page"))
        assert response_on(kept).status == 200
        monkeypatch.setattr(reception, "HEAD_SECONDS", 0.1)
        kept.sendall(HALF_A_HEAD)

        assert is_closed(service.send(HALF_A_HELLO, raw=True))
        reply = response_on(kept)
        assert (reply.status, b"must arrive within" in reply.body) == (408, True)


def test_a_body_that_stalls_is_refused_and_a_reader_that_stalls_is_cut_off(service, monkeypatch):
    monkeypatch.setattr(line, "STALL_SECONDS", 0.2)
    service.begin(head("GET /endless"))

    reply = response_on(service.send(half_a_body()))

    assert (reply.status, b"1,024 bytes a second" in reply.body) == (408, True)
    assert service.ended.get(timeout=30)


@pytest.mark.parametrize(("each_second", "is_cut_off"), [(1100, False), (500, True)])
def test_a_slow_link_may_go_on_for_ever_and_a_drip_may_not(monkeypatch, each_second, is_cut_off):
    class Clock:
        """Each wait takes a second, and brings that second's bytes."""

        now = 0

        def monotonic(self):
            return self.now

        def register(self, *_):
            pass

        def poll(self, _milliseconds):
            self.now += 1
            far.sendall(bytes(each_second))

    near, far = socket.socketpair()
    clock, polling = Clock(), type("Polling", (), {"POLLIN": 1, "POLLOUT": 4, "poll": lambda: clock})
    monkeypatch.setattr(line, "time", clock)
    monkeypatch.setattr(line, "select", polling)
    near.setblocking(False)
    with near, far, suppress(HarvestryError):
        client = line.Wire(near, ("127.0.0.1", 1))
        while clock.now < 3600:
            client.read(2**16)

    assert (clock.now < 3600) is is_cut_off


def test_one_address_is_refused_at_its_cap_and_others_are_not(service, monkeypatch):
    monkeypatch.setattr(lanes, "MOST_FROM_AN_ADDRESS", 3)
    for _ in range(3):
        service.begin(head("GET /work", "2001:db8::1"))

    reply = service.ask("GET /page", "2001:db8::2")

    assert (reply.status, reply.headers["Retry-After"], b"3 requests" in reply.body) == (429, "1", True)
    assert service.is_answering()


def test_a_full_lane_refuses_pages_but_not_services_and_our_client_takes_that_as_waiting(
    service, monkeypatch
):
    monkeypatch.setattr(lanes, "MOST_REQUESTS", 3)
    monkeypatch.setattr(lanes, "TURNS", 3)
    for number in range(3):
        service.begin(head("GET /work", f"192.0.2.{number}"))

    reply = service.ask("GET /page")

    assert (reply.status, reply.headers["Retry-After"]) == (503, "5")
    assert [service.ask(each).status for each in ("GET /health", "POST /services/coordinator")] == [200, 200]
    with pytest.raises(Busy, match="Try again"):
        connect(CURATOR, f"http://127.0.0.1:{service.port}", "name", "secret").get_target(1)


@pytest.mark.parametrize("limit", ["MOST_REQUESTS", "MOST_FROM_AN_ADDRESS"])
def test_the_client_furthest_behind_gives_way_when_there_is_no_room(service, monkeypatch, limit):
    monkeypatch.setattr(lanes, limit, 2)
    monkeypatch.setattr(lanes, "BEHIND_SECONDS", 0.05)
    slow = service.begin(half_a_body())
    working = service.begin(head("GET /work"))

    wire.eventually(lambda: service.ask("GET /page").status == 200)

    service.go_on.set()
    assert (response_on(slow).status, response_on(working).status) == (408, 200)


def test_an_address_that_keeps_up_the_rate_still_cannot_keep_a_full_lane(service, monkeypatch):
    monkeypatch.setattr(lanes, "MOST_REQUESTS", 4)
    monkeypatch.setattr(lanes, "BEHIND_SECONDS", 1000)
    for _ in range(4):
        service.begin(half_a_body())

    assert service.ask("GET /page").status == 503
    wire.eventually(lambda: service.ask("GET /page", "192.0.2.2").status == 200)


def test_addresses_take_turns(service, monkeypatch):
    monkeypatch.setattr(lanes, "TURNS", 1)
    service.begin(head("GET /work"))
    for source in ["192.0.2.1"] * 3 + ["192.0.2.2"]:
        service.send(head("GET /work", source))
    assert service.ask("GET /health").status == 200

    service.go_on.set()

    assert [service.begun.get(timeout=30)[-1] for _ in range(4)] == ["1", "2", "1", "1"]


def test_the_oldest_idle_connection_makes_room(service, monkeypatch):
    monkeypatch.setattr(reception, "MOST_WAITING", 5)
    oldest, *_ = [service.send(HALF_A_HEAD) for _ in range(6)]

    assert is_closed(oldest) and service.is_answering()


def test_threads_end_when_they_are_idle(service, monkeypatch):
    monkeypatch.setattr(lanes, "IDLE_THREAD_SECONDS", 0.05)
    senders = [service.send(half_a_body()) for _ in range(40)]
    threads = {service.begun.get(timeout=30) for _ in senders}
    for each in senders:
        each.sendall(b"cd")

    wire.eventually(lambda: not any(each.is_alive() for each in threads))
    assert len(threads) == 40 and service.is_answering()


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        (head("GET /" + "a" * heads.MAX_HEAD_BYTES), 414, b"64 KiB"),
        (head("GET /page", "a" * heads.MAX_HEAD_BYTES), 431, b"64 KiB"),
        (head("GET /page", "", *["A: b"] * 199), 431, b"200 headers"),
        (head("GET /page", "", *["A: b"] * 198), 200, b""),
        (head("POST /echo", "", "Content-Length: -1"), 400, b"Content-Length"),
        (head("POST /echo", "", "Content-Length: 1", "Transfer-Encoding: chunked"), 400, b"Content-Length"),
        (head("GET //["), 400, b"malformed"),
        (b"GET / HTTP/1.1\r\n indented\r\n\r\n", 400, b"malformed"),
        (HALF_A_HELLO, 400, b"not HTTP"),
        (head("GET /page", "192.0.2.1", "X_Forwarded_For: 192.0.2.9"), 200, b"192.0.2.1"),
    ],
    ids=range(10),
)
def test_a_head_is_held_to_its_limits(service, request_, status, words):
    reply = response_on(service.send(request_))

    assert (reply.status, words in reply.body) == (status, True)
