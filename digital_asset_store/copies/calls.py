"""The `Copying` operations."""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

from digital_asset_store.calls import Call
from digital_asset_store.catalogue import Catalogue
from digital_asset_store.copies import layout
from digital_asset_store.copies.making import make_copies
from digital_asset_store.results import Result
from harvestry_common.errors import ChecksumMismatch, Conflict, Invalid, NoSpace, NotFound
from harvestry_common.files import blocks_of, make_folder, minding_space, read_versioned, write_durably
from harvestry_common.warc.reader import record_at
from wsdl.asset_store import StoredFile
from wsdl.copies import (
    PAGES_AT_A_TIME,
    RESTORED_PREFIX,
    CopyKind,
    PagesToPicture,
    PageToPicture,
    PreservationCopy,
)
from wsdl.mtom import Attachment, whole
from wsdl.rendering import MOST_SCREENSHOT_BYTES
from wsdl.store_jobs import JobStatus, StoreJob

TURN_SECONDS = 4

_NO_SPACE = "The store has no room for preservation copies. Free some space on its disk."


class CopyingCalls(Call):
    def list_unpictured(self, result: UUID, holder: UUID, start: str) -> PagesToPicture:
        copies, deadline = self._kept(holder), time.monotonic() + TURN_SECONDS
        pages: dict[str, PageToPicture] = {}
        resume = ""
        with closing(Catalogue(self._kept(result).indexed_catalogue())) as catalogue:
            for capture in catalogue.in_key_order(start):
                token = layout.token_of(capture) if layout.is_page(capture) else ""
                if token and not layout.image_path(copies, token).exists():
                    pages[token] = PageToPicture(url=capture.url, timestamp=capture.timestamp, token=token)
                    resume = resume or capture.key
                if len(pages) == PAGES_AT_A_TIME or (time.monotonic() > deadline and capture.key > start):
                    resume = resume or capture.key
                    break
        return PagesToPicture(pages=list(pages.values()), resume=resume)

    def save_page_image(self, holder: UUID, token: str, remark: str, content: Attachment) -> None:
        copies = self._writable(holder)
        refusal = f"A page's image may take {MOST_SCREENSHOT_BYTES:,} bytes. Send a smaller one."
        image = whole(content, MOST_SCREENSHOT_BYTES, refusal)
        if not re.fullmatch("[0-9a-f]{64}", token) or (image and not image.startswith(b"\xff\xd8\xff")):
            raise Invalid("Send a JPEG or nothing, with the token that list_unpictured gave for its page.")
        if shutil.disk_usage(self.store.folder).free - len(image) < self.store.intake.min_free:
            raise NoSpace(_NO_SPACE)
        with self.store.intake.naming, minding_space(_NO_SPACE):
            copies.require_kept()
            if copies.sealed:
                raise Conflict(f"The copies in the result {holder} are finished, and take no more images.")
            path = layout.image_path(copies, token)
            make_folder(path.parent)
            write_durably(path, f"{' '.join(remark.split())}\n".encode() + image)

    def start_copying(self, key: UUID, result: UUID, holder: UUID, pictured: bool) -> StoreJob:
        source, copies = self._kept(result), self._kept(holder)
        if copies.sealed:
            return StoreJob(JobStatus.DONE, "The copies were made before.")
        work = partial(make_copies, source, copies, pictured, self.store.intake.min_free)
        # One at a time, so that hours of copying keep no other work in the background waiting.
        return self.store.jobs.start(key, "preservation copies", work, in_background=True)

    def seal_copies(self, holder: UUID) -> bool:
        copies, intake, deadline = self._kept(holder), self.store.intake, time.monotonic() + TURN_SECONDS
        workshop = layout.workshop_of(copies)
        if not copies.sealed:
            if not layout.list_path(copies).exists():
                raise NotFound(f"No copies are ready for the result {holder}. Call start_copying.")
            files = [
                StoredFile(**each)
                for each in read_versioned(layout.list_path(copies), layout.FORMAT)["files"]
            ]
            for file in files:
                if not (held := intake.offer(copies, file)).stored:
                    if time.monotonic() > deadline:
                        return False
                    rest = blocks_of(workshop / Path(file.name).name, held.offset, file.size - held.offset)
                    intake.save(copies, file, held.offset, rest)
                (workshop / Path(file.name).name).unlink(missing_ok=True)
            intake.seal(copies, files)
        shutil.rmtree(workshop, ignore_errors=True)
        return True

    def describe_copies(self, holder: UUID, url: str) -> list[PreservationCopy]:
        return [
            PreservationCopy(
                url=it["url"],
                timestamp=timestamp,
                kind=CopyKind(it["kind"]),
                made=it["made"],
                size=it["size"],
                remark=it["remark"],
            )
            for timestamp, it in _entries(self._kept(holder).readable(), url)
        ]

    def fetch_copy(self, holder: UUID, url: str, timestamp: str, kind: CopyKind) -> Attachment:
        copies = self._kept(holder).readable()
        for when, entry in _entries(copies, url):
            if (entry["url"], when, entry["kind"]) == (url, timestamp, kind) and entry["size"]:
                path = _path(copies, f"warcs/{entry['filename']}")
                return Attachment(_block_at(path, entry["offset"]), entry["size"])
        raise NotFound(f"There is no {kind} of that capture. Its page under Explore lists its copies.")


def _path(copies: Result, name: str) -> Path:
    if copies.file(restored := RESTORED_PREFIX + Path(name).name):
        name = restored
    if not copies.can_read(copies.require_file(name)):
        raise ChecksumMismatch(
            f"The store's copy of {name} is missing or has changed in size. Audit the result."
        )
    return copies.source(name)


def _entries(copies: Result, url: str) -> Iterator[tuple[str, dict[str, Any]]]:
    return layout.entries_of(_path(copies, layout.INDEX), url)


def _block_at(path: Path, offset: int) -> Iterator[bytes]:
    with record_at(path, offset) as record:
        yield from record.block
