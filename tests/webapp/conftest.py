from contextlib import closing

import pytest

from harvestry_common.serving import listening
from tests.core_server.library import Library
from tests.curator import Curator
from tests.ports import free_ports
from webapp.app import pages


@pytest.fixture
def library(tmp_path):
    """The pages alone: the store and the agents are down."""
    port = free_ports()
    with closing(Library(tmp_path, port=port)) as opened, listening(pages(opened.core), "127.0.0.1", port):
        yield opened


@pytest.fixture
def curator(library):
    return Curator(library.settings.url)
