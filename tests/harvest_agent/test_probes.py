import threading
from dataclasses import replace
from uuid import uuid4

import pytest

from harvest_agent import probes as probing
from harvest_agent.builtin import probe
from harvest_agent.lists import Lists
from harvest_agent.probes import Probes
from harvest_agent.settings import AgentSettings
from harvestry_common.errors import Busy, NotFound
from harvestry_common.site_logins import seal
from tests.certificates import tls
from tests.member_site import PASSWORD, MemberSite
from tests.sites import Site, closed_port
from tests.waiting import eventually
from wsdl.jobs import Setting
from wsdl.probes import ProbePlan


@pytest.fixture
def probes(tmp_path):
    settings = AgentSettings(
        folder=tmp_path,
        name="one",
        secret="s" * 24,
        allow_networks=["127.0.0.1"],
        hosts={"other.test": "127.0.0.1"},
    )
    stop = threading.Event()
    yield Probes(settings, stop, Lists(tmp_path, None))
    stop.set()


def plan(*seeds, exclusions=(), **settings):
    named = [Setting(*each) for each in {"politeness": "none", **settings}.items()]
    return ProbePlan(seeds=list(seeds), settings=named, exclusions=list(exclusions))


def found(probes, *seeds, **details):
    key = uuid4()
    probes.start(key, plan(*seeds, **details))
    return eventually(lambda: probes.get(key).findings)


def test_each_redirect_is_shown_and_nothing_else_is_fetched(probes, site):
    site.redirect("/", "/next")
    site.page("/next", body='<meta http-equiv="refresh" content="0; url=/last">')
    site.page("/last", links=["/more"], images=["/logo.png"], body=" " * 10**6)

    (finding,) = found(probes, site.url(), contact="web@library.example")

    assert finding.reach == "redirected"
    assert [(hop.url, hop.status) for hop in finding.hops] == [
        (site.url(), 301),
        (site.url("/next"), 200),
        (site.url("/last"), 200),
    ]
    assert site.requested_paths == ["/robots.txt", "/", "/next", "/last"]
    assert "+web@library.example" in site.requests[0][1]["User-Agent"]


def test_a_pdf_of_which_only_the_start_is_read_is_reached(probes, site):
    site.file("/a.pdf", b"%PDF-1.7 /URI" + b" " * 10**6)

    assert [finding.reach for finding in found(probes, site.url("/a.pdf"))] == ["reached"]


def test_each_seed_has_its_own_finding_in_plain_words(probes, site):
    site.redirect("/robots.txt", "/rules.txt")
    site.file("/rules.txt", "User-agent: *\nDisallow: /closed")
    site.page("/")
    site.redirect("/loop", "/loop")
    site.redirect("/moved", site.url(host="other.test"))
    site.redirect("/to-closed", "/closed")
    site.redirect("/to-private", "/private/a")
    expected = {
        site.url(): ("reached", "It can be harvested."),
        site.url("/gone"): ("failed", "The server answered HTTP 404 (Not Found)."),
        site.url("/loop"): ("failed", "It redirects in a loop."),
        site.url("/moved"): ("moved", "It redirects to another host, other.test,"),
        site.url("/closed"): ("refused", "robots.txt forbids it."),
        site.url("/to-closed"): ("refused", "It redirects, and then robots.txt forbids it."),
        site.url("/private"): ("refused", "A permission or the agency excludes 127.0.0.1/private."),
        site.url("/to-private"): ("refused", "It redirects, and then a permission or the agency excludes"),
        f"http://127.0.0.1:{closed_port()}/": ("failed", "The connection was refused."),
    }

    findings = found(probes, *expected, exclusions=["127.0.0.1/private"])

    for finding, (seed, (reach, words)) in zip(findings, expected.items(), strict=True):
        assert (finding.hops[0].url, finding.reach, finding.explanation[: len(words)]) == (seed, reach, words)
    assert not {"/closed", "/private", "/private/a"} & set(site.requested_paths)


def test_the_profile_decides_about_robots_txt_and_other_hosts(probes, site):
    site.file("/robots.txt", "", status=503)
    site.redirect("/", site.url("/there", host="other.test"))

    assert "robots.txt is unavailable (HTTP 503)" in found(probes, site.url())[0].explanation
    assert "offsite=no" in found(probes, site.url(), robots="ignore", offsite="no")[0].explanation
    assert site.requested_paths == ["/robots.txt", "/"]


def test_the_address_guard_binds_a_probe(probes, site):
    with Site("127.0.0.2") as unlisted:
        site.redirect("/", unlisted.url())

        findings = found(probes, unlisted.url(), site.url())

        assert [each.reach for each in findings] == ["refused", "refused"]
        assert "127.0.0.2 is not allowed" in findings[1].explanation
        assert unlisted.requests == []


def test_a_silent_server_is_given_up(probes, site, monkeypatch):
    monkeypatch.setattr(probe, "FETCH_SECONDS", 0.5)
    site.gate("/")

    assert "timed out" in found(probes, site.url(), robots="ignore")[0].explanation


def test_a_known_key_starts_nothing_new_and_too_many_probes_must_wait(probes, site, monkeypatch):
    monkeypatch.setattr(probing, "MAX_RUNNING", 1)
    gate, key = site.gate("/"), uuid4()

    assert [probes.start(key, plan(site.url())).checked for _ in range(2)] == [0, 0]
    with pytest.raises(Busy):
        probes.start(uuid4(), plan(site.url()))
    with pytest.raises(NotFound):
        probes.get(uuid4())
    gate.open()

    eventually(lambda: probes.get(key).findings)
    assert site.requested_paths.count("/") == 1


@pytest.mark.parametrize(
    ("password", "secret", "reach", "words"),
    [
        (PASSWORD, "s", "reached", "was accepted."),
        ("wrong", "s", "failed", "Check the user name and password."),
        (PASSWORD, "t", "failed", "the agent's secret changed"),
    ],
    ids=["right", "wrong", "for another agent"],
)
def test_a_check_tries_the_login(probes, password, secret, reach, words):
    with MemberSite() as site:
        logins, key = [seal(secret * 24, site.login(password=password))], uuid4()
        probes.start(key, replace(plan(site.url("/members/")), logins=logins))
        (finding,) = eventually(lambda: probes.get(key).findings)

    assert finding.reach == reach
    assert words in finding.explanation


def test_a_check_mentions_a_bad_certificate(probes):
    with Site(tls=tls("unknown-issuer")) as site:
        site.page("/")
        (finding,) = found(probes, site.url())

    assert finding.reach == "reached"
    assert "is from an unknown issuer" in finding.explanation
