"""Answering a request for part of a body, as a browser makes to seek in a film."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from http import HTTPStatus
from itertools import chain

from digital_asset_store.replay.responses import Response
from digital_asset_store.replay.selection import PART_HELD

_ASKED = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})", re.IGNORECASE)


def first_byte(asked: str) -> int:
    """Zero unless the request says where it starts."""
    wish = _ASKED.fullmatch(asked.strip())
    return int(wish[1] or 0) if wish else 0


def ranged(response: Response, asked: str, measure: Callable[[], int]) -> Response:
    """`measure` gives a length that is not known without reading. Several ranges get the whole body."""
    wish = _ASKED.fullmatch(asked.strip())
    if not (wish and any(wish.groups())) or response.status not in (200, 206):
        return response
    headers = [header for header in response.headers if header[0].lower() != "content-range"]
    size = len(response.start) if response.rest is None else response.length or measure()
    offset, total = 0, size
    if response.status == HTTPStatus.PARTIAL_CONTENT:
        # A crawler that drives a browser keeps the parts that the browser asked for.
        stated = next((value for name, value in response.headers if name.lower() == "content-range"), "")
        if not (held := PART_HELD.fullmatch(stated)):
            return response
        offset, total = int(held[1]), int(held[3])

    first = int(wish[1]) if wish[1] else max(total - int(wish[2]), 0)
    if wish[1] and wish[2] and int(wish[2]) < first:
        return response
    last = min(int(wish[2]) if wish[1] and wish[2] else total, offset + size - 1)
    if not offset <= first <= last:
        headers = [header for header in headers if header[0] != "Content-Encoding"]
        return Response(
            HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, [*headers, ("Content-Range", f"bytes */{total}")]
        )
    length = last - first + 1
    return replace(
        response,
        status=HTTPStatus.PARTIAL_CONTENT,
        headers=[*headers, ("Content-Range", f"bytes {first}-{last}/{total}")],
        start=b"",
        rest=sliced(chain([response.start], response.rest or ()), first - offset, length),
        length=length,
    )


def sliced(pieces: Iterable[bytes], skipped: int, length: int) -> Iterator[bytes]:
    for piece in pieces:
        if wanted := piece[skipped : skipped + length]:
            yield wanted
        skipped, length = max(skipped - len(piece), 0), length - len(wanted)
        if not length:
            return
