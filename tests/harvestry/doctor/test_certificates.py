from datetime import UTC, datetime, timedelta

import pytest
import trustme

from harvestry.doctor import certificates
from harvestry.doctor.findings import examine
from harvestry_common.serving import listening, routing
from tests.harvestry.doctor.patients import examined, nowhere

AUTHORITY = trustme.CA()


def days(count):
    return datetime.now(UTC) + timedelta(count)


FAULTS = {
    "none": ({}, "ok", "good until", "ok", "good until"),
    "soon": ({"not_after": days(5)}, "warning", "expires on", "warning", "expires on"),
    "expired": ({"not_after": days(-1)}, "problem", "expired on", "problem", "has expired"),
    "early": ({"not_before": days(1)}, "problem", "not valid until", "problem", "not yet valid"),
    "name": ({}, "problem", "does not bear the name 127.0.0.1", "problem", "issued for that name"),
    "stranger": ({}, "warning", "no authority", "problem", "tls_authority"),
    "no intermediate": ({}, "warning", "no authority", "problem", "intermediate"),
}


def issue(folder, fault="none"):
    issuer = {"stranger": trustme.CA, "no intermediate": AUTHORITY.create_child_ca}.get(
        fault, lambda: AUTHORITY
    )()
    issued = issuer.issue_cert("other.test" if fault == "name" else "127.0.0.1", **FAULTS[fault][0])
    paths = {name: folder / f"{name}.pem" for name in ("tls_certificate", "tls_key", "tls_authority")}
    issued.cert_chain_pems[0].write_to_path(paths["tls_certificate"])
    issued.private_key_pem.write_to_path(paths["tls_key"])
    AUTHORITY.cert_pem.write_to_path(paths["tls_authority"])
    paths["tls_key"].chmod(0o600)
    return paths


@pytest.mark.parametrize("fault", FAULTS)
def test_a_certificate_as_a_services_own_and_as_its_peers(tmp_path, fault):
    paths = issue(tmp_path, fault)
    _, own_level, own_words, peers_level, peers_words = FAULTS[fault]

    with listening(routing({}), "127.0.0.1", 0, tls=(paths["tls_certificate"], paths["tls_key"])) as port:
        report = examined(tmp_path, "agent", core_url=f"https://127.0.0.1:{port}", **paths)

    report.said(own_level, "agent", own_words)
    report.said(peers_level, "core", "certificates", peers_words)
    assert len(report.troubles("certificates")) == (0 if fault == "none" else 2)


def test_a_key_of_another_certificate_and_files_that_are_none(tmp_path):
    paths = issue(tmp_path)
    AUTHORITY.issue_cert("127.0.0.1").private_key_pem.write_to_path(paths["tls_key"])
    paths["tls_key"].chmod(0o644)
    paths["tls_authority"].write_text("Not one.")

    report = examined(tmp_path, "agent", **paths)

    report.said("problem", "agent", "is not the key of")
    report.said("warning", "agent", "chmod o=")
    report.said("problem", "agent's authority", "holds no certificate")
    examined(tmp_path, "agent", tls_certificate="absent.pem").said("problem", "agent", "cannot be read")


def test_secrets_that_cross_a_network_without_tls(tmp_path):
    # Judged by the address alone, so nothing is called.
    far, near = (certificates.peer("store", f"http://{host}:1", None) for host in ("store.test", "localhost"))
    (finding,) = examine([far, near], 60)
    assert finding.level == "warning" and "http://store.test:1 without TLS" in finding.message

    report = examined(tmp_path, "agent", host="0.0.0.0", public_url=nowhere())
    report.said("warning", "agent", "in the clear", "tls_certificate")
