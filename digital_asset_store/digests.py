"""The digest files: one of each result, and one for each crawl, merged from those of its earlier results."""

import logging
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from digital_asset_store.catalogue import Catalogue
from digital_asset_store.manifests import index_name
from digital_asset_store.pins import pins_of, released_pins_of
from digital_asset_store.results import Result
from harvestry_common import wording
from harvestry_common.cdxj import REVISIT, Entry, entries_in, read_index
from harvestry_common.earlier.compiling import (
    Part,
    Sighting,
    compile_digests,
    merge_digests,
    sighting_of,
    sightings_in,
)
from harvestry_common.earlier.digest_file import DigestFile, read_only
from harvestry_common.earlier.feed_log import FEED_LOG
from harvestry_common.errors import Malformed
from harvestry_common.warc.digests import comparable
from harvestry_common.warc.reader import record_at
from wsdl.asset_store import EarlierResult, JobStatus, StoredFile, StoreJob

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Resolution:
    depends_on: Sequence[UUID] = ()
    unresolved: int = 0


def note_digests(result: Result) -> None:
    """With a catalogue, only each record's header need be read."""
    files = result.manifest().files
    feed_log = next((file for file in files.values() if file.name == f"logs/{FEED_LOG}"), None)
    compile_digests(
        result.digests,
        _catalogued(result)
        # A derived result lends only its own files. Its ancestors lend theirs.
        if result.catalogue.exists() and not result.manifest().parent
        else sightings_in(filter(_can_be_copied, result.warcs())),
        result.source(feed_log.name) if feed_log and result.can_read(feed_log) else None,
    )


def _can_be_copied(archive: Path) -> bool:
    """A package takes its originals as they lie, into one gzipped WARC file."""
    return archive.name.endswith(".warc.gz")


def _catalogued(result: Result) -> Iterator[Sighting]:
    with closing(Catalogue(result.catalogue)) as catalogue:
        for capture in catalogue.in_file_order():
            if _can_be_copied(capture.archive):
                with (
                    suppress(Malformed, FileNotFoundError),
                    record_at(capture.archive, capture.offset) as record,
                ):
                    if sighting := sighting_of(record):
                        yield sighting


def prepare_digests(result: Result, earlier: Sequence[EarlierResult]) -> StoreJob:
    """Once made, the file stays as it is: a crawl may be using it."""
    if not result.digests_for_crawl.exists():
        try:
            _merge(result, earlier)
        except sqlite3.DatabaseError:
            # Reading every page takes time, so decay is looked for only once it has shown.
            for each in earlier:
                _drop_if_decayed(result.other(each.result).digests)
            _merge(result, earlier)
    if pins_of(result) is None:
        result.digests_for_crawl.unlink(missing_ok=True)
        return StoreJob(JobStatus.FAILED, "The pins were released while the digest file was being made.")
    with closing(DigestFile(result.digests_for_crawl)) as made:
        pins = len(made.sources)
    message = f"The crawl may refer to {wording.counted(pins, 'earlier result')}." if pins else ""
    if any(each.captures for each in earlier):
        message += " It knows what earlier harvests captured."
    return StoreJob(JobStatus.DONE, message.strip() or "The store no longer holds the earlier results.")


def _merge(result: Result, earlier: Sequence[EarlierResult]) -> None:
    pinned = set(pins_of(result) or ())
    parts = [
        Part(
            name=str(each.result),
            path=result.other(each.result).digests,
            originals=each.result in pinned,
            captures=each.captures,
            dates=each.dates,
        )
        for each in earlier
        if (each.result in pinned or each.captures) and _has_digests(result.other(each.result))
    ]
    merge_digests(result.digests_for_crawl, parts)


def _drop_if_decayed(path: Path) -> None:
    try:
        with closing(sqlite3.connect(read_only(path), uri=True)) as db:
            sound = db.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
    except sqlite3.DatabaseError as error:
        # Any other error may pass, and the file of a purged feed harvest cannot be made again.
        sound = error.sqlite_errorcode != sqlite3.SQLITE_CORRUPT
    if not sound:
        log.warning("The digest file %s is damaged, and is removed.", path)
        path.unlink(missing_ok=True)


def _has_digests(result: Result) -> bool:
    with suppress(Malformed):
        DigestFile(result.digests).close()
        return True
    if not result.can_lend():
        return False
    note_digests(result)
    return True


def resolve_revisits(crawled: Result, holder: Result, files: Sequence[StoredFile]) -> Resolution:
    """Where the revisits in these files of `holder` lead: the result of a crawl, or one further to it."""
    if not (pinned := pins_of(crawled) or released_pins_of(crawled)):
        return Resolution()
    needed, unresolved = set(), 0
    try:
        if not crawled.digests_for_crawl.exists() and not any(_revisits(holder, files)):
            return Resolution()
        with closing(DigestFile(crawled.digests_for_crawl)) as digests:
            for entry in _revisits(holder, files):
                source = digests.source_of(comparable(entry.digest))
                needed.add(source)
                unresolved += source is None
    except (Malformed, FileNotFoundError) as error:
        log.warning("The result %s is taken to need all that it pinned. %s", holder.id, error)
        return Resolution(pinned)
    return Resolution([each for each in pinned if str(each) in needed], unresolved)


def _revisits(holder: Result, files: Sequence[StoredFile]) -> Iterator[Entry]:
    return (entry for entry in _entries(holder, files) if entry.mime == REVISIT)


def _entries(holder: Result, files: Sequence[StoredFile]) -> Iterator[Entry]:
    names = {file.name for file in files}
    for name in sorted(name for name in names if name.startswith("warcs/")):
        if (index := index_name(name)) in names:
            yield from read_index(holder.path(index))
        else:
            yield from (entry for entry in entries_in(holder.path(name)) if isinstance(entry, Entry))
