"""What must be known of a request before it gets a thread: where its head ends, and whose it is."""

import re
from http import HTTPStatus

from harvestry_common.errors import HarvestryError, Malformed, TooLarge
from harvestry_common.forwarding import Networks, nearest_stranger, source_at
from harvestry_common.limits import retry_headers

MAX_HEAD_BYTES = 64 * 1024
MAX_HEADERS = 200

_END = re.compile(rb"\n\r?\n")
_FORWARDED = re.compile(rb"\nX-Forwarded-For:([^\r\n]*)", re.IGNORECASE)
# The curator's contract is for users' programs. The rest check a service's secret before they read a body.
_BETWEEN_SERVICES = re.compile(rb"(?:POST /services/(?!curator )[\w-]+|(?:GET|HEAD) /health) ")


class _AddressTooLong(TooLarge):
    status = HTTPStatus.REQUEST_URI_TOO_LONG


class _HeadTooLarge(TooLarge):
    status = HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE


def head_length(received: bytearray, searched: int) -> int:
    """0 until all of it is there. The first `searched` bytes are known not to hold its end."""
    if received and not (received[:1].isalpha() or received[:1] == b"\r"):
        raise Malformed("This is not HTTP. If the address begins with https://, try http://.")
    if end := _END.search(received, max(0, searched - 2), MAX_HEAD_BYTES):
        if received.count(b"\n", 0, end.start()) > MAX_HEADERS:
            raise _HeadTooLarge(f"A request may have {MAX_HEADERS} headers. Send fewer.")
        return end.end()
    if len(received) < MAX_HEAD_BYTES:
        return 0
    limit = f"A request's address and headers may take {MAX_HEAD_BYTES // 1024} KiB."
    if received.find(b"\n", 0, MAX_HEAD_BYTES) < 0:
        raise _AddressTooLong(f"{limit} Shorten the address.")
    raise _HeadTooLarge(f"{limit} In a browser, delete this site's cookies.")


def is_between_services(head: bytes) -> bool:
    return _BETWEEN_SERVICES.match(head) is not None


def source_of(head: bytes, peer: str, proxies: Networks) -> str:
    if proxies:
        peer = nearest_stranger(peer, b",".join(_FORWARDED.findall(head)).decode("latin-1"), proxies)
    return source_at(peer)


def refusal(error: HarvestryError) -> bytes:
    words = f"{error}\n".encode()
    lines = [
        f"HTTP/1.1 {error.status.value} {error.status.phrase}",
        "Content-Type: text/plain; charset=utf-8",
        f"Content-Length: {len(words)}",
        "Connection: close",
        *(f"{name}: {value}" for name, value in retry_headers(error).items()),
    ]
    return "\r\n".join([*lines, "", ""]).encode() + words
