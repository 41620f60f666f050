"""Typed clients: zeep, over a transport that streams MTOM."""

import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast
from urllib.parse import quote

import requests
import urllib3
import zeep
from lxml import etree
from zeep.wsdl import Document

from harvestry_common.errors import Busy, Malformed, TooLarge, Unavailable
from harvestry_common.log_context import current_harvest
from harvestry_common.tls_faults import tls_fault
from wsdl import mtom
from wsdl.contract import HARVEST_HEADER, INSTALLATION_HEADER, Contract, Operation, from_wire, to_wire
from wsdl.faults import SOAP, error_in

T = TypeVar("T")

CONNECT_SECONDS = 5
_parsing = threading.Lock()


def connect(
    contract: Contract[T],
    base_url: str,
    name: str,
    secret: str,
    *,
    authority: Path | None = None,
    patience: float = 120,
    installation: str | None = None,
) -> T:
    """A client that threads can share. Faults arrive as the errors that the service raised.

    A service that cannot be reached, or is silent for `patience` seconds, raises Unavailable.
    `authority` is the certificate to trust in place of the usual ones. With `installation`, a service of
    another one refuses every call.
    """

    def open_transport() -> _Transport:
        transport = _Transport(contract, base_url, name, secret, authority, patience)
        if installation is not None:
            transport.session.headers[INSTALLATION_HEADER] = f"name={quote(installation)}"
        return transport

    return cast(T, _Client(contract, open_transport))


@cache
def _document(path: Path) -> Document:
    return Document(str(path), zeep.Transport())  # type: ignore[arg-type,no-untyped-call]


class _Transport(zeep.Transport):
    def __init__(
        self,
        contract: Contract[Any],
        base_url: str,
        name: str,
        secret: str,
        authority: Path | None,
        patience: float,
    ) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.session.auth = (name.encode(), secret.encode())
        self.session.verify = str(authority) if authority else True
        # A proxy in the environment is meant for the web, not for calls between services.
        self.session.trust_env = False
        self._patience = patience
        self._authority = authority if base_url.startswith("https:") else None
        self._where = f"{contract.served_by.capitalize()} at {base_url}"
        self._url = base_url + contract.path
        self.attachment: mtom.Attachment | None = None
        with _parsing:
            document = _document(contract.published)
        self.service = zeep.Client(document, transport=self).service  # type: ignore[no-untyped-call]

    def post_xml(self, address: str, envelope: etree._Element, headers: dict[str, str]) -> requests.Response:
        expected = f"{{{SOAP}}}Body/{envelope.findall(f'{{{SOAP}}}Body/*')[0].tag}Response"
        body = mtom.encode(mtom.Message(envelope, self.attachment))
        if harvest := current_harvest():
            headers = {**headers, HARVEST_HEADER: str(harvest)}
        with self._minding_the_line():
            response = self.session.post(
                self._url,
                data=replace(body, blocks=_own_blocks(body)) if self.attachment else b"".join(body),
                headers={**headers, "Content-Type": body.content_type, "Accept-Encoding": "identity"},
                timeout=(CONNECT_SECONDS, self._patience),
                allow_redirects=False,
                stream=True,
            )
        if response.status_code in (429, 503) and "Retry-After" in response.headers:
            response.close()
            raise Busy(f"{self._where} has as many requests as it takes at one time. Try again shortly.")
        try:
            with self._minding_the_line():
                reply = mtom.decode(response.headers.get("Content-Type", ""), response.raw.read)
        except (Malformed, TooLarge):
            raise self._not_the_service(response) from None
        if error := error_in(reply.envelope):
            try:
                raise error
            finally:
                # Or this frame and the error would keep each other, and the connection.
                del error
        if reply.envelope.find(expected) is None:
            raise self._not_the_service(response)
        self.attachment = reply.attachment and mtom.Attachment(self._blocks(response, reply.attachment))
        plain = requests.Response()
        plain.status_code, plain._content = 200, etree.tostring(reply.envelope)
        return plain

    def _not_the_service(self, response: requests.Response) -> Unavailable:
        response.close()
        if response.status_code in (502, 504):
            return Unavailable(
                f"{self._where} does not answer (HTTP {response.status_code}). The log of the proxy in front "
                "of it says why."
            )
        return Unavailable(
            f"{self._where} answered HTTP {response.status_code} instead of SOAP. Check the address."
        )

    def _blocks(self, response: requests.Response, attachment: mtom.Attachment) -> Iterator[bytes]:
        with response, self._minding_the_line():
            yield from attachment.blocks

    @contextmanager
    def _minding_the_line(self) -> Iterator[None]:
        try:
            yield
        except _Unreadable as unreadable:
            raise unreadable.args[0] from None
        except (OSError, urllib3.exceptions.HTTPError) as error:
            if fault := tls_fault(error, self._authority):
                raise Unavailable(f"{self._where} cannot be called: {fault}") from None
            raise Unavailable(f"{self._where} does not answer ({_root_cause(error)}).") from None


class _Unreadable(Exception):
    """Carries an error of the file being sent past requests, which would take it for a broken line."""


def _own_blocks(body: mtom.Encoded) -> Iterator[bytes]:
    try:
        yield from body
    except OSError as error:
        raise _Unreadable(error) from None


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return text[:1].lower() + text[1:]


class _Line:
    """One thread's transport. It hangs up when the thread or the client ends.

    zeep's objects refer to each other, and would keep their sockets until the next collection of garbage.
    """

    def __init__(self, transport: _Transport) -> None:
        self.transport = transport
        weakref.finalize(self, transport.session.close)


class _Client:
    def __init__(self, contract: Contract[Any], open_transport: Callable[[], _Transport]) -> None:
        thread = threading.local()
        for operation in contract.operations.values():
            setattr(self, operation.name, partial(_call, thread, open_transport, operation))


def _call(
    thread: threading.local,
    open_transport: Callable[[], _Transport],
    operation: Operation,
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    if not hasattr(thread, "line"):
        thread.line = _Line(open_transport())
    transport = thread.line.transport
    attachments: list[mtom.Attachment] = []
    arguments = dict(zip(operation.parameters, args, strict=False)) | kwargs
    plain = {name: to_wire(value, attachments) for name, value in arguments.items()}
    transport.attachment = attachments[0] if attachments else None
    try:
        raw = transport.service[operation.name](**plain)
        return from_wire(operation.returns, raw, transport.attachment)
    finally:
        transport.attachment = None
