"""Where the revisits of an import lead: to its own files, to earlier results, or nowhere."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from uuid import UUID

from digital_asset_store.additions import own_entries
from digital_asset_store.borrowing import is_readable
from digital_asset_store.catalogue.places import host_in
from digital_asset_store.results import Result
from harvestry_common import wording
from harvestry_common.cdxj import REVISIT, read_index
from harvestry_common.earlier.digest_file import read_only
from harvestry_common.errors import Unavailable
from harvestry_common.url_keys import url_key
from harvestry_common.warc.digests import comparable
from harvestry_common.warc.reader import record_at

LONE_NAMED = 1000

_TABLES = """
    CREATE TABLE revisits (digest, url, timestamp, file, offset, doubtful);
    CREATE TABLE originals (digest, key, timestamp, status, doubtful);
"""
_IN_DOUBT = """
    SELECT count(*) FROM revisits WHERE NOT doubtful
    AND digest IN (SELECT digest FROM originals GROUP BY digest HAVING min(doubtful))
"""
_OWN = """
    CREATE INDEX by_key ON originals (key, timestamp);
    DELETE FROM revisits WHERE digest IN (SELECT digest FROM originals);
    CREATE INDEX by_digest ON revisits (digest);
"""
_LENT = """
    DELETE FROM revisits
    WHERE EXISTS (SELECT 1 FROM lender.captures WHERE digest = revisits.digest AND NOT revisit)
"""


@dataclass(frozen=True)
class Indexed:
    called: str
    """The user's name for it."""
    archive: Path
    index: Path
    doubtful: bool = False
    """It is damaged, and may yet be left out."""


@dataclass
class Revisits:
    count: int = 0
    depends_on: list[UUID] = field(default_factory=list)
    without_digest: int = 0
    """No original has their digest. Replay finds some of these by URL and date."""
    lone: int = 0
    """Those that replay cannot serve."""
    named: list[dict[str, object]] = field(default_factory=list)
    in_doubt: int = 0

    def __str__(self) -> str:
        if not self.in_doubt:
            return self._found()
        return f"{self._found()} A damaged file has the original of {self.in_doubt:,}, so keep it if you can."

    def _found(self) -> str:
        if not self.lone:
            lent = f", with {wording.counted(len(self.depends_on), 'earlier result')}" * bool(self.depends_on)
            return f"Every revisit has its original ({self.count:,} in all{lent})." if self.count else ""
        some = "; ".join(f"{each['url']} in {each['file']}" for each in self.named[:3])
        return f"No original was found for {self.lone:,} of {wording.counted(self.count, 'revisit')}: {some}."


def lenders_among(earlier: Iterable[Result]) -> Iterator[Result]:
    """One that is only out of reach counts too: a crawl could fetch the payload again, an import cannot."""
    for each in earlier:
        try:
            lends = not each.purged and each.holds_its_warcs()
        except Unavailable:
            lends = True
        if lends:
            yield each


def resolve(files: Sequence[Indexed], earlier: Iterable[Result]) -> Revisits:
    # SQLite's temporary database goes to disk when it outgrows its cache.
    with closing(sqlite3.connect("", uri=True)) as db:
        db.executescript(_TABLES)
        for number, file in enumerate(files):
            _note_entries(db, number, file)
        found = Revisits(_left(db), in_doubt=db.execute(_IN_DOUBT).fetchone()[0])
        db.executescript(_OWN)
        for lender in earlier:
            if not (before := _left(db)):
                break
            _strike_lent(db, lender)
            if _left(db) < before:
                found.depends_on.append(lender.id)
        found.without_digest = _left(db)
        for each in _lone(db, files):
            found.lone += 1
            if len(found.named) < LONE_NAMED:
                found.named.append(each)
    return found


def _note_entries(db: sqlite3.Connection, number: int, file: Indexed) -> None:
    for key, timestamp, url, mime, status, digest, _, offset in read_index(file.index):
        if host_in(url) and mime == REVISIT:
            row = comparable(digest), url, timestamp, number, offset, file.doubtful
            db.execute("INSERT INTO revisits VALUES (?, ?, ?, ?, ?, ?)", row)
        elif host_in(url):
            original = comparable(digest), key, timestamp, status or 200, file.doubtful
            db.execute("INSERT INTO originals VALUES (?, ?, ?, ?, ?)", original)


def _left(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM revisits").fetchone()[0])


def _strike_lent(db: sqlite3.Connection, lender: Result) -> None:
    if is_readable(lender.catalogue):
        db.commit()
        db.execute("ATTACH ? AS lender", (read_only(lender.catalogue),))
        db.execute(_LENT)
        db.commit()
        db.execute("DETACH lender")
    else:
        digests = ((comparable(it.digest),) for _, it in own_entries(lender) if it.mime != REVISIT)
        db.executemany("DELETE FROM revisits WHERE digest = ?", digests)


def _lone(db: sqlite3.Connection, files: Sequence[Indexed]) -> Iterator[dict[str, object]]:
    """Replay's other ways to an original: the date that a revisit names, or any earlier if not modified."""
    held = "SELECT 1 FROM originals WHERE key = ? AND timestamp BETWEEN ? AND ? AND status < 300"
    for _, url, timestamp, number, offset, _ in db.execute("SELECT * FROM revisits ORDER BY file, offset"):
        with record_at(files[number].archive, offset) as record:
            key = url_key(record.url_in("warc-refers-to-target-uri") or url)
            date = record.timestamp_in("warc-refers-to-date")
            unmodified = record.field("warc-profile").endswith("server-not-modified")
        if not db.execute(held, (key, *(("", date or timestamp) if unmodified else (date, date)))).fetchone():
            shown = "".join(filter(str.isprintable, url[:300]))
            yield {"file": files[number].called, "offset": offset, "url": shown, "timestamp": timestamp}
