"""The URLs that a response leads to."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import filterfalse
from operator import attrgetter

from harvest_agent.builtin.documents import Kind, kind_of, pieces_of, text_of
from harvest_agent.builtin.frontier import EMBED, FRAME, GUESSED, IMPORTED, LINK, LISTING, REDIRECT, Candidate
from harvest_agent.builtin.resolving import resolve_all
from harvest_agent.builtin.response import Response
from harvestry_common.links import PartlyRead, hls, listings, scripts, xml
from harvestry_common.links.css import css_links
from harvestry_common.links.html import refresh_spans
from harvestry_common.links.pages import PageLinks, header_page, page_links
from harvestry_common.links.pdf import pdf_links
from harvestry_common.urls import MAX_URL_LENGTH, origin_of, resolve

MAX_PARSED_BYTES = 256 * 1024 * 1024
MAX_HELD_BYTES = 16 * 1024 * 1024
"""Of a style sheet or playlist, which is read in one piece."""
MAX_PDF_BYTES = 1024 * 1024 * 1024

Outlinks = Iterator[tuple[str, list[str]]]

_BATCH = 1000
_MODULE_FOLDERS = 100
_OVERLAP = 32 * 1024
_CHUNK_OF_A_BUNDLE = re.compile(r"\.\.?/.*\.(?:m?js|css|wasm)")


@dataclass(slots=True)
class Search:
    guess: bool = False
    is_taken: Callable[[str], bool] | None = None
    """Asked about an entry of a sitemap or feed once that has been yielded. Without it, they are not read."""
    module_folders: dict[str, str] = field(default_factory=dict)
    """From the import maps of the latest pages, for the modules that are fetched after them."""
    page_of: Callable[[Candidate], str] = attrgetter("via")
    """Asked about each script or JSON file that is a requisite: the page in which it is used."""


def outlinks(candidate: Candidate, response: Response, search: Search) -> Outlinks:
    """Each kind of hop, with absolute URLs that it reaches. May end by raising `PartlyRead`."""
    url = candidate.url
    if location := response.location:
        yield REDIRECT, resolve_all(url, [location])
    if not response.ok:
        if not location:
            yield from _of_error_page(candidate, response)
        return
    kind = kind_of(candidate, response)
    # A browser would not show it, and its relative requisites might each bring another such page.
    misplaced = kind is Kind.HTML and candidate.is_requisite
    if "link" in response.fields and not misplaced:
        yield from _of_page(candidate, url, "utf-8", header_page(response.url_fields("link")))
    if "refresh" in response.fields and kind not in (Kind.HTML, Kind.SVG) and not candidate.is_requisite:
        yield LINK, _refresh_in_header(url, response)
    match kind:
        case Kind.HTML if misplaced:
            if not candidate.is_guess:
                yield from (
                    each for each in _in_markup(kind, candidate, response, Search()) if each[0] == LINK
                )
        case Kind.HTML | Kind.SVG:
            yield from _in_markup(kind, candidate, response, search)
        case Kind.CSS | Kind.PLAYLIST:
            yield from _in_list_of_requisites(kind, url, response)
        case Kind.SCRIPT | Kind.JSON:
            yield from _in_script(kind, candidate, response, search)
        case Kind.PDF:
            yield from _in_batches(LINK, url, pdf_links(pieces_of(response, MAX_PDF_BYTES)))
        case Kind.LISTING if search.is_taken:
            yield from _in_listing(url, response, search.is_taken)
    if kind in (Kind.SVG, Kind.XML, Kind.LISTING):
        yield EMBED, resolve_all(url, xml.style_sheets(response.content(4096)))


def _of_error_page(candidate: Candidate, response: Response) -> Outlinks:
    """What shows it to a reader who follows a broken link. Its relative links would lead to more errors."""
    linked = candidate.hops.rstrip(REDIRECT).endswith(LINK) and not candidate.is_guess
    if linked and kind_of(candidate, response) is Kind.HTML:
        yield from (each for each in _in_markup(Kind.HTML, candidate, response, Search()) if each[0] != LINK)


def redirect_in(candidate: Candidate, response: Response) -> str | None:
    """Where it sends a browser on to, by its status, its `Refresh` header or a meta refresh."""
    if response.location or kind_of(candidate, response) is Kind.HTML:
        with suppress(PartlyRead):
            for hop, urls in outlinks(candidate, response, Search()):
                if hop == REDIRECT and urls:
                    return urls[0]
    return None


def _in_markup(kind: Kind, candidate: Candidate, response: Response, search: Search) -> Outlinks:
    url = candidate.url
    encoding, text = text_of(kind, response, pieces_of(response, MAX_PARSED_BYTES))
    refreshes = _refresh_in_header(url, response)
    has_icon = refreshed = False
    for page in page_links(text, guess=search.guess):
        base = (page.base and resolve(url, page.base)) or url
        # It would be repeated in every link, and make each too long to take.
        base = base if len(base) <= MAX_URL_LENGTH else url
        if refreshes or page.refreshes:
            refreshes += resolve_all(base, page.refreshes, encoding)
            # Browsers follow only the first, and a page that merely reloads itself leads nowhere.
            if not refreshed and refreshes and refreshes[0] != url:
                yield REDIRECT, refreshes[:1]
            yield LINK, refreshes[not refreshed :]
            refreshed, refreshes = True, []
        if page.module_folders:
            _keep_folders(search.module_folders, base, page.module_folders)
        has_icon = has_icon or bool(page.icons)
        yield from _of_page(candidate, base, encoding, page)
    if search.guess and kind is Kind.HTML and not has_icon and is_front_page(candidate):
        yield GUESSED + EMBED, [f"{origin_of(url)}/favicon.ico"]


def _refresh_in_header(url: str, response: Response) -> list[str]:
    header = response.url_field("refresh")
    return resolve_all(url, [header[start:end] for start, end in refresh_spans(header)]) if header else []


def _keep_folders(kept: dict[str, str], base: str, named: dict[str, str]) -> None:
    for name, link in named.items():
        if (url := resolve(base, link)) and len(name + url) <= MAX_URL_LENGTH:
            kept[name] = url
        if len(kept) > _MODULE_FOLDERS:
            del kept[next(iter(kept))]


def is_front_page(candidate: Candidate) -> bool:
    return candidate.is_seed or (candidate.url.count("/") == 3 and candidate.url.endswith("/"))


def _of_page(candidate: Candidate, base: str, encoding: str, page: PageLinks) -> Outlinks:
    for hop, links, charset in (
        (FRAME, page.frames, encoding),
        (EMBED, page.embeds + page.icons, encoding),
        (EMBED, page.styled + page.modules, "utf-8"),
        # A seed's feeds may lie anywhere. Those of other pages, such as their comments, only in scope.
        (LISTING if candidate.is_seed else LINK, page.feeds, encoding),
        (LINK, page.links, encoding),
    ):
        if len(links) > _BATCH:
            yield from _in_batches(hop, base, links, charset)
        elif links:
            yield hop, resolve_all(base, links, charset)
    if page.guesses:
        # A site may answer every wrong guess with the same page, whose relative guesses would then be new.
        guesses = (each for each in page.guesses if not candidate.is_guess or not _is_relative(each))
        yield from _guessed(base, guesses, encoding)


def _is_relative(link: str) -> bool:
    return not link.startswith(("/", "http:", "https:"))


def _guessed(base: str, links: Iterable[str], encoding: str = "utf-8") -> Outlinks:
    for _, urls in _in_batches(GUESSED, base, links, encoding):
        requisites: list[str] = []
        pages: list[str] = []
        for url in urls:
            (requisites if scripts.looks_like_requisite(url.split("/", 3)[3]) else pages).append(url)
        yield GUESSED + EMBED, requisites
        yield GUESSED + LINK, pages


def _in_list_of_requisites(kind: Kind, url: str, response: Response) -> Outlinks:
    content = response.content(MAX_HELD_BYTES)
    cut = len(content) == MAX_HELD_BYTES
    # A last line that the limit cut short would give part of a URL.
    content = content[: content.rfind(b"\n") + 1] if cut and kind is Kind.PLAYLIST else content
    encoding, pieces = text_of(kind, response, iter([content]))
    text = "".join(pieces)
    links = css_links(text) if kind is Kind.CSS else (text[a:b] for a, b in hls.playlist_spans(text))
    yield from _in_batches(EMBED, url, links, encoding)
    if cut:
        raise PartlyRead(f"only its first {MAX_HELD_BYTES:,} bytes are searched")


def _in_batches(hop: str, base: str, links: Iterable[str], encoding: str = "utf-8") -> Outlinks:
    batch: list[str] = []
    try:
        for link in links:
            batch.append(link)
            if len(batch) == _BATCH:
                yield hop, resolve_all(base, batch, encoding)
                batch = []
    except PartlyRead:
        yield hop, resolve_all(base, batch, encoding)
        raise
    yield hop, resolve_all(base, batch, encoding)


def _in_script(kind: Kind, candidate: Candidate, response: Response, search: Search) -> Outlinks:
    url, tail = candidate.url, ""
    # Most strings are read against the page that uses them, but a file's own parts lie beside it.
    page = search.page_of(candidate) if candidate.hops.endswith(EMBED) else url
    is_part = _CHUNK_OF_A_BUNDLE.fullmatch if kind is Kind.SCRIPT else scripts.looks_like_requisite
    for piece in text_of(kind, response, pieces_of(response, MAX_PARSED_BYTES))[1]:
        text = tail + piece
        named = (
            scripts.module_links(text, search.module_folders)
            if kind is Kind.SCRIPT
            else scripts.manifest_links(text)
        )
        certain = dict.fromkeys(named)
        yield from _in_batches(IMPORTED + EMBED if kind is Kind.SCRIPT else EMBED, url, certain)
        if search.guess:
            likely = [link for link in scripts.likely_links(text) if link not in certain]
            yield from _guessed(url, filter(is_part, likely))
            # JSON does not say whether a player reads its names, or the page shows them.
            yield from _guessed(page, filterfalse(is_part, likely) if kind is Kind.SCRIPT else likely)
        tail = text[-_OVERLAP:]


def _in_listing(url: str, response: Response, is_taken: Callable[[str], bool]) -> Outlinks:
    for entry in listings.each_entry(response.content(listings.MAX_LISTING_BYTES)):
        # The feed's own logo, or an episode that is only a sound file, belongs to no page.
        page = resolve(url, entry.url) if entry.url and entry.url not in entry.media else None
        if page:
            yield LISTING if entry.is_listing else LINK, [page]
        if entry.media and (not page or is_taken(page)):
            yield EMBED, resolve_all(url, entry.media)
