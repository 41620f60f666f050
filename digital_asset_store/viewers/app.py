"""The viewers' addresses on replay's port. Every other request goes on to replay."""

import errno
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache, partial
from http import HTTPStatus
from pathlib import Path
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from digital_asset_store.catalogue import Catalogue
from digital_asset_store.granted import OPEN_CATALOGUES
from digital_asset_store.results import Result
from digital_asset_store.viewers import replayweb
from digital_asset_store.viewers.authority import Authority
from digital_asset_store.viewers.cdx import answer_query
from digital_asset_store.viewers.notices import notice
from digital_asset_store.viewers.ranges import Answer, ranged
from digital_asset_store.viewers.records import Records
from harvestry_common.errors import Forbidden, HarvestryError, NotFound
from harvestry_common.files import blocks_of
from harvestry_common.grants import read_grant
from harvestry_common.keys import Accepted

log = logging.getLogger(__name__)

_GRANT = r"/grant/(?P<grant>[A-Za-z0-9._~=-]+)"
_OURS = r"/(?P<path>cdx|warcs/[^?]+|proxy-authority\.pem)(?:\?(?P<query>.*))?"
_OPEN, _GRANTED = re.compile(_OURS), re.compile(_GRANT + _OURS)
_REPLAYWEB = re.compile(_GRANT + r"/replayweb/(?P<path>[^?]*)(?:\?(?P<query>.*))?")
_ARCHIVED_PAGE = re.compile(r"https?://[^/]*/[0-9]{1,14}[a-z]{2}_/")
_UNLESS_GIVEN = {
    "Content-Security-Policy": "default-src 'none'; sandbox",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Robots-Tag": "noindex, nofollow",
}


def open_viewers(
    replay: WSGIApplication, catalogue: Catalogue, archives: Sequence[Path], authority: Authority | None
) -> WSGIApplication:
    records = Records(catalogue, archives)

    def app(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        route = _OPEN.fullmatch(environ["REQUEST_URI"])
        # An archived page that asks for /cdx means its own site's.
        if not route or _ARCHIVED_PAGE.match(environ.get("HTTP_REFERER", "")):
            return replay(environ, start_response)
        return served(partial(_answer, records, authority, route, environ), environ, start_response)

    return app


@dataclass(frozen=True)
class GrantedViewers:
    replay: WSGIApplication
    store: Path
    secret: Accepted
    catalogue_for: Callable[[str], Catalogue]
    authority: Authority | None = None
    replayweb_folder: Path | None = None

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        # Nothing else may be served on such a host, or another result's scripts would share its origin.
        if replayweb.result_hosted_at(environ.get("HTTP_HOST", "")):
            return served(lambda files: self._replayweb(environ), environ, start_response, readable=True)
        if route := _GRANTED.fullmatch(environ["REQUEST_URI"]):
            return served(partial(self._granted, route, environ), environ, start_response)
        if _REPLAYWEB.fullmatch(environ["REQUEST_URI"]):
            return served(lambda files: self._replayweb(environ), environ, start_response, readable=True)
        return self.replay(environ, start_response)

    def _result(self, route: re.Match[str]) -> Result:
        return Result(self.store, read_grant(self.secret, route["grant"])).readable()

    def _granted(self, route: re.Match[str], environ: WSGIEnvironment, files: ExitStack) -> Answer:
        records = _records_of(self._result(route), self.catalogue_for(route["grant"]))
        return _answer(records, self.authority, route, environ, files)

    def _replayweb(self, environ: WSGIEnvironment) -> Answer:
        route = _REPLAYWEB.fullmatch(environ["REQUEST_URI"])
        if not route or (result := self._result(route)).id != replayweb.result_hosted_at(
            environ.get("HTTP_HOST", "")
        ):
            raise Forbidden(
                "ReplayWeb.page shows each result under a host name of its own, which serves nothing else. "
                "Open it from the harvest's Files tab."
            )
        result.require_kept()
        if not self.replayweb_folder:
            raise NotFound("ReplayWeb.page is not installed. The store's replayweb_folder turns it on.")
        installing = "HTTP_SERVICE_WORKER" in environ
        if route["path"] != "result.wacz" or installing:
            return replayweb.answer_path(
                self.replayweb_folder, route["path"], route["query"] or "", installing=installing
            )
        if not result.wacz.exists():
            raise NotFound("The WACZ file has gone. Open ReplayWeb.page from the harvest's Files tab again.")
        read, size = partial(blocks_of, result.wacz), result.wacz.stat().st_size
        return ranged(environ.get("HTTP_RANGE", ""), size, read, [("Content-Type", "application/wacz")])


@lru_cache(OPEN_CATALOGUES)
def _records_of(result: Result, catalogue: Catalogue) -> Records:
    return Records(catalogue, [path for each in result.lineage() for path in each.warcs()])


def forget_records() -> None:
    _records_of.cache_clear()


def _answer(
    records: Records,
    authority: Authority | None,
    route: re.Match[str],
    environ: WSGIEnvironment,
    files: ExitStack,
) -> Answer:
    if route["path"] == "cdx":
        return answer_query(records, route["query"] or "")
    if route["path"].startswith("warcs/"):
        return records.answer(route["path"].removeprefix("warcs/"), environ.get("HTTP_RANGE", ""), files)
    if not authority:
        raise NotFound("The viewer proxy is off, so it has no certificate.")
    saved = ("Content-Disposition", 'attachment; filename="proxy-authority.pem"')
    return Answer.of(authority.certificate, "application/octet-stream", saved)


def served(
    respond: Callable[[ExitStack], Answer],
    environ: WSGIEnvironment,
    start_response: StartResponse,
    *,
    readable: bool = False,
    methods: Sequence[str] = ("GET", "HEAD"),
) -> Iterator[bytes]:
    """With `readable`, a refusal is a page. Programs get a line of text."""
    method = environ["REQUEST_METHOD"]
    with ExitStack() as files:
        try:
            answer = respond(files) if method in methods else Answer(405, [("Allow", ", ".join(methods))])
        except HarvestryError as error:
            line = Answer.of(f"{error}\n".encode(), "text/plain; charset=utf-8", status=error.status)
            answer = notice(error.status, str(error)) if readable else line
        headers = _UNLESS_GIVEN | dict(answer.headers)
        if answer.length is not None:
            headers["Content-Length"] = str(answer.length)
        start_response(f"{answer.status:d} {HTTPStatus(answer.status).phrase}", list(headers.items()))
        try:
            yield from answer.body if method != "HEAD" else ()
        except HarvestryError as error:
            # Dropping the connection is the only way left to say that the body is not whole.
            log.warning("An answer to a viewer was cut short. %s", error)
            raise ConnectionAbortedError(errno.ECONNABORTED, str(error)) from None
