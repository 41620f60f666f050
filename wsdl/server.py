"""A contract served as a WSGI application."""

import base64
import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, cached_property
from http import HTTPStatus
from typing import Generic, TypeVar
from urllib.parse import unquote
from wsgiref.types import StartResponse, WSGIEnvironment

from harvestry_common.errors import HarvestryError, Malformed, NotAuthenticated, WrongInstallation
from harvestry_common.installations import NAME_LENGTH, check_installation
from harvestry_common.limits import Transfers, retry_headers
from harvestry_common.log_context import about_harvest, harvest_in
from harvestry_common.serving import answer
from wsdl import mtom
from wsdl.binding import Binding
from wsdl.contract import HARVEST_HEADER, INSTALLATION_HEADER, Contract
from wsdl.faults import fault_envelope
from wsdl.publishing import document

T = TypeVar("T")

_HARVEST_KEY = f"HTTP_{HARVEST_HEADER.upper().replace('-', '_')}"
_INSTALLATION_KEY = f"HTTP_{INSTALLATION_HEADER.upper().replace('-', '_')}"

log = logging.getLogger(__name__)

_binding_for = cache(Binding)
_building = threading.Lock()


@dataclass(frozen=True, repr=False)
class Credentials:
    name: str
    secret: str


class SoapEndpoint(Generic[T]):
    def __init__(
        self,
        contract: Contract[T],
        base_url: str,
        serve: Callable[[Credentials], T],
        *,
        installation: str = "",
        for_outsiders: bool = False,
        note_stranger: Callable[[str, str, str], None] | None = None,
        uploads: Transfers | None = None,
        downloads: Transfers | None = None,
    ) -> None:
        """`serve` gives the implementation that acts for a caller, or raises NotAuthenticated.

        A caller must name the same `installation`. If the service is `for_outsiders`, it may say nothing.
        `note_stranger` is told the name, installation and address of each caller that is refused for that.
        """
        self._installation = installation
        self._for_outsiders = for_outsiders
        self._note_stranger = note_stranger
        self._contract = contract
        self._serve = serve
        self._base_url = base_url
        # Apart, so that slow readers cannot keep an agent from delivering.
        self._uploads, self._downloads = uploads or Transfers("upload"), downloads or Transfers("download")

    @cached_property
    def _binding(self) -> Binding:
        """Built at the first call, so that a contract which nobody uses does not slow the start."""
        with _building:
            return _binding_for(self._contract)

    @cached_property
    def _wsdl(self) -> bytes:
        # From the settings: a request's Host header is the caller's to choose.
        return document(self._binding, self._contract, self._base_url)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        method = environ["REQUEST_METHOD"]
        with ExitStack() as held:
            body: Iterable[bytes]
            if method in ("GET", "HEAD") and environ["QUERY_STRING"].lower() == "wsdl":
                body = answer(start_response, HTTPStatus.OK, self._wsdl, mtom.XML)
            else:
                with about_harvest(harvest_in(environ.get(_HARVEST_KEY))):
                    body = self._answer(environ, start_response, held)
            if method != "HEAD":
                yield from body

    def _answer(
        self, environ: WSGIEnvironment, start_response: StartResponse, held: ExitStack
    ) -> Iterable[bytes]:
        try:
            reply = mtom.encode(self._call(environ, held))
        except HarvestryError as error:
            return self._fault(start_response, error)
        except Exception:
            log.exception("A call to %s failed.", self._contract.name)
            explanation = f"Something went wrong in {self._contract.served_by}. Its log has the details."
            return self._fault(start_response, HarvestryError(explanation))
        start_response("200 OK", [("Content-Type", reply.content_type), ("Content-Length", str(len(reply)))])
        return reply

    def _admit(self, environ: WSGIEnvironment) -> T:
        credentials, named = credentials_in(environ), environ.get(_INSTALLATION_KEY)
        # Before the secret, whose refusal would advise letting the stranger in.
        if named is not None:
            theirs = unquote(named.removeprefix("name="))[:NAME_LENGTH]
            self._check_installation(environ, credentials, _printable(theirs))
        implementation = self._serve(credentials)
        if named is None and not self._for_outsiders:
            self._check_installation(environ, credentials, "")
        return implementation

    def _check_installation(self, environ: WSGIEnvironment, caller: Credentials, theirs: str) -> None:
        try:
            check_installation(self._contract.served_by, self._installation, theirs)
        except WrongInstallation:
            if self._note_stranger:
                self._note_stranger(_printable(caller.name), theirs, environ.get("REMOTE_ADDR", ""))
            raise

    def _call(self, environ: WSGIEnvironment, held: ExitStack) -> mtom.Message:
        implementation = self._admit(environ)
        if environ["REQUEST_METHOD"] != "POST":
            raise Malformed("POST a SOAP envelope here, or add ?wsdl to the address for the contract.")
        content_type = environ.get("CONTENT_TYPE", "")
        declared = int(environ.get("CONTENT_LENGTH") or 0)
        if declared > mtom.MAX_ENVELOPE_BYTES and not content_type.lower().startswith("multipart/"):
            raise mtom.envelope_too_large()
        request = mtom.decode(content_type, environ["wsgi.input"].read)
        context, operation, arguments = self._binding.read(request)
        if request.attachment:
            held.enter_context(self._uploads.place())
        reply = self._binding.reply(context, getattr(implementation, operation.name)(*arguments))
        if reply.attachment and not request.attachment:
            held.enter_context(self._downloads.place())
        return reply

    def _fault(self, start_response: StartResponse, error: HarvestryError) -> Iterable[bytes]:
        body = b"".join(mtom.encode(mtom.Message(fault_envelope(self._contract.namespace, error))))
        if isinstance(error, NotAuthenticated):
            challenge = [("WWW-Authenticate", 'Basic realm="Harvestry", charset="UTF-8"')]
            return answer(start_response, HTTPStatus.UNAUTHORIZED, body, mtom.XML, challenge)
        retry = retry_headers(error).items()
        return answer(start_response, HTTPStatus.INTERNAL_SERVER_ERROR, body, mtom.XML, retry)


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in text)


def credentials_in(environ: WSGIEnvironment) -> Credentials:
    scheme, _, encoded = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    try:
        name, secret = base64.b64decode(encoded).decode().split(":", 1)
        if scheme.lower() == "basic":
            return Credentials(name, secret)
    except ValueError:
        pass
    raise NotAuthenticated(
        "Send your name and secret by HTTP Basic authentication. A user's secret is an API token, which "
        "goes in the password's place, and not after Bearer."
    )
