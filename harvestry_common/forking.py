"""Children forked from a process that has loaded their code, since loading takes longer than most jobs.

The standard library's fork server needs room in the temporary folder, and imports from the working one.

Each child has a line to the process that asked for it. The call goes down it, and its closing ends the
child. The child's number and exit code come up it, and it closes once child and starter have both let go.
"""

import atexit
import gc
import os
import pickle
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NoReturn, ParamSpec

from setproctitle import setproctitle

from harvestry_common.errors import HarvestryError
from harvestry_common.log_secrets import hide_secrets_of
from harvestry_common.logs import child_environment, log_as_parent_does, log_last_words
from harvestry_common.processes import NOT_STARTED, Child, Descriptor, end_when_closed

P = ParamSpec("P")

_MOST_DESCRIPTORS = 16


class Forked:
    """Like a Child, but started in milliseconds."""

    def __init__(self, line: socket.socket) -> None:
        self._line = line
        self._lock = threading.Lock()
        self._heard = b""
        self._ended = False

    def _news(self) -> dict[str, int]:
        with self._lock, suppress(BlockingIOError):
            while not self._ended:
                try:
                    more = self._line.recv(100, socket.MSG_DONTWAIT)
                except ConnectionError:
                    more = b""
                self._heard += more
                if not more:
                    self._ended = True
                    self._line.close()
        words = self._heard.decode().split()
        return dict(zip(words[::2], map(int, words[1::2]), strict=True))

    @property
    def exit_code(self) -> int | None:
        self._news()
        return self._news().get("exit", -signal.SIGKILL) if self._ended else None

    @property
    def pid(self) -> int | None:
        """None before it has begun, and once it has ended."""
        return self._news().get("pid") if self.exit_code is None else None

    def ask_to_stop(self) -> None:
        self._signal(signal.SIGTERM)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)
        while self.exit_code is None:
            time.sleep(0.005)

    def _signal(self, number: int) -> None:
        while self.exit_code is None:
            if pid := self.pid:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)
                return
            time.sleep(0.005)


class Starter:
    """A process that does nothing but fork. If it dies, its children go on, and another takes its place."""

    def __init__(self, purpose: str, *modules: str) -> None:
        """It loads the modules when the first child is wanted. They must start no thread and open nothing."""
        self._purpose, self._modules = purpose, modules
        self._lock = threading.Lock()
        self._running: tuple[socket.socket, Callable[[], None]] | None = None

    @contextmanager
    def forked(self) -> Iterator[None]:
        """Makes the starter a copy of this process, which spares it loading the same code again.

        Enter before any thread starts or any database opens: locks and SQLite's state do not survive a fork.
        """
        sys.stdout.flush()
        sys.stderr.flush()
        gc.freeze()
        ours, theirs = socket.socketpair()
        with theirs:
            if (pid := os.fork()) == 0:
                _exit_after(partial(_as_copy, self._purpose, self._modules, theirs.detach()))
        self._running = ours, partial(_kill, pid)
        try:
            yield
        finally:
            with self._lock:
                self._close()

    def start(self, function: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> Forked:
        files = {name: each for name, each in kwargs.items() if isinstance(each, Descriptor)}
        call = pickle.dumps((function, args, kwargs))
        ours, theirs = socket.socketpair()
        with theirs, self._lock:
            descriptors = [theirs.fileno(), 1, 2, *files.values()]
            try:
                socket.send_fds(self._orders(), [b"."], descriptors)
            except ConnectionError:
                self._close()
                socket.send_fds(self._orders(), [b"."], descriptors)
        # If the starter has just died, the line closes unanswered, as if the child had been killed.
        with suppress(ConnectionError):
            ours.sendall(pickle.dumps((child_environment(), _folder(), list(files), call)))
        return Forked(ours)

    def _orders(self) -> socket.socket:
        if not self._running:
            ours, theirs = socket.socketpair()
            with theirs:
                child = Child(_take_orders, self._purpose, self._modules, line=Descriptor(theirs.fileno()))
            self._running = ours, child.kill
        return self._running[0]

    def _close(self) -> None:
        if self._running:
            (orders, kill), self._running = self._running, None
            orders.close()
            kill()


def _folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        return Path("/")


def _kill(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


def _take_orders(purpose: str, modules: Sequence[str], line: int) -> None:
    setproctitle(f"harvestry starter of {purpose}")
    orders, running = socket.socket(fileno=line), dict[int, socket.socket]()
    if not orders.recv(1, socket.MSG_PEEK):
        return
    gc.disable()
    for module in modules:
        import_module(module)
    gc.freeze()
    gc.enable()
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    waiting = select.poll()
    waiting.register(orders, select.POLLIN)
    waiting.register(woken, select.POLLIN)
    while True:
        ready = dict(waiting.poll())
        if woken.fileno() in ready:
            woken.recv(4096)
            while running and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                with running.pop(ended[0]) as its_line:
                    _say(its_line, "exit", os.waitstatus_to_exitcode(ended[1]))
        if line in ready:
            order, descriptors, _, _ = socket.recv_fds(orders, 1, _MOST_DESCRIPTORS)
            if not order:
                return
            its_line = socket.socket(fileno=descriptors.pop(0))
            try:
                pid = os.fork()
            except OSError:
                with its_line:
                    _say(its_line, "exit", NOT_STARTED)
            else:
                if pid == 0:
                    signal.set_wakeup_fd(-1)
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    for each in (orders, woken, waker, *running.values()):
                        each.close()
                    _exit_after(partial(_run, its_line, *descriptors), its_line)
                running[pid] = its_line
            for descriptor in descriptors:
                os.close(descriptor)


def _as_copy(purpose: str, modules: Sequence[str], line: int) -> None:
    """Lets go of the terminal, the signal handlers and the open files that came with the fork."""
    os.setsid()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    # The numbers stay taken, since objects that came with the fork may yet close them.
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in {int(each.name) for each in Path("/dev/fd").iterdir()} - {1, 2, line, nothing}:
        os.dup2(nothing, descriptor, inheritable=descriptor == 0)
    _take_orders(purpose, modules, line)


def _run(line: socket.socket, stdout: int, stderr: int, *files: int) -> None:
    os.setsid()
    line.set_inheritable(False)
    _say(line, "pid", os.getpid())
    for given, standard in ((stdout, 1), (stderr, 2)):
        os.dup2(given, standard)
        os.close(given)
    with line.makefile("rb") as incoming:
        environment, folder, names, call = pickle.load(incoming)
    try:
        threading.Thread(target=end_when_closed, args=(line.fileno(),), daemon=True).start()
    except RuntimeError:
        sys.exit(NOT_STARTED)
    os.environ.clear()
    os.environ.update(environment)
    with suppress(OSError):
        os.chdir(folder)
    log_as_parent_does()
    function, args, kwargs = pickle.loads(call)
    hide_secrets_of(args, kwargs)
    setproctitle(f"harvestry {function.__module__}:{function.__name__}")
    function(*args, **kwargs | dict(zip(names, files, strict=True)))


def _say(line: socket.socket, word: str, number: int) -> None:
    with suppress(ConnectionError):
        line.sendall(f"{word} {number}\n".encode())


def _exit_after(work: Callable[[], None], line: socket.socket | None = None) -> NoReturn:
    """A fork must never return into the code that it was copied from."""
    code = 1
    try:
        work()
        code = 0
    except HarvestryError as error:
        log_last_words(error)
    except SystemExit as leaving:
        if isinstance(leaving.code, str):
            print(leaving.code, file=sys.stderr)
        else:
            code = leaving.code or 0
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
    finally:
        with suppress(BaseException):
            if line:
                _say(line, "exit", code)  # in case the starter has died
                atexit._run_exitfuncs()
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(code)
