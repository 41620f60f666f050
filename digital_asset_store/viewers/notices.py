"""A refusal as a page in replay's style."""

from http import HTTPStatus

from digital_asset_store.replay import pages
from digital_asset_store.viewers.ranges import Answer

_POLICY = f"default-src 'none'; style-src {pages.STYLE_HASH}; img-src data:"


def notice(status: HTTPStatus, message: str, *headers: tuple[str, str]) -> Answer:
    page = pages.render("refusal", title=status.phrase, message=message)
    kept = ("Content-Security-Policy", _POLICY), ("Cache-Control", "no-store")
    return Answer.of(page, "text/html; charset=utf-8", *kept, *headers, status=status)
