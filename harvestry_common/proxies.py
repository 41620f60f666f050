"""An outbound proxy, as an operator names it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from urllib.parse import unquote, urlsplit

from harvestry_common.errors import BadSetting

_NAME = re.compile(r"\*|[a-z0-9_-]+(\.[a-z0-9_-]+)*")


@dataclass(frozen=True, kw_only=True)
class Proxy:
    url: str
    """Without credentials."""
    username: str = field(default="", repr=False)
    password: str = field(default="", repr=False)
    direct_names: tuple[str, ...] = ()
    direct_networks: tuple[IPv4Network | IPv6Network, ...] = ()
    finds_names: bool = False
    """A name that this machine cannot find is left to the proxy, and so escapes the address guard."""

    def is_bypassed(self, host: str, addresses: Iterable[str] = ()) -> bool:
        return any(name == "*" or f".{host}".endswith(f".{name}") for name in self.direct_names) or any(
            ip_address(address) in network for address in addresses for network in self.direct_networks
        )


def parse_proxy(url: str, no_proxy: Iterable[str] = (), *, finds_names: bool = False) -> Proxy:
    """A refusal never repeats `url`, which may hold a password."""
    url = url.strip()
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or parts.path.strip("/") or parts.query or parts.fragment or not _is_plain(url):
        raise BadSetting(
            "Give the proxy as http://HOST:PORT or https://HOST:PORT, with any USER:PASSWORD@ before the "
            "host. Write a /, ?, # or space in those as a % escape."
        )
    names, networks = [], []
    for entry in (each.strip().lower() for text in no_proxy for each in text.split(",") if each.strip()):
        try:
            networks.append(ip_network(entry.strip("[]"), strict=False))
        except ValueError:
            names.append(entry.removeprefix("*.").strip("."))
            if not _NAME.fullmatch(names[-1]):
                raise BadSetting(
                    f"The no-proxy list takes domains such as example.org and networks such as 10.0.0.0/8, "
                    f"not {entry!r}."
                ) from None
    # libcurl would take a missing port for 1080.
    port = "" if parts.port else ":443" if parts.scheme == "https" else ":80"
    return Proxy(
        url=f"{parts.scheme}://{parts.netloc.rpartition('@')[2].rstrip(':')}{port}",
        username=unquote(parts.username or ""),
        password=unquote(parts.password or ""),
        direct_names=tuple(names),
        direct_networks=tuple(networks),
        finds_names=finds_names,
    )


def _is_plain(url: str) -> bool:
    return unquote(url).isprintable() and " " not in url and url.rpartition("@")[2].isascii()
