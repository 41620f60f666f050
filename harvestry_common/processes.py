"""Child processes that end with their parent, however it dies, and stopping cleanly on a signal."""

import atexit
import gc
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import ParamSpec, Protocol

from harvestry_common.errors import HarvestryError
from harvestry_common.log_secrets import hide_secrets_of
from harvestry_common.logs import child_environment, log_as_parent_does, log_last_words
from harvestry_common.memory import FreedMemory

P = ParamSpec("P")

STOP_SECONDS = 10.0
NOT_STARTED = 71
"""The exit code of a child that the system had no room for. Its work is not at fault."""

log = logging.getLogger(__name__)


def stop_event() -> threading.Event:
    """An event that Ctrl-C, SIGTERM and SIGHUP set. Call it in the main thread."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            # Setting it in the handler itself would deadlock if the signal interrupted Event.wait's lock.
            signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def wait_for_stop() -> None:
    supervise(stop_event())


class Descriptor(int):
    """An open file's number. As a keyword argument of a Child, it stays open in the new process."""


class Child:
    """Runs a module-level function in a new interpreter, in a session of its own.

    The terminal's Ctrl-C therefore reaches only the parent, which stops its children in order.
    """

    def __init__(self, function: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, f"{function.__module__}:{function.__name__}"],
            stdin=subprocess.PIPE,
            start_new_session=True,
            env=child_environment(),
            pass_fds=[each for each in kwargs.values() if isinstance(each, Descriptor)],
        )
        assert self._process.stdin
        # The pipe stays open: its closing is how the child learns that the parent has gone.
        self._lifeline = self._process.stdin
        with suppress(BrokenPipeError):
            pickle.dump((function, args, kwargs), self._lifeline)
            self._lifeline.flush()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def exit_code(self) -> int | None:
        code = self._process.poll()
        if code is not None:
            with suppress(BrokenPipeError):
                self._lifeline.close()
        return code

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(BrokenPipeError):
            self._lifeline.close()


class Stoppable(Protocol):
    @property
    def exit_code(self) -> int | None: ...

    def ask_to_stop(self) -> None: ...

    def kill(self) -> None: ...


def stop_all(children: Iterable[Stoppable], seconds: float = STOP_SECONDS) -> None:
    children = list(children)
    for child in children:
        child.ask_to_stop()
    deadline = time.monotonic() + seconds
    for child in children:
        while child.exit_code is None:
            if time.monotonic() > deadline:
                child.kill()
            time.sleep(0.02)


def describe_exit(code: int) -> str:
    if code == NOT_STARTED:
        return "could not be started, as the machine or the service has run out of processes or memory"
    return f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"


class Supervised:
    """A child that is started again whenever it ends, more slowly if it keeps ending."""

    def __init__(self, name: str, start: Callable[[], Stoppable]) -> None:
        self.name = name
        self._start = start
        self._pause = 0.5
        self._restart_at: float | None = None
        self._launch()

    def _launch(self) -> None:
        self.child = self._start()
        self._started = time.monotonic()
        self._restart_at = None

    def tend(self) -> None:
        now = time.monotonic()
        if self._restart_at is not None:
            if now >= self._restart_at:
                try:
                    self._launch()
                except OSError as error:
                    # The shortage of memory or files that ended it may not be over.
                    self._started = now
                    self._put_off(now, f"could not be started ({error})")
        elif (code := self.child.exit_code) is not None:
            self._put_off(now, describe_exit(code))

    def _put_off(self, now: float, why: str) -> None:
        self._pause = 0.5 if now - self._started > 60 else min(self._pause * 2, 30)
        self._restart_at = now + self._pause
        log.warning("The %s %s; it starts again in %g s.", self.name, why, self._pause)


def supervise(stop: threading.Event, *supervised: Supervised, with_garbage: bool = False) -> None:
    """What the main thread of a lasting process does."""
    freed = FreedMemory(with_garbage=with_garbage)
    try:
        while not stop.wait(0.2):
            freed.give_back()
            for each in supervised:
                each.tend()
    finally:
        stop_all(each.child for each in supervised)


def end_when_closed(lifeline: int) -> None:
    with suppress(ConnectionError):
        while os.read(lifeline, 1):
            pass
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(STOP_SECONDS)
    os._exit(1)


def _run_as_child() -> None:
    log_as_parent_does()
    # Collecting garbage while importing, and on the way out, would take a third of a short job's time.
    gc.disable()
    function, args, kwargs = pickle.load(sys.stdin.buffer)
    gc.enable()
    hide_secrets_of(args, kwargs)
    atexit.register(gc.freeze)
    threading.Thread(target=end_when_closed, args=(0,), daemon=True).start()
    try:
        function(*args, **kwargs)
    except HarvestryError as error:
        log_last_words(error)
        sys.exit(1)


if __name__ == "__main__":
    _run_as_child()
