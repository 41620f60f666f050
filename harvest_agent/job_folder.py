"""A job's folder: everything that the agent must remember about it across a restart."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar
from uuid import UUID

from pydantic import TypeAdapter

from harvest_agent.harvester import Outcome, Progress
from harvestry_common.files import make_folder, read_versioned, write_versioned
from wsdl.asset_store import StoredFile
from wsdl.jobs import Destination, JobEnding, JobPlan, Wanted

FORMAT = 1

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class JobRecord:
    attempt: UUID
    plan: JobPlan
    destination: Destination
    sequence: int
    wanted: Wanted
    ending: JobEnding | None = None
    explanation: str = ""
    totals: Progress | None = None
    """The final figures, once the crawl has ended."""
    delivered: list[StoredFile] = field(default_factory=list)
    sealed: UUID | None = None
    acknowledged: bool = False
    """The core has the completion. The record stays a while, so that a late order starts no second crawl."""


_ADAPTERS: dict[Any, TypeAdapter[Any]] = {kind: TypeAdapter(kind) for kind in (JobRecord, Outcome, Progress)}


@dataclass(frozen=True)
class JobFolder:
    path: Path

    @property
    def out(self) -> Path:
        """The harvester's."""
        return self.path / "out"

    @property
    def record_path(self) -> Path:
        return self.path / "job.json"

    @property
    def crash_note(self) -> Path:
        return self.path / "crash.txt"

    def read_record(self) -> JobRecord:
        return _read(self.record_path, JobRecord)

    def write_record(self, record: JobRecord) -> None:
        make_folder(self.path)
        _write(self.record_path, record)

    def read_outcome(self) -> Outcome | None:
        path = self.path / "outcome.json"
        return _read(path, Outcome) if path.exists() else None

    def write_outcome(self, outcome: Outcome) -> None:
        _write(self.path / "outcome.json", outcome)

    def read_progress(self) -> Progress:
        try:
            progress: Progress = _ADAPTERS[Progress].validate_json((self.path / "progress.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return Progress()
        return progress

    def write_progress(self, progress: Progress) -> None:
        """Only for show, so not synced."""
        draft = self.path / "progress.tmp"
        draft.write_bytes(_ADAPTERS[Progress].dump_json(progress))
        draft.replace(self.path / "progress.json")


def _read(path: Path, kind: type[T]) -> T:
    value: T = _ADAPTERS[kind].validate_python(read_versioned(path, FORMAT))
    return value


def _write(path: Path, value: JobRecord | Outcome) -> None:
    # The record holds a ticket.
    write_versioned(path, FORMAT, _ADAPTERS[type(value)].dump_python(value, mode="json"), mode=0o600)
