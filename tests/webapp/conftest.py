from contextlib import closing

import pytest

from core_server.authority import Scope
from harvestry_common.serving import listening
from tests.core_server.library import Library
from tests.curator import Curator
from tests.ports import free_ports
from tests.webapp.serving import with_pages
from tests.world import populate
from webapp.app import pages

# After each of these, a page makes do with part of an answer or an old one, or something lapses.
TIME_LIMITS = [
    "core_server.batch.choosing.MEASURING_SECONDS",
    "core_server.fixity.overview.SLOW_SECONDS",
    "core_server.reading.counting.SAVE_SECONDS",
    "digital_asset_store.access.index.PATIENCE_SECONDS",
    "digital_asset_store.access.seats.IDLE_SECONDS",
    "webapp.pages.bulk.acting.REQUEST_SECONDS",
    "webapp.pages.review.repair.sheets.COUNTING_SECONDS",
    "webapp.pages.review.repair.showing.COUNTING_SECONDS",
]


@pytest.fixture(scope="module", autouse=True)
def _unhurried():
    """A slow machine must show the same pages as a fast one."""
    with pytest.MonkeyPatch.context() as patch:
        for name in TIME_LIMITS:
            patch.setattr(name, 600)
        yield


@pytest.fixture
def library(tmp_path):
    """The pages alone: the store and the agents are down."""
    with with_pages(Library, tmp_path) as opened:
        yield opened


@pytest.fixture
def curator(library):
    return Curator(library.settings.url)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    port = free_ports()
    with closing(Library(tmp_path_factory.mktemp("world"), port=port)) as library:
        populate(library)
        library.user("powerless", Scope.ALL, privileges=[])
        library.user("outsider", Scope.AGENCY, agency="Elsewhere")
        with listening(pages(library.core), "127.0.0.1", port):
            library.as_ = {
                name: Curator(library.settings.url, name) for name in ("admin", "powerless", "outsider")
            }
            yield library
