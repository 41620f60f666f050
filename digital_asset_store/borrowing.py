"""The originals that a result's revisits borrow from its dependencies: in its catalogue, and its package."""

import gzip
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import IO
from uuid import uuid5

from digital_asset_store.catalogue import Capture, Catalogue, Totals, build_catalogue
from digital_asset_store.pins import claim
from digital_asset_store.results import Result
from harvestry_common import wording
from harvestry_common.cdxj import write_index
from harvestry_common.errors import ChecksumMismatch, Malformed, NotFound
from harvestry_common.files import blocks_of
from harvestry_common.url_keys import url_key
from harvestry_common.warc.reader import Scanned, record_at, scan
from harvestry_common.warc.validation import faults_in

_RESTORE = "Restore it from a backup, then retry."


def catalogue_with_loans(result: Result) -> Totals:
    # A restore may have brought back a dependency from before this result claimed it.
    claim(result, result.manifest().depends_on)
    return build_catalogue(result.catalogue, result.warcs(), result.indexes(), lenders=_lenders(result))


def _lenders(result: Result) -> Iterator[Path]:
    for lender in map(result.other, result.manifest().depends_on):
        if _is_readable(lender.catalogue):
            yield lender.catalogue
        elif lender.holds_its_warcs():
            # Its own would need its own dependencies first, and so on back to the first harvest.
            path = result.catalogue.with_name(f".{result.id}.lender.tmp")
            try:
                build_catalogue(path, lender.warcs(), lender.indexes())
                yield path
            finally:
                path.unlink(missing_ok=True)


def _is_readable(catalogue: Path) -> bool:
    with suppress(NotFound, Malformed):
        Catalogue(catalogue).close()
        return True
    return False


def revisit_faults(result: Result) -> Iterator[str]:
    """A revisit is a fault if its original is nowhere to be found, or can no longer be read."""
    if not _is_readable(result.catalogue):
        return
    with closing(Catalogue(result.catalogue)) as catalogue:
        for capture in catalogue.unresolved():
            # Damage to the result's own files is reported with them.
            with suppress(Malformed, OSError), record_at(capture.archive, capture.offset) as record:
                if record.field("warc-profile").endswith("identical-payload-digest"):
                    yield f"The revisit of {capture.url[:200]} refers to a payload that is not in the store."
        for capture in catalogue.in_file_order(borrowed=True):
            try:
                with record_at(capture.archive, capture.offset) as record:
                    record.block.skip(record.block.remaining)
            except (Malformed, OSError):
                yield f"The original of {capture.url[:200]}, in {capture.archive.name}, cannot be read."


def write_originals(result: Result, warc: Path, index: Path, made_at: datetime) -> None:
    """Copy each record that the revisits name, once and unchanged. The same result gives the same bytes."""
    if not _is_readable(result.catalogue) or _missing(result):
        catalogue_with_loans(result)
    if missing := _missing(result):
        raise ChecksumMismatch(
            f"The originals of {wording.counted(missing, 'revisit')} are missing: an earlier result that "
            f"this one depends on is no longer whole in the store. {_RESTORE}"
        )
    with closing(Catalogue(result.catalogue)) as catalogue, warc.open("wb") as out:
        out.write(_warcinfo(result, warc.name, made_at))
        source = None
        for original in _named_originals(catalogue):
            try:
                if original.archive != source:
                    source = original.archive
                    _copy_warcinfo(source, out)
                out.writelines(blocks_of(source, original.offset, original.length))
            except FileNotFoundError:
                raise ChecksumMismatch(
                    f"{source}, which this result refers to, is missing. {_RESTORE}"
                ) from None
    if fault := next(faults_in(warc), None):
        raise ChecksumMismatch(
            f"An earlier result that this one refers to is damaged: {fault.message}. {_RESTORE}"
        )
    with index.open("wb") as out:
        write_index([warc], out)


def _missing(result: Result) -> int:
    """Beyond those that led nowhere from the start, which the result's check has reported."""
    with closing(Catalogue(result.catalogue)) as catalogue:
        return max(0, sum(1 for _ in catalogue.unresolved()) - result.manifest().unresolved)


def _named_originals(catalogue: Catalogue) -> Iterator[Capture]:
    # SQLite's temporary database goes to disk when it outgrows its cache.
    with closing(sqlite3.connect("")) as named:
        named.execute("CREATE TABLE named (archive, offset, PRIMARY KEY (archive, offset)) WITHOUT ROWID")
        for revisit in catalogue.in_file_order():
            if not revisit.revisit:
                continue
            with record_at(revisit.archive, revisit.offset) as record:
                key = url_key(record.url_in("warc-refers-to-target-uri") or revisit.url)
                date = record.timestamp_in("warc-refers-to-date")
            if original := catalogue.borrowed_with(revisit.digest, key, date):
                named.execute("REPLACE INTO named VALUES (?, ?)", (bytes(original.archive), original.offset))
        for original in catalogue.in_file_order(borrowed=True):
            place = (bytes(original.archive), original.offset)
            if named.execute("SELECT 1 FROM named WHERE archive = ? AND offset = ?", place).fetchone():
                yield original


def _copy_warcinfo(archive: Path, out: IO[bytes]) -> None:
    """The records that follow name it."""
    first = next(scan(archive, lambda record: record.type), None)
    if isinstance(first, Scanned) and first.finding == "warcinfo":
        out.writelines(blocks_of(archive, first.offset, first.length))


def _warcinfo(result: Result, name: str, made_at: datetime) -> bytes:
    block = (
        "format: WARC File Format 1.1\r\n"
        f"description: Records of earlier harvests, to which the revisits of {result.id.urn} refer.\r\n"
    )
    record = (
        f"WARC/1.1\r\nWARC-Type: warcinfo\r\nWARC-Record-ID: <{uuid5(result.id, 'originals').urn}>\r\n"
        f"WARC-Date: {made_at:%Y-%m-%dT%H:%M:%SZ}\r\nWARC-Filename: {name}\r\n"
        f"Content-Type: application/warc-fields\r\nContent-Length: {len(block)}\r\n\r\n{block}\r\n\r\n"
    )
    # Stored, not deflated, so that no later release of zlib changes the package.
    return gzip.compress(record.encode(), 0, mtime=0)
