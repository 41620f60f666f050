"""A logged-in harvest through the three services and a proxy, from the command to the package."""

import gzip

from tests.member_site import MEMBERS_PAGES, PASSWORD, USERNAME, MemberSite
from tests.ports import free_ports
from tests.proxy import Proxy
from tests.system.services import HARVESTRY, content_of
from tests.system.test_harvest_command import deposited


def test_the_package_has_the_members_pages_and_no_file_has_a_secret(background, tmp_path, monkeypatch):
    def leaks():
        files = {path: read(path) for path in tmp_path.rglob("*") if path.is_file()}
        return {path: found for path, content in files.items() if (found := site.secrets_in(content))}

    with MemberSite() as site, Proxy(site) as proxy:
        gate = site.gate("/members/2")
        monkeypatch.setenv("HARVESTRY_LOGIN_PASSWORD", PASSWORD)
        monkeypatch.setenv("HARVESTRY_AGENT_PROXY", proxy.url())
        login = ["--login", USERNAME, "--login-page", site.url("/login")]
        options = ["--port", free_ports(), "--set", "politeness=none", "--archive", "out"]
        command = background(*HARVESTRY, "harvest", site.url(), *options, *login)
        assert gate.reached.wait(90)
        assert list(tmp_path.rglob("job.json"))
        assert leaks() == {}
        gate.open()
        assert command.process.wait(120) == 0

    assert [url for url, body in deposited(tmp_path / "out") if b"For members" in body] == list(
        map(site.url, MEMBERS_PAGES)
    )
    assert f"The login for {site.url()} was accepted." in command.output
    assert len(proxy.requests) == len(site.requests)
    assert leaks() == {}


def test_a_failed_login_fails_the_command_and_deposits_nothing(background, tmp_path, monkeypatch):
    monkeypatch.setenv("HARVESTRY_LOGIN_PASSWORD", "wrong")
    with MemberSite(basic=True) as site:
        options = ["--port", free_ports(), "--set", "politeness=none", "--archive", "out"]
        command = background(*HARVESTRY, "harvest", site.url(), *options, "--login", USERNAME)
        assert command.process.wait(120) == 1

    assert "(HTTP 401). Check the user name and password." in command.output
    assert "harvest 1 is left for review" in command.output
    assert list((tmp_path / "out").iterdir()) == []


def read(path):
    content = content_of(path)
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") and path.suffix == ".gz" else content
