import pytest

from harvest_agent.harvester import Chromium
from tests.conftest import chromium_for
from tests.harvest_agent.browser.application import Application
from tests.harvest_agent.builtin import crawling


@pytest.fixture
def site():
    with Application() as site:
        yield site


@pytest.fixture
def settings(request):
    """One set for every site. Containers seldom allow Chromium's sandbox."""
    return {
        "harvester": "browser",
        "browser": Chromium(program=chromium_for(request), sandbox=False),
    }


@pytest.fixture
def harvest(tmp_path, settings):
    return lambda *seeds, **more: crawling.harvest(tmp_path, *seeds, **settings | more)
