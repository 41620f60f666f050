"""Answering with the part of some bytes that a `Range` header asks for."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from http import HTTPStatus

Headers = list[tuple[str, str]]

_RANGE = re.compile(r"bytes=(?:([0-9]{1,18})-([0-9]{0,18})|-([0-9]{1,18}))")


@dataclass
class Answer:
    status: int
    headers: Headers
    body: Iterable[bytes] = ()
    length: int | None = 0

    @classmethod
    def of(cls, body: bytes, content_type: str, *headers: tuple[str, str], status: int = 200) -> "Answer":
        return cls(status, [("Content-Type", content_type), *headers], [body], len(body))


def asked_for(header: str, size: int) -> range | None:
    """None unless the header names one range. It is empty if it lies beyond the end."""
    if not (asked := _RANGE.fullmatch(header.strip())):
        return None
    first, last, suffix = asked.groups()
    if suffix:
        return range(max(size - int(suffix), 0), size)
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)


def ranged(header: str, size: int, read: Callable[[int, int], Iterable[bytes]], headers: Headers) -> Answer:
    """`read` takes an offset and a length."""
    headers = [*headers, ("Accept-Ranges", "bytes")]
    part = asked_for(header, size)
    if part is None:
        return Answer(HTTPStatus.OK, headers, read(0, size), size)
    if not part:
        return Answer(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, [("Content-Range", f"bytes */{size}")])
    headers.append(("Content-Range", f"bytes {part.start}-{part.stop - 1}/{size}"))
    return Answer(HTTPStatus.PARTIAL_CONTENT, headers, read(part.start, len(part)), len(part))
