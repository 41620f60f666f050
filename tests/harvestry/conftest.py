import pytest

from tests.sites import Site


@pytest.fixture
def site():
    with Site() as site:
        yield site
