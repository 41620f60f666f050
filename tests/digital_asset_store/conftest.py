from contextlib import closing
from uuid import uuid4

import pytest

from tests.digital_asset_store.stores import RunningStore
from tests.warcs import three_pages


@pytest.fixture
def store(tmp_path):
    with closing(RunningStore(tmp_path / "store")) as running:
        yield running


@pytest.fixture
def result():
    return uuid4()


@pytest.fixture
def harvested(store, tmp_path):
    """A sealed result with a WARC of three pages, a log and an empty report."""
    three_pages(tmp_path / "a.warc.gz")
    warc = (tmp_path / "a.warc.gz").read_bytes()
    return store.sealed({"warcs/a.warc.gz": warc, "logs/crawl.log": b"a line\n", "reports/empty.txt": b""})
