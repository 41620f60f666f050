import gc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from http import HTTPStatus
from uuid import uuid4

import psutil
import pytest
import trustme

from harvestry_common import errors
from harvestry_common.errors import HarvestryError, NotAuthenticated, Unavailable
from harvestry_common.serving import answer, listening, routing
from tests.sites import closed_port
from tests.wsdl import wire
from tests.wsdl.mirror import NAME, SECRET, Reflection, Sample, zeros
from wsdl.client import connect
from wsdl.jobs import Setting, Wanted
from wsdl.server import SoapEndpoint, credentials_in

ERRORS = [each for each in vars(errors).values() if isinstance(each, type) and issubclass(each, Exception)]


def sample(**values):
    return Sample(**{"words": [], "settings": []} | values)


@pytest.mark.parametrize(
    "sent",
    [
        sample(),
        sample(number=-(2**63), fraction=1e-300, flag=True, day=date(1, 1, 1)),
        sample(number=2**63 - 1, fraction=3, day=date(9999, 12, 31), id=uuid4(), wanted=Wanted.PAUSE),
        sample(text=" <b>Māori</b> &amp; ]]> \r\n\t🦜 ", words=["", " ", "one"], settings=[Setting("", "")]),
    ],
)
def test_values_come_back_as_they_were_sent(mirror, sent):
    assert mirror.client.echo(sent) == sent


@pytest.mark.parametrize("number", [0x0, 0x1, 0xB, 0xFFFE, 0xD800])
def test_a_character_that_xml_forbids_costs_only_itself_either_way(mirror, number):
    assert mirror.client.character(number) == "a\ufffdb"
    assert mirror.client.echo(sample(text=f"a{chr(number)}b")).text == "a\ufffdb"


def test_spaces_that_xml_schema_allows_do_not_change_a_value(mirror):
    fields = "<text> a </text><number> +7 </number><fraction> 1.5 </fraction><flag>\n true\n</flag>"

    reply = mirror.post(mirror.envelope(f"<echo><sample>{fields}</sample></echo>"))

    values = [reply.text_of(name) for name in ("text", "number", "fraction", "flag")]
    assert values == [" a ", "7", "1.5", "true"]


def test_a_client_may_state_the_types_of_its_values(mirror):
    fields = '<text xsi:type="xs:token">a</text><number xsi:type="xs:int">7</number>'
    body = f"<echo><sample>{fields}<fraction>0</fraction><flag>0</flag></sample></echo>"

    assert mirror.post(mirror.envelope(body)).text_of("number") == "7"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_an_envelope_is_read_in_the_encoding_that_it_declares(mirror, encoding):
    fields = "<text>é</text><number>0</number><fraction>0</fraction><flag>0</flag>"
    xml = mirror.envelope(f"<echo><sample>{fields}</sample></echo>").decode()

    reply = mirror.post(f'<?xml version="1.0" encoding="{encoding}"?>{xml}'.encode(encoding), "text/xml")

    assert reply.text_of("text") == "é"


@pytest.mark.parametrize("kind", ERRORS, ids=lambda kind: kind.code)
def test_an_error_arrives_as_the_same_error(mirror, kind):
    with pytest.raises(HarvestryError, match="No <b>\ufffd</b> & that") as raised:
        mirror.client.refuse(kind.code)

    assert type(raised.value) is kind


@pytest.mark.parametrize(("code", "side"), [("not_found", "soap:Client"), ("busy", "soap:Server")])
def test_a_fault_says_whose_it_is_and_carries_the_declared_detail(mirror, code, side):
    reply = mirror.post(mirror.envelope(f"<refuse><code>{code}</code></refuse>"))

    assert (reply.status, reply.text_of("faultcode")) == (500, side)
    assert reply.text_of(f"detail/{{{mirror.contract.namespace}}}HarvestryFault/{{*}}code") == code


def test_a_crash_is_logged_and_its_details_stay_from_the_caller(mirror, caplog):
    with pytest.raises(HarvestryError, match="Something went wrong in the mirror") as raised:
        mirror.client.crash(zeros(16))

    assert "a private detail" in caplog.text
    assert "a private detail" not in str(raised.value)


@pytest.mark.parametrize(
    "authorization",
    [None, "Basic", "Basic !!!", "Basic é", "Basic /w==", "Basic bm9jb2xvbg==", wire.basic(NAME, "")],
)
def test_a_caller_without_sound_credentials_is_challenged(mirror, authorization):
    reply = wire.post(mirror.url, mirror.envelope("<refuse><code>busy</code></refuse>"), authorization)

    assert (reply.status, reply.fault) == (401, "not_authenticated")
    assert reply.headers["WWW-Authenticate"].startswith("Basic ")


def test_a_bearer_is_told_where_an_api_token_goes():
    with pytest.raises(NotAuthenticated, match="API token, which goes in the password's place"):
        credentials_in({"HTTP_AUTHORIZATION": "Bearer hvy_token"})


def test_threads_share_a_client_and_each_gets_its_own_answers(mirror):
    with ThreadPoolExecutor(20) as pool:
        numbers = pool.map(lambda number: mirror.client.echo(sample(number=number)).number, range(100))

    assert list(numbers) == list(range(100))


def test_a_service_that_is_down_is_unavailable(mirror):
    client = connect(mirror.contract, f"http://127.0.0.1:{closed_port()}", NAME, SECRET)

    with pytest.raises(Unavailable, match=r"The mirror at .* does not answer \(connection refused\)"):
        client.character(65)


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("text/html", b"<h1>Bad gateway</h1>"),
        ("text/xml", b""),
        ("text/xml", b"<error>Bad gateway</error>"),
        ("text/xml", f'<Envelope xmlns="{wire.SOAP}"/>'.encode()),
        ("text/xml", f'<Envelope xmlns="{wire.SOAP}"><Body/></Envelope>'.encode()),
        ("text/xml", f'<Envelope xmlns="{wire.SOAP}"><Body><other/></Body></Envelope>'.encode()),
    ],
)
def test_an_answer_from_something_else_is_never_taken_for_success(mirror, content_type, body):
    def other(environ, start_response):
        return answer(start_response, HTTPStatus.OK, body, content_type)

    with listening(other, "127.0.0.1", 0) as port, pytest.raises(Unavailable, match="Check the address"):
        connect(mirror.contract, f"http://127.0.0.1:{port}", NAME, SECRET).refuse("busy")


def test_a_proxy_in_the_environment_is_not_used(mirror, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed_port()}")
    monkeypatch.setenv("no_proxy", "")

    assert connect(mirror.contract, mirror.base_url, NAME, SECRET).character(65) == "aAb"


def test_calls_files_and_refusals_travel_over_tls_to_a_trusted_service_only(mirror, tmp_path):
    authority, certificate, trusted = trustme.CA(), tmp_path / "service.pem", tmp_path / "authority.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
    authority.cert_pem.write_to_path(trusted)
    app = routing({mirror.contract.path: SoapEndpoint(mirror.contract, mirror.base_url, Reflection().serve)})

    with listening(app, "127.0.0.1", 0, tls=(certificate, certificate)) as port:
        where = (mirror.contract, f"https://127.0.0.1:{port}", NAME)
        assert b"".join(connect(*where, SECRET, authority=trusted).echo_file(zeros(2)).blocks) == bytes(2**21)
        with pytest.raises(NotAuthenticated):
            connect(*where, "wrong", authority=trusted).digest(zeros(16))
        with pytest.raises(Unavailable, match="certificate is not trusted"):
            connect(*where, SECRET).character(65)


def test_a_connection_ends_with_its_client_or_its_thread_and_awaits_no_collection(mirror):
    def connections():
        own = psutil.Process().net_connections("tcp")
        return {each.laddr for each in own if each.raddr and each.raddr.port == mirror.port}

    def client():
        return connect(mirror.contract, mirror.base_url, NAME, SECRET)

    before = connections()
    gc.disable()
    try:
        kept = client()
        kept.echo(sample())
        client().echo(sample())
        download = client().zeros(1)
        assert sum(map(len, download.blocks)) == 2**20
        del download
        with suppress(HarvestryError):
            client().refuse("not_found")
        with ThreadPoolExecutor() as threads:
            threads.submit(kept.echo, sample()).result()

        assert len(connections() - before) == 1
    finally:
        gc.enable()
