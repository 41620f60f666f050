"""The work behind each of the store's jobs."""

from collections.abc import Iterator
from itertools import islice

from digital_asset_store.archives import Archive
from digital_asset_store.catalogue import build_catalogue
from digital_asset_store.packaging import open_package, prepare_package
from digital_asset_store.results import Result
from harvestry_common import wording
from harvestry_common.files import sha256_of
from harvestry_common.warc.validation import faults_in
from wsdl.asset_store import JobStatus, StoredFile, StoreJob
from wsdl.packages import PackageDescription

FAULTS_NAMED = 10


def index(result: Result) -> StoreJob:
    files = result.manifest().files
    warcs = [result.path(name) for name in files if name.startswith("warcs/")]
    names = {warc.name: f"indexes/{warc.name}.cdxj" for warc in warcs}
    indexes = {warc: result.path(name) for warc, name in names.items() if name in files}
    totals = build_catalogue(result.catalogue, warcs, indexes)
    message = (
        f"{wording.counted(totals.captures, 'capture')}, with {wording.counted(totals.pages, 'page')}, "
        f"from {wording.counted(totals.hosts, 'host')}."
    )
    return StoreJob(JobStatus.DONE, message, captures=totals.captures)


def check(result: Result) -> StoreJob:
    files = result.manifest().files.values()
    faults = (fault for file in files for fault in _faults_of(result, file))
    named = list(islice(faults, FAULTS_NAMED))
    count = len(named) + sum(1 for _ in faults)
    if count:
        message = f"{wording.counted(count, 'fault')}. {' '.join(named)}"
    else:
        message = f"{wording.counted(len(files), 'file')} read again: checksums and WARC records are sound."
    return StoreJob(JobStatus.DONE, message, faults=count)


def _faults_of(result: Result, file: StoredFile) -> Iterator[str]:
    path = result.path(file.name)
    if not path.exists():
        yield f"{file.name} is missing."
    elif sha256_of(path) != file.sha256:
        yield f"{file.name} has changed since it was stored."
    elif file.name.startswith("warcs/"):
        for fault in faults_in(path):
            yield f"{file.name} at offset {fault.offset}: {fault.message.rstrip('.')}."


def package(result: Result, description: PackageDescription) -> StoreJob:
    prepared = prepare_package(result, description)
    size = wording.size(sum(file.size for file in prepared.files))
    return StoreJob(JobStatus.DONE, f"A BagIt bag with METS: {len(prepared.files)} files, {size}.")


def deposit(result: Result, archive: Archive, destination: str | None) -> StoreJob:
    receipt = archive.deposit(open_package(result), destination)
    return StoreJob(JobStatus.DONE, f"The archive holds it as {receipt}.", receipt=receipt)
