"""The job that writes a result's copies. An item that cannot be copied is noted, and the job goes on."""

import os
import shutil
import sqlite3
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

from digital_asset_store import composing
from digital_asset_store.catalogue import Capture, Catalogue
from digital_asset_store.copies import layout, listing
from digital_asset_store.copies.extracting import Extractor, NoText
from digital_asset_store.replay.selection import open_capture
from digital_asset_store.results import Result
from harvestry_common import wording
from harvestry_common.errors import Malformed, NoSpace, Unavailable
from harvestry_common.files import make_folder, sync_folder, write_versioned
from harvestry_common.warc.reader import record_at
from wsdl.copies import CopyKind
from wsdl.store_jobs import JobStatus, StoreJob
from wsdl.transfers import describe

WARC_BYTES = 250 * 10**6
LARGEST_PAGE = 50 * 10**6
LARGEST_PDF = 1000 * 10**6
NOTED_TOGETHER = 200
FAILURES_NAMED = 3


def make_copies(source: Result, holder: Result, pictured: bool, min_free: int) -> StoreJob:
    workshop = layout.workshop_of(holder)
    make_folder(workshop)
    try:
        with closing(sqlite3.connect(workshop / "notes.sqlite")) as notes:
            notes.execute(listing.TABLE)
            if not layout.list_path(holder).exists():
                _Copier(source, holder, notes, min_free).copy_all(pictured)
                _finish(holder, notes)
            return _account(notes)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
            raise NoSpace("The store's disk is full. Free some space on it.") from None
        raise
    finally:
        # A purge does not wait for this job.
        if holder.purged:
            shutil.rmtree(workshop, ignore_errors=True)


class _Copier:
    def __init__(self, source: Result, holder: Result, notes: sqlite3.Connection, min_free: int) -> None:
        self._source, self._holder, self._notes, self._min_free = source, holder, notes, min_free
        self._folder, self._extractor = layout.workshop_of(holder), Extractor()
        self._software = f"Harvestry {version('harvestry')}"
        self._taken_images: list[Path] = []
        ends = dict(notes.execute("SELECT file, max(offset + length) FROM copies WHERE size GROUP BY file"))
        # What was written and not noted is made again.
        for path in self._folder.glob("*.warc.gz"):
            os.truncate(path, ends[path.name]) if path.name in ends else path.unlink()
        self._warc = self._folder / max(ends, default=self._name(1))
        self._files = max(len(ends), 1)

    def _name(self, number: int) -> str:
        return f"copies-{self._holder.id}-{number:05}.warc.gz"

    def copy_all(self, pictured: bool) -> None:
        with closing(Catalogue(self._source.indexed_catalogue())) as catalogue, closing(self._extractor):
            wanted = (
                each for each in catalogue.in_file_order() if layout.is_page(each) or layout.is_pdf(each)
            )
            for count, capture in enumerate(wanted, 1):
                if not self._has(capture, CopyKind.TEXT):
                    self._copy_text(catalogue, capture)
                if pictured and layout.is_page(capture) and not self._has(capture, CopyKind.IMAGE):
                    self._copy_image(capture)
                if count % NOTED_TOGETHER == 0:
                    self._keep()
        self._keep()

    def _has(self, capture: Capture, kind: CopyKind) -> bool:
        query = "SELECT 1 FROM copies WHERE (key, timestamp, url, kind) = (?, ?, ?, ?)"
        return bool(self._notes.execute(query, (*capture[:3], kind)).fetchone())

    def _copy_text(self, catalogue: Catalogue, capture: Capture) -> None:
        body, is_pdf = self._folder / "body", layout.is_pdf(capture)
        try:
            with ExitStack() as files:
                if not (archived := open_capture(catalogue, capture, files)):
                    raise NoText("It is a revisit, and its original is not in the store.")
                self._spool(archived.body(), body, LARGEST_PDF if is_pdf else LARGEST_PAGE)
            text = self._extractor.text_of(body, archived.header("content-type"), is_pdf=is_pdf)
        except (NoText, Malformed) as error:
            self._add(capture, CopyKind.TEXT, b"", str(error))
        else:
            tool = f"pypdfium2 {version('pypdfium2')}" if is_pdf else "lxml"
            self._add(capture, CopyKind.TEXT, text.encode(errors="replace"), "", tool)

    def _spool(self, blocks: Iterable[bytes], path: Path, most: int) -> None:
        with path.open("wb") as out:
            for block in blocks:
                self._mind_space(len(block))
                if out.write(block) and out.tell() > most:
                    raise NoText(f"It is larger than {wording.size(most)}.")

    def _copy_image(self, capture: Capture) -> None:
        path = layout.image_path(self._holder, layout.token_of(capture))
        sent = path.read_bytes() if path.exists() else b"No browser got as far as this page."
        remark, _, image = sent.partition(b"\n")
        self._add(capture, CopyKind.IMAGE, image, remark.decode(errors="replace"), "Chromium")
        self._taken_images.append(path)

    def _add(self, capture: Capture, kind: CopyKind, content: bytes, remark: str, tool: str = "") -> None:
        made, offset, length = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", 0, 0
        remark = " ".join("".join(each if each.isprintable() else " " for each in remark[:500]).split())
        if content:
            fields = {
                "WARC-Type": "conversion",
                "WARC-Record-ID": f"<{uuid4().urn}>",
                "WARC-Date": made,
                "WARC-Target-URI": capture.url,
                "WARC-Refers-To": _record_id_of(capture),
                "Harvestry-Capture": f"{self._source.id.urn} {capture.timestamp}",
                "Harvestry-Converted-By": tool,
                "Harvestry-Remark": remark,
                "Content-Type": kind.content_type,
            }
            self._mind_space(len(content))
            offset, length = self._write(composing.record(fields, [content], is_payload=True), made)
        row = (*capture[:3], kind, made, len(content), remark, self._warc.name, offset, length)
        self._notes.execute(listing.INSERT, row)

    def _write(self, record: Iterable[bytes], made: str) -> tuple[int, int]:
        if self._warc.exists() and self._warc.stat().st_size >= WARC_BYTES:
            self._keep()
            self._files += 1
            self._warc = self._folder / self._name(self._files)
        with self._warc.open("ab") as out:
            if not out.tell():
                out.writelines(self._warcinfo(made))
            offset = out.tell()
            out.writelines(record)
            return offset, out.tell() - offset

    def _warcinfo(self, made: str) -> Iterable[bytes]:
        fields = {
            "WARC-Type": "warcinfo",
            "WARC-Record-ID": f"<{uuid4().urn}>",
            "WARC-Date": made,
            "WARC-Filename": self._warc.name,
            "Content-Type": "application/warc-fields",
        }
        about = (
            f"software: {self._software}\r\nformat: WARC File Format 1.1\r\n"
            f"description: Preservation copies of {self._source.id.urn}.\r\n"
        )
        return composing.record(fields, [about.encode()])

    def _mind_space(self, size: int) -> None:
        if shutil.disk_usage(self._folder).free - size < self._min_free:
            raise NoSpace("The store has no room for preservation copies. Free some space on its disk.")

    def _keep(self) -> None:
        if self._holder.purged or self._source.purged:
            raise Unavailable("The result is being purged.")
        if self._warc.exists():
            with self._warc.open("ab") as file:
                os.fsync(file.fileno())
            sync_folder(self._folder)
        self._notes.commit()
        while self._taken_images:
            self._taken_images.pop().unlink(missing_ok=True)


def _record_id_of(capture: Capture) -> str:
    """An ARC record has none."""
    try:
        with record_at(capture.archive, capture.offset) as record:
            return record.field("warc-record-id")
    except (Malformed, FileNotFoundError):
        return ""


def _finish(holder: Result, notes: sqlite3.Connection) -> None:
    folder = layout.workshop_of(holder)
    index, failures = (folder / Path(name).name for name in (layout.INDEX, layout.FAILURES))
    with index.open("wb") as lines, failures.open("wb") as report:
        lines.writelines(listing.index_lines(notes))
        report.writelines(listing.failure_lines(notes))
        for each in (lines, report):
            each.flush()
            os.fsync(each.fileno())
    warcs = {path: f"warcs/{path.name}" for path in sorted(folder.glob("*.warc.gz"))}
    files = [describe(*each) for each in (warcs | {index: layout.INDEX, failures: layout.FAILURES}).items()]
    write_versioned(layout.list_path(holder), layout.FORMAT, {"files": [asdict(each) for each in files]})


def _account(notes: sqlite3.Connection) -> StoreJob:
    made = dict(notes.execute("SELECT kind, count(*) FROM copies WHERE size GROUP BY kind"))
    (failed,) = notes.execute("SELECT count(*) FROM copies WHERE NOT size").fetchone()
    message = f"Made {' and '.join(wording.counted(made.get(kind, 0), kind) for kind in CopyKind)}."
    if failed:
        first = notes.execute(
            "SELECT kind, url, remark FROM copies WHERE NOT size LIMIT ?", (FAILURES_NAMED,)
        )
        named = " ".join(f"The {kind} of {url[:200]}: {remark}" for kind, url, remark in first)
        message += f" {failed:,} could not be made. {named}"
    return StoreJob(JobStatus.DONE, message, captures=sum(made.values()), faults=failed)
