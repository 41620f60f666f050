"""Served by the store. The core logs in as `core` with the store's secret, an agent as `ticket`."""

from dataclasses import dataclass, field
from enum import StrEnum
from http import HTTPStatus
from typing import Protocol
from uuid import UUID

from harvestry_common.errors import NotFound
from harvestry_common.log_search import LogPage, LogQuery
from wsdl.access import Enforcing
from wsdl.accessions import Accessions
from wsdl.auditing import Auditing
from wsdl.backing_up import BackingUp
from wsdl.batch import Batching
from wsdl.comparing import Comparing
from wsdl.contract import Contract
from wsdl.copies import Copying
from wsdl.deriving import Deriving
from wsdl.erasing import Erasing
from wsdl.exploring import Exploring
from wsdl.exporting import Exporting
from wsdl.inspecting import Inspecting
from wsdl.mtom import Attachment
from wsdl.pulling import Granting, Pulls
from wsdl.rendering import Screenshots
from wsdl.replicating import Replicating
from wsdl.searching import Searching
from wsdl.status import Reporting
from wsdl.store_jobs import JobStatus as JobStatus
from wsdl.store_jobs import StoreJob as StoreJob
from wsdl.volumes import Volumes

FILES_PER_PAGE = 1000
TALLIES_PER_PAGE = 1000
DEPENDANTS_NAMED = 20


def originals_name(result: UUID) -> str:
    return f"originals-{result}.warc.gz"


class Purged(NotFound):
    code = "purged"
    status = HTTPStatus.GONE


class NoPackage(NotFound):
    """Call `start_packaging`, and then ask for the deposit again."""

    code = "no_package"


@dataclass(frozen=True)
class StoredFile:
    name: str
    """A folder (warcs, indexes, logs or reports), a slash, and letters, digits, dots, dashes or _."""
    size: int
    sha256: str


@dataclass(frozen=True)
class Holding:
    """How much of a file the store has."""

    stored: bool
    offset: int


@dataclass(frozen=True, kw_only=True)
class ResultSummary:
    result: UUID
    sealed: bool
    partial: bool
    files: int
    bytes: int
    purged: bool = False
    depends_on: list[UUID] = field(default_factory=list)
    """The results that hold the originals of its revisits."""
    unresolved: int = 0
    """Its revisits that lead to none of the results that it had pinned."""
    manifest_sha256: str = field(default="", compare=False)
    """The caller keeps it, as the word against which every copy of the manifest is audited."""


@dataclass(frozen=True, kw_only=True)
class EarlierResult:
    """A result, and what a crawl may be told of it."""

    result: UUID
    originals: bool
    """Its payloads may be referred to, so it is pinned."""
    captures: bool = False
    """For a feed harvest: when it captured each URL, and what it still owed."""
    dates: bool = False
    """The pages and sitemaps that it took need not be taken again until they are listed with a later date."""


@dataclass(frozen=True)
class Dependant:
    result: UUID
    pinned: bool
    """It has only a pin, as its files may still arrive."""


class TalliedBy(StrEnum):
    HOST = "host"
    MEDIA_TYPE = "media_type"


@dataclass(frozen=True)
class ResultTally:
    by: TalliedBy
    name: str
    captures: int
    bytes: int
    """What the captures' records take up in the store."""


@dataclass(frozen=True)
class FileContent:
    file: StoredFile
    content: Attachment


@dataclass(frozen=True)
class Originals:
    size: int
    content: Attachment


@dataclass(frozen=True, kw_only=True)
class Restoration:
    package: UUID
    identifier: str
    manifest_sha256: str
    folder: str | None = None
    """The bag or its parent, on the store's machine, to be read in place of the archive."""
    erasures: list[UUID] = field(default_factory=list)
    """To carry out on what is fetched. The call faults with not_found until each is noted."""


class AssetStore(
    Accessions,
    Batching,
    Auditing,
    BackingUp,
    Comparing,
    Copying,
    Deriving,
    Enforcing,
    Erasing,
    Exploring,
    Exporting,
    Granting,
    Inspecting,
    Pulls,
    Replicating,
    Reporting,
    Screenshots,
    Searching,
    Volumes,
    Protocol,
):
    def offer_file(self, result: UUID, file: StoredFile) -> Holding:
        """Ask before sending: is the file stored, is there room, and at which offset should it resume?"""

    def save_file(self, result: UUID, file: StoredFile, offset: int, content: Attachment) -> Holding:
        """Send a file from an offset. It is stored once its size and SHA-256 match and it is synced."""

    def seal_result(self, result: UUID, files: list[StoredFile]) -> ResultSummary:
        """Close a result for good, once every listed file is stored."""

    def seal_partial_result(self, result: UUID) -> ResultSummary:
        """Close an abandoned result with what has arrived. Files that come later form a further result."""

    def describe_result(self, result: UUID) -> ResultSummary:
        """A result of which nothing has arrived is unsealed and has no files."""

    def free_space(self) -> int:
        """The bytes that the store can still take, its reserve aside."""

    def list_files(self, result: UUID, after: str | None) -> list[StoredFile]:
        """Up to 1,000 files in order of name, after the given name."""

    def fetch_file(self, result: UUID, name: str, offset: int, length: int | None) -> FileContent:
        """A file, or a range of it. A negative offset counts from the end."""

    def search_log(self, result: UUID, query: LogQuery) -> LogPage:
        """The newest lines that match, of logs/crawl.log or logs/left-out.log."""

    def fetch_originals(self, result: UUID) -> Originals:
        """One WARC file of the records in other results to which this one's revisits refer."""

    def list_tallies(self, result: UUID, offset: int) -> list[ResultTally]:
        """Up to 1,000 of an indexed result's totals by host and by media type, from this position on."""

    def purge_result(
        self, result: UUID, remember: bool | None = None, needed_by: list[UUID] | None = None
    ) -> list[Dependant]:
        """Remove a result and its further results. Its WARC files stay for any dependants returned."""

    def start_pinning(self, key: UUID, result: UUID, earlier: list[EarlierResult]) -> StoreJob:
        """Before a crawl: pin the earlier results, newest first, and make one file of their digests."""

    def fetch_digests(self, result: UUID, offset: int) -> FileContent:
        """The file that start_pinning made, from an offset. The result's ticket may ask for it."""

    def release_pins(self, result: UUID) -> None:
        """No more of the result's files can arrive. Sealing it in full has the same effect."""

    def start_indexing(self, key: UUID, result: UUID) -> StoreJob:
        """Build the catalogue that replay uses. As with every job, a known key starts nothing new."""

    def start_checking(self, key: UUID, result: UUID) -> StoreJob:
        """Read every file again, and check checksums, WARC structure and digests."""

    def start_inspecting(self, key: UUID, result: UUID) -> StoreJob:
        """Read an indexed result's pages, for list_pages, list_gaps and survey_result."""

    def start_packaging(self, key: UUID, result: UUID, description: Attachment) -> StoreJob:
        """Prepare the submission package, a BagIt bag with METS, from the core's description in JSON."""

    def start_deposit(self, key: UUID, result: UUID, destination: str | None) -> StoreJob:
        """Hand the package to the archive. Repeating it makes no second copy. Faults with no_package."""

    def ask_for_receipt(self, result: UUID, recall: bool | None = None) -> StoreJob:
        """After a deposit that was done without a receipt. On not_found, start the deposit again."""

    def start_restoring(self, key: UUID, result: UUID, restoration: Restoration) -> StoreJob:
        """Fetch a package back from the archive, check it, and seal and index it as this new result."""

    def start_offering(self, key: UUID, result: UUID, agency: int) -> StoreJob:
        """List the package for the outside archives that have a grant. Faults with no_package."""

    def get_job(self, key: UUID) -> StoreJob:
        """On not_found, the store has restarted: start the job again."""


ASSET_STORE = Contract[AssetStore]("asset_store", AssetStore, "the store")
