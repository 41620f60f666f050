"""What all checks of another service have in common."""

import socket
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

from harvestry.doctor import certificates
from harvestry.doctor.certificates import CONNECT_SECONDS
from harvestry.doctor.findings import Area, Check, Finding, Findings, Level, clock, ok, warning
from harvestry_common.errors import Unavailable
from harvestry_common.service_status import own_version

START = "Start it. If it is running, check that address, and any firewall or proxy on the way."


def calling(
    subject: str, url: str, authority: Path | None, look: Callable[[], Findings], remedy: str = START
) -> Iterator[Check]:
    yield Check(Area.SERVICES, subject, look, remedy)
    yield certificates.peer(subject, url, authority)


def accepted(url: str, version: str) -> Finding:
    if version == own_version():
        return ok(f"{url} answers, takes the credentials, and runs this version, {version}.")
    return warning(
        f"{url} runs Harvestry {version}, and this is {own_version()}.",
        "Install the same release on every machine, and restart the services.",
    )


def listens(host: str, port: int) -> Findings:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    try:
        socket.create_connection((host, port), CONNECT_SECONDS).close()
    except OSError as error:
        raise Unavailable(f"Nothing answers on port {port} of {host} ({error.strerror or error}).") from None
    yield ok(f"It listens on port {port} of {host}.")


def listens_at(url: str) -> Findings:
    parts = urlsplit(url)
    return listens(parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80))


def health(url: str, authority: Path | None, *, as_browser: bool = False) -> Findings:
    """Of a service for which there are no credentials here. Its reply's date gives its clock."""
    parts = urlsplit(url)
    line = HTTPConnection(parts.netloc, timeout=CONNECT_SECONDS)
    if parts.scheme == "https":
        context = certificates.trusting(authority, as_browser=as_browser)
        line = HTTPSConnection(parts.netloc, timeout=CONNECT_SECONDS, context=context)
    asked = datetime.now(UTC)
    try:
        line.request("GET", f"{parts.path}/health")
        reply = line.getresponse()
        body = reply.read(100)
    except (OSError, HTTPException) as error:
        raise Unavailable(f"{url} does not answer ({getattr(error, 'strerror', None) or error}).") from None
    finally:
        line.close()
    if (reply.status, body.strip()) != (200, b"ok"):
        raise Unavailable(f"{url}/health answers HTTP {reply.status}, and not as Harvestry does.")
    yield ok(f"{url} answers.")
    with suppress(ValueError, TypeError):
        yield clock(parsedate_to_datetime(reply.headers["Date"]), asked)


def for_browsers(subject: str, url: str, authority: Path | None, remedy: str) -> Iterator[Check]:
    """Only a warning, since this machine need not be able to reach what browsers can."""
    look = partial(health, url, authority, as_browser=True)
    yield Check(Area.SERVICES, subject, look, remedy, Level.WARNING)
    yield certificates.peer(subject, url, authority, as_browser=True)
