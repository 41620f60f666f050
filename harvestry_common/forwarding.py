"""Whose request it is, behind the proxies that the operator trusts."""

from collections.abc import Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Network, ip_address
from wsgiref.types import WSGIEnvironment

Networks = Sequence[IPv4Network | IPv6Network]


def nearest_stranger(peer: str, forwarded_for: str, trusted: Networks) -> str:
    """Each proxy adds its caller to the header; whatever lies beyond the trusted ones may be made up."""
    found = ""
    for hop in (peer, *reversed(forwarded_for.split(","))):
        try:
            address = ip_address(hop.strip().partition("%")[0])
        except ValueError:
            break
        address = getattr(address, "ipv4_mapped", None) or address
        found = str(address)
        if not any(address in network for network in trusted):
            break
    return found


def entitling_address(peer: str, forwarded_for: str, trusted: Networks) -> str:
    """Empty if a proxy does not say who called it: its own address may well lie within the institution."""
    found = nearest_stranger(peer, forwarded_for, trusted)
    return "" if not found or any(ip_address(found) in network for network in trusted) else found


@lru_cache(1024)
def source_at(address: str) -> str:
    """What is counted as one caller."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return "unknown"
    if isinstance(parsed, IPv4Address):
        return str(parsed)
    # One subscriber has a whole /64.
    return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))


def source_of_request(environ: WSGIEnvironment, trusted: Networks) -> str:
    peer, forwarded_for = environ.get("REMOTE_ADDR", ""), environ.get("HTTP_X_FORWARDED_FOR", "")
    return source_at(nearest_stranger(peer, forwarded_for, trusted) if trusted else peer)
