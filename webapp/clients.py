"""Where a request comes from."""

import ipaddress
from collections.abc import Sequence

import cherrypy

from core_server.settings import CoreSettings


def client_address(settings: CoreSettings) -> str:
    request = cherrypy.serving.request
    forwarded = [each.strip() for each in request.headers.get("X-Forwarded-For", "").split(",")]
    return _nearest_stranger(settings, [request.remote.ip, *reversed(forwarded)])


def _nearest_stranger(settings: CoreSettings, hops: Sequence[str]) -> str:
    """Each proxy adds its caller to the header; whatever lies beyond the trusted ones may be made up."""
    found = ""
    for hop in hops:
        try:
            address = ipaddress.ip_address(hop.partition("%")[0])
        except ValueError:
            break
        address = getattr(address, "ipv4_mapped", None) or address
        found = str(address)
        if not any(address in network for network in settings.trusted_proxies):
            break
    return found
