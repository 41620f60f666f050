"""What kind of document a response holds, and its text, in pieces so that a long one is never held whole."""

import codecs
import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import chain

from w3lib.encoding import html_to_unicode, http_content_type_encoding

from harvest_agent.builtin.frontier import Candidate
from harvest_agent.builtin.response import Response
from harvestry_common.links import PartlyRead, hls, pdf, xml
from harvestry_common.links.listings import LISTING_ROOTS, unpacked

PIECE = 1024 * 1024

_SNIFFED = 4096
_BEYOND_ASCII = bytes(range(0x80, 0x100))
_UNKNOWN_TYPES = ("unknown/unknown", "application/unknown")
_VAGUE_TYPES = ("", "text/html", "text/plain", "application/octet-stream")
_OF_A_PAGE = re.compile(rb"<(?:!doctype|html|head|body)|\A<(?!!--)", re.IGNORECASE)
_FIRST_RULE = re.compile(
    rb"""(?> \s++ | <!-- | /\*.*?\*/ )*+
    (?: @[a-z-]++[\s"'{] | [\w.\#*:][^{}()=;]*+ \{ \s*+ [\w-]++ \s*+ : )""",
    re.DOTALL | re.VERBOSE,
)
_CSS_CHARSET = re.compile(rb'@charset "([\w-]+)";')


class Kind(Enum):
    HTML = auto()
    SVG = auto()
    CSS = auto()
    SCRIPT = auto()
    JSON = auto()
    XML = auto()
    LISTING = auto()
    PLAYLIST = auto()
    PDF = auto()


_BY_TYPE = {
    "text/html": Kind.HTML,
    "application/xhtml+xml": Kind.HTML,
    "image/svg+xml": Kind.SVG,
    "text/css": Kind.CSS,
    "application/pdf": Kind.PDF,
}
_BY_NAME = {
    "css": Kind.CSS,
    "js": Kind.SCRIPT,
    "mjs": Kind.SCRIPT,
    "json": Kind.JSON,
    "webmanifest": Kind.JSON,
}
_BY_ROOT = {"html": Kind.HTML, "svg": Kind.SVG, **dict.fromkeys(LISTING_ROOTS, Kind.LISTING)}


def kind_of(candidate: Candidate, response: Response) -> Kind | None:
    """By its media type, or where servers often get that wrong, by its first bytes or its name."""
    media_type = response.media_type
    media_type = "" if media_type in _UNKNOWN_TYPES else media_type
    kind = _BY_TYPE.get(media_type)
    # Programs that write feeds, scripts and style sheets often leave the type at its default.
    if kind and not (kind is Kind.HTML and (candidate.is_requisite or candidate.is_seed)):
        return kind
    if media_type.startswith(("image/", "video/", "audio/", "font/")) and "mpegurl" not in media_type:
        return None
    if media_type.endswith(("javascript", "ecmascript")):
        return Kind.SCRIPT
    start = unpacked(response.content(_SNIFFED), _SNIFFED).lstrip(b"\xef\xbb\xbf \t\r\n")
    if start.startswith(pdf.SIGNATURE):
        return Kind.PDF
    if start.startswith(hls.SIGNATURE):
        return Kind.PLAYLIST
    if start.startswith(b"{") and b"jsonfeed.org" in start:
        return Kind.LISTING
    may_be_code = media_type in _VAGUE_TYPES and candidate.is_requisite and not candidate.is_listing
    if may_be_code and (code := _kind_of_code(candidate, start)):
        return code
    if start.startswith((b"<", b"\xff\xfe", b"\xfe\xff")):
        rooted = _BY_ROOT.get(xml.root_name(start))
        kind = rooted if rooted is Kind.LISTING else kind or rooted
        if kind is Kind.HTML and media_type and not media_type.endswith(("html", "xml")):
            return None
        return kind or (Kind.XML if media_type else Kind.HTML)
    if candidate.is_listing:
        return Kind.LISTING
    return kind or (Kind.JSON if media_type.endswith("json") else _kind_by_name(candidate))


def _kind_by_name(candidate: Candidate) -> Kind | None:
    return _BY_NAME.get(candidate.url.partition("?")[0].rpartition(".")[2].lower())


def _kind_of_code(candidate: Candidate, start: bytes) -> Kind | None:
    """Browsers run a script, and in old pages apply a style sheet, whatever its type is said to be."""
    if b"\0" in start or _OF_A_PAGE.search(start) or xml.root_name(start) in _BY_ROOT:
        return None
    if named := _kind_by_name(candidate):
        return named
    if start.startswith((b"{", b"[")):
        return Kind.JSON
    return Kind.CSS if _FIRST_RULE.match(start) else Kind.SCRIPT


def pieces_of(response: Response, limit: int) -> Iterator[bytes]:
    """The decoded body, about a megabyte at a time."""
    held: list[bytes] = []
    size = given = 0
    for block in response.decoded_blocks():
        held.append(block[: limit - size])
        size += len(block)
        if size > limit:
            yield b"".join(held)
            raise PartlyRead(f"only its first {limit:,} bytes are searched")
        if size - given >= PIECE:
            yield b"".join(held)
            held, given = [], size
    if held:
        yield b"".join(held)


def text_of(kind: Kind, response: Response, pieces: Iterator[bytes]) -> tuple[str, Iterable[str]]:
    """The character set that a browser would use, and the text."""
    first = next(pieces, b"")
    declared = response.fields.get("content-type")
    if kind is not Kind.HTML and not http_content_type_encoding(declared):
        declared = None if kind is Kind.SVG else _undeclared_type(kind, first)
    if len(first) < PIECE:
        encoding, text = html_to_unicode(declared, first, url=response.exchange.url)
        # Nothing follows, but `pieces` may yet say that its limit was reached.
        return encoding, chain([text], ("" for _ in pieces))
    # Half a character at its end would make UTF-8 look like something else.
    encoding, _ = html_to_unicode(declared, first.rstrip(_BEYOND_ASCII), url=response.exchange.url)
    return encoding, codecs.iterdecode(chain([first], pieces), encoding, "replace")


def _undeclared_type(kind: Kind, first: bytes) -> str | None:
    """None leaves the bytes to tell. A browser would use the page's character set, which is not at hand."""
    if kind is Kind.CSS and (own := _CSS_CHARSET.match(first)):
        return f"text/plain; charset={own[1].decode()}"
    try:
        codecs.utf_8_decode(first)
    except UnicodeDecodeError:
        return None
    return "text/plain; charset=utf-8"
