"""Turning an archived response into one that can be sent today."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from email.utils import format_datetime
from urllib.parse import unquote

from digital_asset_store.replay import shim
from digital_asset_store.replay.addresses import Address, Mode, as_browsers_write, moment, printable
from digital_asset_store.replay.encodings import decoded, gather
from digital_asset_store.replay.policy import Headers, Policy
from digital_asset_store.replay.rewrite_html import rewrite_html, with_shim
from digital_asset_store.replay.rewrite_scripts import rewrite_script
from digital_asset_store.replay.rewrite_urls import UrlRewriter, rewrite_css, rewrite_spans
from digital_asset_store.replay.selection import Archived
from digital_asset_store.replay.variants import with_callback
from harvestry_common.links import hls
from harvestry_common.links.html import refresh_spans
from harvestry_common.warc.http import is_chunked, media_type, unchunked

MOST_REWRITTEN = 16 * 1024 * 1024
MOST_BUFFERED = 512 * 1024
MOST_HEADER_BYTES = 32 * 1024
MOST_HEADERS = 64
PDF = "application/pdf"

_XML_PAGES = {"application/xhtml+xml", "image/svg+xml"}
_SCRIPTS = {
    f"{family}/{name}"
    for family in ("text", "application")
    for name in ("javascript", "x-javascript", "ecmascript", "x-ecmascript", "jscript")
}
_PLAYLIST = "application/vnd.apple.mpegurl"
_REWRITTEN = {"text/html", "text/css", _PLAYLIST, *_XML_PAGES, *_SCRIPTS}
_LOOKS_LIKE_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|head|body|title|!--)", re.IGNORECASE
)
# Servers often label JSON, JSONP and scripts as HTML. Their quotes are escaped, which rewriting would undo.
_LOOKS_LIKE_CODE = re.compile(
    rb"""(?:\xef\xbb\xbf)?\s*+(?:[\[{"(]|\)\]\}|/[*/]|[\w$.]{1,200}+\s*+\(|(?:var|let|const|function)\s)"""
)
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_DECLARED_UTF_16 = re.compile(r"""charset=["']?utf-16(be)?""", re.IGNORECASE)

# Any other header is renamed, so that none, present or future, can act on replay's origin.
_KEPT = {"content-type", "content-language", "content-disposition", "content-range"}
_DROPPED = {"set-cookie", "set-cookie2"}
HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
UNSENDABLE = re.compile(r"[^\t\x20-\x7e\x80-\xff]")


@dataclass
class Response:
    status: int
    headers: Headers
    start: bytes = b""
    rest: Iterable[bytes] | None = None
    """What follows `start`, when the body is too large to hold."""
    length: int | None = None
    """Of a body that has a `rest`, if it is known."""


def replayed(
    archived: Archived, address: Address, policy: Policy, *, shown: bool = False, run: bool = False
) -> Response:
    """`shown` says that a browser will show it as a document, and `run` that it will run it as a script."""
    url = as_browsers_write(archived.capture.url)
    in_place = _same_path(address.url, url)
    urls = UrlRewriter(
        address.prefix, url, in_place=in_place, shim=address.mount + shim.PATH if shown else ""
    )
    content_type, encoding = archived.header("content-type"), archived.header("content-encoding")
    kind = media_type(content_type).lower()

    block = archived.block
    pieces: Iterator[bytes] = iter(block)
    length: int | None = block.remaining
    if is_chunked(archived.payload_head, block):
        pieces, length = unchunked(pieces), None
    rewriting = address.mode is Mode.REWRITTEN
    if rewriting and encoding and (plain := decoded(pieces, encoding)) is not None:
        pieces, length, encoding = plain, None, ""

    start = gather(pieces, MOST_BUFFERED)
    ended = len(start) < MOST_BUFFERED
    if not kind and not run and _LOOKS_LIKE_HTML.match(start):
        kind = "text/html"
    elif start.startswith(hls.SIGNATURE):
        kind = _PLAYLIST
    elif run and kind != "text/css":
        # Browsers run a script of nearly any type.
        kind = "text/javascript"
    varies = kind in _REWRITTEN
    if kind == "text/html" and not shown and _LOOKS_LIKE_CODE.match(start):
        kind = ""
    if rewriting and not encoding and address.url != url and "?" in url:
        changed = with_callback(start, url, address.url)
        start, length = changed, length if len(changed) == len(start) else None
    if rewriting and kind in _REWRITTEN and not encoding and archived.status != 206:
        start += gather(pieces, MOST_REWRITTEN - len(start))
        ended = len(start) < MOST_REWRITTEN
        start, length = _rewritten(start, kind, content_type, urls, url), None

    headers = [
        *_archived_headers(archived, urls),
        ("Memento-Datetime", format_datetime(moment(archived.capture.timestamp), usegmt=True)),
        ("Link", f'<{url.replace(">", "%3E")}>; rel="original"'),
        ("Accept-Ranges", "bytes"),
        *([("Vary", "Sec-Fetch-Dest, Upgrade-Insecure-Requests")] if varies else []),
        *(policy.pdf if content_type.lower() == PDF else policy.capture),
    ]
    if encoding:
        headers.append(("Content-Encoding", UNSENDABLE.sub(" ", encoding)))
    status = archived.status if 200 <= archived.status <= 599 else 502
    if status in (204, 205, 304):
        return Response(status, headers)
    return Response(status, headers, start, None if ended else pieces, length)


def _same_path(asked: str, captured: str) -> bool:
    asked, captured = asked.partition("?")[0], captured.partition("?")[0]
    return asked == captured or list(map(unquote, asked.split("/"))) == list(
        map(unquote, captured.split("/"))
    )


def _rewritten(body: bytes, kind: str, content_type: str, urls: UrlRewriter, url: str) -> bytes:
    # Latin-1 maps bytes to characters and back, which serves every character set that extends ASCII.
    codec = _UTF_16.get(body[:2], "latin-1")
    if codec == "latin-1" and (declared := _DECLARED_UTF_16.search(content_type)) and b"\0" in body[:64]:
        codec = "utf-16-be" if declared[1] else "utf-16-le"
    whole = len(body) if codec == "latin-1" else len(body) // 2 * 2
    text = body[:whole].decode(codec, "surrogatepass")
    if kind == "text/css":
        text = rewrite_css(text, urls)
    elif kind in _SCRIPTS:
        text = rewrite_script(text, urls, url)
    elif kind == _PLAYLIST:
        text = rewrite_spans(text, hls.playlist_spans(text), urls.rewrite)
    else:
        text = rewrite_html(text, urls, xml=kind in _XML_PAGES)
        if urls.shim:
            text = with_shim(text, urls.shim, xml=kind in _XML_PAGES)
    return text.encode(codec, "surrogatepass") + body[whole:]


def _archived_headers(archived: Archived, urls: UrlRewriter) -> Headers:
    def point_at_archive(url: str) -> str:
        return urls.rewrite_for_header(printable(url))

    acting: dict[str, tuple[str, str]] = {}
    renamed: Headers = []
    room = MOST_HEADER_BYTES
    for name, value in archived.headers:
        lower, value = name.lower(), UNSENDABLE.sub(" ", value)
        if lower in _KEPT:
            acting.setdefault(lower, (name, value))
        elif lower in ("location", "content-location"):
            acting.setdefault(lower, (name, point_at_archive(value)))
        elif lower == "refresh":
            acting.setdefault(lower, (name, rewrite_spans(value, refresh_spans(value), point_at_archive)))
        elif lower not in _DROPPED and HEADER_NAME.fullmatch(name) and len(name) + len(value) <= room:
            room -= len(name) + len(value)
            renamed.append((f"X-Archive-Orig-{name}", value))
    return [*acting.values(), *renamed[:MOST_HEADERS]]
