"""SQLite files that are made once from a result's own files, and are then only read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from harvestry_common.earlier.digest_file import read_only
from harvestry_common.errors import NoSpace
from harvestry_common.files import draft_of, make_folder, minding_space, rename_durably, sync_file


@contextmanager
def drafting(path: Path, no_space: str) -> Iterator[Path]:
    """A name to write under, with no journal. It becomes `path` only if the block ends well."""
    draft = draft_of(path)
    try:
        with minding_space(no_space):
            make_folder(path.parent)
            yield draft
            sync_file(draft)
            rename_durably(draft, path)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
            raise NoSpace(no_space) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def is_sound(path: Path, version: int | None = None) -> bool:
    """It reads every page. Without a `version`, any format will do."""
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(read_only(path), uri=True)) as db:
        found, verdict = db.execute("SELECT * FROM pragma_user_version, pragma_quick_check").fetchone()
        return bool(found) and verdict == "ok" and version in (None, found)
    return False
