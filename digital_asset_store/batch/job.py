"""What a batch job is, and what it is given. docs/interfaces/plug-ins.md explains how to write one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import ClassVar, Protocol, TypeVar

from digital_asset_store.batch.disk import Disk
from digital_asset_store.replay.encodings import decoded
from harvestry_common.errors import TooLarge
from harvestry_common.warc.http import media_type, payload_of, read_http_head
from harvestry_common.warc.reader import Fault, Scanned, scan
from harvestry_common.warc.records import Record
from wsdl.batch import Parameter

__all__ = ["BatchJob", "Capture", "Lines", "Parameter", "Row", "Source", "Table"]

T = TypeVar("T")

Row = Sequence[str | int]


@dataclass(frozen=True)
class Table:
    """The output is CSV. Rows that differ only in their last `summed` columns become one, with the sums."""

    columns: Sequence[str]
    summed: int = 0


@dataclass(frozen=True)
class Lines:
    """The output is text, and each row has one cell: a line without its ending."""

    suffix: str = "txt"


class Capture:
    """A response, resource or revisit record. It is of use only until the function given it returns."""

    def __init__(self, record: Record) -> None:
        self._block, self._head = record.block, read_http_head(record)
        self.kind = record.type
        self.url = record.url
        self.timestamp = record.timestamp or ""
        self.status = self._head.status if self._head else None
        self.content_type = self.header("content-type") if self._head else record.field("content-type")
        if self.kind == "revisit" and not self._head:
            self.content_type = ""
        self.media_type = media_type(self.content_type).lower()

    def header(self, name: str) -> str:
        return self._head.get(name.lower()) if self._head else ""

    def payload(self) -> Iterator[bytes]:
        """Once, in pieces, without chunking or content encoding. A revisit has none."""
        raw = payload_of(self._head, self._block)
        with suppress(TooLarge):
            yield from decoded(raw, self.header("content-encoding")) or raw


@dataclass
class Source:
    """One WARC or ARC file."""

    path: Path
    name: str
    label: str
    """Where it belongs: a harvest and result, or the folder of a loose file."""
    sha256: str
    """As recorded when it was stored. Empty for a loose file."""
    _scratch: Disk
    pruned: frozenset[str] = frozenset()
    """The URLs whose captures must stay out of the rows. `scan` passes over them."""
    first_fault: tuple[int | None, str] | None = field(default=None, init=False)
    faults: int = field(default=0, init=False)

    def scan(self, examine: Callable[[Capture], T | None]) -> Iterator[Scanned[T]]:
        """What `examine` finds in each whole capture, if anything. Damage is reported and passed over."""
        for item in scan(self.path, partial(self._examined, examine), requests=False):
            if isinstance(item, Fault):
                self.report(item.offset, item.message)
            elif item.finding is not None:
                yield Scanned(item.offset, item.length, item.finding, item.unclosed)

    def report(self, offset: int | None, message: str) -> None:
        """The file counts as failed, and yet its rows are kept."""
        self.first_fault = self.first_fault or (offset, message)
        self.faults += 1

    def spool(self, pieces: Iterable[bytes]) -> Path:
        """For a library that wants a file. The next call replaces it."""
        path = self._scratch.folder / "spool"
        # Truncating it instead would make some file systems sync it.
        path.unlink(missing_ok=True)
        with path.open("wb") as file:
            file.writelines(self._scratch.minding(pieces))
        return path

    def _examined(self, examine: Callable[[Capture], T], record: Record) -> T | None:
        is_capture = record.type in ("response", "resource", "revisit")
        return examine(Capture(record)) if is_capture and record.url not in self.pruned else None


class BatchJob(Protocol):
    title: ClassVar[str]
    description: ClassVar[str]
    parameters: ClassVar[Sequence[Parameter]]
    output: ClassVar[Table | Lines]

    def __init__(self, values: Mapping[str, str]) -> None:
        """There is a value for each parameter. Raise Invalid, with its name as `field`, to refuse one."""

    def rows(self, source: Source) -> Iterable[Row]:
        """In any order: the output is sorted. They must depend on the file and the values alone."""
