"""What conf/nginx.conf promises of the requests that it passes on."""

import socket
import threading
from contextlib import contextmanager

import requests

from harvestry_common.serving import listening
from tests.nginx import needs_nginx, running_nginx
from tests.ports import free_ports

pytestmark = needs_nginx


def echo(environ, start_response):
    start_response("200 OK", [])
    return [environ["REQUEST_URI"].encode()]


@contextmanager
def dying():
    """A core that takes in one request, and dies before it answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with server.accept()[0] as connection:
                connection.recv(65536)

        threading.Thread(target=serve, daemon=True).start()
        yield server.getsockname()[1]


def test_a_post_goes_to_another_core_only_if_the_first_never_got_it(tmp_path):
    port = free_ports()
    with listening(echo, "127.0.0.1", 0) as sound:
        with running_nginx(tmp_path, port=port, cores=[port + 3, sound]) as url:
            assert requests.post(f"{url}/services/coordinator", b"call").status_code == 200
        with dying() as first, running_nginx(tmp_path, port=port, cores=[first, sound]) as url:
            assert requests.post(f"{url}/harvests", b"form").status_code == 502
        with dying() as first, running_nginx(tmp_path, port=port, cores=[first, sound]) as url:
            assert requests.get(f"{url}/harvests").status_code == 200


def test_addresses_arrive_as_they_were_written(tmp_path):
    port, archived = free_ports(), "/public/all/2020/https://example.org//a%2Fb?c=%26"
    with (
        listening(echo, "127.0.0.1", 0) as upstream,
        running_nginx(tmp_path, port=port, cores=[upstream], replay=upstream, prefixed=True) as url,
    ):
        assert requests.get(url + archived).text == archived
        assert requests.get(f"http://127.0.0.1:{port + 1}{archived}").text == archived


def test_an_upload_and_its_answer_stream_through(tmp_path):
    begun, answered = threading.Event(), threading.Event()

    def app(environ, start_response):
        begun.set()
        environ["wsgi.input"].read()
        start_response("200 OK", [])
        yield bytes(2**20)
        yield b"streamed" if answered.wait(30) else b"held back"

    def upload():
        yield bytes(2**20)
        assert begun.wait(30)
        yield b"the rest"

    with (
        listening(app, "127.0.0.1", 0) as upstream,
        running_nginx(tmp_path, port=free_ports(), cores=[upstream]) as url,
    ):
        response = requests.post(f"{url}/services/curator", upload(), stream=True)
        assert response.raw.read(1000)
        answered.set()
        assert response.raw.read().endswith(b"streamed")
