"""Logging in, a live page and replay, in Firefox and over HTTPS."""

from contextlib import closing

import pytest

from tests.certificates import AUTHORITY
from tests.curator import PASSWORD
from tests.sites import Site
from tests.system.firefox import firefox
from tests.system.services import Services

SCRIPT = """fetch("%s").then((answer) => answer.text()).then((text) => {
  document.querySelector("h1").textContent = `${text} at ${location.pathname}`;
});"""


@pytest.fixture
def services(tmp_path):
    key, authority = tmp_path / "service.pem", tmp_path / "authority.pem"
    AUTHORITY.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key)
    AUTHORITY.cert_pem.write_to_path(authority)
    with closing(Services(tmp_path, "https")) as services:
        for settings in services.settings.values():
            settings.update(tls_certificate=key, tls_key=key, tls_authority=authority)
        yield services


def test_a_curator_logs_in_watches_a_harvest_and_replays_its_scripts(services, tmp_path):
    with firefox(tmp_path / "firefox") as browser, Site() as site:
        services.start("core", "store", "one")
        site.page("/news", body='<h1>Loading</h1><script src="/news.js"></script>', links=["/tides.txt"])
        site.file("/news.js", SCRIPT % site.url("/tides.txt"), content_type="text/javascript")
        site.file("/tides.txt", "High tide", content_type="text/plain")
        tides = site.gate("/tides.txt")
        harvest = services.curator(verify=str(tmp_path / "authority.pem")).start_harvest(site.url("/news"))

        browser.do("Navigate", url=f"{services.urls['core']}/harvests/{harvest}")
        browser.type("[name=username]", "admin")
        browser.type("[name=password]", PASSWORD)
        browser.click("main button")
        browser.find("#situation")
        flags = {(each["secure"], each["httpOnly"], each["sameSite"]) for each in browser.do("GetCookies")}
        assert flags == {(True, True, "Lax")}

        browser.wait_for("#situation", "Running")
        tides.open()
        browser.wait_for("#situation", "Harvested")
        site.file("/tides.txt", "Low tide", content_type="text/plain")

        browser.do("Navigate", url=f"{services.urls['core']}/harvests/{harvest}/review")
        browser.enter("iframe.replay")
        assert browser.evaluate("location.origin") == services.urls["replay"]
        browser.enter("#capture")
        browser.wait_for("h1", "High tide at /news")
