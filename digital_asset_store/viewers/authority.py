"""The certificate authority with which the viewer proxy stands in for any https site."""

import base64
import hashlib
import ipaddress
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from harvestry_common.errors import BadSetting
from harvestry_common.files import write_durably

_PEM = serialization.Encoding.PEM
_HOSTS_REMEMBERED = 256


class Authority:
    def __init__(self, key: ec.EllipticCurvePrivateKey, certificate: x509.Certificate) -> None:
        self._key, self._certificate = key, certificate
        self._site_key = ec.generate_private_key(ec.SECP256R1())
        self._context = lru_cache(_HOSTS_REMEMBERED)(self._new_context)

    @classmethod
    def new(cls) -> Self:
        key = ec.generate_private_key(ec.SECP256R1())
        name = _name(f"Harvestry viewer proxy {x509.random_serial_number() % 16**8:08x}")
        signs_only = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        certificate = (
            _draft(name, name, key, days=7300)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(signs_only, critical=True)
            .sign(key, hashes.SHA256())
        )
        return cls(key, certificate)

    @classmethod
    def kept_in(cls, store: Path) -> Self:
        """Made on first use, and then the same for good, since reviewers' browsers trust it."""
        path = store / "proxy-authority.pem"
        if not path.exists():
            made = cls.new()
            write_durably(path, _private(made._key) + made.certificate, mode=0o600)
        try:
            key = serialization.load_pem_private_key(path.read_bytes(), None)
            if isinstance(key, ec.EllipticCurvePrivateKey):
                return cls(key, x509.load_pem_x509_certificate(path.read_bytes()))
        except (ValueError, TypeError):
            pass
        raise BadSetting(f"{path} is damaged. Restore it, or delete it to have a new one made.")

    @property
    def certificate(self) -> bytes:
        return self._certificate.public_bytes(_PEM)

    @property
    def pin(self) -> str:
        """As Chromium's --ignore-certificate-errors-spki-list takes it."""
        public = self._key.public_key().public_bytes(
            serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
        )
        return base64.b64encode(hashlib.sha256(public).digest()).decode()

    def context_for(self, host: str) -> ssl.SSLContext:
        # With the day in the key, a store that runs for months never shows an expired certificate.
        return self._context(host, datetime.now(UTC).toordinal())

    def _new_context(self, host: str, day: int) -> ssl.SSLContext:
        try:
            name: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            name = x509.DNSName(host)
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        certificate = (
            _draft(_name(host[:64]), self._certificate.subject, self._site_key, days=30)
            .add_extension(x509.SubjectAlternativeName([name]), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .add_extension(issuer, critical=False)
            .sign(self._key, hashes.SHA256())
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        # The ssl module reads certificates from files only.
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(_private(self._site_key) + certificate.public_bytes(_PEM) + self.certificate)
            context.load_cert_chain(file.name)
        return context


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _draft(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, days: int
) -> x509.CertificateBuilder:
    now, public = datetime.now(UTC), key.public_key()
    return x509.CertificateBuilder(
        issuer, subject, public, x509.random_serial_number(), now - timedelta(2), now + timedelta(days)
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)


def _private(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
