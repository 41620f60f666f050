"""The two jobs of an import. Each goes on from where it was interrupted."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from uuid import UUID

from digital_asset_store.accessions.arrivals import Arrival, arrivals_of, drop_arrivals
from digital_asset_store.accessions.examining import Examined, Part
from digital_asset_store.accessions.revisits import Indexed, Revisits, lenders_among, resolve
from digital_asset_store.manifests import index_name
from digital_asset_store.pins import pins_of
from digital_asset_store.placing import put_file
from digital_asset_store.results import Result
from harvestry_common import wording
from harvestry_common.errors import ChecksumMismatch, NotFound
from harvestry_common.files import blocks_of
from wsdl.accessions import IMPORT_REPORT, ImportAccount
from wsdl.asset_store import JobStatus, StoredFile, StoreJob

REPORT_FORMAT = 1


def examine_arrivals(result: Result, earlier: Sequence[UUID], min_free: int, run: str) -> StoreJob:
    files: list[Indexed] = []
    for arrival in arrivals_of(result):
        if examined := arrival.examine(min_free, run):
            files += indexed(examined, arrival.path_of, doubtful=examined.findings.damaged)
    revisits = resolve(files, lenders_among(map(result.other, earlier)))
    return StoreJob(JobStatus.DONE, str(revisits), faults=revisits.lone)


def indexed(
    examined: Examined, path_of: Callable[[Part], Path], *, doubtful: bool = False
) -> Iterator[Indexed]:
    parts = {part.file.name: part for part in examined.parts}
    for name, part in parts.items():
        if name.startswith("warcs/"):
            called = ", ".join(filter(None, (examined.brought.name, part.inside)))
            yield Indexed(called, path_of(part), path_of(parts[index_name(name)]), doubtful)


def assemble(result: Result, account: ImportAccount, min_free: int) -> StoreJob:
    if not result.sealed:
        _seal(result, account, min_free)
    drop_arrivals(result)
    report = json.loads(result.source(IMPORT_REPORT).read_bytes())["revisits"]
    stored = f"{wording.counted(len(account.kept), 'file')} imported. {report['summary']}"
    return StoreJob(JobStatus.DONE, stored.strip(), faults=report["without_original"])


def _seal(result: Result, account: ImportAccount, min_free: int) -> None:
    known = {it.brought.number: (each, it) for each in arrivals_of(result) if (it := each.examined())}
    if lost := [number for number in account.kept if number not in known]:
        raise NotFound(
            f"The store no longer has {wording.counted(len(lost), 'file')} of this import. Give up, and "
            "import the files again."
        )
    files: list[Indexed] = []
    for arrival, examined in (known[number] for number in account.kept):
        for part in examined.parts:
            _store(result, arrival, examined, part, min_free)
        files += indexed(examined, lambda part: result.path(part.file.name))
    revisits = resolve(files, map(result.other, pins_of(result) or ()))
    report = _report(account, (examined for _, examined in known.values()), revisits)
    described = StoredFile(IMPORT_REPORT, len(report), hashlib.sha256(report).hexdigest())
    put_file(result, described, [report], min_free=min_free)
    # The pins have claimed every lender, and no purge of this result can begin while its job runs.
    result.write_manifest(partial=False, depends_on=revisits.depends_on, unresolved=revisits.without_digest)


def _store(result: Result, arrival: Arrival, examined: Examined, part: Part, min_free: int) -> None:
    """The waiting copy goes at once, so that an import needs room for only one file twice."""
    waiting = arrival.path_of(part)
    if waiting.exists() or not result.holds_whole(part.file):
        try:
            put_file(result, part.file, blocks_of(waiting, 0, part.file.size), min_free=min_free)
        except (ChecksumMismatch, FileNotFoundError):
            raise ChecksumMismatch(
                f"The store's copy of {examined.brought.name} is lost, or has changed since it was checked. "
                "Give up, and import the files again."
            ) from None
    if arrival.is_changeable:
        waiting.unlink(missing_ok=True)


def _report(account: ImportAccount, brought: Iterable[Examined], revisits: Revisits) -> bytes:
    kept = set(account.kept)
    files = [
        {
            "name": each.brought.name,
            "size": each.brought.size,
            "sha256": each.findings.sha256,
            "kept": each.brought.number in kept,
            "damaged": each.findings.damaged or each.findings.refused,
            "fault_count": each.findings.fault_count,
            "faults": [asdict(fault) for fault in each.findings.faults],
            "stored_as": [
                {**asdict(part.file), "inside": part.inside, "unchanged": part.as_brought}
                for part in each.parts
                if each.brought.number in kept and not part.file.name.startswith("indexes/")
            ],
        }
        for each in brought
    ]
    report = {
        "format": REPORT_FORMAT,
        **{name: value for name, value in vars(account).items() if name != "kept"},
        "files": files,
        "revisits": {
            "summary": str(revisits),
            "count": revisits.count,
            "without_original": revisits.lone,
            "first_without_original": revisits.named,
        },
    }
    return json.dumps(report, indent=1, ensure_ascii=False).encode()
