import errno
import os
import signal
import subprocess
import sys
import time
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from types import SimpleNamespace

import psutil
import pytest

from harvestry_common import processes
from harvestry_common.errors import Busy
from harvestry_common.files import lock
from harvestry_common.forking import Starter
from harvestry_common.processes import Descriptor, Supervised
from tests.processes import alive, command_line
from tests.waiting import eventually

STARTER = Starter("the tests' children")

A_SERVICE = """
import signal, sys, time
from pathlib import Path
from harvestry_common.files import lock
from harvestry_common.forking import Starter

signal.signal(signal.SIGTERM, print)
starter = Starter("a service")
with lock(Path(sys.argv[1]), "") as held, starter.forked():
    child = starter.start(time.sleep, 60)
    held.close()
    input()
"""


def ending(child):
    eventually(lambda: child.exit_code is not None)
    return child.exit_code


def test_a_child_has_the_files_folder_and_environment_of_the_moment(tmp_path, monkeypatch):
    assert ending(STARTER.start(time.sleep, 0)) == 0
    monkeypatch.setenv("COLOUR", "green")
    monkeypatch.chdir(tmp_path)
    ours, theirs = Pipe()

    with theirs:
        child = STARTER.start(Connection, handle=Descriptor(theirs.fileno()))
    shell = STARTER.start(os.system, "echo $COLOUR >colour")

    assert (ending(child), ending(shell)) == (0, 0)
    assert (tmp_path / "colour").read_text() == "green\n"
    with pytest.raises(EOFError):
        ours.recv()


@pytest.mark.parametrize(
    ("call", "code", "words"),
    [((sys.exit, 3), 3, ""), ((int, "x"), 1, "ValueError"), ((signal.raise_signal, 9), -9, "")],
)
def test_how_a_child_ended_is_told(capfd, call, code, words):
    assert ending(STARTER.start(*call)) == code
    assert words in capfd.readouterr().err


def test_a_child_is_stopped_or_killed_alone():
    stopped, killed, bystander = (STARTER.start(time.sleep, 60) for _ in range(3))

    stopped.ask_to_stop()
    killed.kill()

    assert (ending(stopped), killed.exit_code) == (-signal.SIGTERM, -signal.SIGKILL)
    assert bystander.exit_code is None
    bystander.kill()


def test_copies_keep_no_lock_are_named_and_end_with_their_parent(tmp_path):
    def names():
        return [command_line(each) for each in psutil.Process(service.pid).children(True)]

    def is_free():
        try:
            lock(tmp_path / "lock", "").close()
        except Busy:
            return False
        return True

    command = [sys.executable, "-c", A_SERVICE, tmp_path / "lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as service:
        eventually(lambda: names() == ["harvestry starter of a service", "harvestry time:sleep"])
        eventually(is_free)
        family = psutil.Process(service.pid).children(True)

        service.kill()

        eventually(lambda: not any(map(alive, family)), seconds=40)


def test_a_child_that_cannot_be_started_again_is_tried_later(monkeypatch, caplog):
    clock = iter(range(0, 1000, 10))
    monkeypatch.setattr(processes, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    starts = [SimpleNamespace(exit_code=-9), None, SimpleNamespace(exit_code=None)]

    def start():
        if not (child := starts.pop(0)):
            raise OSError(errno.EMFILE, "Too many open files")
        return child

    supervised = Supervised("scheduler", start)
    for _ in range(3):
        supervised.tend()

    assert supervised.child.exit_code is None
    assert "could not be started" in caplog.text
