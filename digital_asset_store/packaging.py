"""The submission package: a BagIt 1.0 bag with METS and PREMIS.

The store keeps only a record from which the bag's small files can be made again, byte for byte. The WARCs
stay where they are, and an archive adapter streams them. Only the originals of its revisits are copied,
and the files from which a derived result has pruned something.
"""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Self
from uuid import UUID

from pydantic import BaseModel

from digital_asset_store.failover.paths import CheckedPath
from digital_asset_store.manifests import index_name
from digital_asset_store.mets import PREMIS_NAME, Contents, Listed, mets_for
from digital_asset_store.originals import write_originals
from digital_asset_store.premis import premis_for
from digital_asset_store.results import Result
from digital_asset_store.self_contained import whole_warcs
from harvestry_common.cdxj import write_index
from harvestry_common.errors import Malformed
from harvestry_common.files import read_versioned, sha256_of, write_versioned
from harvestry_common.profile import gather_assignments
from wsdl.asset_store import originals_name
from wsdl.packages import PackageDescription

FORMAT = 1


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


class PackageRecord(BaseModel):
    description: PackageDescription
    made_at: datetime
    software: str
    receipts: dict[str, str]
    """By destination. An archive may move a bag once it has it, so its absence proves nothing."""

    @classmethod
    def new(cls, description: PackageDescription) -> Self:
        software = f"Harvestry {version('harvestry')}"
        return cls(description=description, made_at=datetime.now(UTC), software=software, receipts={})

    @classmethod
    def read(cls, result: Result) -> Self | None:
        path = result.package_record
        return cls.model_validate(read_versioned(path, FORMAT)) if path.exists() else None

    def stands_for(self, description: PackageDescription) -> bool:
        """Events go on after a deposit, and must not make its package seem another."""
        if self.receipts:
            description = replace(description, events=self.description.events)
        return description == self.description

    def write(self, result: Result) -> None:
        write_versioned(result.package_record, FORMAT, self.model_dump(mode="json"))


@contextmanager
def assembled(result: Result, record: PackageRecord, min_free: int) -> Iterator[Package]:
    try:
        yield Package(result.id, _assemble(result, record, min_free))
    finally:
        shutil.rmtree(result.package_folder, ignore_errors=True)


def _assemble(result: Result, record: PackageRecord, min_free: int) -> list[PackageFile]:
    manifest, about = result.manifest(), record.description
    (result.package_folder / "data").mkdir(parents=True, exist_ok=True)

    def write(path: str, text: str | bytes) -> PackageFile:
        content = text.encode() if isinstance(text, str) else text
        source = result.package_folder / path
        source.write_bytes(content)
        return PackageFile(path, source, len(content), hashlib.sha256(content).hexdigest())

    content = []
    if not about.imported:
        settings = gather_assignments((setting.name, setting.value) for setting in about.settings)
        content.append(write("data/profile.json", json.dumps(settings, indent=1) + "\n"))
    if manifest.parent:
        content += [*_derived_warcs(result, min_free), *_logs_of_lineage(result)]
    else:
        content += [*_stored_files(result), *_lacking_indexes(result), *_originals(result, min_free)]
    holders = result.lineage()
    if about.copies:
        holders.append(result.other(about.copies))
        content += _copies(holders[-1])
    made_at = record.made_at.isoformat(timespec="seconds")
    sealed_at = {
        file.sha256: holder.sealed_with().sealed_at
        for holder in holders
        for file in holder.sealed_with().files.values()
    }

    def contents() -> Contents:
        listed = [
            Listed(it.path.removeprefix("data/"), it.size, it.sha256, sealed_at.get(it.sha256, made_at))
            for it in content
        ]
        return Contents(result.id, about, listed, manifest.sealed_at, made_at, record.software)

    content.append(write(f"data/{PREMIS_NAME}", premis_for(contents())))
    payload = [write("data/METS.xml", mets_for(contents())), *content]
    info = [
        ("Source-Organization", about.agency),
        ("External-Identifier", about.ark or result.id.urn),
        ("Internal-Sender-Identifier", result.id.urn),
        *([("Bag-Group-Identifier", about.target.ark)] if about.target.ark else []),
        ("External-Description", about.target_name),
        ("Bagging-Date", record.made_at.date().isoformat()),
        ("Bag-Software-Agent", record.software),
        ("Payload-Oxum", f"{sum(file.size for file in payload)}.{len(payload)}"),
    ]
    tags = [
        write("bagit.txt", "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n"),
        write("bag-info.txt", "".join(f"{name}: {' '.join(text.split())}\n" for name, text in info)),
        write("manifest-sha256.txt", _checksums(payload)),
    ]
    return [*payload, *tags, write("tagmanifest-sha256.txt", _checksums(tags))]


def _stored_files(result: Result) -> list[PackageFile]:
    return [
        PackageFile(f"data/{file.name}", result.source(file.name), file.size, file.sha256)
        for file in result.manifest().files.values()
    ]


def _derived_warcs(result: Result, min_free: int) -> Iterator[PackageFile]:
    """Each with its index."""
    for warc in whole_warcs(result):
        path = result.package_folder / warc.name
        if warc.stored:
            holder, file = warc.stored
            # The index is to give the name that the file has in the bag.
            path.unlink(missing_ok=True)
            path.symlink_to(holder.path(file.name).absolute())
            yield PackageFile(f"data/warcs/{warc.name}", holder.source(file.name), file.size, file.sha256)
        else:
            warc.write(path, min_free)
            yield PackageFile(f"data/warcs/{warc.name}", path, path.stat().st_size, sha256_of(path))
        yield _index_of(CheckedPath(path), result.package_folder)


def _lacking_indexes(result: Result) -> Iterator[PackageFile]:
    """An import, or a crawl that was given up, may have files that came without one."""
    names = result.manifest().files
    for name in names:
        if name.startswith("warcs/") and index_name(name) not in names:
            yield _index_of(result.source(name), result.package_folder)


def _index_of(warc: Path, folder: Path) -> PackageFile:
    index = folder / f"{warc.name}.cdxj"
    # The result's check has reported any damage, and the index has every readable record.
    with index.open("wb") as out, suppress(Malformed):
        write_index([warc], out)
    return PackageFile(f"data/indexes/{index.name}", index, index.stat().st_size, sha256_of(index))


def _copies(holder: Result) -> Iterator[PackageFile]:
    """In a folder apart, so that nothing replays a copy in place of its capture."""
    for file in holder.manifest().files.values():
        yield PackageFile(
            f"data/copies/{Path(file.name).name}", holder.source(file.name), file.size, file.sha256
        )


def _logs_of_lineage(result: Result) -> Iterator[PackageFile]:
    """The crawl's logs and reports keep their names. Those of its first repair begin with repair-1."""
    for place, holder in enumerate(result.lineage()):
        for file in holder.sealed_with().files.values():
            folder, _, name = file.name.partition("/")
            if folder in ("logs", "reports"):
                name = f"repair-{place}-{name}" if place else name
                yield PackageFile(f"data/{folder}/{name}", holder.source(file.name), file.size, file.sha256)


def _originals(result: Result, min_free: int) -> list[PackageFile]:
    """What makes a deduplicated result complete by itself."""
    if not result.manifest().depends_on:
        return []
    name = originals_name(result.id)
    warc, index = result.package_folder / name, result.package_folder / f"{name}.cdxj"
    write_originals(result, warc, index, min_free)
    return [
        PackageFile(f"data/{folder}/{path.name}", path, path.stat().st_size, sha256_of(path))
        for folder, path in (("warcs", warc), ("indexes", index))
    ]


def _checksums(files: list[PackageFile]) -> str:
    return "".join(f"{file.sha256}  {file.path}\n" for file in files)
