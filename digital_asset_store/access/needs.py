"""What a page, or one seed's pages, need from the rest of their result in order to be shown."""

import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple
from uuid import UUID

from w3lib.encoding import html_to_unicode

from digital_asset_store.catalogue import PAGE_TYPES, Capture, Catalogue
from digital_asset_store.replay.selection import NEIGHBOURS, open_capture
from harvestry_common.errors import Malformed
from harvestry_common.links import PartlyRead, hls, scripts
from harvestry_common.links.css import css_links
from harvestry_common.links.pages import page_links
from harvestry_common.url_keys import url_key
from harvestry_common.urls import resolve, with_query_in
from wsdl.access import Extent

log = logging.getLogger(__name__)

MOST_READ = 8 * 1024 * 1024

_FAMILIES = ("image/", "font/", "audio/", "video/")
_KINDS = ("css", "script", "json", "font", "wasm", "mpegurl", "vtt")


class Need(NamedTuple):
    key: str
    is_guess: bool = False
    """A script holds a string that looks like its URL."""


def part_of(extent: Extent) -> bytes:
    """It names no URL, so that an erased page leaves none behind."""
    return blake2b(f"{extent.seed} {extent.page}".encode(), digest_size=8).digest()


class Needs:
    """By the documents themselves, and by the crawl's log, which knows what a browser fetched for them."""

    def __init__(self, db: sqlite3.Connection, catalogue: Catalogue, result: UUID) -> None:
        self._db, self._catalogue, self._result = db, catalogue, result.bytes

    def of(self, extent: Extent) -> set[str]:
        """The keys of captures outside the extent."""
        found: set[str] = set()
        for start in self._within(extent):
            waiting = [start]
            while waiting:
                for need in set(self._named_by(waiting.pop(), start)):
                    if need.key not in found and self._is_wanted(need, extent):
                        found.add(need.key)
                        waiting.append(need.key)
        return found

    def _within(self, extent: Extent) -> Iterator[str]:
        if extent.page:
            yield extent.page
        elif self._rows("seed != ? AND result = ? LIMIT 1", extent.seed):
            for capture in self._catalogue.in_key_order():
                if self._rows("key = ? AND seed = ? AND +result = ? LIMIT 1", capture.key, extent.seed):
                    yield capture.key

    def _is_wanted(self, need: Need, extent: Extent) -> bool:
        for key, seed, mime, hop in self._rows("key = ? AND +result = ?", need.key):
            is_inside = extent.seed in ("", seed) and extent.page in ("", key)
            # A guess must not open a page or a document, nor a picture that is only linked to.
            is_likely = hop != "L" and (mime.startswith(_FAMILIES) or any(each in mime for each in _KINDS))
            if not is_inside and (not need.is_guess or (is_likely and "postscript" not in mime)):
                return True
        return False

    def _rows(self, condition: str, *values: str) -> list[tuple[str, str, str, str]]:
        query = f"SELECT key, seed, mime, hop FROM captures WHERE {condition}"
        return self._db.execute(query, (*values, self._result)).fetchall()

    def _named_by(self, key: str, start: str) -> Iterator[Need]:
        for found, _, _, hop in self._rows("via = ? AND result = ?", key):
            yield Need(found, is_guess=hop != "E")
        page = next(iter(self._catalogue.around(start, "9" * 14, 1)), None)
        for capture in islice(self._catalogue.in_key_order(key, f"{key} "), NEIGHBOURS):
            try:
                with suppress(PartlyRead):
                    yield from self._read(capture, (page or capture).url)
            except Malformed as error:
                log.warning("What %s needs cannot be read. %s", capture.url[:200], error)

    def _read(self, capture: Capture, page_url: str) -> Iterator[Need]:
        mime, url = capture.mime, capture.url
        is_code = "script" in mime or "json" in mime
        is_read = is_code or mime in (*PAGE_TYPES, "text/css", "image/svg+xml") or "mpegurl" in mime
        if not is_read and (capture.status or 300) // 100 != 3:
            return
        with ExitStack() as files:
            if not (archived := open_capture(self._catalogue, capture, files)):
                return
            if target := archived.redirects_to:
                yield Need(url_key(target))
                return
            body = archived.opening(MOST_READ)
        encoding, text = html_to_unicode(archived.header("content-type"), body)
        if mime == "text/css":
            yield from _resolved(url, css_links(text))
        elif "mpegurl" in mime:
            yield from _resolved(url, (text[start:end] for start, end in hls.playlist_spans(text)))
        elif is_code:
            yield from _resolved(url, scripts.module_links(text))
            guesses = list(scripts.likely_links(text))
            for base in {url, page_url}:
                yield from _resolved(base, guesses, is_guess=True)
        else:
            for page in page_links([text], guess=True):
                base = (page.base and resolve(url, page.base)) or url
                shown = (with_query_in(encoding, each) for each in page.embeds + page.frames + page.icons)
                yield from _resolved(base, [*shown, *page.styled, *page.modules])
                yield from _resolved(base, page.guesses, is_guess=True)


def _resolved(base: str, links: Iterable[str], *, is_guess: bool = False) -> Iterator[Need]:
    return (Need(url_key(url), is_guess) for link in links if (url := resolve(base, link)))
