"""What an outside archive may ask of the store, and the jobs that get a package ready for it."""

import time
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NoReturn, Self
from uuid import UUID, uuid5

from digital_asset_store.archives.bags import range_of
from digital_asset_store.archives.ledger import Label, Ledger, grant_with, opened
from digital_asset_store.archives.listings import ListedFile, Listing
from digital_asset_store.archives.outgoing import drop_outgoing, keep_outgoing, outgoing_file
from digital_asset_store.archives.pull import PullingArchive
from digital_asset_store.calls import Premises
from digital_asset_store.failover.paths import CheckedPath
from digital_asset_store.jobs import error_of
from digital_asset_store.packaging import assembled
from digital_asset_store.results import Result
from digital_asset_store.tasks import prepared_package
from harvestry_common.errors import (
    Busy,
    ChecksumMismatch,
    Forbidden,
    Invalid,
    NotAuthenticated,
    NotFound,
)
from wsdl.asset_store import JobStatus, StoreJob
from wsdl.digital_archive import BagContent, BagFile
from wsdl.pulling import (
    BAG_FILES_PER_PAGE,
    IDENTIFIER_LENGTH,
    PACKAGES_PER_PAGE,
    ArchiveGrant,
    OfferedPackage,
)

PATIENCE_SECONDS = 15


def offer(result: Result, agency: int, min_free: int = 0) -> StoreJob:
    record = prepared_package(result)
    if (listing := Listing.read(result)) is None:
        with assembled(result, record, min_free) as made:
            listing = Listing.of(made, result)
    about = record.description
    drop_outgoing(result)
    with opened(result.store, writing=True) as ledger:
        ledger.offer(result.id, Label(agency, about.target_name, about.agency, about.ark), listing)
    return StoreJob(JobStatus.DONE, "Outside archives with a grant can pull the package.")


def lay_out(result: Result, *, is_the_deposit: bool, min_free: int = 0) -> StoreJob:
    """An upgrade may have changed the bytes. The package is then listed anew, and never served as the old."""
    with assembled(result, prepared_package(result), min_free) as made:
        listing = Listing.of(made, result)
        drop_outgoing(result)
        with opened(result.store, writing=True) as ledger:
            if label := ledger.label(result.id):
                ledger.offer(result.id, label, listing)
                if is_the_deposit and not ledger.receipts(result.id):
                    listing.write(result)
        keep_outgoing(result, {it.path: it.source for it in made.files if not listing.files[it.path].source})
    return StoreJob(JobStatus.DONE)


class PullingCaller:
    """Serves one grant. It has none of the store's other operations, so a new one is never open to it."""

    def __init__(self, store: Premises, grant: ArchiveGrant) -> None:
        self._store, self._grant = store, grant

    @classmethod
    def admit(cls, store: Premises, secret: str) -> Self:
        if (grant := grant_with(store.folder, secret)) is None:
            raise NotAuthenticated("The store knows no grant with this secret. Ask the library for one.")
        if grant.revoked:
            raise NotAuthenticated("This grant has been revoked. Ask the library for a new one.")
        return cls(store, grant)

    def __getattr__(self, operation: str) -> NoReturn:
        raise Forbidden("An outside archive only lists and fetches packages, and gives its receipts.")

    def list_packages(self, since: str | None, after: int | None) -> list[OfferedPackage]:
        position, found = max(_position_before(since), after or 0), list[OfferedPackage]()
        while len(found) < PACKAGES_PER_PAGE:
            with opened(self._store.folder) as ledger:
                page = ledger.offers(self._grant, after=position, most=PACKAGES_PER_PAGE - len(found))
            if not page:
                break
            position = page[-1].position
            # A purge has to work on a full disk, so it leaves the ledger alone.
            gone = [each.package for each in page if Result(self._store.folder, each.package).purged]
            found += [each for each in page if each.package not in gone]
            if gone:
                with opened(self._store.folder, writing=True) as ledger:
                    for package in gone:
                        ledger.drop(package)
        return found

    def list_package_files(self, package: UUID, after: str | None) -> list[BagFile]:
        with opened(self._store.folder) as ledger:
            self._offered(ledger, package)
            files = ledger.files(package, after or "", BAG_FILES_PER_PAGE + 1)
        listed = [BagFile(path, file.size, file.sha256) for path, file in files.items() if path != after]
        return listed[:BAG_FILES_PER_PAGE]

    def fetch_package_file(self, package: UUID, path: str, offset: int, length: int | None) -> BagContent:
        result = Result(self._store.folder, package)
        file, source = self._find(result, path)
        if source is None and not file.source:
            self._lay_out(result)
            file, source = self._find(result, path)
        if source is None:
            raise ChecksumMismatch(f"The store's copy of {path} is damaged. Tell the store's operators.")
        return BagContent(BagFile(path, file.size, file.sha256), range_of(source, file.size, offset, length))

    def give_receipt(self, package: UUID, manifest_sha256: str, identifier: str) -> None:
        identifier = identifier.strip()
        if not (0 < len(identifier) <= IDENTIFIER_LENGTH and identifier.isprintable()):
            raise Invalid(
                f"Give the archive's identifier as one line of up to {IDENTIFIER_LENGTH} characters."
            )
        with opened(self._store.folder, writing=True) as ledger:
            offered = self._offered(ledger, package)
            if manifest_sha256.lower() != offered.manifest_sha256:
                raise ChecksumMismatch(
                    "That is not the SHA-256 of the package's manifest-sha256.txt. List its files again, "
                    "and fetch those that differ."
                )
            ledger.add_receipt(offered, self._grant, identifier)
        drop_outgoing(Result(self._store.folder, package))

    def _offered(self, ledger: Ledger, package: UUID) -> OfferedPackage:
        if not (offers := ledger.offers(self._grant, only=package)):
            raise NotFound(f"No package {package} is on offer under this grant.")
        Result(self._store.folder, package).require_kept()
        return offers[0]

    def _find(self, result: Result, path: str) -> tuple[ListedFile, Path | None]:
        with opened(self._store.folder) as ledger:
            self._offered(ledger, result.id)
            if (file := ledger.files(result.id, path, 1).get(path)) is None:
                raise NotFound(f"The package {result.id} has no file {path[:250]}.")
        stored = CheckedPath(result.store / file.source)
        source = stored if file.source else outgoing_file(result, path)
        return file, source if source and source.is_file() and source.stat().st_size == file.size else None

    def _lay_out(self, result: Result) -> None:
        store, key = self._store, uuid5(result.id, "lay out")
        is_the_deposit = isinstance(store.archive, PullingArchive)
        work = partial(lay_out, result, is_the_deposit=is_the_deposit, min_free=store.intake.min_free)
        try:
            job = store.jobs.get(key)
        except NotFound:
            job = None
        # One that is done has left no such file, so its answer is from an earlier time.
        if job is None or job.status is JobStatus.DONE:
            store.jobs.forget(key)
            job = store.jobs.start(key, result.id, work, in_background=True)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while job.status is JobStatus.RUNNING:
            if time.monotonic() > deadline:
                raise Busy("The store is laying the package out. Try again shortly.")
            time.sleep(0.05)
            try:
                job = store.jobs.get(key)
            except NotFound:
                raise Busy("The store is laying the package out. Try again shortly.") from None
        if job.status is not JobStatus.DONE:
            store.jobs.forget(key)
            raise error_of(job)


def _position_before(since: str | None) -> int:
    if not since:
        return 0
    try:
        moment = datetime.fromisoformat(since.strip())
        return int((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()) * 10**6 - 1
    except (ValueError, OverflowError):
        raise Invalid(f"{since[:80]!r} is not a time. Write one like 2024-05-01T12:00:00Z.") from None
