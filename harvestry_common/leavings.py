"""What a killed process leaves on a disk, and clearing it away."""

import fcntl
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DRAFT_SECONDS = 24 * 3600

_DRAFT = re.compile(r"\..+\.[0-9a-f]{8}\.tmp")
_HOLD = ".harvestry-scratch"


def is_older(path: Path, seconds: float) -> bool:
    try:
        return time.time() - path.lstat().st_mtime > seconds
    except OSError:
        return False


def remove_drafts(folder: Path, *, deep: bool = True) -> None:
    """The temporary names of `files.draft_of`, once nothing has been written to them for a day.

    Nobody was told that such a file is safe, so what it was made from is still there. No link is followed.
    """
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if deep:
                    remove_drafts(Path(entry))
            elif _DRAFT.fullmatch(entry.name) and is_older(Path(entry), DRAFT_SECONDS):
                with suppress(OSError):
                    Path(entry).unlink()


@contextmanager
def scratch_folder(prefix: str, parent: Path | None = None) -> Iterator[Path]:
    """A temporary folder. If its process is killed, the next one with that prefix removes it."""
    remove_unheld(prefix, parent)
    with (
        tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True) as name,
        Path(name, f"{_HOLD}.new").open("wb") as hold,
    ):
        # Named only once it is held. On a file system without locks it never is, and nobody else removes it.
        with suppress(OSError):
            fcntl.flock(hold, fcntl.LOCK_EX)
            Path(hold.name).rename(Path(name, _HOLD))
        yield Path(name)


def remove_unheld(prefix: str, parent: Path | None = None) -> None:
    for path in (parent or Path(tempfile.gettempdir())).glob(f"{prefix}*"):
        with suppress(OSError):
            if path.lstat().st_uid == os.geteuid():
                with (path / _HOLD).open("r+b") as hold:
                    fcntl.flock(hold, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(path, ignore_errors=True)
