"""Real services: testing a login, and a harvest that pauses on a lapse and goes on with a new login."""

from tests.curator import LOOK_SECONDS, text_of
from tests.member_site import MEMBERS_PAGES, PASSWORD, USERNAME
from tests.script_site import STEPS, ScriptSite
from tests.waiting import eventually


def start(services, site, **settings):
    """The harvest waits, so that its target can be given a login."""
    services.settings["core"]["logins_secret"] = "a secret for the logins of tests"
    services.start("core", "store", "one")
    curator = services.curator()
    curator.press("/agents/pause-queue")
    return curator, curator.start_harvest(site.url(), **settings)


def verdict_of_test(curator):
    curator.press("/targets/1/logins/1/test")

    def look():
        text = text_of(curator.get("/targets/1/logins"), "#logins")
        return "Testing" not in text and text

    return eventually(look, seconds=240, every=LOOK_SECONDS)


def assert_whole(services, curator, harvest, site):
    curator.wait_for(harvest, "Harvested")
    members = [(url, b"For members" in body) for url, body in curator.captures(harvest) if "/members/" in url]
    assert members == [(site.url(each), True) for each in MEMBERS_PAGES]
    shown = curator.history(harvest) + "".join(each.output for each in services.running.values())
    assert site.secrets_in(shown.encode()) == []


def test_a_lapse_pauses_and_notifies_and_resume_carries_the_new_cookies(services):
    with ScriptSite(turning="form") as site:
        curator, harvest = start(services, site)
        login = {"site": site.url(), "page": site.url("/members/")}
        curator.press("/targets/1/logins/cookies", cookies=site.cookies_txt(), **login)
        assert "Test passed" in verdict_of_test(curator)
        site.lapse_at = "/members/2"
        curator.press("/agents/resume-queue")

        assert curator.wait_for(harvest, "has lapsed").startswith("Paused")
        assert "is paused, as a login has lapsed" in text_of(curator.get("/tray/notifications"))
        assert "Test failed" in verdict_of_test(curator)
        curator.press(f"/harvests/{harvest}/resume")
        eventually(lambda: curator.history(harvest).count("Paused the harvest") == 2)

        services.kill("one")
        curator.press("/targets/1/logins/1", cookies=site.cookies_txt(), **login)
        curator.press(f"/harvests/{harvest}/resume")
        services.start("one")

        assert_whole(services, curator, harvest, site)


def test_steps_are_tested_and_then_open_the_site_to_the_browser_harvester(agents_browse, services):
    with ScriptSite() as site:
        curator, harvest = start(services, site, harvester="browser")
        login = {"site": site.url(), "username": USERNAME, "password": PASSWORD, "steps": STEPS}
        curator.press("/targets/1/logins/steps", page=site.url("/missing"), **login)
        failed = verdict_of_test(curator)
        curator.press("/targets/1/logins/1", page=site.url("/login"), **login)
        passed = verdict_of_test(curator)
        curator.press("/agents/resume-queue")

        assert (
            "Test failed" in failed and "opening the login page failed" in failed and "HTTP 404" in failed
        ), failed
        assert "Test passed" in passed
        assert_whole(services, curator, harvest, site)
