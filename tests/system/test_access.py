"""Only the open routes answer a caller without credentials or a grant."""

import re
import time
from contextlib import closing
from pathlib import Path
from uuid import UUID, uuid4

import pytest
import requests
import trustme
from lxml import etree
from selectolax.lexbor import LexborHTMLParser

from digital_asset_store.results import open_store
from harvestry_common.grants import make_grant
from tests.curator import text_of
from tests.ports import accepts, free_ports
from tests.sites import Site
from tests.system.services import HARVESTRY, Command, Services, secret_of
from tests.waiting import eventually
from webapp.open_routes import OPEN_ROUTES
from webapp.pages import ROUTES
from wsdl.publishing import CONTRACTS

SECRET_WORDS = "Only reviewers may read this."
SERVED_BY = {"coordinator": "core", "curator": "core", "harvest_agent": "one", "asset_store": "store"}
SERVED_BY |= {"replica_store": "store", "digital_archive": "receiver"}
LOGINS = {
    "replica_store": ("primary", secret_of("replica")),
    "coordinator": ("one", secret_of("one")),
    "harvest_agent": ("core", secret_of("one")),
    "asset_store": ("core", secret_of("store")),
}
each_contract = pytest.mark.parametrize("contract", CONTRACTS, ids=lambda contract: contract.name)


def start_receiver(services):
    port, folder = free_ports(), services.folder / "received"
    command = [*HARVESTRY, "archive", "receive", folder, "--port", port]
    services.running["receiver"] = Command(command, services.folder / "receiver.log")
    services.running["receiver"].wait_for("is listening")
    services.urls["receiver"] = f"http://127.0.0.1:{port}"
    LOGINS["digital_archive"] = ("harvestry", (folder / "secret").read_text().strip())


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    with closing(Services(tmp_path_factory.mktemp("services"))) as services, Site() as site:
        site.page("/", body=SECRET_WORDS)
        # As after a promotion, it serves both of a store's contracts.
        open_store(services.folder / "store")
        services.settings["store"]["replica_secret"] = secret_of("replica")
        start_receiver(services)
        services.start("core", "store", "one")
        curator = services.curator()
        curator.wait_for(curator.start_harvest(site.url()), "Harvested")
        eventually(lambda: accepts(services.ports["replay"]))
        services.seed = site.url()
        LOGINS["curator"] = ("admin", text_of(curator.press("/account/tokens", name="Test"), "#made"))
        yield services


def envelope(contract, operation, inside=""):
    return (
        '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>'
        f'<{operation} xmlns="{contract.namespace}">{inside}</{operation}></s:Body></s:Envelope>'
    )


def call(system, contract, body, login):
    url = f"{system.urls[SERVED_BY[contract.name]]}{contract.path}"
    response = requests.post(url, body, auth=login, headers={"Content-Type": "text/xml"}, timeout=60)
    return response.status_code, etree.fromstring(response.content).findtext(".//{*}detail//{*}code")


def test_of_all_pages_only_those_on_the_list_answer_without_a_login(system):
    answering = set()
    for route in ROUTES:
        path = re.sub(r"\{\w+:int\}", "1", route.path).replace("{folder}/{name}", "logs/crawl.log")
        url = f"{system.urls['core']}{path.replace('{name}', 'harvestry.css').replace('{key}', 'any')}"
        response = requests.request(route.method, url, allow_redirects=False)
        if not (response.status_code == 303 and response.headers["Location"].startswith("/login")):
            answering.add(str(route))
        else:
            assert response.content == b""

    assert len(ROUTES) > 25
    not_pages = {"GET /health", "GET /services/{name}?wsdl", "GET /api/v1/openapi.json"}
    not_pages |= {"GET /oai", "POST /oai"}
    assert answering == {each for each in OPEN_ROUTES - not_pages if " /public/" not in each}
    assert "Harvested" in system.curator().situation(1)


@each_contract
def test_each_service_serves_its_committed_contract_to_anyone(system, contract):
    base = system.urls[SERVED_BY[contract.name]]
    committed = (Path(__file__).parents[2] / "wsdl" / f"{contract.name}.wsdl").read_text()

    served = requests.get(f"{base}/services/{contract.name}?wsdl").text

    assert served == re.sub(r'(?<= location=")http://[^/]+', base, committed)


@each_contract
def test_no_soap_operation_answers_without_the_right_credentials(system, contract):
    name, secret = LOGINS[contract.name]
    wrong = [None, (name, ""), (name, secret_of("two")), ("two", secret), ("ticket", secret)]
    if contract.name == "digital_archive":
        # The receiver has one secret, and takes it under any name.
        wrong = wrong[:3]
    operations = re.findall(r'<wsdl:operation name="(\w+)"', contract.published.read_text())
    assert operations
    for operation in set(operations):
        for login in wrong:
            assert call(system, contract, envelope(contract, operation), login) == (401, "not_authenticated")


@each_contract
@pytest.mark.parametrize(
    ("body", "code"),
    [
        (lambda contract: "", "malformed"),
        (lambda contract: envelope(contract, "cut")[:-20], "malformed"),
        (lambda contract: envelope(contract, "no_such_operation"), "malformed"),
        (lambda contract: '<!DOCTYPE a [<!ENTITY e "e">]>' + envelope(contract, "a", "&e;"), "malformed"),
        (lambda contract: envelope(contract, "a", "<b>" * 5000 + "</b>" * 5000), "too_large"),
        (lambda contract: envelope(contract, "a", "x" * 5 * 2**20), "too_large"),
    ],
    ids=["empty", "cut short", "unknown operation", "DTD", "deep", "oversized"],
)
def test_bad_soap_gets_a_typed_fault(system, contract, body, code):
    assert call(system, contract, body(contract), LOGINS[contract.name]) == (500, code)


def test_replay_answers_only_under_a_grant_for_that_result(system):
    page = LexborHTMLParser(system.curator().get("/harvests/1/replay").text)
    grant = re.search(r"/grant/([^/]+)/", page.css_first("iframe").attributes["src"])[1]
    [result] = (system.folder / "store/results").iterdir()
    capture = f"/2id_/{system.seed}"
    replay = system.urls["replay"]
    soon = int(time.time()) + 3600

    assert SECRET_WORDS in requests.get(f"{replay}/grant/{grant}{capture}").text
    for path in [
        "/",
        capture,
        f"/grant{capture}",
        f"/grant/{result.name}{capture}",
        f"/grant/{grant[:-4]}{capture}",
        f"/grant/{make_grant(secret_of('one'), UUID(result.name), soon)}{capture}",
        f"/grant/{make_grant(secret_of('store'), UUID(result.name), soon - 7200)}{capture}",
        f"/grant/{make_grant(secret_of('store'), uuid4(), soon)}{capture}",
    ]:
        response = requests.get(f"{replay}{path}")
        assert response.status_code in (403, 404), path
        assert SECRET_WORDS not in response.text


@pytest.mark.parametrize("service", ["store", "one"])
def test_the_store_and_the_agent_have_no_other_routes(system, service):
    [result] = (system.folder / "store/results").iterdir()
    for path in ["/", "/login", "/services/", f"/results/{result.name}/logs/crawl.log", "/jobs"]:
        assert requests.get(f"{system.urls[service]}{path}").status_code == 404


def test_with_certificates_the_services_speak_only_tls(tmp_path, site):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "service.pem")
    with closing(Services(tmp_path, "https")) as services:
        for settings in services.settings.values():
            settings |= {"tls_certificate": "service.pem", "tls_authority": "authority.pem"}
        services.start("core", "store", "one")
        curator = services.curator(verify=str(tmp_path / "authority.pem"))

        curator.wait_for(curator.start_harvest(site.url()), "Harvested")

        assert curator.captures(1) == site.expected
        assert all(cookie.secure for cookie in curator.http.cookies)
        frame = LexborHTMLParser(curator.get("/harvests/1/replay").text).css_first("iframe")
        assert frame.attributes["src"].startswith("https://")
        assert curator.http.get(frame.attributes["src"]).ok
