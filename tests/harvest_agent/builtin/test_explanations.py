import pytest

from harvest_agent.harvester import Ending
from tests.harvest_agent.builtin.crawling import harvest
from tests.sites import closed_port


def why_nothing(folder, *seeds, **settings):
    outcome = harvest(folder, *seeds, **settings).outcome
    assert (outcome.ending, outcome.progress.captured) == (Ending.FINISHED, 0)
    assert outcome.explanation.startswith(f"Nothing was captured. {seeds[0]}: ")
    return outcome.explanation


def test_a_name_that_is_not_found(tmp_path):
    # libcurl refuses to look up .onion names, so this asks no DNS server.
    assert "the host name was not found. Check its spelling" in why_nothing(tmp_path, "http://gone.onion/")


@pytest.mark.parametrize("robots", ["obey", "ignore"])
def test_a_refused_connection_which_leaves_no_warc(tmp_path, robots):
    assert ": the connection was refused." in why_nothing(
        tmp_path, f"http://127.0.0.1:{closed_port()}/", robots=robots
    )
    assert not list(tmp_path.glob("*.warc*"))


def test_a_server_that_never_answers_is_waited_for_only_once(site, tmp_path):
    site.gate("/robots.txt")

    assert "timed out" in why_nothing(tmp_path, site.url(), timeout=1)
    assert site.requested_paths == ["/robots.txt"]


def test_https_to_a_server_without_it(site, tmp_path):
    assert "give the seed with http://" in why_nothing(tmp_path, site.url().replace("http:", "https:"))


def test_robots_txt_that_forbids(site, tmp_path):
    site.file("/robots.txt", "User-agent: *\nDisallow: /")

    assert "forbids it, with the line “Disallow: /”. Ask the site's owner" in why_nothing(
        tmp_path, site.url()
    )


def test_robots_txt_that_is_unavailable(site, tmp_path):
    site.file("/robots.txt", status=503)

    assert "robots.txt is unavailable (HTTP 503)" in why_nothing(tmp_path, site.url())


@pytest.mark.parametrize(
    ("status", "remedy"), [(404, "may have moved"), (403, "ask its owner"), (500, "later")]
)
def test_an_error_status_after_a_redirect(site, tmp_path, status, remedy):
    site.redirect("/", "/home")
    site.page("/home", status=status)

    explanation = why_nothing(tmp_path, site.url())

    assert f"it redirects to {site.url('/home')}, where the server answered HTTP {status}" in explanation
    assert remedy in explanation


def test_an_error_page_with_a_logo_is_still_nothing(site, tmp_path):
    site.page("/", status=404, images=["/logo.png"])
    site.file("/logo.png")

    assert "HTTP 404" in why_nothing(tmp_path, site.url())


@pytest.mark.parametrize("length", [1, 2, 30])
def test_redirects_that_never_arrive(site, tmp_path, length):
    for number in range(length):
        site.redirect(f"/{number}", f"/{(number + 1) % length}")

    assert "it redirects in a loop" in why_nothing(tmp_path, site.url("/0"))


def test_a_redirect_off_site(site, other_site, tmp_path):
    moved = other_site.url(host="www.a.test")
    site.redirect("/", moved)

    explanation = why_nothing(tmp_path, site.url(), offsite=False, hosts={"www.a.test": "127.0.0.1"})

    assert f"it redirects to {moved}, which is not on a seed's host, which the settings" in explanation
    assert other_site.requested_paths == []


def test_many_dead_seeds_are_explained_briefly(site, tmp_path):
    explanation = why_nothing(tmp_path, *(site.url(f"/{number}") for number in range(100)))

    assert explanation.endswith("For 95 more of the seeds, see crawl.log.")
    assert len(explanation) < 1000


def test_a_dead_seed_is_mentioned_even_when_others_gave_something(site, tmp_path):
    site.page("/")

    explanation = harvest(tmp_path, site.url(), site.url("/gone")).outcome.explanation

    assert explanation.startswith(f"The crawl finished. {site.url('/gone')}: the server answered HTTP 404")
