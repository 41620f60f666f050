"""The browser harvester through the three services, from a profile."""

import pytest

from tests.curator import text_of
from tests.harvest_agent.browser.application import BIRDS, Application
from tests.webapp.test_settings_pages import save


@pytest.mark.whole_chromium
def test_a_curator_harvests_an_application_with_the_browser(services, agents_browse):
    services.start("core", "store", "one")
    curator = services.curator()
    save(curator, "/profiles/1/edit", harvester="browser", browser_pages="all")
    with Application() as site:
        site.birds()

        harvest = curator.start_harvest(site.url(), render="no")
        curator.wait_for(harvest, "Harvested", seconds=240)

    assert "The browser rendered 5 pages" in text_of(curator.get(f"/harvests/{harvest}"))
    assert {site.url(f"/pictures/{name}.svg") for name in BIRDS} <= dict(curator.captures(harvest)).keys()
    assert curator.files(harvest)["logs/browser.log"].count(b"\tall: ") == 4
