"""A job's folder: everything that the agent must remember about it across a restart."""

import time
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from uuid import UUID

from pydantic import TypeAdapter, ValidationError

from harvest_agent.harvester import Directions, Outcome, Progress
from harvest_agent.reserve import PIECE_BYTES, Reserve
from harvestry_common import restrictions_file
from harvestry_common.errors import Malformed
from harvestry_common.files import make_folder, read_versioned, write_durably, write_versioned
from harvestry_common.leavings import is_older
from harvestry_common.restrictions import Restrictions
from wsdl.asset_store import StoredFile
from wsdl.jobs import AmendedSettings, Destination, Digests, JobEnding, JobPlan, Wanted

FORMAT = 1

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class JobRecord:
    attempt: UUID
    plan: JobPlan
    destination: Destination
    sequence: int
    wanted: Wanted
    excluded_since: list[str] = field(default_factory=list)
    amended: AmendedSettings | None = None
    logins_renewed: int = 0
    """The number of the logins that the plan has now."""
    login_lapse: str = ""
    """Why the crawl waits for the next order."""
    digests: Digests = Digests.NONE
    digests_trouble: str = ""
    ending: JobEnding | None = None
    explanation: str = ""
    totals: Progress | None = None
    """The final figures, once the crawl has ended."""
    delivered: list[StoredFile] = field(default_factory=list)
    sealed: UUID | None = None
    acknowledged: bool = False
    """The core has the completion. The record stays a while, so that a late order starts no second crawl."""


_ADAPTERS: dict[Any, TypeAdapter[Any]] = {
    kind: TypeAdapter(kind) for kind in (Directions, JobRecord, Outcome, Progress)
}


@dataclass(frozen=True)
class JobFolder:
    path: Path
    reserve: Reserve

    @property
    def out(self) -> Path:
        """The harvester's."""
        return self.path / "out"

    @property
    def record_path(self) -> Path:
        return self.path / "job.json"

    @property
    def digest_file(self) -> Path:
        return self.out / ".earlier.sqlite"

    @property
    def crash_note(self) -> Path:
        return self.path / "crash.txt"

    def read_record(self) -> JobRecord:
        return _read(self.record_path, JobRecord)

    def write_record(self, record: JobRecord) -> None:
        make_folder(self.path)
        if self.record_path.exists():
            self.reserve.spend_on(partial(_write, self.record_path, record))
        else:
            # The reserve is for ending jobs, not for beginning them.
            _write(self.record_path, record)

    def is_spent(self, seconds: float) -> bool:
        """The store and the core have had all of it for this long, or it never held anything."""
        if self.record_path.exists():
            return is_older(self.record_path, seconds) and self.read_record().acknowledged
        return is_older(self.path, seconds) and not self.out.exists()

    def set_record_aside(self) -> Path:
        return self.record_path.rename(self.path / f"job.damaged-{time.time_ns()}.json")

    def read_outcome(self) -> Outcome | None:
        """A damaged one counts as none: the harvester gives the same outcome again."""
        try:
            return _read(self.path / "outcome.json", Outcome)
        except (FileNotFoundError, Malformed):
            return None

    def write_outcome(self, outcome: Outcome) -> None:
        self.reserve.spend_on(partial(_write, self.path / "outcome.json", outcome))

    @property
    def directions_path(self) -> Path:
        return self.path / "directions.json"

    @property
    def _restrictions_path(self) -> Path:
        """Apart from the other directions, as the lists may be large and change seldom."""
        return self.out / ".restrictions.json"

    def read_directions(self, earlier: Directions | None = None) -> Directions:
        directions = _read(self.directions_path, Directions)
        if earlier and earlier.restrictions.version == directions.restrictions.version:
            return replace(directions, restrictions=earlier.restrictions)
        return replace(directions, restrictions=restrictions_file.read(self._restrictions_path))

    def write_directions(self, directions: Directions, earlier: Directions | None = None) -> None:
        lists = directions.restrictions
        if not earlier or earlier.restrictions.version != lists.version:
            make_folder(self.out)
            content = restrictions_file.encode(lists)
            write = partial(write_durably, self._restrictions_path, content)
            # Long lists would use up the reserve, which stopping and delivering need.
            if len(content) > PIECE_BYTES:
                write()
            else:
                self.reserve.spend_on(write)
        brief = replace(directions, restrictions=Restrictions(version=lists.version))
        self.reserve.spend_on(partial(_write, self.directions_path, brief))

    def read_progress(self) -> Progress:
        try:
            progress: Progress = _ADAPTERS[Progress].validate_json((self.path / "progress.json").read_bytes())
        except (OSError, ValueError):
            return Progress()
        return progress

    def write_progress(self, progress: Progress) -> None:
        """Only for show, so not synced."""
        draft = self.path / "progress.tmp"
        draft.write_bytes(_ADAPTERS[Progress].dump_json(progress))
        draft.replace(self.path / "progress.json")


def _read(path: Path, kind: type[T]) -> T:
    try:
        value: T = _ADAPTERS[kind].validate_python(read_versioned(path, FORMAT))
    except ValidationError as errors:
        raise Malformed(f"{path} is damaged ({errors.errors()[0]['msg']}).") from None
    return value


def _write(path: Path, value: Directions | JobRecord | Outcome) -> None:
    # The record holds a ticket.
    write_versioned(path, FORMAT, _ADAPTERS[type(value)].dump_python(value, mode="json"), mode=0o600)
