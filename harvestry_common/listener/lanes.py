"""Threads for the requests whose heads have arrived. They start when needed, and end when idle.

Only a few requests work at once, which spares the database and the interpreter. One that has to wait for its
client lends its turn meanwhile, so a slow client costs a thread and holds up nobody.
"""

import logging
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Any, Generic, Protocol, TypeVar

from harvestry_common.errors import Busy, TooManyRequests

TURNS = 32
MOST_REQUESTS = 512
MOST_FROM_AN_ADDRESS = 256
BEHIND_SECONDS = 2
"""A client that is further behind than this loses its place, if another needs it."""
IDLE_THREAD_SECONDS = 60

log = logging.getLogger(__name__)


class Client(Protocol):
    @property
    def seconds_behind(self) -> float | None: ...

    def give_up(self) -> None: ...

    def close(self) -> None: ...


C = TypeVar("C", bound=Client)


class _Turn(threading.local):
    lane: "Lane[Any] | None" = None


_turn = _Turn()


def leave_lane() -> None:
    """Give up this request's turn for good. It is for long work that has a limit of its own."""
    if lane := _turn.lane:
        _turn.lane = None
        lane.count_working(-1)


@contextmanager
def aside() -> Iterator[None]:
    lane = _turn.lane
    leave_lane()
    try:
        yield
    finally:
        if lane:
            # Without queueing: it may hold a lock that those with the turns are waiting for.
            lane.count_working(1)
            _turn.lane = lane


class Lane(Generic[C]):
    def __init__(self, serve: Callable[[C], Callable[[C], None]]) -> None:
        """`serve` never raises. It answers one request, and returns what to do with the connection."""
        self._serve = serve
        self._lock = threading.Lock()
        self._address_of: dict[C, str] = {}
        self._counts: Counter[str] = Counter()
        self._queues: dict[str, deque[C]] = {}
        self._working = 0
        self._idle: list[SimpleQueue[C | None]] = []
        self._threads: set[threading.Thread] = set()
        self._is_closed = False

    def admit(self, client: C, address: str) -> None:
        with self._lock:
            if self._counts[address] >= MOST_FROM_AN_ADDRESS:
                if not self._drop_slowest(BEHIND_SECONDS, address):
                    raise TooManyRequests(
                        f"{MOST_FROM_AN_ADDRESS} requests from your address are under way, the most at one "
                        "time. Send this one again when some have ended."
                    )
            elif len(self._address_of) >= MOST_REQUESTS and not self._make_room_for(address):
                raise Busy(
                    f"{MOST_REQUESTS} requests are under way, the most at one time. Try again shortly."
                )
            self._address_of[client] = address
            self._counts[address] += 1
            self._queues.setdefault(address, deque()).append(client)
            self._hand_out()

    def count_working(self, change: int) -> None:
        with self._lock:
            self._working += change
            self._hand_out()

    def close(self) -> list[threading.Thread]:
        """Begin nothing more. Returns the threads that have yet to end."""
        with self._lock:
            self._is_closed = True
            while self._queues:
                for client in self._queues.popitem()[1]:
                    self._forget(client)
                    client.close()
            while self._idle:
                self._idle.pop().put(None)
            return list(self._threads)

    def give_up(self) -> None:
        with self._lock:
            for client in self._address_of:
                client.give_up()

    def _make_room_for(self, address: str) -> bool:
        ((busiest, count),) = self._counts.most_common(1)
        is_unfair = count > 2 * (self._counts[address] + 1)
        return self._drop_slowest(BEHIND_SECONDS) or (is_unfair and self._drop_slowest(0, busiest))

    def _drop_slowest(self, least_seconds: float, address: str | None = None) -> bool:
        behind = {
            client: seconds
            for client, its_address in self._address_of.items()
            if address in (None, its_address)
            and (seconds := client.seconds_behind) is not None
            and seconds >= least_seconds
        }
        if behind:
            slowest = max(behind, key=behind.__getitem__)
            self._forget(slowest)
            slowest.give_up()
        return bool(behind)

    def _forget(self, client: C) -> None:
        if (address := self._address_of.pop(client, None)) is not None:
            self._counts[address] -= 1
            if not self._counts[address]:
                del self._counts[address]

    def _hand_out(self) -> None:
        """To each address in turn, so that one with many requests does not delay the others."""
        while self._queues and self._working < TURNS and (self._idle or self._start_thread()):
            address = next(iter(self._queues))
            queue = self._queues.pop(address)
            # The thread that worked last, so that the others stay idle and end.
            self._idle.pop().put(queue.popleft())
            self._working += 1
            if queue:
                self._queues[address] = queue

    def _start_thread(self) -> bool:
        inbox: SimpleQueue[C | None] = SimpleQueue()
        thread = threading.Thread(target=self._work, args=[inbox], name="request", daemon=True)
        try:
            thread.start()
        except RuntimeError:
            log.warning("The system allows no more threads, so requests wait. Raise TasksMax or ulimit -u.")
            return False
        self._threads.add(thread)
        self._idle.append(inbox)
        return True

    def _work(self, inbox: SimpleQueue[C | None]) -> None:
        while client := self._next(inbox):
            _turn.lane = self
            then = self._serve(client)
            with self._lock:
                # Before it can be closed, or `give_up` might reach whoever gets its descriptor next.
                self._forget(client)
                self._working -= _turn.lane is not None
                if self._is_closed:
                    inbox.put(None)
                else:
                    self._idle.append(inbox)
                    self._hand_out()
            _turn.lane = None
            then(client)
        with self._lock:
            self._threads.discard(threading.current_thread())

    def _next(self, inbox: SimpleQueue[C | None]) -> C | None:
        try:
            return inbox.get(timeout=IDLE_THREAD_SECONDS)
        except Empty:
            with self._lock:
                if inbox in self._idle:
                    self._idle.remove(inbox)
                    return None
            return inbox.get()
