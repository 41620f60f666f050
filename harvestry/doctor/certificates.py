"""Certificates, a service's own and its peers', and secrets that travel without one."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from cryptography import x509
from requests.utils import DEFAULT_CA_BUNDLE_PATH

from harvestry.doctor import disks
from harvestry.doctor.findings import Area, Check, Finding, Findings, Level, ok, problem, warning
from harvestry_common.errors import BadSetting
from harvestry_common.settings import ServiceSettings

SOON = timedelta(days=30)
CONNECT_SECONDS = 5

_RENEW = "Renew it, with `harvestry hosts renew` if that issued it, and restart what uses it."
_TRUST = (
    "Put the issuer's certificate in the caller's tls_authority, and any intermediate ones after its own."
)
_RENAME = "Have one issued for that name, or use an address that it bears."
_UNTIMELY, _MISNAMED = (9, 10), (62, 64)  # OpenSSL's X509_V_ERR codes.


def is_local(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost") or host.startswith("/")


def lifetime(certificate: x509.Certificate, called: str = "Its certificate") -> Finding:
    start, end, now = certificate.not_valid_before_utc, certificate.not_valid_after_utc, datetime.now(UTC)
    if now < start:
        return problem(
            f"{called} is not valid until {start:%Y-%m-%d %H:%M} UTC.", "Check this machine's clock."
        )
    if end < now:
        return problem(f"{called} expired on {end:%Y-%m-%d}.", _RENEW)
    # One that lasts only weeks is renewed by a program, and late in its life.
    if end - now < min(SOON, (end - start) / 4):
        return warning(f"{called} expires on {end:%Y-%m-%d}.", _RENEW)
    return ok(f"{called} is good until {end:%Y-%m-%d}.")


def _read(path: Path) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(path.read_bytes())
    except OSError as error:
        raise BadSetting(f"{path} cannot be read ({error.strerror}).") from None
    except ValueError:
        raise BadSetting(f"{path} holds no certificate in PEM.") from None


def trusting(authority: Path | None, *, as_browser: bool = False) -> ssl.SSLContext:
    """Services trust their authority alone, if they have one."""
    context = ssl.create_default_context(cafile=authority or DEFAULT_CA_BUNDLE_PATH)
    if as_browser:
        context.load_default_certs()
    return context


def own(name: str, settings: ServiceSettings) -> Iterator[Check]:
    remedy = "Correct the setting, or put the right file there."
    yield Check(Area.CERTIFICATES, name, partial(_own, settings), remedy)
    if authority := settings.tls_authority:
        yield Check(Area.CERTIFICATES, f"{name}'s authority", partial(_authority, authority), remedy)


def _authority(path: Path) -> Findings:
    # It may hold an old one beside its successor.
    yield lifetime(max(_read(path), key=lambda each: each.not_valid_after_utc), str(path))


def _own(settings: ServiceSettings) -> Findings:
    url = urlsplit(settings.url)
    if not settings.tls:
        if is_local(settings.host):
            yield ok("It listens on this machine alone, and needs no certificate.")
        else:
            yield warning(
                f"It listens on {settings.host} without TLS, so secrets reach it in the clear.",
                "Set tls_certificate and tls_key. Behind a proxy on this machine, listen on 127.0.0.1.",
            )
        return
    path, key = settings.tls
    chain = _read(path)
    yield (dates := lifetime(chain[0], str(path)))
    yield from disks.privacy(key)
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        server.load_cert_chain(path, key, password="")
    except OSError as error:
        mismatch = getattr(error, "reason", "") in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED")
        fault = f"is not the key of {path}" if mismatch else "is missing, unreadable or no key"
        yield problem(f"{key} {fault}.", "Set tls_key to this certificate's key, in PEM with no passphrase.")
        return
    if dates.level is Level.PROBLEM:
        return
    itself = ssl.create_default_context(cafile=path)
    itself.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
    if _refusal(server, itself, url.hostname):
        # A proxy in front of it has its own certificate, and may call it by any name.
        is_direct = (url.port or 443) == settings.port
        level = Level.PROBLEM if is_direct else Level.WARNING
        yield Finding(level, f"{path} does not bear the name {url.hostname}.", _RENAME)
    usual = trusting(settings.tls_authority, as_browser=True)
    usual.check_hostname = False
    if reason := _refusal(server, usual, None):
        # Only a warning, as its callers may trust another authority than it does.
        yield warning(f"{path} leads to no authority that this service trusts ({reason}).", _TRUST)


def _refusal(server: ssl.SSLContext, client: ssl.SSLContext, name: str | None) -> str:
    """A handshake in memory, so that OpenSSL judges as it will when the service runs."""
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    ends = client.wrap_bio(down, up, server_hostname=name), server.wrap_bio(up, down, server_side=True)
    try:
        for end in ends * 3:
            with suppress(ssl.SSLWantReadError):
                end.do_handshake()
    except ssl.SSLCertVerificationError as error:
        return error.verify_message.rstrip(".")
    return ""


def peer(subject: str, url: str, authority: Path | None, *, as_browser: bool = False) -> Check:
    look = partial(_peer, url, authority, as_browser)
    return Check(Area.CERTIFICATES, subject, look, f"Check that {url} speaks TLS, and the authority's file.")


def _peer(url: str, authority: Path | None, as_browser: bool) -> Findings:
    parts = urlsplit(url)
    host = parts.hostname or ""
    if parts.scheme != "https":
        if not is_local(host):
            yield warning(
                f"Secrets cross the network to {url} without TLS.",
                "Give it a certificate, and use an address with https://.",
            )
        return
    context = trusting(authority, as_browser=as_browser)
    try:
        with (
            socket.create_connection((host, parts.port or 443), CONNECT_SECONDS) as line,
            context.wrap_socket(line, server_hostname=host) as secured,
        ):
            shown = x509.load_der_x509_certificate(secured.getpeercert(binary_form=True) or b"")
    except ssl.SSLCertVerificationError as error:
        code = error.verify_code
        remedy = _RENAME if code in _MISNAMED else _TRUST
        if code in _UNTIMELY:
            remedy = f"Check both clocks. If they are right: {_RENEW}"
        yield problem(f"The certificate at {url} is refused: {error.verify_message.rstrip('.')}.", remedy)
    except OSError:
        pass  # The check of the service says that it does not answer.
    else:
        yield lifetime(shown, f"The certificate at {url}")
