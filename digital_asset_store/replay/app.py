"""Replay as a WSGI application: open to whoever can reach it, or only to those who hold a grant."""

import errno
import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import timedelta
from http import HTTPStatus
from http.client import responses as phrases
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from digital_asset_store.catalogue import Capture, Catalogue
from digital_asset_store.misses import Miss
from digital_asset_store.replay import pages
from digital_asset_store.replay.addresses import (
    Address,
    Mode,
    as_browsers_write,
    moment,
    parse_address,
    printable,
    spelling,
)
from digital_asset_store.replay.policy import Policy
from digital_asset_store.replay.responses import PDF, Response, replayed
from digital_asset_store.replay.selection import NotCaptured, nearest
from harvestry_common.errors import Forbidden, HarvestryError, Malformed, NotFound, TooLarge
from harvestry_common.warc.http import media_type

log = logging.getLogger(__name__)

STARTING_PAGES = 25

_GRANT_MOUNT = re.compile(r"/grant/[A-Za-z0-9._~=-]+(?=[/?]|\Z)")
_REFERER_PATH = re.compile(r"https?://[^/]*(/.*)")
_ORIGIN = re.compile(r"[^/]*//[^/?]*")
_SAME_VISIT = timedelta(days=1)


def open_replay(catalogue: Catalogue) -> WSGIApplication:
    """Serve one catalogue at `/TIMESTAMP/URL`."""
    return _Replay(re.compile(""), lambda mount: catalogue, Policy([]))


def granted_replay(
    catalogue_for: Callable[[str], Catalogue],
    frame_ancestors: Sequence[str],
    note: Callable[[str, Miss], None] | None = None,
) -> WSGIApplication:
    """Serve at `/grant/GRANT/TIMESTAMP/URL`. `catalogue_for` raises a HarvestryError to refuse a grant."""
    return _Replay(
        _GRANT_MOUNT,
        lambda mount: catalogue_for(mount.removeprefix("/grant/")),
        Policy(frame_ancestors),
        note,
    )


class _Replay:
    def __init__(
        self,
        mounts: re.Pattern[str],
        catalogue_at: Callable[[str], Catalogue],
        policy: Policy,
        note: Callable[[str, Miss], None] | None = None,
    ) -> None:
        self._note = note
        self._mounts = mounts
        self._catalogue_at = catalogue_at
        self._policy = policy

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        answered = False
        try:
            with ExitStack() as files:
                response = self._respond(environ, files)
                answered = True
                yield from _sent(response, environ, start_response)
        except HarvestryError as error:
            if not answered:
                yield from _sent(self._refusal(error), environ, start_response)
                return
            # Dropping the connection is the only way left to say that the body is not whole.
            log.warning("Replay was cut short. %s", error)
            raise ConnectionAbortedError(errno.ECONNABORTED, str(error)) from None

    def _respond(self, environ: WSGIEnvironment, files: ExitStack) -> Response:
        target = printable(environ["REQUEST_URI"])
        mount, path = self._split(target)
        address = None if mount is None else parse_address(mount, path)
        if environ.get("HTTP_SERVICE_WORKER"):
            raise Forbidden("An archived page may not install a service worker.")
        # `/2024/05/photo.jpg` looks like an address of ours, but not when an archived page asks for it.
        if not (address and address.has_scheme) and (page := self._referring_page(environ)):
            self._catalogue_at(page.mount)
            escaped = (
                f"/{address.url}" if address and address.mode else path if mount == page.mount else target
            )
            return self._sent_back(page, escaped)
        if target == "/health":
            return self._own(HTTPStatus.OK, b"ok", "text/plain; charset=utf-8")
        if mount is None:
            raise Forbidden(
                "Replay needs a grant. Open the harvest's page, and choose to replay it from there."
            )

        catalogue = self._catalogue_at(mount)
        # A page's scripts may post for what they show, and then get the capture of that URL.
        if environ["REQUEST_METHOD"] not in ("GET", "HEAD", "POST"):
            return Response(HTTPStatus.METHOD_NOT_ALLOWED, [("Allow", "GET, HEAD, POST"), *self._policy.own])
        if address:
            try:
                return self._capture(catalogue, address, environ, files)
            except (Malformed, TooLarge) as error:
                # The fault lies with the archive, not with the request.
                raise HarvestryError(str(error)) from None
        if path.partition("?")[0] not in ("", "/"):
            raise NotFound("There is nothing at this address. Captures are at /TIMESTAMP/URL.")
        starts = [pages.describe(capture, mount) for capture in catalogue.starting_pages(STARTING_PAGES)]
        return self._page(HTTPStatus.OK, "home", mount=mount, totals=catalogue.totals, starts=starts)

    def _split(self, target: str) -> tuple[str | None, str]:
        mount = self._mounts.match(target)
        return (mount[0], target[mount.end() :]) if mount else (None, target)

    def _referring_page(self, environ: WSGIEnvironment) -> Address | None:
        referer = _REFERER_PATH.fullmatch(printable(environ.get("HTTP_REFERER", "")))
        mount, path = self._split(referer[1]) if referer else (None, "")
        page = None if mount is None else parse_address(mount, path)
        return page if page and page.mode in (Mode.REWRITTEN, Mode.IDENTITY) else None

    def _sent_back(self, page: Address, path: str) -> Response:
        origin = _ORIGIN.match(page.wanted)
        assert origin
        return self._redirect(HTTPStatus.TEMPORARY_REDIRECT, page.prefix + origin[0] + path)

    def _capture(
        self, catalogue: Catalogue, address: Address, environ: WSGIEnvironment, files: ExitStack
    ) -> Response:
        mode, mount = address.mode, address.mount
        try:
            archived = files.enter_context(
                nearest(catalogue, address.timestamp, address.wanted, exact=mode is Mode.IDENTITY)
            )
        except NotCaptured as reason:
            if mode is Mode.INFO:
                return self._json({"url": address.wanted, "framed": str(address._replace(mode=Mode.FRAMED))})
            self._note_miss(address, environ)
            home = f"{mount}/" if mode is Mode.FRAMED else None
            return self._page(HTTPStatus.NOT_FOUND, "missing", url=address.wanted, reason=reason, home=home)

        if mode is Mode.FRAMED:
            return self._page(
                HTTPStatus.OK, "banner", mount=mount, capture=pages.describe(archived.capture, mount)
            )
        if mode is Mode.INFO:
            return self._json(pages.describe(archived.capture, mount))
        if mode is Mode.REWRITTEN and environ.get("HTTP_ACCEPT", "").startswith("text/html"):
            if better := _true_address(address, archived.capture):
                return self._redirect(HTTPStatus.FOUND, str(better))
            framed = environ.get("HTTP_SEC_FETCH_DEST") == "iframe"
            if framed and media_type(archived.header("content-type")).lower() == PDF:
                return self._page(HTTPStatus.OK, "document", capture=pages.describe(archived.capture, mount))
        if archived.status >= 500 or archived.status == 429:
            self._note_miss(address, environ)
        return replayed(archived, address, self._policy)

    def _note_miss(self, address: Address, environ: WSGIEnvironment) -> None:
        # A harvester could not repeat a POST, and the unaltered captures are for other programs.
        if not self._note or environ["REQUEST_METHOD"] != "GET" or address.mode is Mode.IDENTITY:
            return
        page = self._referring_page(environ)
        embedded = environ.get("HTTP_SEC_FETCH_DEST", "document") != "document"
        opened = environ.get("HTTP_ACCEPT", "").startswith("text/html") and not (
            page and embedded and "HTTP_SEC_FETCH_USER" not in environ
        )
        miss = Miss(
            as_browsers_write(address.wanted),
            as_browsers_write(page.wanted) if page else "",
            is_requisite=address.mode is Mode.REWRITTEN and not opened,
        )
        self._note(address.mount.removeprefix("/grant/"), miss)

    def _refusal(self, error: HarvestryError) -> Response:
        return self._page(error.status, "refusal", title=error.status.phrase, message=error)

    def _page(self, status: int, template: str, **values: Any) -> Response:
        return self._own(status, pages.render(template, **values), "text/html; charset=utf-8")

    def _json(self, content: dict[str, str]) -> Response:
        return self._own(HTTPStatus.OK, json.dumps(content).encode(), "application/json")

    def _own(self, status: int, body: bytes, content_type: str) -> Response:
        return Response(status, [("Content-Type", content_type), *self._policy.own], body)

    def _redirect(self, status: int, location: str) -> Response:
        return Response(status, [("Location", location), *self._policy.own])


def _true_address(address: Address, capture: Capture) -> Address | None:
    """Where a browser should be instead, so that the page's relative URLs find what it had at the time."""
    url = as_browsers_write(capture.url)
    here = address.url.count("/") >= 3 and spelling(address.url) == spelling(url)
    whole = len(address.timestamp) == 14
    if here and whole and abs(moment(address.timestamp) - moment(capture.timestamp)) <= _SAME_VISIT:
        return None
    better = address._replace(timestamp=capture.timestamp, url=url)
    return None if better == address else better


def _sent(response: Response, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    length = len(response.start) if response.rest is None else response.length
    sized = length is not None and response.status not in (204, 304)
    start_response(
        f"{response.status:d} {phrases.get(response.status, 'Archived')}",
        [*response.headers, ("Content-Length", str(length))] if sized else response.headers,
    )
    if environ["REQUEST_METHOD"] != "HEAD":
        yield response.start
        yield from response.rest or ()
