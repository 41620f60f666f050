import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any
from uuid import UUID

from digital_asset_store.batch.disk import Disk
from digital_asset_store.batch.installed import check_order, installed_jobs, is_named
from digital_asset_store.batch.ledger import NO_SPACE, File, Ledger
from digital_asset_store.batch.runs import Terms, ledger_of, stored_path
from digital_asset_store.batch.worker import unreadable
from digital_asset_store.calls import Call
from harvestry_common.errors import Busy, Conflict, Forbidden, HarvestryError, Invalid, NotFound, Unavailable
from harvestry_common.files import BLOCK, blocks_of, make_folder, minding_space, replacing
from harvestry_common.grants import make_batch_ticket
from wsdl.batch import (
    FAILURES_AT_A_TIME,
    RESULTS_AT_A_TIME,
    BatchContent,
    BatchFailure,
    BatchOrder,
    BatchProgress,
    BatchResult,
    BatchSize,
    BatchStage,
    InstalledJob,
)
from wsdl.mtom import Attachment

READ_AHEAD = 4 * 1024 * 1024


@contextmanager
def _blaming_the_file() -> Iterator[None]:
    """So that a worker reports it as failed, and does not wait for the store."""
    try:
        yield
    except OSError as error:
        raise NotFound(unreadable(error).message) from None
    except HarvestryError as error:
        raise NotFound(str(error)) from None


class BatchCalls(Call):
    def list_batch_jobs(self) -> list[InstalledJob]:
        self._require_core()
        return installed_jobs()

    def measure_batch(self, order: BatchOrder, results: list[UUID]) -> BatchSize:
        self._require_core()
        check_order(order)
        sizes = [file.size for file in self._files([BatchResult(each, "") for each in results], order)]
        return BatchSize(len(sizes), sum(sizes))

    def open_batch(self, run: UUID, order: BatchOrder) -> BatchProgress:
        ledger = self._ledger(run)
        if not ledger.path.exists():
            check_order(order)
            self._batch_disk.require_room()
            ledger.create(order)
        return ledger.progress()

    def add_to_batch(self, run: UUID, results: list[BatchResult]) -> None:
        ledger = self._ledger(run)
        if results and ledger.stage() is BatchStage.LISTING:
            self._batch_disk.require_room()
            ledger.add(self._files(results, ledger.order()), results[-1].result)

    def advance_batch(self, run: UUID, round: int) -> BatchProgress:
        self._require_core()
        if not 0 < round < 10**9:
            raise Invalid("Rounds count from 1.")
        ticket = make_batch_ticket(self.store.secret, run)
        return self.store.batches.advance(
            Terms(self.store.folder, run, self._batch_disk.floor, ticket), round
        )

    def stop_batch(self, run: UUID) -> BatchProgress:
        ledger = self._ledger(run)
        self.store.batches.stop(run)
        shutil.rmtree(ledger.scratch, ignore_errors=True)
        return ledger.progress()

    def remove_batch(self, run: UUID) -> None:
        ledger = self._ledger(run)
        self.store.batches.stop(run)
        ledger.path.unlink(missing_ok=True)
        shutil.rmtree(ledger.folder, ignore_errors=True)

    def list_batch_failures(self, run: UUID, offset: int) -> list[BatchFailure]:
        return self._ledger(run).failures(min(max(offset, 0), 10**12), FAILURES_AT_A_TIME)

    def fetch_batch_output(self, run: UUID, length: int | None) -> BatchContent:
        ledger = self._ledger(run)
        progress = ledger.progress()
        if progress.stage is not BatchStage.FINISHED:
            raise Conflict("This run has not finished, so it has no output yet.")
        size = progress.output_bytes
        if not ledger.output.exists() or ledger.output.stat().st_size != size:
            raise NotFound("The store has lost this run's output. Run the job again.")
        wanted = size if length is None else min(max(length, 0), size)
        return BatchContent(size, Attachment.of_file(ledger.output, 0, wanted))

    def fetch_batch_input(self, run: UUID, number: int, offset: int) -> BatchContent:
        file = self._pending(run, number)
        with _blaming_the_file():
            path = stored_path(self.store.folder, file)
            size = path.stat().st_size
        if not 0 <= offset <= size:
            raise Invalid(f"The file has {size} bytes. Ask for an offset within them.")

        def blocks() -> Iterator[bytes]:
            with self._transfer():
                rest = blocks_of(path, offset, size - offset)
                # A read that fails later only breaks the line. The worker then asks again from near there.
                with _blaming_the_file():
                    first = list(islice(rest, READ_AHEAD // BLOCK))
                yield b""
                yield from first
                yield from rest

        # Begun here, so that a refusal is a fault, and so that its place is freed even if nothing is sent.
        next(begun := blocks())
        return BatchContent(size, Attachment(begun, size - offset))

    def save_batch_part(self, run: UUID, number: int, content: Attachment) -> None:
        self._pending(run, number)
        path = self._ledger(run).part(number)
        with self._transfer(), minding_space(NO_SPACE):
            self._batch_disk.require_room()
            make_folder(path.parent)
            with replacing(path) as file:
                file.writelines(self._batch_disk.minding(content.blocks))

    @property
    def _batch_disk(self) -> Disk:
        # Twice the floor, so that a run stops while the store can still take harvests.
        return Disk(self.store.folder, 2 * self.store.intake.min_free)

    def _ledger(self, run: UUID) -> Ledger:
        self._require_core()
        return ledger_of(self.store.folder, run)

    def _pending(self, run: UUID, number: int) -> File:
        ledger = self._ledger(run)
        if not self.store.batches.is_running(run):
            raise Unavailable("This run is not running.")
        for file in ledger.pending(min(max(number - 1, 0), 10**12), 1):
            if file.number == number:
                return file
        raise NotFound(f"This run has no file {number} that is still to be done.")

    @contextmanager
    def _transfer(self) -> Iterator[None]:
        if not self.store.batches.transfers.acquire(blocking=False):
            raise Busy("The store is busy with other workers. Try again shortly.")
        try:
            yield
        finally:
            self.store.batches.transfers.release()

    def _files(self, results: list[BatchResult], order: BatchOrder) -> Iterable[File]:
        if len(results) > RESULTS_AT_A_TIME:
            raise Invalid(f"Give at most {RESULTS_AT_A_TIME} results at a time.")
        for each in results:
            try:
                result = self._for_core(each.result).readable()
                pruned_by = str(result.id) if result.manifest().parent and order.as_repaired else ""
                holders = result.lineage() if pruned_by else [result]
                stored = [(it, file) for it in holders for file in it.sealed_with().files.values()]
            except (HarvestryError, OSError):
                # It becomes a failure, where leaving it out would make the output seem complete.
                yield File(str(each.result), "all its files", each.label, 0)
                continue
            for holder, file in stored:
                if file.name.startswith("warcs/") and is_named(file.name.removeprefix("warcs/"), order.names):
                    yield File(str(holder.id), file.name, each.label, file.size, file.sha256, pruned_by)


@dataclass(frozen=True)
class WorkerCalls:
    """All that the ticket of a run allows."""

    _calls: BatchCalls
    _run: UUID

    def __getattr__(self, operation: str) -> Any:
        def call(*arguments: Any) -> Any:
            if operation not in ("fetch_batch_input", "save_batch_part") or arguments[0] != self._run:
                raise Forbidden("A worker's ticket only fetches its run's files, and saves their rows.")
            return getattr(self._calls, operation)(*arguments)

        return call
