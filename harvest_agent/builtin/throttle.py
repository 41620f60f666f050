"""Holding a crawl to a number of bytes a second, as the servers see it.

Reading slowly is not enough for that: socket buffers take in the start of each response at once.
So no request is made while the transfers under way can use the rate by themselves.
"""

import math
import time
from collections import deque
from contextlib import suppress

import pycurl

from harvest_agent.builtin.buffers import Buffers

BURST_SECONDS = 0.1
"""How much of an unused rate can be made up for later."""
COMPANY_SECONDS = 2.0
"""After this long, a single transfer is joined by a second, so that a film does not hold up every page."""

_LONGEST_GAP = 0.2
_SENDERS_BUFFER = 10**6
_SHORTEST_SLEEP = 0.004
_SMALLEST_READ, _LARGEST_READ = 4 * 1024, 128 * 1024


class Hold:
    """One transfer's standing with the throttle."""

    __slots__ = ("ahead", "began", "curl", "paused_at", "paused_before", "throttle", "unread")

    def __init__(self, throttle: "Throttle", curl: pycurl.Curl) -> None:
        self.throttle = throttle
        self.curl = curl
        self.began = time.monotonic()
        self.paused_at = 0.0
        """0 while it is not paused."""
        self.paused_before = 0.0
        self.unread = 0
        """Of the body, if its length is known."""
        self.ahead = 0
        """Those of the unread bytes that are counted already, as the server has put them in its buffer."""

    @property
    def seconds(self) -> float:
        """For how long it has been paused in all."""
        return self.paused_before + (time.monotonic() - self.paused_at if self.paused_at else 0)

    def expect(self, content_length: str) -> None:
        """The head has come. What the server has put in its buffer by now delays the next request."""
        throttle = self.throttle
        if throttle.rate and content_length.isdecimal() and len(content_length) < 20:
            self.unread = int(content_length)
            self._count(0)
            seconds = min(self.unread, _SENDERS_BUFFER) / throttle.rate
            throttle.busy_until = max(throttle.busy_until, self.began + min(0.8 * seconds, COMPANY_SECONDS))

    def admits(self, size: int) -> bool:
        """Asked with each piece of a body. If not, libcurl must be told to pause and keep the piece."""
        throttle = self.throttle
        if throttle.rate and not size <= self.ahead == self.unread and throttle.debt() > 0:
            self.paused_at = time.monotonic()
            throttle.paused.append(self)
            return False
        self._count(size)
        return True

    def _count(self, size: int) -> None:
        self.unread = max(self.unread - size, 0)
        ahead = min(self.unread, max(self.ahead, min(self.throttle.rate // 2, _SENDERS_BUFFER)))
        self.throttle.received += size + ahead - self.ahead
        self.ahead = ahead

    def lift(self) -> None:
        self.paused_before, self.paused_at = self.seconds, 0.0


class Throttle:
    def __init__(self) -> None:
        self.rate = 0
        """In bytes a second. 0 is no limit."""
        self.received = 0
        self.busy_until = 0.0
        self.buffers = Buffers()
        self.paused: deque[Hold] = deque()
        self._under_way: set[Hold] = set()
        self._allowed = self._refilled = 0.0
        self._started, self._received_by_then = -math.inf, 0
        self._gap = _LONGEST_GAP / 4
        self._read_size = 0

    def set_rate(self, *limits: int) -> None:
        """The lowest binds. In each, 0 means none."""
        if self.rate:
            self.debt()
        else:
            self._allowed, self._refilled = self.received, time.monotonic()
            self._received_by_then = self.received
        self.rate = min(filter(None, limits), default=0)
        self.buffers.set_rate(self.rate)
        if self.rate or self._read_size:
            self._read_size = min(max(self.rate // 20 or _LARGEST_READ, _SMALLEST_READ), _LARGEST_READ)
        while not self.rate and self.paused:
            self._resume_one()

    def debt(self) -> float:
        """The seconds until more may be received, if positive."""
        now = time.monotonic()
        earned = self._allowed + (now - self._refilled) * self.rate
        self._allowed, self._refilled = min(earned, self.received + BURST_SECONDS * self.rate), now
        return (self.received - self._allowed) / self.rate

    def drawn(self) -> int:
        """The bytes received, spread over the time that they cost: at a low rate, one read takes seconds."""
        return int(self.received - self.debt() * self.rate) if self.rate else self.received

    def resume(self, patience: float) -> float:
        """Let paused transfers go on in turn. Returns how long the caller may wait, `patience` at most."""
        while self.paused and self.debt() <= 0:
            self._resume_one()
            patience = 0
        return min(patience, max(self.debt(), _SHORTEST_SLEEP)) if self.paused else patience

    def _resume_one(self) -> None:
        hold = self.paused.popleft()
        hold.lift()
        # If the transfer fails here, the next poll says so.
        with suppress(pycurl.error):
            hold.curl.pause(pycurl.PAUSE_CONT)

    def until_start(self) -> float:
        """The seconds until another request may be made, if positive. Only while there is a rate."""
        now = time.monotonic()
        gap = max(self._started + self._gap, self.busy_until) - now
        if not self.paused:
            return max(self.debt(), gap)
        alone = len(self._under_way) == 1 and now - self.paused[0].began > COMPANY_SECONDS
        return gap if alone and self.debt() < COMPANY_SECONDS else math.inf

    def begin(self, curl: pycurl.Curl) -> Hold:
        hold = Hold(self, curl)
        self._under_way.add(hold)
        if self._read_size:
            curl.setopt(pycurl.BUFFERSIZE, self._read_size)
        if self.rate:
            # Requests are spaced by half the time that a response takes, so that no volley overshoots.
            took = (self.received - self._received_by_then) / self.rate
            self._gap += (min(took / 2, _LONGEST_GAP) - self._gap) / 4
            self._started, self._received_by_then = hold.began, self.received
        return hold

    def end(self, hold: Hold) -> None:
        self._under_way.discard(hold)
        if hold.paused_at:
            self.paused.remove(hold)
            hold.lift()
