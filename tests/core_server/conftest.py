from contextlib import closing

import pytest

from tests.core_server.library import Library


@pytest.fixture
def library(tmp_path):
    with closing(Library(tmp_path)) as opened:
        yield opened


@pytest.fixture
def any_library(tmp_path, database_url):
    """On each kind of database."""
    with closing(Library(tmp_path, database_url)) as opened:
        yield opened
