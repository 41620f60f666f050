"""While a backup runs, nothing is removed. A hold is an empty file whose time says when it lapses."""

import os
import time
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from harvestry_common.errors import Busy
from harvestry_common.files import minding_space
from wsdl.backing_up import LONGEST_HOLD

_PREFIX = "backup-hold."


def hold(store: Path, key: UUID, seconds: int) -> bool:
    path = store / f"{_PREFIX}{key}"
    was_held = _is_in_force(path)
    for each in store.glob(f"{_PREFIX}*"):
        if not _is_in_force(each):
            each.unlink(missing_ok=True)
    if seconds <= 0:
        path.unlink(missing_ok=True)
        return was_held
    until = time.time() + min(seconds, LONGEST_HOLD)
    with minding_space("The store's disk has no room even to note the backup. Free some space on it."):
        if not was_held:
            path.touch()
        os.utime(path, (until, until))
    return was_held


def _is_in_force(path: Path) -> bool:
    with suppress(FileNotFoundError):
        # A clock that is put back must not make it last for days.
        return 0 < path.stat().st_mtime - time.time() < 2 * LONGEST_HOLD
    return False


def is_held(store: Path) -> bool:
    return any(map(_is_in_force, store.glob(f"{_PREFIX}*")))


def require_no_backup(store: Path) -> None:
    if is_held(store):
        raise Busy("A backup is reading the store. Nothing is removed until it has ended or is stopped.")
