"""A log file of bounded size that several processes write.

It is opened for each line, so nothing is held across a fork, and it may be moved or removed at any time.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PATIENCE_SECONDS = 0.25
_TRIES = 20


@contextmanager
def taking_turns(path: Path, flags: int) -> Iterator[tuple[int, bool]]:
    """The open file, and whether it is locked: a process that hangs with the lock must not stop the rest."""
    file = os.open(path, flags, 0o640)
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (locked := _lock(file)) and time.monotonic() < deadline:
            time.sleep(0.001)
        yield file, locked
    finally:
        # Closing is not enough if another thread has forked meanwhile.
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_UN)
        os.close(file)


def _lock(file: int) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def append_line(path: Path, line: bytes, most_bytes: int, old_files: int) -> bool:
    """False if the line could not be written whole, as on a full disk."""
    with suppress(OSError):
        for _ in range(_TRIES):
            with taking_turns(path, os.O_RDWR | os.O_APPEND | os.O_CREAT) as (file, locked):
                found = os.fstat(file)
                if not (path.exists() and os.path.samestat(found, path.stat())):
                    continue  # Another process has set it aside.
                if found.st_size and found.st_size + len(line) > most_bytes:
                    if not locked:
                        return False
                    _set_aside(path, old_files)
                    continue
                if found.st_size and os.pread(file, 1, found.st_size - 1) != b"\n":
                    line = b"\n" + line  # A full disk cut the last one short.
                return os.write(file, line) == len(line)
    return False


def _set_aside(path: Path, old_files: int) -> None:
    names = [path, *(path.with_name(f"{path.name}.{number}") for number in range(1, old_files + 1))]
    names[-1].unlink(missing_ok=True)
    for number in reversed(range(old_files)):
        with suppress(FileNotFoundError):
            names[number].replace(names[number + 1])
