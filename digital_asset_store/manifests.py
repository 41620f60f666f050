"""A manifest as it is stored. It has a checksum of its own, since most damage leaves JSON readable."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from uuid import UUID

from pydantic import TypeAdapter

from harvestry_common.errors import Invalid, Malformed
from harvestry_common.files import check_format
from wsdl.asset_store import StoredFile
from wsdl.exploring import Selection

FORMAT = 1
FILE_NAME = re.compile(r"(warcs|indexes|logs|reports)/[A-Za-z0-9][A-Za-z0-9._-]{0,199}")
PRUNES = TypeAdapter(list[Selection])


@dataclass(frozen=True)
class Manifest:
    sealed_at: str
    partial: bool
    files: dict[str, StoredFile]
    depends_on: list[UUID]
    unresolved: int
    ancestors: list[UUID] = field(default_factory=list)
    """Of a derived result, oldest first. Its `depends_on` includes theirs."""
    prunes: list[Selection] = field(default_factory=list)
    """What it lacks of its parent."""

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        """From what `read_manifest` gives."""
        return cls(
            stored["sealed_at"],
            stored["partial"],
            stored["files"],
            [UUID(each) for each in stored.get("depends_on", ())],
            stored.get("unresolved", 0),
            [UUID(each) for each in stored.get("ancestors", ())],
            PRUNES.validate_python(stored.get("prunes", ())),
        )

    @property
    def parent(self) -> UUID | None:
        return self.ancestors[-1] if self.ancestors else None

    @property
    def needs(self) -> list[UUID]:
        return [*self.ancestors, *self.depends_on]


def check_name(name: str) -> None:
    if not FILE_NAME.fullmatch(name):
        raise Invalid(
            f"{name[:250]!r} cannot name a file. Use warcs/, indexes/, logs/ or reports/, then up to 200 "
            "letters, digits, dots, dashes or underscores."
        )


def index_name(warc: str) -> str:
    return f"indexes/{warc.removeprefix('warcs/')}.cdxj"


def note_path(folder: Path, name: str) -> Path:
    """With an ending of its own, or whoever looks for WARC files would find it too."""
    return folder / "checksums" / f"{name}.sum"


def block_sums_path(folder: Path, name: str) -> Path:
    return folder / "block-sums" / f"{name}.sums"


def noted(folder: Path, name: str) -> StoredFile | None:
    """A file of the result in this folder, as it was when it arrived."""
    try:
        size, sha256 = note_path(folder, name).read_text().split()
        return StoredFile(name, int(size), sha256)
    except (FileNotFoundError, ValueError):
        return None


def with_checksum(content: Mapping[str, Any]) -> dict[str, Any]:
    return {**content, "checksum": _checksum_of(content)}


def _checksum_of(content: Mapping[str, Any]) -> str:
    covered = {key: value for key, value in content.items() if key not in ("format", "checksum")}
    return hashlib.sha256(json.dumps(covered, sort_keys=True).encode()).hexdigest()


def read_manifest(content: bytes, result: UUID) -> dict[str, Any]:
    """Its `files` are StoredFiles by name. One without a checksum has been mended by hand."""
    about = f"The manifest.json of the result {result}"
    try:
        stored = json.loads(content)
        check_format(stored["format"], FORMAT, about)
        files = {each["name"]: StoredFile(**each) for each in stored["files"]}
        for other in (*stored.get("depends_on", ()), *stored.get("ancestors", ())):
            UUID(other)
        if (
            stored.get("checksum") in (None, _checksum_of(stored))
            and stored["result"] == str(result)
            and {"sealed_at", "partial"} <= stored.keys()
            and all(map(FILE_NAME.fullmatch, files))
        ):
            return {**stored, "files": files}
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise Malformed(f"{about} is damaged. Audit the result, or restore the file from a backup.")
