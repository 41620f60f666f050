"""The text of a capture, with what it says of itself."""

import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from w3lib.encoding import html_to_unicode

from digital_asset_store.catalogue import Capture, Catalogue
from digital_asset_store.copies import layout
from digital_asset_store.copies.extracting import Extractor, NoText
from digital_asset_store.copies.making import LARGEST_PAGE, LARGEST_PDF
from digital_asset_store.replay.encodings import gather
from digital_asset_store.replay.selection import open_capture
from digital_asset_store.search.words import composed
from harvestry_common import wording
from harvestry_common.page_words import read_page
from wsdl.searching import DocumentKind

MOST_CHARACTERS = 2_000_000
LONGEST_TITLE = 300
LONGEST_DESCRIPTION = 2000
SLOW_PDFS = 3
SECONDS_AFTER_SLOW_PDFS = 10
"""A site full of PDFs that hang the reader would otherwise keep every other result waiting for days."""


@dataclass(frozen=True)
class Text:
    body: str = ""
    title: str = ""
    about: tuple[str, ...] = ()


def kind_of(capture: Capture) -> DocumentKind | None:
    if layout.is_page(capture):
        return DocumentKind.HTML
    if layout.is_pdf(capture):
        return DocumentKind.PDF
    is_text = capture.status == 200 and capture.mime == "text/plain"
    return DocumentKind.TEXT if is_text and not capture.key.endswith(")/robots.txt") else None


class _KeptOpen:
    """Stands for a WARC's path. Opening and checking it anew would cost more than reading a page does."""

    def __init__(self, path: Path) -> None:
        self.path, self.name, self.file = path, path.name, path.open("rb", buffering=0)

    def open(self, mode: str, buffering: int) -> AbstractContextManager[IO[bytes]]:
        return nullcontext(self.file)


class Reader:
    def __init__(self, catalogue: Catalogue, spool: Path) -> None:
        self.catalogue, self.spool, self.extractor = catalogue, spool, Extractor()
        self._warc: _KeptOpen | None = None
        self._slow = 0

    def close(self) -> None:
        self.extractor.close()
        self._let_go()

    def _let_go(self) -> None:
        if self._warc:
            self._warc.file.close()
            self._warc = None

    def _in_open_file(self, capture: Capture) -> Capture:
        if not self._warc or self._warc.path != capture.archive:
            self._let_go()
            with suppress(FileNotFoundError):
                self._warc = _KeptOpen(capture.archive)
        return capture._replace(archive=cast(Path, self._warc)) if self._warc else capture

    def text_of(self, capture: Capture, kind: DocumentKind) -> Text:
        """Raises NoText or Malformed."""
        with ExitStack() as files:
            if not (archived := open_capture(self.catalogue, self._in_open_file(capture), files)):
                raise NoText("It is a revisit, and its original is not in the store.")
            blocks, content_type = archived.body(), archived.header("content-type")
            if kind is DocumentKind.TEXT:
                return Text(_tidy(html_to_unicode(content_type, gather(blocks, 4 * MOST_CHARACTERS))[1]))
            if kind is DocumentKind.PDF:
                body = self._of_pdf(blocks)
                return Text(_tidy(body), _tidy(body.lstrip().partition("\n")[0][:LONGEST_TITLE]))
            page = read_page(html_to_unicode(content_type, gather(blocks, LARGEST_PAGE))[1])
        about = tuple(_tidy(each[:LONGEST_DESCRIPTION]) for each in page.about)
        # Its spaces are left for a snippet to tidy, as most pages are never shown in one.
        body = page.body.lstrip()[:MOST_CHARACTERS]
        return Text(body, _tidy(page.title)[:LONGEST_TITLE], about)

    def _of_pdf(self, blocks: Iterable[bytes]) -> str:
        with self.spool.open("wb") as out:
            for block in blocks:
                if out.write(block) and out.tell() > LARGEST_PDF:
                    raise NoText(f"It is larger than {wording.size(LARGEST_PDF)}.")
        began = time.monotonic()
        try:
            return self.extractor.text_of(self.spool, "application/pdf", is_pdf=True)
        except NoText:
            self._slow += time.monotonic() > began + SECONDS_AFTER_SLOW_PDFS
            if self._slow == SLOW_PDFS:
                self.extractor.close()
                self.extractor, self._slow = Extractor(SECONDS_AFTER_SLOW_PDFS), SLOW_PDFS + 1
            raise


def _tidy(text: str) -> str:
    return composed(" ".join(text[: 2 * MOST_CHARACTERS].split())[:MOST_CHARACTERS])
