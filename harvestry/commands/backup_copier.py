"""Copying the store's files into a backup, under a hold that lapses if this process dies."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar
from uuid import UUID

from core_server.backups.places import Manifest
from core_server.backups.recording import note_running
from core_server.database import Database
from harvestry.commands.backup_files import NOTHING, Notes, Pool, line_of
from harvestry.commands.meter import Meter
from harvestry_common import wording
from harvestry_common.errors import Conflict, HarvestryError, Invalid, NotFound, Unavailable
from wsdl.backing_up import BackingUp, HeldFile, HeldTogether, holdings_from

T = TypeVar("T")

HOLD_SECONDS, RENEW_SECONDS = 120, 20.0
PATIENCE = 90.0
"""For a store that is restarting."""
TRIES = 3


@contextmanager
def holding(database: Database, store: BackingUp | None, key: UUID) -> Iterator[Callable[[], None]]:
    """Gives a check to make often, which fails if the hold has lapsed."""
    over, lapsed = threading.Event(), threading.Event()

    def renew() -> None:
        if store and not store.hold_removals(key, HOLD_SECONDS):
            lapsed.set()

    def note() -> None:
        with database.writing() as session:
            note_running(session, key, HOLD_SECONDS)

    def keep(doing: Callable[[], None]) -> None:
        while not over.wait(RENEW_SECONDS):
            with suppress(HarvestryError, OSError):
                doing()

    def check() -> None:
        if lapsed.is_set():
            raise Conflict(
                "The hold on purging lapsed, as the store was out of reach for too long. "
                "Run the same command again: what was copied is kept."
            )

    if store:
        store.hold_removals(key, HOLD_SECONDS)
    # Apart, so that a database which is slow to answer does not cost the hold.
    keepers = [threading.Thread(target=keep, args=(each,), daemon=True) for each in (renew, note)]
    for keeper in keepers:
        keeper.start()
    try:
        yield check
        _patiently(renew)
        check()
    finally:
        over.set()
        for keeper in keepers:
            keeper.join(5)
        if store:
            with suppress(HarvestryError, OSError):
                store.hold_removals(key, 0)


def _patiently(work: Callable[[], T]) -> T:
    deadline = None
    while True:
        try:
            return work()
        except Unavailable:
            deadline = deadline or time.monotonic() + PATIENCE
            if time.monotonic() >= deadline:
                raise
            time.sleep(1)


@dataclass
class Copier:
    store: BackingUp
    pool: Pool
    notes: Notes
    manifest: Manifest
    meter: Meter
    check: Callable[[], None]
    verify: bool
    missing: int = 0
    """Whole results that the database names."""

    def lines(self) -> Iterator[bytes]:
        start = None
        while start != "":
            page = _patiently(partial(holdings_from, self.store, start or ""))
            for each in page.holdings:
                self.check()
                for file in self._copy_together(each):
                    self.manifest.files += 1
                    self.manifest.bytes += file.size
                    if file.path.endswith(("/manifest.json", ".purged")):
                        self.notes.meet(each.path.removesuffix(".purged"))
                    yield line_of(file)
            self.notes.save()
            start = page.following
        for path in self.notes.unmet():
            self.missing += 1
            self._fault(f"{path}: the database names it, and the store has no manifest of it.")

    def _copy_together(self, listed: HeldTogether) -> list[HeldFile]:
        """A seal, or an erasure from before the hold, may change a result after it was listed."""
        for tries_left in reversed(range(TRIES)):
            files, faults = [], []
            for file in listed.files:
                try:
                    files.append(_patiently(partial(self._copy, file)))
                except (NotFound, Invalid) as error:
                    # It stays on the list, so that a restore names it.
                    files += [file] if file.sha256 else []
                    if file.sha256 or not isinstance(error, NotFound) or file.path.startswith("results/"):
                        faults.append(f"{file.path}: {error}")
            if not (faults and tries_left):
                break
            again = _patiently(partial(holdings_from, self.store, listed.path, 1)).holdings
            listed = next((it for it in again if it.path == listed.path), HeldTogether(listed.path, []))
        for fault in faults:
            self._fault(fault)
        return files

    def _copy(self, file: HeldFile) -> HeldFile:
        known = file if file.sha256 else self.notes.completed(file)
        if not (known.sha256 or known.size or file.path.endswith(".sqlite")):
            return replace(file, sha256=NOTHING)
        if known.sha256 and (self.pool.has_sound if self.verify else self.pool.has)(known):
            return known
        arrived = self.pool.fetch(self.store, file, self._show)
        if file.stamp:
            self.notes.note(arrived)
        return arrived

    def _show(self, _more: int) -> None:
        self.meter.show(f"{self.manifest.files:,} files; {wording.size(self.pool.fetched)} new")

    def _fault(self, fault: str) -> None:
        self.manifest.faults += 1
        self.meter.say(f"Not backed up: {fault}")
