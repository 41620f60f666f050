"""Starts the tests' Harvestry processes by forking one that has loaded everything, which saves seconds each.

They are still real children of the test, with their own arguments, environment, folder and files, and they
run the real `main()`. Each command starts from nothing once in a run, and always in a file marked `cold`.
"""

import atexit
import ctypes
import gc
import io
import os
import pickle
import pkgutil
import resource
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import warnings
from contextlib import contextmanager, suppress
from fcntl import F_DUPFD, fcntl
from importlib import import_module
from inspect import signature
from pathlib import Path

from setproctitle import setproctitle

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "harvestry"]
CHILD = [sys.executable, "-P", "-m", "harvestry_common.processes"]
# Not a browser's process nor an extractor's, whose memory is weighed.
WARM_CHILDREN = ("harvestry_common.warc.", "digital_asset_store.batch.", "digital_asset_store.search.")

_PR_SET_CHILD_SUBREAPER = 36
_from_nothing = subprocess.Popen._execute_child


def hear_control_c():
    """A shell starts background jobs deaf to Ctrl-C, and the tests may be such a job."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def _fixed_at_start(environment):
    """What an interpreter takes in as it starts, and a fork therefore cannot be given."""
    names = ("PYTHON", "LANG", "LC_", "TZ", "LD_")
    limits = (resource.RLIMIT_NOFILE, resource.RLIMIT_FSIZE, resource.RLIMIT_AS)
    return (
        {name: value for name, value in environment.items() if name.startswith(names)},
        [resource.getrlimit(each) for each in limits],
    )


class Warmth:
    def __init__(self, begun):
        """`begun` is a folder, shared by the run's workers, that notes the commands started so far."""
        self.wanted = True
        self._begun = begun
        self._environment = dict(os.environ)
        self._fixed = _fixed_at_start(os.environ)
        self._lock = threading.Lock()
        self._owner = os.getpid()
        self._source = self._line = None

    @contextmanager
    def installed(self):
        def execute_child(process, *arguments):
            call = signature(_from_nothing).bind(process, *arguments).arguments
            return self._fork(process, call) if self._suits(call) else _from_nothing(process, *arguments)

        if sys.platform == "linux":
            subprocess.Popen._execute_child = execute_child
        try:
            yield self
        finally:
            subprocess.Popen._execute_child = _from_nothing
            if self._source:
                self._line.close()
                self._source.wait()

    def _suits(self, call):
        if not (self.wanted and isinstance(call["args"], list | tuple) and os.getpid() == self._owner):
            return False
        words = list(map(os.fsdecode, call["args"]))
        if words[:3] == COMMAND:
            name = "-".join(each for each in words[3:5] if each.replace("-", "").isalpha() and each[0] != "-")
        elif words[:4] == CHILD and words[4].startswith(WARM_CHILDREN):
            name = words[4]
        else:
            return False
        with suppress(FileExistsError):
            (self._begun / f"begun {name[:100]}").mkdir(parents=True)
            return False
        return (
            call["preexec_fn"] in (None, hear_control_c)
            and (call["umask"], call["process_group"], call["uid"]) == (-1, -1, None)
            and _fixed_at_start(os.environ if call["env"] is None else call["env"]) == self._fixed
        )

    def _fork(self, process, call):
        standard = [call[name] for name in ("p2cread", "c2pwrite", "errwrite")]
        files = {number: number if given == -1 else given for number, given in enumerate(standard)}
        files |= {number: number for number in call["pass_fds"]}
        order = (
            list(map(os.fsdecode, call["args"])),
            dict(os.environ if call["env"] is None else call["env"]),
            Path(call["cwd"] or ".").absolute(),
            call["start_new_session"],
            list(files),
        )
        with self._lock:
            if not self._source:
                self._start_source()
            # The fork's parent ends at once, and for that moment this process adopts orphans.
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
            try:
                socket.send_fds(self._line, [pickle.dumps(order)], list(files.values()))
                process.pid = int(self._line.recv(20))
            finally:
                ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 0)
        process._child_created = True
        ends = ("p2cread", "p2cwrite", "c2pread", "c2pwrite", "errread", "errwrite")
        process._close_pipe_fds(*(call[name] for name in ends))

    def _start_source(self):
        self._line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._source = subprocess.Popen(
                [sys.executable, "-m", __name__, str(theirs.fileno())],
                cwd=ROOT,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        assert self._line.recv(20) == b"ready"


def _load():
    """The code, and what each service would build from it before it could work."""
    from sqlalchemy.orm import configure_mappers

    import harvestry.cli
    import harvestry.commands
    from tests.compiled_sql import rehearse, share_compiled_sql
    from webapp.pages import ROUTES
    from webapp.rendering import TEMPLATES
    from wsdl import client, server
    from wsdl.asset_store import ASSET_STORE
    from wsdl.coordinator import COORDINATOR
    from wsdl.harvest_agent import HARVEST_AGENT

    for module in pkgutil.iter_modules(harvestry.commands.__path__, "harvestry.commands."):
        import_module(module.name)
    configure_mappers()
    share_compiled_sql()
    for contract in (ASSET_STORE, COORDINATOR, HARVEST_AGENT):
        server._binding_for(contract)
        client._document(contract.published)
    for name in TEMPLATES.list_templates(["html"]):
        TEMPLATES.get_template(name)
    for route in ROUTES:
        route.arguments("")
    rehearse()
    assert threading.active_count() == 1


def _serve(line):
    """Returns in each new process, with its order."""
    gc.disable()
    _load()
    gc.freeze()
    gc.enable()
    line.send(b"ready")
    while True:
        order, descriptors, _, _ = socket.recv_fds(line, 2**18, 16)
        if not order:
            os._exit(0)
        reading, writing = os.pipe()
        if (between := os.fork()) == 0:
            if os.fork():
                os._exit(0)
            words, environment, folder, new_session, numbers = pickle.loads(order)
            if new_session:
                os.setsid()
            setproctitle(" ".join(words))
            os.write(writing, b"%d" % os.getpid())
            line.detach()
            return words, environment, folder, dict(zip(numbers, descriptors, strict=True))
        os.waitpid(between, 0)
        for descriptor in (*descriptors, writing):
            os.close(descriptor)
        line.send(os.read(reading, 20))
        os.close(reading)


def _become(words, environment, folder, files):
    above = max(*files, *files.values()) + 1
    for number, copy in [(number, fcntl(given, F_DUPFD, above)) for number, given in files.items()]:
        os.dup2(copy, number)
    for number in {int(each.name) for each in Path("/proc/self/fd").iterdir()} - set(files):
        with suppress(OSError):
            os.close(number)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    tempfile.tempdir = None
    hear_control_c()
    sys.stdin = sys.__stdin__ = io.TextIOWrapper(io.BufferedReader(io.FileIO(0, closefd=False)))
    # The old one remembers whether its file could seek.
    old, raw = sys.stdout, io.FileIO(1, "w", closefd=False)
    sys.stdout = sys.__stdout__ = io.TextIOWrapper(
        raw if old.write_through else io.BufferedWriter(raw),
        old.encoding,
        old.errors,
        line_buffering=os.isatty(1),
        write_through=old.write_through,
    )
    module, *arguments = words[words.index("-m") + 1 :]
    sys.argv = [module, *arguments]
    with warnings.catch_warnings(action="ignore"):
        _, spec, code = runpy._get_module_details(module)
    exec(code, {"__name__": "__main__", "__spec__": spec})


def _main():
    order = _serve(socket.socket(fileno=int(sys.argv[1])))
    code = 0
    try:
        _become(*order)
    except SystemExit as leaving:
        if isinstance(code := leaving.code or 0, str):
            print(code, file=sys.stderr)
            code = 1
    # An interpreter's own ending, but for taking all the loaded modules apart.
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    _main()
