import pytest

from harvest_agent.builtin import retries
from tests.certificates import AUTHORITY
from tests.sites import Site


@pytest.fixture
def other_site():
    with Site() as site:
        yield site


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE", 0.005)


@pytest.fixture
def trusting(monkeypatch):
    """The crawler trusts the authority of tests.certificates."""
    with AUTHORITY.cert_pem.tempfile() as path:
        monkeypatch.setenv("SSL_CERT_FILE", path)
        yield
