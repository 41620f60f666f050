"""Many HTTP transfers at once on libcurl, keeping the bytes as they were sent and received."""

import errno
import socket
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

import pycurl

from harvest_agent.builtin import failures
from harvest_agent.builtin.failures import Failure
from harvest_agent.builtin.frontier import Candidate
from harvest_agent.builtin.guard import is_allowed
from harvest_agent.builtin.response import Response, parse_fields
from harvest_agent.builtin.robots import PRODUCT
from harvest_agent.builtin.throttle import Hold, Throttle
from harvest_agent.harvester import Crawl
from harvestry_common.warc.writer import Exchange, Truncation

MAX_TRANSFERS = 32
CONNECT_SECONDS = 10
SILENCE_SECONDS = 20
# A transfer has this long, and a second more for every so many bytes: enough for a film, not for a drip.
TRANSFER_SECONDS, BYTES_PER_EXTRA_SECOND = 1200, 10_000
MAX_ROBOTS_BYTES = 1024 * 1024

_IN_MEMORY = 512 * 1024
_ABORT = 0
# Gzip alone, because every WARC tool can read it back.
_ACCEPT = ("Accept: text/html,application/xhtml+xml,*/*;q=0.8", "Accept-Encoding: gzip")


def software() -> str:
    return f"{PRODUCT}/{version('harvestry')}"


def user_agent_for(crawl: Crawl) -> str:
    return crawl.identity.user_agent(software(), crawl.profile.contact)


@dataclass(frozen=True, slots=True)
class Attempt:
    candidate: Candidate
    began: datetime
    seconds: float
    result: Response | Failure
    throttled: float = 0.0
    """The part of `seconds` for which the throttle held it up."""


@dataclass(slots=True)
class Allowance:
    """The bytes that all transfers together may still take."""

    left: float


class _Transfer:
    """Receives libcurl's callbacks, which must not raise."""

    def __init__(
        self, candidate: Candidate, crawl: Crawl, allowance: Allowance, spool: Path, hold: Hold
    ) -> None:
        self.candidate = candidate
        self.hold = hold
        self.began = datetime.now(UTC)
        self.started = self.heard = time.monotonic()
        self.body = SpooledTemporaryFile(_IN_MEMORY, dir=str(spool))  # noqa: SIM115
        self.size = 0
        self.request = b""
        self.head: list[bytes] = []
        self.status = 0
        self.cut: Truncation | None = None
        self.disk_error: OSError | None = None
        self.refused_address = ""
        self.dialled = False
        self._networks = crawl.allow_networks
        self._allowance = allowance

    def open_socket(self, purpose: int, address: Any) -> socket.socket | int:
        # Every connection passes here with the address that it will use, whatever DNS or a redirect said.
        if not is_allowed(address.addr[0], self._networks):
            self.refused_address = address.addr[0]
            return pycurl.SOCKET_BAD
        self.dialled = True
        try:
            return self.hold.throttle.fitted(
                socket.socket(address.family, address.socktype, address.protocol)
            )
        except OSError:
            return pycurl.SOCKET_BAD

    def trace(self, kind: int, data: bytes) -> None:
        if kind == pycurl.INFOTYPE_HEADER_OUT:
            # libcurl sends the request again if a kept connection turns out to be closed.
            self.request = data if self.request.endswith(b"\r\n\r\n") else self.request + data
            self.heard = time.monotonic()

    def header_line(self, line: bytes) -> None:
        if self.status:
            # A trailer, which the raw body holds too.
            return
        self.heard = time.monotonic()
        self.hold.throttle.received += len(line)
        self.head.append(line)
        if line in (b"\r\n", b"\n"):
            code = b"".join(self.head[0].split()[1:2])[:3]
            if code.isdigit() and int(code) >= 200:
                self.status = int(code)
                self._allowance.left -= sum(map(len, self.head))
            else:
                # An interim response, such as 103 Early Hints. Readers expect one response in a record.
                self.head.clear()

    def body_bytes(self, data: bytes) -> int | None:
        self.heard = time.monotonic()
        if not self.hold.admits(len(data)):
            return pycurl.WRITEFUNC_PAUSE
        room = MAX_ROBOTS_BYTES - self.size if self.candidate.robots_of else self._allowance.left
        if len(data) > room:
            data = data[: max(0, int(room))]
            self.cut = "length"
        try:
            self.body.write(data)
        except OSError as error:
            self.disk_error = error
            return _ABORT
        self.size += len(data)
        self._allowance.left -= len(data)
        return _ABORT if self.cut else None

    def is_overdue(self, now: float) -> bool:
        if self.hold.paused_at:
            return False
        allowed = TRANSFER_SECONDS + self.size / BYTES_PER_EXTRA_SECOND + self.hold.seconds
        return now - self.heard > SILENCE_SECONDS or now - self.started > allowed

    def response(self, address: str, error: int) -> Response:
        fields = parse_fields(self.head[1:-1])
        exchange = Exchange(
            url=self.candidate.url,
            began=self.began,
            address=address,
            request=self.request,
            head=b"".join(self.head),
            body=self.body,
            chunked=self.size > 0 and "chunked" in fields.get("transfer-encoding", "").lower(),
            truncated=self.cut or ("disconnect" if error else None),
        )
        return Response(self.status, fields, exchange, self.size)

    def failure(self, error: int, os_error: int) -> Failure:
        if self.cut or error == pycurl.E_OPERATION_TIMEDOUT:
            return failures.TIMED_OUT if self.request else failures.CONNECT_TIMED_OUT
        if self.refused_address and not self.dialled and not self.request:
            return failures.address_not_allowed(self.refused_address)
        match error:
            case pycurl.E_COULDNT_RESOLVE_HOST:
                return failures.NAME_NOT_FOUND
            case pycurl.E_COULDNT_CONNECT:
                return failures.REFUSED if os_error == errno.ECONNREFUSED else failures.UNREACHABLE
            case pycurl.E_SSL_CONNECT_ERROR | pycurl.E_PEER_FAILED_VERIFICATION:
                return failures.TLS
            case pycurl.E_URL_MALFORMAT:
                return failures.UNFETCHABLE
            case 0 | pycurl.E_GOT_NOTHING | pycurl.E_RECV_ERROR | pycurl.E_SEND_ERROR | pycurl.E_PARTIAL_FILE:
                return failures.DROPPED
        return failures.NOT_HTTP


class Fetcher:
    def __init__(self, crawl: Crawl, user_agent: str, allowance: Allowance, spool: Path) -> None:
        self._crawl = crawl
        self._allowance = allowance
        self._spool = spool
        self.throttle = Throttle()
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, 4 * MAX_TRANSFERS)
        self._cookies = pycurl.CurlShare()
        self._cookies.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_COOKIE)
        self._options = _options(crawl, user_agent)
        self._idle: list[pycurl.Curl] = []
        self._transfers: dict[pycurl.Curl, _Transfer] = {}

    def __len__(self) -> int:
        return len(self._transfers)

    def under_way(self) -> Iterator[tuple[str, float, int]]:
        """Each URL, with its seconds and bytes so far."""
        now = time.monotonic()
        return ((each.candidate.url, now - each.started, each.size) for each in self._transfers.values())

    def start(self, candidate: Candidate) -> None:
        curl = self._idle.pop() if self._idle else self._new_handle()
        transfer = _Transfer(candidate, self._crawl, self._allowance, self._spool, self.throttle.begin(curl))
        curl.setopt(pycurl.URL, candidate.url)
        downgrade = candidate.via.startswith("https:") and candidate.url.startswith("http:")
        referer = [f"Referer: {candidate.via}"] if candidate.via and not downgrade else []
        curl.setopt(pycurl.HTTPHEADER, [*_ACCEPT, *referer])
        curl.setopt(pycurl.OPENSOCKETFUNCTION, transfer.open_socket)
        curl.setopt(pycurl.DEBUGFUNCTION, transfer.trace)
        curl.setopt(pycurl.HEADERFUNCTION, transfer.header_line)
        curl.setopt(pycurl.WRITEFUNCTION, transfer.body_bytes)
        self._multi.add_handle(curl)
        self._transfers[curl] = transfer

    def _new_handle(self) -> pycurl.Curl:
        curl = pycurl.Curl()
        curl.setopt(pycurl.SHARE, self._cookies)
        for option, value in self._options.items():
            curl.setopt(option, value)
        return curl

    def poll(self, seconds: float) -> list[Attempt]:
        """Wait at most `seconds` for news, move every transfer along, and return those that ended."""
        if self.throttle.paused:
            seconds = self.throttle.resume(seconds)
        if seconds > 0 and (due := self._multi.timeout()) != 0:
            seconds = min(seconds, due / 1000) if due > 0 else seconds
            if any(self._multi.fdset()):
                self._multi.select(seconds)
            else:
                time.sleep(min(seconds, 0.01))
        self._multi.perform()
        _, succeeded, failed = self._multi.info_read()
        ended = [self._end(curl, 0) for curl in succeeded]
        return ended + [self._end(curl, error) for curl, error, _ in failed]

    def cut_overdue(self, *, everything: bool = False) -> list[Attempt]:
        now = time.monotonic()
        overdue = [
            curl for curl, transfer in self._transfers.items() if everything or transfer.is_overdue(now)
        ]
        for curl in overdue:
            self._transfers[curl].cut = "time"
        return [self._end(curl, pycurl.E_OPERATION_TIMEDOUT) for curl in overdue]

    def cut_refused(self, failure_of: Callable[[str], Failure | None]) -> list[Attempt]:
        """End the transfers that are no longer allowed, keeping nothing of them."""
        attempts = []
        for curl, transfer in list(self._transfers.items()):
            if failure := failure_of(transfer.candidate.url):
                attempts.append(replace(self._end(curl, pycurl.E_ABORTED_BY_CALLBACK), result=failure))
                transfer.body.close()
        return attempts

    def _end(self, curl: pycurl.Curl, error: int) -> Attempt:
        transfer = self._transfers[curl]
        self.throttle.end(transfer.hold)
        if transfer.disk_error:
            raise transfer.disk_error
        result: Response | Failure
        if transfer.status:
            result = transfer.response(curl.getinfo(pycurl.PRIMARY_IP), error)
        else:
            result = transfer.failure(error, curl.getinfo(pycurl.OS_ERRNO))
            transfer.body.close()
        self._multi.remove_handle(curl)
        del self._transfers[curl]
        self._idle.append(curl)
        seconds = time.monotonic() - transfer.started
        return Attempt(transfer.candidate, transfer.began, seconds, result, transfer.hold.seconds)

    def close(self) -> None:
        for curl in self._transfers:
            self._multi.remove_handle(curl)
        for curl in [*self._transfers, *self._idle]:
            curl.close()
        self._multi.close()
        self._cookies.close()
        for transfer in self._transfers.values():
            transfer.body.close()


def _options(crawl: Crawl, user_agent: str) -> dict[int, Any]:
    addresses = {name: f"[{address}]" if ":" in address else address for name, address in crawl.hosts.items()}
    return {
        # HTTP/2 has no bytes on the wire that a WARC record could hold.
        pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,
        pycurl.HTTP_TRANSFER_DECODING: 0,
        pycurl.HTTP_CONTENT_DECODING: 0,
        # The only way to see the request as it was sent.
        pycurl.VERBOSE: 1,
        pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
        pycurl.PATH_AS_IS: 1,
        pycurl.USERAGENT: user_agent,
        pycurl.COOKIEFILE: "",
        # A proxy named in the environment would hide the real address from the guard.
        pycurl.PROXY: "",
        pycurl.CONNECT_TO: [f"{name}::{address}:" for name, address in addresses.items()],
        pycurl.CONNECTTIMEOUT: CONNECT_SECONDS,
        pycurl.NOSIGNAL: 1,
        pycurl.BUFFERSIZE: 128 * 1024,
        # Neglected sites are the ones most in need of archiving.
        pycurl.SSL_VERIFYPEER: 0,
        pycurl.SSL_VERIFYHOST: 0,
        pycurl.SSLVERSION: pycurl.SSLVERSION_TLSv1_0,
        pycurl.SSL_CIPHER_LIST: "DEFAULT:@SECLEVEL=0",
    }
