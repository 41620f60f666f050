"""The `asset_store` contract, and who may call what."""

import logging
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import cast
from uuid import UUID

from digital_asset_store import tasks
from digital_asset_store.access.calls import EnforcingCalls
from digital_asset_store.accessions.calls import AccessionCalls
from digital_asset_store.archives.calls import ArchiveCalls
from digital_asset_store.archives.pulls import PullingCaller
from digital_asset_store.backups.calls import BackingUpCalls
from digital_asset_store.backups.holds import require_no_backup
from digital_asset_store.batch.calls import BatchCalls, WorkerCalls
from digital_asset_store.calls import Call, Premises
from digital_asset_store.catalogue import Catalogue
from digital_asset_store.comparing import ComparingCalls
from digital_asset_store.copies.calls import CopyingCalls
from digital_asset_store.deriving import DerivingCalls
from digital_asset_store.digests import prepare_digests
from digital_asset_store.erasing.calls import ErasingCalls
from digital_asset_store.exploring.calls import ExploringCalls
from digital_asset_store.fixity.calls import AuditingCalls
from digital_asset_store.fixity.notes import suspect
from digital_asset_store.inspecting.calls import InspectingCalls
from digital_asset_store.originals import originals_of
from digital_asset_store.pins import claim_again
from digital_asset_store.purging import purge, release
from digital_asset_store.replicas.calls import ReplicatingCalls
from digital_asset_store.replicas.configured import require_primary
from digital_asset_store.results import Result
from digital_asset_store.screenshots import ScreenshotCalls
from digital_asset_store.search.calls import SearchingCalls
from digital_asset_store.space import SpaceCalls
from digital_asset_store.status import StatusCalls
from digital_asset_store.viewers.exports import ExportingCalls
from harvestry_common import wording
from harvestry_common.errors import ChecksumMismatch, Invalid, NotAuthenticated, NotFound
from harvestry_common.files import blocks_of, sha256_of
from harvestry_common.grants import read_batch_ticket, read_ticket
from harvestry_common.keys import is_among
from harvestry_common.log_context import note_harvest_of
from harvestry_common.log_search import LogPage, LogQuery, search_log
from wsdl.asset_store import (
    FILES_PER_PAGE,
    TALLIES_PER_PAGE,
    AssetStore,
    Dependant,
    EarlierResult,
    FileContent,
    Holding,
    Originals,
    ResultSummary,
    ResultTally,
    StoredFile,
    StoreJob,
    TalliedBy,
)
from wsdl.mtom import Attachment
from wsdl.packages import PackageDescription
from wsdl.pulling import ARCHIVE_CALLER
from wsdl.server import Credentials

log = logging.getLogger(__name__)


class Store(Premises):
    def serve(self, caller: Credentials) -> AssetStore:
        require_primary(self.folder)
        if caller.name == "batch":
            run = read_batch_ticket(self.secret, caller.secret)
            return cast(AssetStore, WorkerCalls(BatchCalls(self, ticket_for=None), run))
        if caller.name == ARCHIVE_CALLER:
            return cast(AssetStore, PullingCaller.admit(self, caller.secret))
        if caller.name == "ticket":
            return _Operations(self, ticket_for=read_ticket(self.secret, caller.secret))
        if caller.name == "core" and is_among(caller.secret, self.secret):
            return _Operations(self, ticket_for=None)
        raise NotAuthenticated("The store does not accept this secret. Compare it with the store's settings.")


class _Operations(
    AccessionCalls,
    ArchiveCalls,
    BackingUpCalls,
    BatchCalls,
    DerivingCalls,
    ComparingCalls,
    CopyingCalls,
    EnforcingCalls,
    ErasingCalls,
    ExploringCalls,
    ExportingCalls,
    AuditingCalls,
    InspectingCalls,
    ReplicatingCalls,
    ScreenshotCalls,
    SearchingCalls,
    SpaceCalls,
    StatusCalls,
    Call,
):
    def offer_file(self, result: UUID, file: StoredFile) -> Holding:
        return self.store.intake.offer(self._writable(result), file)

    def save_file(self, result: UUID, file: StoredFile, offset: int, content: Attachment) -> Holding:
        holding = self.store.intake.save(self._writable(result), file, offset, content.blocks)
        if holding.stored:
            note_harvest_of(self.store.folder, result)
            log.info("Stored %s (%s) for the result %s.", file.name, wording.size(file.size), result)
        return holding

    def seal_result(self, result: UUID, files: list[StoredFile]) -> ResultSummary:
        crawled = self._writable(result)
        summary = self.store.intake.seal(crawled, files)
        release(crawled, self.store.intake)
        log.info("Sealed the result %s.", summary.result)
        return summary

    def seal_partial_result(self, result: UUID) -> ResultSummary:
        summary = self.store.intake.seal_partial(self._for_core(result))
        log.info("Sealed the result %s with what has arrived.", result)
        return summary

    def describe_result(self, result: UUID) -> ResultSummary:
        return self._for_core(result).summary()

    def free_space(self) -> int:
        self._require_core()
        return self.store.intake.room()

    def list_files(self, result: UUID, after: str | None) -> list[StoredFile]:
        later = [file for file in self._for_core(result).readable().files() if file.name > (after or "")]
        return later[:FILES_PER_PAGE]

    def fetch_file(self, result: UUID, name: str, offset: int, length: int | None) -> FileContent:
        holder = self._for_core(result).readable()
        file = _whole_file(holder, name)
        start = max(file.size + offset, 0) if offset < 0 else offset
        if start > file.size or (length or 0) < 0:
            raise Invalid(f"{name} has {file.size} bytes. Ask for a range that starts within them.")
        rest = file.size - start
        length = rest if length is None else min(length, rest)
        return FileContent(file, Attachment(_begun(blocks_of(holder.source(name), start, length)), length))

    def search_log(self, result: UUID, query: LogQuery) -> LogPage:
        holder = self._for_core(result).readable()
        return search_log(holder.source(_whole_file(holder, f"logs/{query.log}").name), query)

    def fetch_originals(self, result: UUID) -> Originals:
        content = originals_of(self._kept(result).readable())
        return Originals(content.size or 0, content)

    def list_tallies(self, result: UUID, offset: int) -> list[ResultTally]:
        with closing(Catalogue(self._kept(result).catalogue)) as catalogue:
            rows = catalogue.tallies(offset, TALLIES_PER_PAGE)
        return [ResultTally(TalliedBy(by), name, captures, size) for by, name, captures, size in rows]

    def purge_result(
        self, result: UUID, remember: bool | None = None, needed_by: list[UUID] | None = None
    ) -> list[Dependant]:
        held = self._for_core(result)
        require_no_backup(held.store)
        if needed_by:
            with self.store.intake.naming:
                claim_again(held, needed_by)
                if held.claims.exists() and not held.manifest_path.exists():
                    suspect(held.store, result, "Its purge found no manifest, though other results need it.")
        return purge(held, self.store.intake, self.store.jobs, remember=bool(remember))

    def start_pinning(self, key: UUID, result: UUID, earlier: list[EarlierResult]) -> StoreJob:
        crawled = self._for_core(result)
        self.store.intake.pin(crawled, (each.result for each in earlier if each.originals))
        return self.store.jobs.start(key, result, partial(prepare_digests, crawled, earlier))

    def fetch_digests(self, result: UUID, offset: int) -> FileContent:
        crawled = self._writable(result)
        path = crawled.digests_for_crawl
        if not (crawled.pins_path.exists() and path.exists()):
            raise NotFound(f"The store has no digest file for the result {result}.")
        file = StoredFile(path.name, path.stat().st_size, sha256_of(path))
        if not 0 <= offset <= file.size:
            raise Invalid(f"The digest file has {file.size} bytes. Ask for an offset within them.")
        return FileContent(file, Attachment.of_file(path, offset, file.size - offset))

    def release_pins(self, result: UUID) -> None:
        crawled = self._for_core(result)
        release(crawled, self.store.intake)

    def start_indexing(self, key: UUID, result: UUID) -> StoreJob:
        held = self._kept(result).readable()
        # Every result is indexed, however it came.
        note_harvest_of(self.store.folder, result)
        return self.store.jobs.start(key, result, partial(tasks.index, held))

    def start_checking(self, key: UUID, result: UUID) -> StoreJob:
        return self.store.jobs.start(key, result, partial(tasks.check, self._kept(result)))

    def start_packaging(self, key: UUID, result: UUID, description: Attachment) -> StoreJob:
        held = self._kept(result).readable()
        work = partial(tasks.package, held, PackageDescription.read(description), self.store.intake.min_free)
        return self.store.jobs.start(key, result, work)

    def start_deposit(self, key: UUID, result: UUID, destination: str | None) -> StoreJob:
        held = self._kept(result).readable()
        # As a fault with its own code, which a failed job does not have.
        tasks.prepared_package(held)
        work = partial(tasks.deposit, held, self.store.archive, destination, self.store.intake.min_free)
        return self.store.jobs.start(key, result, work)

    def get_job(self, key: UUID) -> StoreJob:
        self._require_core()
        return self.store.jobs.get(key)


def _begun(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """A fault in the first block can still be put into words. A later one can only cut the answer short."""
    return chain(list(islice(blocks, 1)), blocks)


def _whole_file(holder: Result, name: str) -> StoredFile:
    file = holder.require_file(name)
    if not holder.can_read(file):
        raise ChecksumMismatch(
            f"The store's copy of {name} is missing or has changed in size. Restore it from a backup."
        )
    return file
