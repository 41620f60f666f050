"""What the viewer proxy answers: a capture as it was received, at its own address."""

from collections.abc import Callable
from contextlib import ExitStack
from email.message import Message
from email.utils import format_datetime
from http import HTTPStatus
from typing import NamedTuple

from digital_asset_store.catalogue import Catalogue
from digital_asset_store.misses import Miss
from digital_asset_store.replay.addresses import as_browsers_write, moment, printable, spelling
from digital_asset_store.replay.ranges import sliced
from digital_asset_store.replay.responses import HEADER_NAME, UNSENDABLE
from digital_asset_store.replay.selection import Archived, NoCapture, NotCaptured, nearest
from digital_asset_store.viewers.notices import notice
from digital_asset_store.viewers.ranges import Answer, Headers, ranged
from harvestry_common.errors import Forbidden
from harvestry_common.warc.http import is_chunked, unchunked

_LATEST = "9999"
_OF_THE_CONNECTION = (
    "connection keep-alive transfer-encoding content-length trailer upgrade accept-ranges "
    "proxy-authenticate proxy-connection"
)
# These would stay in the browser, to act on the next result or on the live site.
_LASTING = (
    "set-cookie set-cookie2 alt-svc strict-transport-security public-key-pins expect-ct nel report-to "
    "clear-site-data cache-control expires"
)
_DROPPED = {*_OF_THE_CONNECTION.split(), *_LASTING.split(), "referrer-policy", "memento-datetime"}
# With the whole Referer, a miss on another host still names the page that lacks it.
_ADDED = [("Cache-Control", "no-store"), ("Referrer-Policy", "unsafe-url")]


class Asked(NamedTuple):
    method: str
    url: str
    headers: Message
    posted: bytes | None


def answer_for(
    catalogue: Catalogue, request: Asked, note: Callable[[Miss], None], files: ExitStack
) -> Answer:
    method, url, asked, posted = request
    if asked["Service-Worker"]:
        raise Forbidden("An archived page may not install a service worker.")
    opening = asked.get("Accept", "").startswith("text/html")
    page = printable(asked.get("Referer", ""))

    def missed() -> None:
        # What a browser fetches for itself, such as its updates, has no page and is none.
        if method == "GET" and (page or opening) and not asked["Upgrade"]:
            framed = asked["Sec-Fetch-Dest"] in ("iframe", "frame") and not asked["Sec-Fetch-User"]
            note(Miss(as_browsers_write(url), page, is_requisite=framed or not opening))

    try:
        archived = files.enter_context(nearest(catalogue, _LATEST, url, loosely=True, posted=posted))
    except NotCaptured as error:
        missed()
        reason = (isinstance(error, NoCapture) and catalogue.explain(as_browsers_write(url)).reason) or error
        return notice(HTTPStatus.NOT_FOUND, f"{url} is not in the archive. {reason}")
    if archived.status >= 500 or archived.status == 429:
        missed()
    # Redirects between spellings of one address are passed over, but relative URLs need the true one.
    true, here = spelling(archived.capture.url), spelling(url)
    if opening and true != here and true.replace("http:", "https:", 1) != here:
        return Answer(HTTPStatus.FOUND, [("Location", as_browsers_write(archived.capture.url)), *_ADDED])
    return _as_received(archived, asked.get("Range", ""))


def _as_received(archived: Archived, range_header: str) -> Answer:
    headers: Headers = [
        *(
            (name, UNSENDABLE.sub(" ", value))
            for name, value in archived.headers
            if HEADER_NAME.fullmatch(name) and name.lower() not in _DROPPED
        ),
        ("Memento-Datetime", format_datetime(moment(archived.capture.timestamp), usegmt=True)),
        *_ADDED,
    ]
    # A 407 would have the browser ask for the grant again.
    status = archived.status if 200 <= archived.status <= 599 and archived.status != 407 else 502
    block = archived.block
    if status in (204, 205, 304):
        return Answer(status, headers)
    if is_chunked(archived.payload_head, block):
        return Answer(status, headers, unchunked(block), None)
    if status == HTTPStatus.OK:
        return ranged(range_header, block.remaining, lambda *part: sliced(block, *part), headers)
    return Answer(status, headers, block, block.remaining)
