"""SQLite files that are made once from a result's own files, and are then only read."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harvestry_common.errors import NoSpace
from harvestry_common.files import make_folder, minding_space, rename_durably


@contextmanager
def drafting(path: Path, no_space: str) -> Iterator[Path]:
    """A name to write under, with no journal. It becomes `path` only if the block ends well."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with minding_space(no_space):
            make_folder(path.parent)
            yield draft
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            rename_durably(draft, path)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
            raise NoSpace(no_space) from None
        raise
    finally:
        draft.unlink(missing_ok=True)
