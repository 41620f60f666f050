"""The submission package: a BagIt 1.0 bag with METS.

Only the small files are written here. The WARCs stay where they are, and an archive adapter streams them.
"""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from uuid import UUID

from digital_asset_store.mets import mets_for
from digital_asset_store.results import Result
from harvestry_common.errors import Conflict
from harvestry_common.files import make_folder, sha256_of, write_durably
from wsdl.asset_store import StoredFile
from wsdl.packages import PackageDescription

_PROFILE = "data/profile.json"
_METS = "data/METS.xml"
_TAGS = ("bagit.txt", "bag-info.txt", "manifest-sha256.txt")
_TAG_MANIFEST = "tagmanifest-sha256.txt"


@dataclass(frozen=True)
class PackageFile:
    path: str
    """Its place in the bag."""
    source: Path
    size: int
    sha256: str


@dataclass(frozen=True)
class Package:
    id: UUID
    files: list[PackageFile]


def prepare_package(result: Result, description: PackageDescription) -> Package:
    manifest = result.manifest()
    now = datetime.now(UTC)
    make_folder(result.package_folder / "data")
    (result.package_folder / _TAG_MANIFEST).unlink(missing_ok=True)

    def write(path: str, content: str | bytes) -> PackageFile:
        write_durably(result.package_folder / path, content.encode() if isinstance(content, str) else content)
        return _own_file(result, path)

    settings = {setting.name: setting.value for setting in description.settings}
    profile = write(_PROFILE, json.dumps(settings, indent=1) + "\n")
    described = [StoredFile("profile.json", profile.size, profile.sha256), *manifest.files.values()]
    mets = write(_METS, mets_for(result.id, description, described, manifest.sealed_at, now))
    payload = [mets, profile, *_stored_files(result)]
    info = {
        "Source-Organization": description.agency,
        "External-Identifier": result.id.urn,
        "External-Description": description.target_name,
        "Bagging-Date": now.date().isoformat(),
        "Bag-Software-Agent": f"Harvestry {version('harvestry')}",
        "Payload-Oxum": f"{sum(file.size for file in payload)}.{len(payload)}",
    }
    contents = (
        "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
        "".join(f"{label}: {' '.join(value.split())}\n" for label, value in info.items()),
        _checksums(payload),
    )
    write(_TAG_MANIFEST, _checksums([write(*tag) for tag in zip(_TAGS, contents, strict=True)]))
    return open_package(result)


def open_package(result: Result) -> Package:
    if not (result.package_folder / _TAG_MANIFEST).exists():
        raise Conflict(f"The result {result.id} has no package. Package it before depositing it.")
    own = [_own_file(result, path) for path in (_METS, _PROFILE, *_TAGS, _TAG_MANIFEST)]
    return Package(result.id, [*_stored_files(result), *own])


def _stored_files(result: Result) -> list[PackageFile]:
    return [
        PackageFile(f"data/{file.name}", result.path(file.name), file.size, file.sha256)
        for file in result.manifest().files.values()
    ]


def _own_file(result: Result, path: str) -> PackageFile:
    source = result.package_folder / path
    return PackageFile(path, source, source.stat().st_size, sha256_of(source))


def _checksums(files: list[PackageFile]) -> str:
    return "".join(f"{file.sha256}  {file.path}\n" for file in files)
