"""Every caller checks the certificate and the name of the service that it calls."""

from datetime import UTC, datetime
from uuid import uuid4

import pytest
import trustme

from core_server.core import Core
from core_server.settings import CoreSettings
from digital_asset_store.archives import open_archive
from digital_asset_store.replicas.remote import StoreReplica
from harvestry_common.errors import Unavailable
from harvestry_common.serving import listening
from tests.certificates import AUTHORITY
from wsdl.client import connect
from wsdl.coordinator import COORDINATOR

SECRET = "s" * 24
FAULTS = {
    "stranger": "not trusted .*Add the authority that signed it to .*authority.pem",
    "misnamed": "is for another name",
    "expired": "has expired. Renew it",
    "plain": "does not speak TLS",
}


def core_to_store(url, authority):
    settings = CoreSettings(
        folder=authority.parent, store_url=url, store_secret=SECRET, tls_authority=authority
    )
    Core(settings).store.free_space()


def agent_to_core(url, authority):
    connect(COORDINATOR, url, "one", SECRET, authority=authority).get_restrictions()


def store_to_replica(url, authority):
    StoreReplica("far", {"url": url, "secret": SECRET, "authority": authority}, authority.parent).label()


def store_to_archive(url, authority):
    options = {"url": url, "name": "us", "secret": SECRET, "authority": authority}
    open_archive("soap", options, authority.parent).receipt(uuid4(), "")


@pytest.fixture
def authority(tmp_path):
    AUTHORITY.cert_pem.write_to_path(path := tmp_path / "authority.pem")
    return path


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_certificate_is_explained_and_no_secret_is_sent(authority, fault):
    signer = trustme.CA() if fault == "stranger" else AUTHORITY
    dates = {"not_after": datetime(2020, 1, 1, tzinfo=UTC)} if fault == "expired" else {}
    issued = signer.issue_cert("other.test" if fault == "misnamed" else "127.0.0.1", **dates)
    issued.private_key_and_cert_chain_pem.write_to_path(pair := authority.with_name("service.pem"))
    heard = []

    tls = None if fault == "plain" else (pair, pair)
    with listening(lambda environ, _: heard.append(environ), "127.0.0.1", 0, tls=tls) as port:
        for call in (core_to_store, agent_to_core, store_to_replica, store_to_archive):
            with pytest.raises(Unavailable, match=FAULTS[fault]):
                call(f"https://127.0.0.1:{port}", authority)

    assert not heard


def test_a_missing_or_empty_authority_is_explained(authority):
    with listening(lambda *_: [], "127.0.0.1", 0) as port:
        authority.write_text("not a certificate")
        with pytest.raises(Unavailable, match="holds no certificate"):
            agent_to_core(f"https://127.0.0.1:{port}", authority)
        authority.unlink()
        with pytest.raises(Unavailable, match=r"authority\.pem, is missing"):
            agent_to_core(f"https://127.0.0.1:{port}", authority)
