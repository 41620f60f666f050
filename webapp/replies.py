"""What a page's function returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus


@dataclass(frozen=True)
class Content:
    body: bytes | Iterable[bytes]
    content_type: str = "text/html; charset=utf-8"
    status: HTTPStatus = HTTPStatus.OK
    headers: Mapping[str, str] = field(default_factory=dict)


def download(body: bytes | Iterable[bytes], content_type: str, name: str) -> Content:
    """`name` is the program's own, never a user's."""
    return Content(body, content_type, headers={"Content-Disposition": f'attachment; filename="{name}"'})


def attached(name: str, size: int, blocks: Iterable[bytes]) -> Content:
    """Harvested bytes, which a browser must save and never show. `name` has no quotes or controls."""
    headers = {"Content-Length": str(size), "Content-Disposition": f'attachment; filename="{name}"'}
    return Content(blocks, "application/octet-stream", headers=headers)


def see_other(address: str) -> Content:
    """To the address as it is given. For a page of this site, `Redirect` adds the path prefix."""
    return Content(b"", status=HTTPStatus.SEE_OTHER, headers={"Location": address})


@dataclass(frozen=True)
class Redirect:
    path: str
    saying: str = ""
    """Shown once, on the next page."""


Reply = Content | Redirect
