from contextlib import closing

import pytest

from tests.digital_asset_store.viewers.shelf import Shelf


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    with closing(Shelf(tmp_path_factory.mktemp("shelf"))) as opened:
        yield opened
