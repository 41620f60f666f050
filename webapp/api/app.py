"""The `curator` contract, as SOAP and as JSON under /api/v1/. WASAPI and OAI-PMH are served beside it."""

import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from http import HTTPStatus
from urllib.parse import parse_qsl
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from core_server.accounts.tokens import actor_with_token
from core_server.core import Core
from core_server.curator.serving import serve_user
from harvestry_common.errors import Forbidden, HarvestryError, NotAuthenticated, NotFound, TooLarge
from harvestry_common.limits import check_json_nesting, retry_headers
from harvestry_common.serving import answer
from webapp.api.endpoints import Endpoint, endpoints_of
from webapp.api.oai.app import OaiPmh
from webapp.api.openapi import BYTES, JSON, description_of
from webapp.api.wasapi import WEBDATA, webdata
from webapp.limits import limits_of
from wsdl.curator import CURATOR, Curator
from wsdl.mtom import Attachment
from wsdl.server import Credentials, SoapEndpoint, credentials_in

ROOT = "/api/v1"
MOST_BYTES = 2**20

_PREFIXES = (f"{ROOT}/", "/wasapi/")
_HEADERS = [("Cache-Control", "no-store"), ("X-Content-Type-Options", "nosniff")]

log = logging.getLogger(__name__)


class MethodNotAllowed(HarvestryError):
    code = "method_not_allowed"
    status = HTTPStatus.METHOD_NOT_ALLOWED

    def __init__(self, allowed: str) -> None:
        super().__init__(f"This address takes only {allowed}.")
        self.allowed = allowed


def with_api(core: Core, otherwise: WSGIApplication) -> WSGIApplication:
    api = JsonApi(core)
    soap = SoapEndpoint(
        CURATOR,
        core.settings.url,
        partial(_serve_counted, core),
        installation=core.settings.installation,
        for_outsiders=True,
        downloads=limits_of(core).downloads,
    )
    exact: dict[str, WSGIApplication] = {CURATOR.path: soap, OaiPmh.path: OaiPmh(core)}

    def app(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        chosen = exact.get(path, api if path.startswith(_PREFIXES) else otherwise)
        return chosen(environ, start_response)

    return app


def _serve_counted(core: Core, caller: Credentials) -> Curator:
    implementation = serve_user(core, caller)
    limits_of(core).count_call(caller)
    return implementation


class JsonApi:
    def __init__(self, core: Core) -> None:
        self._core = core

    @cached_property
    def _endpoints(self) -> list[Endpoint]:
        return endpoints_of(CURATOR)

    @cached_property
    def _description(self) -> bytes:
        return json.dumps(description_of(self._endpoints, self._core.settings.url + ROOT)).encode()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        with ExitStack() as held:
            try:
                body = self._answer(environ, start_response, held)
            except HarvestryError as error:
                body = _refusal(start_response, error)
            except Exception:
                log.exception("A call to %r failed.", environ["PATH_INFO"])
                failure = HarvestryError("Something went wrong in the core. Its log has the details.")
                body = _refusal(start_response, failure)
            if environ["REQUEST_METHOD"] != "HEAD":
                yield from body

    def _answer(
        self, environ: WSGIEnvironment, start_response: StartResponse, held: ExitStack
    ) -> Iterable[bytes]:
        method = environ["REQUEST_METHOD"].replace("HEAD", "GET")
        if environ["PATH_INFO"].startswith("/wasapi/"):
            return answer(start_response, HTTPStatus.OK, self._wasapi(method, environ), JSON, _HEADERS)
        # The server leaves encoded slashes as they are, and generated clients send them in a file's name.
        path = environ["PATH_INFO"].removeprefix(ROOT).replace("%2F", "/").replace("%2f", "/")
        if (method, path) == ("GET", "/openapi.json"):
            return answer(start_response, HTTPStatus.OK, self._description, JSON)
        implementation = _serve_counted(self._core, credentials_in(environ))
        endpoint, in_path = self._find(method, path)
        arguments = endpoint.arguments(in_path, dict(parse_qsl(environ["QUERY_STRING"])), _body_of(environ))
        if endpoint.operation.returns is Attachment:
            held.enter_context(limits_of(self._core).downloads.place())
        value = getattr(implementation, endpoint.operation.name)(*arguments)
        if isinstance(value, Attachment):
            about = [("Content-Length", str(value.size)), ("Content-Disposition", "attachment")]
            start_response("200 OK", [("Content-Type", BYTES), *about, *_HEADERS])
            return value.blocks
        return answer(start_response, HTTPStatus.OK, endpoint.reply.dump_json(value), JSON, _HEADERS)

    def _wasapi(self, method: str, environ: WSGIEnvironment) -> bytes:
        core, caller = self._core, credentials_in(environ)
        try:
            actor = actor_with_token(core.database, core.settings, caller.name, caller.secret)
        except NotAuthenticated as error:
            # WASAPI's clients take only 403 to mean a wrong password.
            raise Forbidden(str(error)) from None
        limits_of(core).count_call(caller)
        if environ["PATH_INFO"].rstrip("/") != WEBDATA:
            raise NotFound(f"Of WASAPI, only {WEBDATA} is offered here.")
        if method != "GET":
            raise MethodNotAllowed("GET")
        return json.dumps(webdata(core, actor, environ["QUERY_STRING"], core.settings.url + ROOT)).encode()

    def _find(self, method: str, path: str) -> tuple[Endpoint, dict[str, str]]:
        found = {
            each.twin.method: (each, match.groupdict())
            for each in self._endpoints
            if (match := each.pattern.fullmatch(path))
        }
        if not found:
            raise NotFound(f"There is nothing at this address. {ROOT}/openapi.json lists what there is.")
        if method not in found:
            raise MethodNotAllowed(", ".join(found))
        return found[method]


def _body_of(environ: WSGIEnvironment) -> bytes:
    too_large = TooLarge("A request's body may hold 1 MiB. Send less in each call.")
    if int(environ.get("CONTENT_LENGTH") or 0) > MOST_BYTES:
        raise too_large
    body = bytearray()
    while block := environ["wsgi.input"].read(2**16):
        body += block
        if len(body) > MOST_BYTES:
            raise too_large
    check_json_nesting(whole := bytes(body))
    return whole


def _refusal(start_response: StartResponse, error: HarvestryError) -> Iterable[bytes]:
    headers = [*_HEADERS, *retry_headers(error).items()]
    if isinstance(error, NotAuthenticated):
        headers.append(("WWW-Authenticate", 'Basic realm="Harvestry", charset="UTF-8"'))
    if isinstance(error, MethodNotAllowed):
        headers.append(("Allow", error.allowed))
    body = json.dumps({"code": error.code, "explanation": str(error)}).encode()
    return answer(start_response, error.status, body, JSON, headers)
