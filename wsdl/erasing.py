"""Legal erasure: finding captures, and removing them from sealed results. A part of `asset_store`."""

from dataclasses import dataclass, field
from typing import Protocol, TypeVar
from uuid import UUID

from pydantic import TypeAdapter, ValidationError

from harvestry_common.errors import Invalid
from wsdl.mtom import Attachment, whole
from wsdl.store_jobs import StoreJob

MOST_CAPTURES = 100_000
"""In one erasure."""
RESULTS_AT_A_TIME = 200

_MOST_BYTES = 256 * 2**20

T = TypeVar("T")


@dataclass(frozen=True)
class Sought:
    places: list[str]
    """As `harvestry_common.places` spells them."""
    first: str
    last: str
    """Timestamps of 14 digits. Both are included."""


@dataclass(frozen=True)
class Held:
    result: UUID
    url: str
    timestamp: str
    is_sought: bool


@dataclass(frozen=True)
class FoundCapture:
    capture: Held
    original: Held | None
    """Of a revisit. It is one that is sought only if every original within its reach is."""


@dataclass
class Survey:
    searched: int = 0
    """How many of the results, from the first on."""
    found: list[FoundCapture] = field(default_factory=list)
    unread: dict[UUID, str] = field(default_factory=dict)
    """Those that could not be searched, and why."""


SURVEY = TypeAdapter(Survey)
CAPTURES = TypeAdapter(list[tuple[str, str]])
ERASED = TypeAdapter(tuple[list[UUID], list[tuple[str, str]]])


def attached(kind: TypeAdapter[T], value: T) -> Attachment:
    return Attachment.of_bytes(kind.dump_json(value))


def detached(kind: TypeAdapter[T], attachment: Attachment) -> T:
    content = whole(attachment, _MOST_BYTES, "The list is too long for one erasure. Divide it.")
    try:
        return kind.validate_json(content)
    except ValidationError:
        raise Invalid("The attachment is not the JSON that this operation describes.") from None


class Erasing(Protocol):
    def find_captures(self, sought: Sought, results: list[UUID]) -> Attachment:
        """Search up to 200 results, for a few seconds. The JSON says how many were searched, and lists the
        captures sought, pruned ones too, with the revisits that have no other original."""

    def note_erasure(self, erasure: UUID, captures: Attachment) -> None:
        """The approved list, as JSON pairs of a URL and a timestamp. The store keeps only their digests."""

    def start_erasing(self, key: UUID, erasure: UUID, result: UUID, manifest_sha256: str) -> StoreJob:
        """Remove the noted captures from a result that has this manifest. The job gives the new one's
        SHA-256. Faults with not_found until the erasure is noted."""

    def start_clearing(self, key: UUID, erasure: UUID, erased: Attachment) -> StoreJob:
        """Make again all that is derived from them. The JSON is a pair: the results, and the captures."""
