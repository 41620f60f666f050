from contextlib import closing

import pytest

from tests.digital_asset_store.stores import RunningStore
from tests.sites import Site


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def store(tmp_path):
    with closing(RunningStore(tmp_path / "store")) as running:
        yield running
