from contextlib import closing
from functools import partial
from ipaddress import ip_network
from uuid import NAMESPACE_URL, uuid4, uuid5

import pytest
import requests

from core_server.soap import serve_agent
from harvestry_common.errors import TooManyRequests
from harvestry_common.serving import listening, routing
from tests.core_server.library import Library
from tests.curator import Curator, text_of
from tests.ports import free_ports
from tests.webapp.calling import Caller
from tests.wsdl import wire
from webapp.api.app import with_api
from webapp.app import pages
from webapp.limits import limits_of
from webapp.reading_forms import FORM_TYPE, MAX_FIELDS, MAX_PARTS
from wsdl.client import connect
from wsdl.coordinator import COORDINATOR
from wsdl.curator import CURATOR
from wsdl.jobs import AgentStatus
from wsdl.server import SoapEndpoint

SECRET = "a" * 24


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    port, proxies = free_ports(), [ip_network("127.0.0.1/32")]
    limits = {"reader_requests_per_minute": 2, "api_requests_per_minute": 2, "max_downloads": 1}
    settings = {"port": port, "trusted_proxies": proxies, "agent_secrets": {"one": SECRET}, **limits}
    with closing(Library(tmp_path_factory.mktemp("limits"), **settings)) as library:
        core, library.url = library.core, library.settings.url
        coordinator = SoapEndpoint(COORDINATOR, library.url, partial(serve_agent, core), for_outsiders=True)
        app = routing({COORDINATOR.path: coordinator}, with_api(core, pages(core)))
        with listening(app, "127.0.0.1", port, proxies=proxies):
            library.curator = Curator(library.url)
            yield library


def test_readers_are_counted_by_their_own_address_and_staff_are_not(strict):
    def get(path, reader="192.0.2.1"):
        return requests.get(strict.url + path, headers={"X-Forwarded-For": reader}, timeout=60)

    assert get("/read/none").status_code == 404 and get("/oai?verb=Identify").ok
    page, oai = get("/read/"), get("/oai?verb=Identify")

    assert (page.status_code, oai.status_code, get("/ark:12345/x").status_code) == (429, 503, 429)
    assert "2 requests a minute" in text_of(page, "body") and "reader_requests_per_minute" in oai.text
    assert all(1 <= int(each.headers["Retry-After"]) <= 30 for each in (page, oai))
    assert get("/read/none", "192.0.2.2").status_code == 404 and get("/login").ok and get("/health").ok


def test_a_token_has_one_allowance_for_json_soap_and_wasapi(strict):
    caller, other = Caller(strict), Caller(strict)
    soap = connect(CURATOR, strict.url, *caller.login)
    soap.get_choices()
    caller.once("get_choices")

    refused = caller.session.get(f"{strict.url}/wasapi/v1/webdata")

    assert (refused.status_code, refused.json()["code"]) == (429, "too_many_requests")
    assert 1 <= int(refused.headers["Retry-After"]) <= 30
    with pytest.raises(TooManyRequests, match="api_requests_per_minute"):
        soap.get_choices()
    assert other.once("get_choices")


def test_heartbeats_and_pages_go_on_among_slow_senders_and_have_no_rate(strict):
    strict.register()
    agent = connect(COORDINATOR, strict.url, "one", SECRET)
    status = AgentStatus(free_bytes=2**40, bytes_per_second=0, urls_per_second=0, jobs=[])
    slow = []
    for _ in range(200):
        with wire.connection_to(strict.url) as connection:
            connection.request("POST", "/login", b"a", {"Content-Type": FORM_TYPE, "Content-Length": "99"})
            slow.append(connection.sock.dup())
    try:
        assert all(agent.heartbeat(uuid5(NAMESPACE_URL, "one"), status) for _ in range(5))
        assert all(strict.curator.get("/").ok for _ in range(3))
    finally:
        for each in slow:
            each.close()


def test_pages_and_the_api_share_the_places_for_downloads(strict):
    caller, export = Caller(strict), partial(strict.curator.get, "/domains/export")
    with limits_of(strict.core).downloads.place():
        page, call = export(), caller.session.get(f"{strict.url}/api/v1/objects/{uuid4()}/originals")

    assert [(each.status_code, each.headers["Retry-After"]) for each in (page, call)] == [(503, "5")] * 2
    assert "max_downloads" in text_of(page) and call.json()["code"] == "busy"
    for _ in range(3):
        wire.eventually(lambda: export().ok)


@pytest.mark.parametrize(
    ("body", "words"),
    [(b"[" * 65 + b"]" * 65, "64 levels"), (iter([b" " * 2**16] * 17), "1 MiB")],
    ids=["deep", "chunks"],
)
def test_json_past_a_limit_is_refused(strict, body, words):
    refused = Caller(strict).session.post(f"{strict.url}/api/v1/targets", body)

    assert (refused.status_code, words in refused.json()["explanation"]) == (413, True)


def test_a_form_past_a_limit_is_refused(strict):
    post = strict.curator.http.post
    many = strict.curator.post("/logout", chosen=["1"] * MAX_FIELDS)
    parts = post(f"{strict.url}/domains/imports", {"a": ["1"] * MAX_PARTS}, files={"file": b"a.test"})
    chunks = post(f"{strict.url}/login", iter([b"username=a"]), headers={"Content-Type": FORM_TYPE})

    assert [each.status_code for each in (many, parts, chunks)] == [413, 413, 411]
    assert "20,000 fields" in text_of(many) and "500 fields" in text_of(parts)
