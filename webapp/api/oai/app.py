"""The endpoint. It asks for no credentials, and says the same to everybody."""

import logging
from collections.abc import Iterable
from http import HTTPStatus
from urllib.parse import parse_qsl
from wsgiref.types import StartResponse, WSGIEnvironment

from lxml import etree

from core_server.columns import now
from core_server.core import Core
from harvestry_common.errors import Malformed, TooManyRequests, TooSlow, Unavailable
from harvestry_common.serving import answer
from webapp.api.oai.arguments import OaiError, checked
from webapp.api.oai.verbs import PATH, VERBS, Asking
from webapp.api.oai.writing import add, envelope
from webapp.limits import limits_of

MOST_BYTES = 8192
RETRY_SECONDS = 30

_HEADERS = [("Cache-Control", "no-store"), ("X-Content-Type-Options", "nosniff")]

log = logging.getLogger(__name__)


class OaiPmh:
    path = PATH

    def __init__(self, core: Core) -> None:
        self._core = core

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        body = self._answer(environ, start_response)
        return [] if environ["REQUEST_METHOD"] == "HEAD" else body

    def _answer(self, environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
        def refuse(status: HTTPStatus, words: str, *headers: tuple[str, str]) -> list[bytes]:
            return answer(start_response, status, f"{words}\n".encode(), headers=[*_HEADERS, *headers])

        method = environ["REQUEST_METHOD"]
        if method not in ("GET", "HEAD", "POST"):
            return refuse(HTTPStatus.METHOD_NOT_ALLOWED, "Use GET or POST.", ("Allow", "GET, HEAD, POST"))
        try:
            limits_of(self._core).count_reader(environ)
            query = _arguments_in(environ)
        except TooManyRequests as error:
            # The protocol's flow control is 503, and harvesters take 429 for a failure.
            return refuse(HTTPStatus.SERVICE_UNAVAILABLE, str(error), ("Retry-After", str(error.seconds)))
        except (Malformed, TooSlow) as error:
            return refuse(error.status, str(error))
        if len(query) > MOST_BYTES:
            return refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "The arguments may take 8 KiB.")
        try:
            reply = self._reply(query.decode(errors="replace"))
        except Unavailable:
            words = "The archive cannot answer just now. Ask again shortly: resumption tokens stay good."
            return refuse(HTTPStatus.SERVICE_UNAVAILABLE, words, ("Retry-After", str(RETRY_SECONDS)))
        except Exception:
            log.exception("An OAI-PMH request failed: %r", query)
            return refuse(HTTPStatus.INTERNAL_SERVER_ERROR, "Something went wrong. The core's log says what.")
        return answer(start_response, HTTPStatus.OK, reply, "text/xml; charset=utf-8", _HEADERS)

    def _reply(self, query: str) -> bytes:
        # Taken before anything is read, since the next harvest will start from it.
        moment, settings = now(), self._core.settings
        base_url, given = settings.readers_address + PATH, {}
        try:
            given = checked(parse_qsl(query, keep_blank_values=True))
            root = envelope(moment, base_url, given)
            with self._core.database.reading() as session:
                VERBS[given["verb"]](Asking(session, settings, given), add(root, given["verb"]))
        except OaiError as error:
            root = envelope(moment, base_url, given)
            add(root, "error", str(error), code=error.code)
        return etree.tostring(root, encoding="UTF-8", xml_declaration=True)


def _arguments_in(environ: WSGIEnvironment) -> bytes:
    """It stops reading once they are too long."""
    query: bytes = environ["QUERY_STRING"].encode("latin-1")
    if environ["REQUEST_METHOD"] == "POST":
        query += b"&"
        while len(query) <= MOST_BYTES and (piece := environ["wsgi.input"].read(MOST_BYTES)):
            query += piece
    return query
