"""The `replica_store` contract: a store that keeps copies for a primary."""

import threading
import time
from bisect import bisect_right
from concurrent.futures import Future, wait
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn, cast
from uuid import UUID

from digital_asset_store.replicas.checksums import ChecksumReplica
from digital_asset_store.replicas.disk import DiskReplica
from digital_asset_store.replicas.labels import PRIMARY_LABEL, read_label
from digital_asset_store.settings import StoreSettings
from harvestry_common.errors import Busy, Invalid, NotAuthenticated, Unavailable
from harvestry_common.keys import accepted, is_among
from wsdl.asset_store import StoredFile
from wsdl.auditing import SetAside
from wsdl.mtom import Attachment
from wsdl.replica_store import (
    LISTED_PER_PAGE,
    CopyContent,
    CopySize,
    Examination,
    Listed,
    Offer,
    ReplicaDescription,
    ReplicaStore,
)
from wsdl.replicating import Label, Standing, Superseded
from wsdl.server import Credentials

MOST_EXAMINATIONS = 16
ANSWER_SECONDS = 5.0
FORGET_SECONDS = 600


def serve_primary(settings: StoreSettings, operations: ReplicaStore, caller: Credentials) -> ReplicaStore:
    secrets = accepted(settings.replica_secret, settings.previous_replica_secret)
    if caller.name == "primary" and is_among(caller.secret, secrets):
        return operations
    raise NotAuthenticated("The store does not accept this secret. Compare it with its replica_secret.")


class ReplicaOperations:
    def __init__(self, settings: StoreSettings) -> None:
        kind = ChecksumReplica if settings.checksums_only else DiskReplica
        options = {"folder": settings.folder.absolute(), "min_free": int(settings.min_free)}
        self._disk = kind(f"at {settings.url}", options, None)
        self._lock = threading.Lock()
        self._examinations: dict[UUID, tuple[Future[StoredFile | None], float]] = {}
        self._listing: list[Listed] = []

    def describe_replica(self) -> ReplicaDescription:
        return ReplicaDescription(self._disk.holds_bytes, self._disk.label())

    def set_label(self, label: Label) -> None:
        with self._lock:
            if (held := self._disk.label()) and held.outranks(label):
                raise Superseded("This replica follows a later primary.")
            self._disk.set_label(label)

    def offer_copy(self, result: UUID, file: StoredFile) -> Offer:
        return self._disk.offer(result, file)

    def save_copy(self, result: UUID, file: StoredFile, offset: int, content: Attachment) -> bool:
        self._disk.offer(result, file)
        return self._disk.save(result, file, offset, content.blocks)

    def fetch_copy(self, result: UUID, name: str, offset: int, length: int | None) -> CopyContent:
        if offset < 0 or (length or 0) < 0:
            raise Invalid("Give an offset and a length of 0 or more.")
        size = self._disk.size(result, name) or 0
        rest = max(size - offset, 0)
        length = rest if length is None else min(length, rest)
        return CopyContent(size, Attachment(self._disk.read(result, name, offset, length), length))

    def examine_copy(self, key: UUID, result: UUID, name: str, rate: int) -> Examination:
        """In a thread of its own, as a large file at a low rate would outlast any call."""
        with self._lock:
            for old, (future, asked) in list(self._examinations.items()):
                if future.done() and time.monotonic() - asked > FORGET_SECONDS:
                    del self._examinations[old]
            if key in self._examinations:
                future = self._examinations[key][0]
            elif sum(not each.done() for each, _ in self._examinations.values()) >= MOST_EXAMINATIONS:
                raise Busy("The replica is reading many files already. Try again shortly.")
            else:
                future = Future()
                arguments = (future, result, name, max(rate, 0))
                threading.Thread(target=self._examine, args=arguments, daemon=True).start()
            self._examinations[key] = future, time.monotonic()
        if not wait([future], ANSWER_SECONDS).done:
            return Examination(done=False)
        with self._lock:
            self._examinations.pop(key, None)
        return Examination(done=True, found=future.result())

    def _examine(self, future: Future[StoredFile | None], result: UUID, name: str, rate: int) -> None:
        try:
            future.set_result(self._disk.examine(result, name, rate))
        except Exception as error:
            future.set_exception(error)

    def list_attic(self, after: str) -> list[SetAside]:
        return list(islice(self._disk.attic(after), LISTED_PER_PAGE))

    def discard_from_attic(self, key: str) -> None:
        self._disk.discard(key)

    def list_copies(self, result: UUID, after: str | None) -> list[CopySize]:
        files = sorted(self._disk.files(result).items())
        return [CopySize(name, size) for name, size in files if name > (after or "")][:LISTED_PER_PAGE]

    def list_results(self, after: UUID | None) -> list[Listed]:
        # The later pages come from the first one's listing, or a million results would be listed 1,000 times.
        if after is None or not self._listing:
            self._listing = list(self._disk.results())
        listing = self._listing
        start = bisect_right(listing, after, key=lambda each: each.result) if after else 0
        if len(page := listing[start : start + LISTED_PER_PAGE]) < LISTED_PER_PAGE:
            self._listing = []
        return page

    def mark_result(self, result: UUID, standing: Standing) -> None:
        self._disk.mark(result, standing)

    def remove_copy(self, result: UUID, name: str) -> None:
        self._disk.remove(result, name)


class _Primary:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def describe_replica(self) -> ReplicaDescription:
        return ReplicaDescription(True, read_label(self._folder / PRIMARY_LABEL))

    def __getattr__(self, name: str) -> Any:
        return self._refuse

    def _refuse(self, *arguments: object) -> NoReturn:
        raise Unavailable("That store is a primary, and keeps no copies. A replica needs an empty folder.")


def as_primary(folder: Path) -> ReplicaStore:
    """What a store answers once it is promoted."""
    return cast(ReplicaStore, _Primary(folder))


def refuse_as_replica(caller: Credentials) -> NoReturn:
    raise Unavailable(
        "That store is a replica. To use it as the primary, stop it and run `harvestry replicas promote`."
    )
