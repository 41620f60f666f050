import http.client
import socket
import ssl
from contextlib import closing, contextmanager
from http import HTTPStatus

import pytest
import trustme

from harvestry_common.errors import BadSetting, Malformed
from harvestry_common.serving import answer, listening, routing
from tests.wsdl import wire

CHUNKED = b"POST /echo HTTP/1.1\r\nHost: test\r\nTransfer-Encoding: chunked\r\n\r\n"


def echo(environ, start_response):
    try:
        return answer(start_response, HTTPStatus.OK, environ["wsgi.input"].read())
    except Malformed as error:
        return answer(start_response, HTTPStatus.BAD_REQUEST, str(error).encode())


def crash(environ, start_response):
    raise RuntimeError("a private detail")


def crash_lazily(environ, start_response):
    yield from crash(environ, start_response)


def stop_short(environ, start_response):
    start_response("200 OK", [("Content-Length", "10")])
    return [b"short"]


def scheme(environ, start_response):
    return answer(start_response, HTTPStatus.OK, environ["wsgi.url_scheme"].encode())


APP = routing({f"/{app.__name__}": app for app in (echo, crash, crash_lazily, stop_short, scheme)})


@pytest.fixture(scope="module")
def port():
    with listening(APP, "127.0.0.1", 0) as port:
        yield port


@pytest.fixture
def url(port):
    return f"http://127.0.0.1:{port}"


@contextmanager
def sending(port, beginning):
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        connection.sendall(beginning)
        yield connection


def response_on(connection):
    with closing(http.client.HTTPResponse(connection)) as response:
        response.begin()
        return response.status, response.read()


def test_one_connection_serves_one_request_after_another(url):
    requests = [("HEAD", "/health", None), ("POST", "/echo", b"whole"), ("POST", "/echo", iter([b"a", b"b"]))]
    with wire.connection_to(url) as connection:
        replies = []
        for each in [*requests, ("GET", "/health", None), ("GET", "/other", None)]:
            connection.request(*each)
            replies.append(wire.reply_on(connection))

    assert [reply.body for reply in replies[:4]] == [b"", b"whole", b"ab", b"ok\n"]
    assert replies[4].status == 404
    assert not any(reply.headers["Connection"] for reply in replies)


def test_chunks_may_have_extensions_and_trailers(port):
    with sending(port, CHUNKED + b"2;a=b\r\nab\r\nA\r\n0123456789\r\n0\r\nDigest: x\r\n\r\n") as connection:
        assert response_on(connection) == (200, b"ab0123456789")


@pytest.mark.parametrize(
    "request_",
    [
        CHUNKED + b"zz\r\nab\r\n0\r\n\r\n",
        CHUNKED + b"-2\r\nab\r\n0\r\n\r\n",
        CHUNKED + b"2\r\nabcd0\r\n\r\n",
        CHUNKED + b"2\r\nab\r\n",
        CHUNKED + b"9\r\nab",
        b"POST /echo HTTP/1.1\r\nHost: test\r\nContent-Length: 9\r\n\r\nab",
    ],
    ids=["no size", "negative", "overlong", "no last chunk", "cut chunk", "cut body"],
)
def test_a_broken_body_is_never_taken_for_a_whole_one(port, request_):
    with sending(port, request_) as connection:
        connection.shutdown(socket.SHUT_WR)

        assert response_on(connection)[0] == 400


def test_an_unread_body_is_not_taken_for_the_next_request(port):
    inner = b"GET /health HTTP/1.1\r\nHost: test\r\n\r\n"
    outer = b"POST /other HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n" % len(inner)

    with sending(port, outer + inner) as connection, connection.makefile("rb") as replies:
        assert replies.read().count(b"HTTP/1.1 ") == 1


@pytest.mark.parametrize(("path", "status"), [("/other", 404), ("/crash", 500), ("/crash_lazily", 500)])
def test_a_sender_of_a_large_body_hears_the_answer_that_came_before_its_end(url, path, status):
    reply = wire.request("POST", url + path, bytes(2**25))

    assert reply.status == status
    assert b"a private detail" not in reply.body


def test_a_reply_that_stops_short_does_not_leave_its_reader_waiting(url):
    with pytest.raises(http.client.IncompleteRead):
        wire.request("GET", f"{url}/stop_short")


def test_a_taken_port_is_named(port):
    with pytest.raises(BadSetting, match=f"port {port} of 127.0.0.1"), listening(APP, "127.0.0.1", port):
        pass


def test_a_missing_certificate_is_named(tmp_path):
    missing = tmp_path / "missing.pem"

    with pytest.raises(BadSetting, match=r"missing\.pem"), listening(APP, "127.0.0.1", 0, tls=(missing,) * 2):
        pass


def test_a_silent_or_plain_client_of_a_tls_port_holds_up_nobody(tmp_path, caplog):
    authority, certificate, context = trustme.CA(), tmp_path / "service.pem", ssl.create_default_context()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
    authority.configure_trust(context)

    with listening(APP, "127.0.0.1", 0, tls=(certificate, certificate)) as port, sending(port, b""):
        with pytest.raises(ConnectionError):
            wire.request("GET", f"http://127.0.0.1:{port}/health")
        with closing(http.client.HTTPSConnection("127.0.0.1", port, timeout=30, context=context)) as secure:
            secure.request("GET", "/scheme")
            assert wire.reply_on(secure).body == b"https"

    assert not caplog.records
