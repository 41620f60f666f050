"""Giving hosts their addresses and certificates, and the authorities that they trust."""

import re
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import certifi

from core_server.credentials.models import Holder
from harvestry.hosts.certificates import Authority, certificates_in, operators_own, read_certificate
from harvestry.hosts.folders import Host, Hosts, tell_of, write_owned
from harvestry_common.errors import Invalid, NotFound
from harvestry_common.settings import url_of

AUTHORITY_FILE = "authority.key"


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, url: str, usual_port: int) -> Self:
        try:
            parts = urlsplit(url)
            host = host_in(url)
            if parts.scheme == "https" and not parts.path.strip("/") and "@" not in url and parts.port != 0:
                return cls(host, parts.port or usual_port)
        except ValueError:
            pass
        raise Invalid(f"--url takes an address such as https://host.example.org:{usual_port}, not {url!r}.")

    @property
    def url(self) -> str:
        return url_of(self.host, self.port, tls=True)

    @property
    def interface(self) -> str:
        try:
            return str(ip_address(self.host))
        except ValueError:
            return "127.0.0.1" if self.host == "localhost" else "0.0.0.0"


def host_in(url: str) -> str:
    host = (urlsplit(url).hostname or "").encode("idna").decode()
    if not re.fullmatch(r"[a-z0-9._:-]{1,253}", host):
        raise ValueError(url)
    return host


@dataclass(frozen=True)
class Papers:
    """What the operator brings, if anything."""

    certificate: Path | None = None
    key: Path | None = None
    authority: Path | None = None


def certify(hosts: Hosts, copies: list[Host], address: Address, papers: Papers, *other_names: str) -> None:
    if papers.key and not papers.certificate:
        raise Invalid("With --key, give --certificate too.")
    if papers.certificate:
        pair = operators_own(papers.certificate, papers.key or papers.certificate, address.host)
    else:
        pair = _authority(hosts).issue([address.host, *other_names])
    for host in copies:
        host.set(host=address.interface, port=address.port)
        host.put("tls_key", f"{host.service}.key", pair.key)
        host.put("tls_certificate", f"{host.service}.pem", pair.certificate)


def spread_trust(hosts: Hosts, papers: Papers, *, proxied: bool = False) -> None:
    """Every host trusts what the core does. A certificate of no named authority is taken as public."""
    known = hosts.core.file("tls_authority")
    wanted = certificates_in(known) if known and known.exists() else []
    if (own := hosts.folder / AUTHORITY_FILE).exists():
        wanted += certificates_in(own)
    # A core that named no authority has trusted the public ones so far.
    called_securely = not known and any(
        str(hosts.core.saved(each)).startswith("https:") for each in ("store_url", "public_url")
    )
    if papers.authority:
        wanted += certificates_in(papers.authority)
    if called_securely or (not papers.authority and (papers.certificate or proxied)):
        wanted += certificates_in(Path(certifi.where()))
    for host in hosts.all:
        path = host.file("tls_authority")
        held = certificates_in(path) if path and path.exists() else []
        if set(wanted) - set(held):
            bundle = "".join(f"{each}\n" for each in dict.fromkeys(held + wanted))
            host.put("tls_authority", "authority.pem", bundle.encode())


def renew(hosts: Hosts, names: list[str]) -> None:
    if unknown := set(names) - {each.name for each in hosts.all}:
        raise NotFound(f"There are no settings for {min(unknown)}. `harvestry hosts list` names the hosts.")
    path = hosts.folder / AUTHORITY_FILE
    if not path.exists():
        raise NotFound(f"There is no authority in {path}. Issue each host again, with its new certificate.")
    authority = Authority.read(path)
    for host in hosts.all:
        if (file := host.file("tls_certificate")) and (host.name in names or not names):
            if file.exists() and authority.has_signed(old := read_certificate(file)):
                host.files[file] = authority.renew(old)
            else:
                print(f"The certificate of {host.name} is not from this authority. Issue it again.")
    if changed := hosts.save():
        renewed = ", ".join(dict.fromkeys(each.name for each in changed))
        hosts.record(Holder.CORE, "core", "renew_certificate", f"Renewed the certificates of {renewed}.")
    tell_of(changed)


def _authority(hosts: Hosts) -> Authority:
    if not (path := hosts.folder / AUTHORITY_FILE).exists():
        pair = Authority.new().pem
        write_owned(path, pair.key + pair.certificate, 0o600)
        print(f"Made the installation's certificate authority, {path}. Back it up, and give it to no host.")
    return Authority.read(path)
