"""The store's files in a folder of backups. Each is kept once, under its SHA-256, and is never changed."""

import hashlib
import json
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from uuid import UUID

from core_server.backups.places import STORE, Kept, Place
from digital_asset_store.replicas.reading import examine_path
from harvestry_common.errors import ChecksumMismatch
from harvestry_common.files import BLOCK, make_folder, rename_durably, sync_part
from wsdl.backing_up import BackingUp, HeldFile

NOTHING = hashlib.sha256().hexdigest()


def line_of(file: HeldFile) -> bytes:
    return f"{json.dumps({'path': file.path, 'size': file.size, 'sha256': file.sha256})}\n".encode()


def files_of(backup: Kept) -> Iterator[HeldFile]:
    return (HeldFile(**json.loads(line)) for line in backup.lines(STORE))


class Pool:
    def __init__(self, place: Place) -> None:
        self._place, self._arriving = place, place.folder / "arriving"
        self.fetched = 0

    def path(self, sha256: str) -> Path:
        if len(sha256) != len(NOTHING) or not sha256.isalnum():
            raise ChecksumMismatch(f"{sha256[:80]!r} is no SHA-256.")
        return self._place.folder / "files" / sha256[:3] / sha256

    def has(self, file: HeldFile) -> bool:
        with suppress(FileNotFoundError):
            return file.sha256 == NOTHING or self.path(file.sha256).stat().st_size == file.size
        return False

    def has_sound(self, file: HeldFile) -> bool:
        with suppress(OSError):
            found = examine_path(self.path(file.sha256), "")
            return file.sha256 == (found.sha256 if found else NOTHING)
        return False

    def read(self, file: HeldFile) -> Iterator[bytes]:
        try:
            if file.sha256 != NOTHING:
                with self.path(file.sha256).open("rb", buffering=0) as kept:
                    while block := kept.read(BLOCK):
                        yield block
        except OSError as error:
            raise ChecksumMismatch(f"It cannot be read ({error.strerror}).") from None

    def fetch(self, store: BackingUp, file: HeldFile, progress: Callable[[int], None]) -> HeldFile:
        """Returns it with the size and SHA-256 that arrived. One whose SHA-256 is known resumes."""
        make_folder(self._arriving)
        part = self._arriving / (self.path(file.sha256).name if file.sha256 else "stamped")
        # What an earlier try left may be the bad part.
        if file.sha256 and part.exists() and (arrived := self._fetch_rest(store, file, part, progress)):
            return arrived
        part.unlink(missing_ok=True)
        if arrived := self._fetch_rest(store, file, part, progress):
            return arrived
        raise ChecksumMismatch("It does not have the SHA-256 that it was stored with.")

    def _fetch_rest(
        self, store: BackingUp, file: HeldFile, part: Path, progress: Callable[[int], None]
    ) -> HeldFile | None:
        with part.open("a+b") as out:
            out.seek(0)
            digest = hashlib.file_digest(out, "sha256")
            fetched = store.fetch_holding(file.path, out.tell())
            for block in fetched.content.blocks:
                digest.update(block)
                out.write(block)
                self.fetched += len(block)
                progress(len(block))
            sync_part(out, part)
            arrived = replace(file, size=out.tell(), sha256=digest.hexdigest())
        if arrived.size != fetched.size or (file.sha256 or fetched.sha256) not in ("", arrived.sha256):
            part.unlink()
            return None
        make_folder(self.path(arrived.sha256).parent)
        rename_durably(part, self.path(arrived.sha256))
        return arrived

    def sweep(self, notes: "Notes") -> None:
        """Remove what no backup lists. Raises Malformed, with nothing removed, if a list is damaged."""
        shutil.rmtree(self._arriving, ignore_errors=True)
        with_store = [each for each in self._place.backups() if each.has_store]
        notes.want(file.sha256 for each in with_store for file in files_of(each))
        for folder in (self._place.folder / "files").glob("*/"):
            for path in folder.iterdir():
                if not notes.is_wanted(path.name):
                    path.unlink()


class Notes:
    """What would not fit in memory. It only saves work, so a damaged one is begun anew."""

    def __init__(self, place: Place) -> None:
        path = place.folder / "notes.sqlite"
        try:
            self._open(path)
        except sqlite3.DatabaseError:
            self._db.close()
            path.unlink()
            self._open(path)

    def _open(self, path: Path) -> None:
        self._db = sqlite3.connect(path)
        if self._db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError
        self._db.executescript(
            """CREATE TABLE IF NOT EXISTS stamps (path PRIMARY KEY, stamp, size, sha256) WITHOUT ROWID;
            CREATE TABLE IF NOT EXISTS wanted (sha256 PRIMARY KEY) WITHOUT ROWID;
            CREATE TABLE IF NOT EXISTS expected (path PRIMARY KEY) WITHOUT ROWID;
            DELETE FROM wanted; DELETE FROM expected"""
        )

    def save(self) -> None:
        self._db.commit()

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self.save()
        self._db.close()

    def completed(self, file: HeldFile) -> HeldFile:
        """With its SHA-256, if it has not changed since it was last fetched."""
        query = "SELECT size, sha256 FROM stamps WHERE path = ? AND stamp = ?"
        found = self._db.execute(query, (file.path, file.stamp)).fetchone()
        return replace(file, size=found[0], sha256=found[1]) if found else file

    def note(self, file: HeldFile) -> None:
        values = file.path, file.stamp, file.size, file.sha256
        self._db.execute("INSERT OR REPLACE INTO stamps VALUES (?, ?, ?, ?)", values)

    def expect(self, results: Iterable[UUID]) -> None:
        self._db.executemany(
            "INSERT OR IGNORE INTO expected VALUES (?)", ((f"results/{it}",) for it in results)
        )

    def meet(self, path: str) -> None:
        self._db.execute("DELETE FROM expected WHERE path = ?", (path,))

    def unmet(self) -> Iterator[str]:
        return (path for (path,) in self._db.execute("SELECT path FROM expected"))

    def want(self, checksums: Iterable[str]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO wanted VALUES (?)", ((each,) for each in checksums))
        self._db.execute("DELETE FROM stamps WHERE sha256 NOT IN wanted")

    def is_wanted(self, sha256: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM wanted WHERE sha256 = ?", (sha256,)).fetchone())
