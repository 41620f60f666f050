"""The agent lends its harvests turns at each host, so that together they are as polite as one."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe

from harvestry_common.processes import Descriptor

# A harvest that finds a host busy asks again after a quarter of the time that it has waited, within these.
SOONEST_SECONDS, LATEST_SECONDS = 0.005, 0.25
GRACE_SECONDS = 1.0
"""How long a place in line is kept for a harvest that does not come back when told."""

_FEWEST_TO_SWEEP = 1000


@dataclass(slots=True)
class _Loan:
    borrower: object
    connections: int
    rest: float


@dataclass(slots=True)
class _Place:
    since: float
    kept_until: float


@dataclass(slots=True)
class _Host:
    ready_at: float = 0.0
    loans: list[_Loan] = field(default_factory=list)
    line: dict[object, _Place] = field(default_factory=dict)
    """In order of arrival."""

    def matters(self, now: float) -> bool:
        return bool(self.loans) or self.ready_at > now or any(p.kept_until > now for p in self.line.values())


class Lender:
    def __init__(self) -> None:
        self._hosts: dict[str, _Host] = {}
        self._sweep_at = _FEWEST_TO_SWEEP
        self._lock = threading.Lock()

    def ask(self, borrower: object, name: str, connections: int, rest: float) -> float:
        with self._lock:
            now = time.monotonic()
            host = self._host(name, now)
            host.line = {each: place for each, place in host.line.items() if place.kept_until > now}
            place = host.line.setdefault(borrower, _Place(now, now))
            # The strictest of those who are using the host sets the limit.
            free = min([connections, *(loan.connections for loan in host.loans)]) - len(host.loans)
            if now >= host.ready_at and list(host.line).index(borrower) < free:
                del host.line[borrower]
                host.loans.append(_Loan(borrower, connections, rest))
                return 0.0
            patience = min(max((now - place.since) / 4, SOONEST_SECONDS), LATEST_SECONDS)
            wait = host.ready_at - now if host.ready_at > now else patience
            place.kept_until = now + wait + GRACE_SECONDS
            return wait

    def give_back(self, borrower: object, name: str, rest: float) -> None:
        with self._lock:
            host = self._rest(name, rest)
            if loan := next((each for each in host.loans if each.borrower is borrower), None):
                host.loans.remove(loan)

    def prolong(self, borrower: object, name: str, rest: float) -> None:
        with self._lock:
            self._rest(name, rest)

    def leave(self, borrower: object) -> None:
        with self._lock:
            for name, host in list(self._hosts.items()):
                host.line.pop(borrower, None)
                for loan in [each for each in host.loans if each.borrower is borrower]:
                    self._rest(name, loan.rest).loans.remove(loan)

    def _rest(self, name: str, seconds: float) -> _Host:
        now = time.monotonic()
        host = self._host(name, now)
        host.ready_at = max(host.ready_at, now + seconds)
        return host

    def _host(self, name: str, now: float) -> _Host:
        if name not in self._hosts:
            if len(self._hosts) >= self._sweep_at:
                self._hosts = {known: host for known, host in self._hosts.items() if host.matters(now)}
                self._sweep_at = max(2 * len(self._hosts), _FEWEST_TO_SWEEP)
            self._hosts[name] = _Host()
        return self._hosts[name]

    @contextmanager
    def line(self) -> Iterator[Descriptor]:
        """For a process that is started inside the block. However it ends, its turns come back."""
        ours, theirs = Pipe()
        threading.Thread(target=self._serve, args=(ours,), daemon=True).start()
        with theirs:
            yield Descriptor(theirs.fileno())

    def _serve(self, line: Connection) -> None:
        with line, suppress(EOFError, OSError):
            while True:
                verb, *details = line.recv()
                if (answer := getattr(self, verb)(line, *details)) is not None:
                    line.send(answer)
        self.leave(line)


class Borrower:
    """A harvest process's end of the line. Without its agent it gets no turn, and is about to be stopped."""

    def __init__(self, line: int) -> None:
        self._line = Connection(line)

    def ask(self, host: str, connections: int, rest: float) -> float:
        try:
            self._line.send(("ask", host, connections, rest))
            return float(self._line.recv())
        except (EOFError, OSError):
            return LATEST_SECONDS

    def give_back(self, host: str, rest: float) -> None:
        self._tell("give_back", host, rest)

    def prolong(self, host: str, rest: float) -> None:
        self._tell("prolong", host, rest)

    def leave(self) -> None:
        self._tell("leave")

    def _tell(self, *message: object) -> None:
        with suppress(OSError):
            self._line.send(message)
