"""In a starter that loads this, forks fail while a file exists. The system's own limit does not bind root."""

import errno
import os
from contextlib import contextmanager
from pathlib import Path

from harvestry_common.forking import Starter

SHORTAGE = "HARVESTRYS_TEST_SHORTAGE"

_fork = os.fork


@contextmanager
def no_processes_for(module, monkeypatch, folder):
    """Gives the file, whose removal ends the shortage."""
    (shortage := folder / "shortage").touch()
    monkeypatch.setenv(SHORTAGE, str(shortage))
    monkeypatch.setattr(module, "STARTER", starter := Starter("a test", __name__))
    try:
        yield shortage
    finally:
        starter._close()


def _fork_unless_short():
    if Path(os.environ[SHORTAGE]).exists():
        raise OSError(errno.EAGAIN, os.strerror(errno.EAGAIN))
    return _fork()


if SHORTAGE in os.environ:
    os.fork = _fork_unless_short
