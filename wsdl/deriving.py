"""The part of `asset_store` that makes a derived result: its parent less some URLs, and with more files."""

from dataclasses import dataclass, field
from typing import Protocol
from uuid import UUID

from wsdl.exploring import Selection
from wsdl.mtom import Attachment


def import_name(result: UUID, number: int) -> str:
    return f"warcs/import-{result}-{number:05}.warc.gz"


@dataclass(frozen=True, kw_only=True)
class ImportedFile:
    number: int
    """Tells it from the result's other imports."""
    url: str
    media_type: str
    dated: str
    """ISO 8601, with an offset."""
    description: str = ""
    """For the warcinfo: who brought it, when, and under what name."""


@dataclass(frozen=True, kw_only=True)
class Derivation:
    parent: UUID
    prunes: list[Selection] = field(default_factory=list)
    replaces: list[str] = field(default_factory=list)
    """Each of these URLs is pruned if the files added hold it with a status of 2xx."""
    fetched: UUID | None = None
    """A sealed result whose files are added. It is purged once they are."""


@dataclass(frozen=True)
class Addition:
    """The captures of one host and type in a derived result's own files."""

    host: str
    media_type: str
    captures: int
    bytes: int


class Deriving(Protocol):
    def import_file(self, result: UUID, file: ImportedFile, content: Attachment) -> None:
        """Store a file as the capture of a URL, in a result that is still to be derived."""

    def derive_result(self, result: UUID, derivation: Derivation) -> None:
        """Seal a result as a repair of its parent, which stays as it is. Index it next."""

    def list_additions(self, result: UUID) -> list[Addition]:
        """What a derived result has captured itself, for totals that count nothing twice."""
