"""Making a digest file: from one harvest's records, or by merging the files of several."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from harvestry_common.earlier.digest_file import SCHEMA, fingerprint, read_only
from harvestry_common.earlier.feed_log import Dated, Ending, read_feed_log
from harvestry_common.sqlite_files import drafting
from harvestry_common.warc.digests import comparable
from harvestry_common.warc.http import read_http_head
from harvestry_common.warc.reader import Progress, Scanned, scan
from harvestry_common.warc.records import Record
from harvestry_common.warc.writer import UNCHUNKED_DIGEST

_LATEST = "ON CONFLICT (fingerprint) DO UPDATE SET time = max(time, excluded.time)"


class Sighting(NamedTuple):
    """What a later crawl needs to know of a whole response or revisit."""

    url: str
    date: str
    record_id: str
    digest: str
    """Empty for a revisit, to which nothing may refer."""
    succeeded: bool


@dataclass(frozen=True, kw_only=True)
class Part:
    """One harvest's digest file, and what is to be taken from it."""

    name: str
    path: Path
    originals: bool
    captures: bool
    dates: bool


def sighting_of(record: Record) -> Sighting | None:
    if record.type not in ("response", "revisit") or not record.url or not record.timestamp:
        return None
    if record.field("warc-truncated") or record.field("warc-segment-number"):
        return None
    if not (head := read_http_head(record)) or not head.status:
        return None
    digest = record.field("warc-payload-digest") or record.field(UNCHUNKED_DIGEST.lower())
    return Sighting(
        record.url,
        record.field("warc-date"),
        record.field("warc-record-id"),
        comparable(digest) if record.type == "response" and head.status != 304 else "",
        200 <= head.status < 400,
    )


def sightings_in(warcs: Iterable[Path], progress: Progress | None = None) -> Iterator[Sighting]:
    """Of the records that can be read to their ends."""
    for warc in warcs:
        for item in scan(warc, sighting_of, progress, requests=False):
            if isinstance(item, Scanned) and item.finding:
                yield item.finding


def compile_digests(path: Path, sightings: Iterable[Sighting], feed_log: Path | None) -> None:
    with _making(path) as db:
        for url, date, record_id, digest, succeeded in sightings:
            if digest:
                db.execute(
                    "INSERT OR IGNORE INTO originals VALUES (?, ?, ?, ?, 0)", (digest, url, date, record_id)
                )
            if succeeded and (time := _seconds(date)):
                db.execute(f"INSERT INTO captures VALUES (?, ?) {_LATEST}", (fingerprint(url), time))
        for line in read_feed_log(feed_log) if feed_log else ():
            if isinstance(line, Ending):
                db.execute("INSERT INTO feed_logs VALUES (?, ?)", line)
            elif isinstance(line, Dated):
                db.execute("REPLACE INTO dates VALUES (fingerprint(?), ?, ?)", line)
            else:
                db.execute("INSERT OR IGNORE INTO owed VALUES (?, ?, ?, ?, ?)", line)


def merge_digests(path: Path, parts: Sequence[Part]) -> None:
    """Give the newest part first: its originals are preferred."""
    with _making(path) as db:
        owing = True
        for number, part in enumerate(parts):
            db.execute("ATTACH ? AS part", (read_only(part.path),))
            if part.originals:
                db.execute("INSERT INTO sources VALUES (?, ?)", (number, part.name))
                db.execute(
                    "INSERT OR IGNORE INTO originals SELECT digest, url, date, record, ? FROM part.originals",
                    (number,),
                )
            if part.captures:
                owing = owing and _merge_debts(db)
                db.execute(f"INSERT INTO captures SELECT * FROM part.captures WHERE true {_LATEST}")
            if part.dates:
                db.execute("INSERT OR IGNORE INTO dates SELECT * FROM part.dates")
            db.commit()
            db.execute("DETACH part")


def _merge_debts(db: sqlite3.Connection) -> bool:
    """Returns whether older parts may owe what this one does not know of."""
    if not (ending := db.execute("SELECT continues FROM part.feed_logs").fetchone()):
        return True
    # So far, the captures are those of later harvests, which settle a debt.
    db.execute(
        "INSERT OR IGNORE INTO owed SELECT * FROM part.owed "
        "WHERE fingerprint(url) NOT IN (SELECT fingerprint FROM main.captures) ORDER BY rowid"
    )
    return not ending[0]


@contextmanager
def _making(path: Path) -> Iterator[sqlite3.Connection]:
    no_space = f"There is no room for a digest file in {path.parent}. Free some space."
    with (
        drafting(path, no_space) as draft,
        closing(sqlite3.connect(draft.resolve().as_uri(), uri=True)) as db,
    ):
        db.create_function("fingerprint", 1, fingerprint, deterministic=True)
        db.executescript(
            f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -32768; {SCHEMA}"
        )
        yield db
        db.commit()


def _seconds(date: str) -> float | None:
    try:
        time = datetime.fromisoformat(date)
    except ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
