"""The one thread that holds every connection with no request under way, and never waits for any of them.

It accepts, shakes hands, gathers heads, keeps connections between requests, and sees off the refused.
"""

import errno
import logging
import selectors
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from harvestry_common.errors import HarvestryError, TooSlow, Unavailable
from harvestry_common.files import BLOCK
from harvestry_common.limits import note_reached
from harvestry_common.listener import heads
from harvestry_common.listener.wire import NOT_YET, Wire

HEAD_SECONDS = 20
KEEP_ALIVE_SECONDS = 60
LINGER_SECONDS = 20
MOST_WAITING = 1000

_SWEEP_SECONDS = 1
_ACCEPTED_AT_ONCE = 32

log = logging.getLogger(__name__)


class Stage(Enum):
    HANDSHAKE = auto()
    HEAD = auto()
    BETWEEN_REQUESTS = auto()
    LINGERING = auto()
    """Closing under a client that is still sending would reset it, and it would never see its refusal."""


@dataclass
class _Stay:
    stage: Stage
    deadline: float
    events: int = 0


class Reception:
    def __init__(
        self, listener: socket.socket, tls: ssl.SSLContext | None, admit: Callable[[Wire], None]
    ) -> None:
        """`admit` takes over a connection whose head has arrived, or raises its refusal."""
        self._listener, self._tls, self._admit = listener, tls, admit
        self._waiting: dict[Wire, _Stay] = {}
        self._lock = threading.Lock()
        self._returned: list[tuple[Wire, Stage]] = []
        self._is_stopping = False
        self._bell, self._bell_pull = socket.socketpair()
        self._selector = selectors.DefaultSelector()
        for each in (listener, self._bell, self._bell_pull):
            each.setblocking(False)
        self._selector.register(listener, selectors.EVENT_READ, self._accept)
        self._selector.register(self._bell, selectors.EVENT_READ, self._take_returned)

    def run(self) -> None:
        swept = time.monotonic()
        while not self._is_stopping:
            try:
                for key, _ in self._selector.select(_SWEEP_SECONDS if self._waiting else None):
                    if callable(key.data):
                        key.data()
                    elif key.data in self._waiting:
                        self._advance(key.data)
                if (now := time.monotonic()) - swept >= _SWEEP_SECONDS:
                    swept = now
                    self._sweep(now)
            except Exception:
                log.exception("A connection could not be served.")
                time.sleep(0.1)
        with self._lock:
            for wire in [*self._waiting, *(wire for wire, _ in self._returned)]:
                wire.close()
            for each in (self._selector, self._listener, self._bell, self._bell_pull):
                each.close()

    def stop(self) -> None:
        with self._lock:
            self._is_stopping = True
            self._ring()

    def take_back(self, wire: Wire, stage: Stage) -> None:
        """From the thread that has answered its request."""
        with self._lock:
            if self._is_stopping:
                wire.close()
            else:
                self._returned.append((wire, stage))
                self._ring()

    def _ring(self) -> None:
        with suppress(BlockingIOError):
            self._bell_pull.send(b".")

    def _take_returned(self) -> None:
        self._bell.recv(4096)
        with self._lock:
            returned, self._returned = self._returned, []
        for wire, stage in returned:
            if stage is Stage.LINGERING:
                self._linger(wire)
            else:
                self._hold(wire, stage, KEEP_ALIVE_SECONDS)
                self._advance(wire, searched=0)

    def _accept(self) -> None:
        for _ in range(_ACCEPTED_AT_ONCE):
            try:
                sock, peer = self._listener.accept()
            except OSError as error:
                if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM):
                    self._relieve(error)
                return
            try:
                sock.setblocking(False)
                if self._tls:
                    sock = self._tls.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
            except OSError:
                sock.close()
                continue
            wire = Wire(sock, peer[:2])
            self._hold(wire, Stage.HANDSHAKE if self._tls else Stage.HEAD, HEAD_SECONDS)
            self._advance(wire)

    def _relieve(self, error: OSError) -> None:
        note_reached(
            "files", f"No connection can be accepted: {error.strerror}. Raise LimitNOFILE or ulimit -n."
        )
        if self._waiting:
            self._drop(next(iter(self._waiting)))
        else:
            time.sleep(0.1)

    def _hold(self, wire: Wire, stage: Stage, seconds: float) -> None:
        if len(self._waiting) >= MOST_WAITING:
            note_reached(
                "waiting", f"{MOST_WAITING:,} connections are idle or slow, so the oldest are closed."
            )
            self._drop(next(iter(self._waiting)))
        self._waiting[wire] = _Stay(stage, time.monotonic() + seconds)

    def _advance(self, wire: Wire, searched: int | None = None) -> None:
        stay, events = self._waiting[wire], selectors.EVENT_READ
        try:
            if stay.stage is Stage.HANDSHAKE and isinstance(wire.socket, ssl.SSLSocket):
                wire.socket.do_handshake()
                stay.stage = Stage.HEAD
            if stay.stage is Stage.LINGERING:
                if not wire.socket.recv(BLOCK):
                    raise ConnectionResetError
            else:
                self._gather_head(wire, stay, len(wire.unread) if searched is None else searched)
                self._admit_or_refuse(wire)
                return
        except ssl.SSLWantWriteError:
            events = selectors.EVENT_WRITE
        except NOT_YET:
            pass
        except OSError:
            self._drop(wire)
            return
        except HarvestryError as error:
            self._release(wire)
            self._refuse(wire, error)
            return
        if events != stay.events:
            (self._selector.modify if stay.events else self._selector.register)(wire.socket, events, wire)
            stay.events = events

    def _gather_head(self, wire: Wire, stay: _Stay, searched: int) -> None:
        """It raises if the client has not sent enough yet."""
        while not (length := heads.head_length(wire.unread, searched)):
            searched = len(wire.unread)
            if searched and stay.stage is Stage.BETWEEN_REQUESTS:
                stay.stage, stay.deadline = Stage.HEAD, time.monotonic() + HEAD_SECONDS
            if not (block := wire.socket.recv(heads.MAX_HEAD_BYTES)):
                raise ConnectionResetError
            wire.unread += block
        wire.begin_request(length)

    def _admit_or_refuse(self, wire: Wire) -> None:
        self._release(wire)
        try:
            self._admit(wire)
        except Unavailable as error:
            note_reached(error.code, f"A request from {wire.peer[0]} was refused. {error}")
            self._refuse(wire, error)

    def _refuse(self, wire: Wire, error: HarvestryError) -> None:
        with suppress(OSError):
            wire.socket.send(heads.refusal(error))
        self._linger(wire)

    def _linger(self, wire: Wire) -> None:
        wire.unread.clear()
        with suppress(OSError):
            wire.socket.shutdown(socket.SHUT_WR)
        self._hold(wire, Stage.LINGERING, LINGER_SECONDS)
        self._advance(wire)

    def _sweep(self, now: float) -> None:
        for wire in [wire for wire, stay in self._waiting.items() if stay.deadline <= now]:
            if self._waiting[wire].stage is Stage.HEAD and wire.unread:
                self._release(wire)
                words = f"A request's headers must arrive within {HEAD_SECONDS} seconds. Send it again."
                self._refuse(wire, TooSlow(words))
            else:
                self._drop(wire)

    def _release(self, wire: Wire) -> None:
        if self._waiting.pop(wire).events:
            self._selector.unregister(wire.socket)

    def _drop(self, wire: Wire) -> None:
        self._release(wire)
        wire.close()
