"""The installation's own certificate authority, and checks of the certificates that an operator brings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from harvestry_common.errors import Invalid, Malformed

AUTHORITY_LIFE = timedelta(days=20 * 365)
# Apple's systems refuse more than 825 days.
HOST_LIFE = timedelta(days=820)
_FOR_SLOW_CLOCKS = timedelta(days=1)
_PEM = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


@dataclass(frozen=True, repr=False)
class KeyPair:
    """Both in PEM."""

    certificate: bytes
    key: bytes


@dataclass(frozen=True)
class Authority:
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @classmethod
    def new(cls) -> Self:
        key = ec.generate_private_key(ec.SECP256R1())
        name = _named(f"Harvestry authority {x509.random_serial_number() % 16**8:08x}")
        usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        draft = (
            _draft(name, name, key.public_key(), AUTHORITY_LIFE)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(usage, critical=True)
        )
        return cls(draft.sign(key, hashes.SHA256()), key)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            key = serialization.load_pem_private_key(content := path.read_bytes(), None)
            if isinstance(key, ec.EllipticCurvePrivateKey):
                return cls(x509.load_pem_x509_certificate(content), key)
        except (ValueError, TypeError):
            pass
        raise Malformed(f"The authority in {path} is damaged. Restore it from a backup.")

    @property
    def pem(self) -> KeyPair:
        return KeyPair(self.certificate.public_bytes(Encoding.PEM), _pem_of(self.key))

    def issue(self, hosts: Sequence[str]) -> KeyPair:
        key = ec.generate_private_key(ec.SECP256R1())
        names = [_general_name(each) for each in dict.fromkeys(hosts)]
        return KeyPair(self._sign(key.public_key(), _named(hosts[0][:64]), names), _pem_of(key))

    def renew(self, old: x509.Certificate) -> bytes:
        """For the same key, so that only one file changes."""
        key = old.public_key()
        assert isinstance(key, ec.EllipticCurvePublicKey)
        return self._sign(key, old.subject, _names_in(old))

    def has_signed(self, certificate: x509.Certificate) -> bool:
        return certificate.issuer == self.certificate.subject

    def _sign(
        self, key: ec.EllipticCurvePublicKey, subject: x509.Name, names: list[x509.GeneralName]
    ) -> bytes:
        signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key())
        draft = (
            _draft(subject, self.certificate.subject, key, HOST_LIFE)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .add_extension(x509.SubjectAlternativeName(names), critical=False)
            .add_extension(signer, critical=False)
        )
        return draft.sign(self.key, hashes.SHA256()).public_bytes(Encoding.PEM)


def read_certificate(path: Path) -> x509.Certificate:
    try:
        return x509.load_pem_x509_certificate(path.read_bytes())
    except ValueError:
        raise Invalid(f"{path} holds no certificate in PEM, which starts with BEGIN CERTIFICATE.") from None


def certificates_in(path: Path) -> list[str]:
    read_certificate(path)
    return ["\n".join(map(str.strip, each.splitlines())) for each in _PEM.findall(path.read_text("latin-1"))]


def operators_own(certificate: Path, key: Path, host: str) -> KeyPair:
    """Refuses a pair that the service could not start with, or that its callers would reject."""
    found, content = read_certificate(certificate), key.read_bytes()
    try:
        private = serialization.load_pem_private_key(content, None)
    except (ValueError, TypeError):
        raise Invalid(f"{key} must hold a private key in PEM, without a passphrase.") from None
    if private.public_key() != found.public_key():
        raise Invalid(f"{key} is not the key of the first certificate in {certificate}.")
    if found.not_valid_after_utc < datetime.now(UTC):
        raise Invalid(f"{certificate} expired on {found.not_valid_after_utc:%Y-%m-%d}. Get a new one.")
    names = [str(each.value).lower() for each in _names_in(found)]
    if host not in names and f"*.{host.partition('.')[2]}" not in names:
        raise Invalid(f"{certificate} is for {', '.join(names) or 'no name'}, and not for {host}.")
    # Without the key, if the two came in one file.
    return KeyPair("".join(f"{each}\n" for each in certificates_in(certificate)).encode(), content)


def _draft(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePublicKey, life: timedelta
) -> x509.CertificateBuilder:
    present = datetime.now(UTC)
    return x509.CertificateBuilder(
        issuer, subject, key, x509.random_serial_number(), present - _FOR_SLOW_CLOCKS, present + life
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)


def _named(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _names_in(certificate: x509.Certificate) -> list[x509.GeneralName]:
    try:
        return list(certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value)
    except x509.ExtensionNotFound:
        return []


def _pem_of(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
