"""A `WarcWriter` in a process of its own.

A thread would gain nothing: it needs Python's lock back ten times for each record.
"""

import fcntl
import os
import socket
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from io import BytesIO
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from pathlib import Path
from typing import IO

from harvestry_common.errors import HarvestryError
from harvestry_common.processes import Child, Descriptor
from harvestry_common.warc.revisits import Original, Originals
from harvestry_common.warc.writer import Exchange, WarcWriter, Written

_LARGEST_COPIED = 512 * 1024
"""A larger body must be a real file, and is handed over open."""
_BATCH_BYTES = 1024 * 1024
_KILLED = "The process that writes the WARC files was killed. The crawl can be continued."


class WritingProcess:
    """It holds a lock on the file `guard` for as long as it lives."""

    def __init__(
        self, open_writer: Callable[..., WarcWriter], originals: Originals | None, guard: Path
    ) -> None:
        self._originals = originals
        ours, theirs = socket.socketpair()
        with theirs, guard.open("ab") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            self._child = Child(
                serve,
                open_writer,
                deduplicates=bool(originals),
                line=Descriptor(theirs.fileno()),
                guard=Descriptor(held.fileno()),
            )
        self._line = Connection(ours.detach())
        self._courier = ThreadPoolExecutor(1, "warc-courier")
        self._exchanges: deque[Exchange] = deque()
        self._futures: deque[Future[Written]] = deque()
        self._added = False
        self._failure: Exception | None = None

    def add(self, exchange: Exchange) -> Future[Written]:
        """Leave its body alone until the future is done. After a failure, all later ones fail."""
        self._futures.append(future := Future[Written]())
        self._exchanges.append(exchange)
        self._added = True
        return future

    def send(self) -> None:
        """Have what was added written, without waiting for it."""
        if self._added:
            self._added = False
            self._courier.submit(self._deliver)

    def close(self) -> None:
        """At once, whatever is being written."""
        self._child.kill()
        self._courier.shutdown(cancel_futures=True)
        self._line.close()

    def _deliver(self) -> None:
        while self._exchanges and not self._failure:
            try:
                written, self._failure = self._ask(list(self._next_batch()))
                for each in written:
                    self._futures.popleft().set_result(each)
            except (EOFError, ConnectionError):
                self._failure = HarvestryError(_KILLED)
            except Exception as error:
                self._failure = error
        while self._failure and self._futures:
            self._futures.popleft().set_exception(self._failure)

    def _next_batch(self) -> Iterator[tuple[Exchange, bytes | IO[bytes]]]:
        size = 0
        while self._exchanges and size < _BATCH_BYTES:
            exchange = self._exchanges.popleft()
            body = exchange.body
            size += (length := body.seek(0, os.SEEK_END))
            body.seek(0)
            yield replace(exchange, body=BytesIO()), body.read() if length <= _LARGEST_COPIED else body

    def _ask(self, batch: list[tuple[Exchange, bytes | IO[bytes]]]) -> tuple[list[Written], Exception | None]:
        self._line.send([(exchange, body if isinstance(body, bytes) else None) for exchange, body in batch])
        for _, body in batch:
            if not isinstance(body, bytes):
                send_handle(self._line, body.fileno(), 0)
        while isinstance(answer := self._line.recv(), str):
            self._line.send(self._originals and self._originals(answer))
        written, failure = answer
        return written, failure


def wait_for_writer(guard: Path) -> None:
    """One whose crawl was killed may take a moment to notice."""
    with suppress(FileNotFoundError), guard.open("r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)


def serve(open_writer: Callable[..., WarcWriter], *, deduplicates: bool, line: int, guard: int) -> None:
    with Connection(line) as crawl, suppress(EOFError, ConnectionError):
        writer = open_writer(originals=partial(_original, crawl) if deduplicates else None)
        while True:
            exchanges = [_unpacked(crawl, *parcel) for parcel in crawl.recv()]
            written, failure = [], None
            try:
                for exchange in exchanges:
                    with exchange.body:
                        written.append(writer.write(exchange))
            except OSError as error:
                failure = error
            crawl.send((written, failure))


def _unpacked(crawl: Connection, exchange: Exchange, content: bytes | None) -> Exchange:
    return replace(
        exchange, body=os.fdopen(recv_handle(crawl), "rb") if content is None else BytesIO(content)
    )


def _original(crawl: Connection, digest: str) -> Original | None:
    crawl.send(digest)
    original: Original | None = crawl.recv()
    return original
