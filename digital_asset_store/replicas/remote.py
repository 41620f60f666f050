"""A replica on another store, reached over SOAP. That store takes the checksums on its own side."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

from pydantic import BaseModel, ConfigDict

from digital_asset_store.replicas import Source
from digital_asset_store.replicas.reading import mismatch
from digital_asset_store.settings import read_options
from harvestry_common.errors import (
    Busy,
    ChecksumMismatch,
    HarvestryError,
    NotAuthenticated,
    Unavailable,
    WrongOffset,
)
from harvestry_common.settings import Secret, ServiceUrl
from wsdl.asset_store import StoredFile
from wsdl.auditing import SetAside
from wsdl.mtom import Attachment
from wsdl.replica_store import LISTED_PER_PAGE, REPLICA_STORE, Listed, ReplicaStore
from wsdl.replicating import Label, Standing

PATIENCE = 20
BUSY_SECONDS = 0.25
# At the end of a resumed transfer, the replica reads the whole file back before it answers.
TRANSFER_PATIENCE = 900


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    url: ServiceUrl
    secret: Secret
    authority: Path | None = None
    checksums_only: bool = False


class StoreReplica:
    def __init__(self, name: str, options: Mapping[str, Any], store: Path) -> None:
        given = read_options(_Options, f"replicas.{name}", options)
        self.name, self.holds_bytes = name, not given.checksums_only
        self._options = given.model_copy(update={"authority": given.authority and store / given.authority})

    def label(self) -> Label | None:
        with self._calling() as store:
            described = store.describe_replica()
        if described.holds_bytes != self.holds_bytes:
            raise Unavailable(
                f"The replica {self.name} and the store at {self._options.url} differ in the setting "
                "checksums_only. Give both the same."
            )
        return described.label

    def set_label(self, label: Label) -> None:
        with self._calling() as store:
            store.set_label(label)

    def put(self, result: UUID, file: StoredFile, source: Source) -> None:
        deadline = time.monotonic() + PATIENCE
        # The replica may still be at a transfer that this side has given up.
        while time.monotonic() < deadline:
            with suppress(Busy):
                return self._put(result, file, source)
            time.sleep(BUSY_SECONDS)
        return self._put(result, file, source)

    def _put(self, result: UUID, file: StoredFile, source: Source) -> None:
        with self._calling() as store:
            offer = store.offer_copy(result, file)
        if offer.has_one and self.examine(result, file.name) == file:
            return
        if offer.offset:
            # What an earlier try left may be the bad part.
            with suppress(ChecksumMismatch):
                self._send(result, file, offer.offset, source)
                return
        self._send(result, file, 0, source)

    def _send(self, result: UUID, file: StoredFile, offset: int, source: Source) -> None:
        rest = Attachment(_exactly(file, offset, source(offset)), file.size - offset)
        with self._calling(TRANSFER_PATIENCE) as store:
            if not store.save_copy(result, file, offset, rest):
                raise Unavailable(f"The replica {self.name} got only a part of {file.name}.")

    def read(self, result: UUID, name: str, offset: int = 0, length: int | None = None) -> Iterator[bytes]:
        with self._calling() as store:
            return iter(store.fetch_copy(result, name, offset, length).content.blocks)

    def examine(self, result: UUID, name: str, rate: int = 0) -> StoredFile | None:
        key = uuid4()
        with self._calling() as store:
            while not (examination := store.examine_copy(key, result, name, rate)).done:
                pass
        return examination.found

    def attic(self, after: str) -> Iterator[SetAside]:
        with self._calling() as store:
            yield from (page := store.list_attic(after))
            while len(page) == LISTED_PER_PAGE:
                yield from (page := store.list_attic(page[-1].key))

    def discard(self, key: str) -> None:
        with self._calling() as store:
            store.discard_from_attic(key)

    def files(self, result: UUID) -> dict[str, int]:
        sizes: dict[str, int] = {}
        with self._calling() as store:
            while True:
                page = store.list_copies(result, max(sizes, default=None))
                sizes |= {each.name: each.size for each in page}
                if len(page) < LISTED_PER_PAGE:
                    return sizes

    def results(self) -> Iterator[Listed]:
        with self._calling(TRANSFER_PATIENCE) as store:
            yield from (page := store.list_results(None))
            while len(page) == LISTED_PER_PAGE:
                yield from (page := store.list_results(page[-1].result))

    def mark(self, result: UUID, standing: Standing) -> None:
        with self._calling() as store:
            store.mark_result(result, standing)

    def remove(self, result: UUID, name: str) -> None:
        with self._calling() as store:
            store.remove_copy(result, name)

    @contextmanager
    def _calling(self, patience: int = PATIENCE) -> Iterator[ReplicaStore]:
        try:
            yield _client(self._options, patience)
        except WrongOffset as error:
            raise Busy(f"The replica {self.name} has had another transfer meanwhile. {error}") from None
        except HarvestryError as error:
            if isinstance(error, NotAuthenticated) or type(error) is HarvestryError:
                raise Unavailable(f"The replica {self.name} cannot be used. {error}") from None
            raise


@cache
def _client(options: _Options, patience: int) -> ReplicaStore:
    # Only now, as replay's process seldom needs SOAP.
    from wsdl.client import connect

    secret = options.secret.get_secret_value()
    return connect(
        REPLICA_STORE, options.url, "primary", secret, authority=options.authority, patience=patience
    )


def _exactly(file: StoredFile, size: int, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """A body of another length than was announced would pass for a broken line."""
    for block in blocks:
        if (size := size + len(block)) > file.size:
            break
        yield block
    if size != file.size:
        raise mismatch(file)
