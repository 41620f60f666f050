"""Which capture answers a request, and the response that it holds."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta

from digital_asset_store.catalogue import Capture, Catalogue
from digital_asset_store.replay.addresses import Period, moment, printable, spelling
from digital_asset_store.replay.encodings import decoded, gather
from digital_asset_store.replay.variants import variants_of
from harvestry_common.errors import Malformed, NotFound
from harvestry_common.url_keys import url_key
from harvestry_common.urls import resolve
from harvestry_common.warc.http import HttpHead, payload_of, read_http_head
from harvestry_common.warc.reader import record_at
from harvestry_common.warc.records import Block, Record
from harvestry_common.warc.revisits import OMITTED_LENGTH
from wsdl.exploring import UrlOutcome

NEIGHBOURS = 20
POSTED_NEIGHBOURS = 500
"""An application may post all its queries to one URL."""
MOST_HOPS = 4
PART_HELD = re.compile(r"bytes ([0-9]{1,18})-([0-9]{1,18})/([0-9]{1,18})", re.IGNORECASE)

_OTHER_SCHEME = timedelta(days=1)
_RETRY_SPAN = timedelta(hours=1)


class NotCaptured(NotFound):
    """The message says why there is nothing to show."""

    code = "not_captured"


class NoCapture(NotCaptured):
    """There is not even a capture that leads nowhere."""


@dataclass
class Archived:
    """A response as it was received. For a revisit, the payload comes from the original."""

    capture: Capture
    status: int
    headers: list[tuple[str, str]]
    payload_head: HttpHead | None
    """The head that says how `block` is framed."""
    block: Block

    def header(self, name: str) -> str:
        return next((value for found, value in self.headers if found.lower() == name), "")

    def body(self) -> Iterator[bytes]:
        """As a browser would save it. An encoding that cannot be undone stays."""
        pieces = payload_of(self.payload_head, self.block)
        return decoded(pieces, self.header("content-encoding")) or pieces

    def opening(self, enough: int) -> bytes:
        """The body, up to the piece that reaches `enough`. Empty if its encoding cannot be undone."""
        pieces = decoded(payload_of(self.payload_head, self.block), self.header("content-encoding"))
        return gather(pieces, enough) if pieces else b""

    @property
    def redirects_to(self) -> str | None:
        location = self.header("location") if 300 <= self.status < 400 else ""
        return resolve(self.capture.url, printable(location)) if location else None


@contextmanager
def nearest(
    catalogue: Catalogue,
    timestamp: str,
    url: str,
    *,
    exact: bool = False,
    loosely: bool = False,
    posted: bytes | None = None,
    from_byte: int = 0,
) -> Iterator[Archived]:
    """The capture of `url` that is nearest in time and leads somewhere.

    A failure gives way to a retry that succeeded soon after, unless `exact`. `loosely` lets a capture
    with another cache-busting query stand in. Those that answered the body `posted` come first.
    Of a file that was captured in parts, the part that holds `from_byte` does.
    """
    period = Period.of(timestamp)
    candidates = _candidates(catalogue, timestamp, url, NEIGHBOURS if posted is None else POSTED_NEIGHBOURS)
    if not candidates and loosely and catalogue.explain(url).outcome is not UrlOutcome.PRUNED:
        candidates = variants_of(catalogue, url)
    if not candidates:
        raise NoCapture(
            "It was not captured. It may lie outside the harvest's scope, or nothing may have linked to it."
        )
    if posted is not None and len(candidates) > 1:
        candidates = [capture for capture in candidates if _answered(capture, posted)] or candidates
    elif len({capture.mime for capture in candidates}) > 1:
        # A page's scripts may post to the page's own address.
        candidates = [capture for capture in candidates if not _answered(capture, None)] or candidates
    if len(candidates) > 1 and all(capture.status == 206 for capture in candidates):
        candidates = [x for x in candidates if _holds(catalogue, x, from_byte)] or candidates
    while candidates:
        capture = _best(candidates, period, url, exact)
        candidates.remove(capture)
        with ExitStack() as files:
            archived = open_capture(catalogue, capture, files)
            if archived is None:
                reason = "It had not changed since an earlier harvest, whose files are not here."
            elif (target := archived.redirects_to) and url_key(target) == capture.key:
                reason = f"It redirected to {target}, which was not captured."
                url = target
            elif not (target and candidates and _leads_back(catalogue, capture, target)):
                yield archived
                return
    raise NotCaptured(reason)


@contextmanager
def reopened(catalogue: Catalogue, capture: Capture) -> Iterator[Archived]:
    """A capture that `nearest` has given, to be read a second time."""
    with ExitStack() as files:
        archived = open_capture(catalogue, capture, files)
        assert archived
        yield archived


def _candidates(catalogue: Catalogue, timestamp: str, url: str, most: int = NEIGHBOURS) -> list[Capture]:
    key, end = url_key(url), timestamp.ljust(14, "9")
    found = catalogue.around(key, end, most)
    if len(found) >= most:
        found += [capture for capture in catalogue.around(key, end, 2, url) if capture not in found]
    return found


def _answered(capture: Capture, posted: bytes | None) -> bool:
    """By the request record that follows it, as most crawlers write them. None stands for any POST."""
    with suppress(Malformed, OSError), record_at(capture.archive, capture.offset + capture.length) as record:
        if record.type == "request" and record.url == capture.url and (head := read_http_head(record)):
            is_post = head.text.startswith("POST ")
            return is_post and (posted is None or record.block.peek(len(posted) + 1) == posted)
    return False


def _holds(catalogue: Catalogue, part: Capture, byte: int) -> bool:
    with ExitStack() as files:
        archived = open_capture(catalogue, part, files)
    held = PART_HELD.fullmatch(archived.header("content-range")) if archived else None
    return bool(held and int(held[1]) <= byte <= int(held[2]))


def _best(candidates: list[Capture], period: Period, url: str, exact: bool) -> Capture:
    if len(candidates) == 1:
        return candidates[0]
    scheme, _, place = spelling(url).partition(":")

    def rank(capture: Capture) -> tuple[bool, bool, timedelta, timedelta]:
        time, status = moment(capture.timestamp), capture.status or 200
        its_scheme, _, its_place = spelling(capture.url).partition(":")
        distance = period.distance_to(time)
        # Sites move to https, so over the years the scheme matters less than the date.
        if its_scheme != scheme:
            distance += _OTHER_SCHEME
        if not exact and (status >= 500 or status == 429):
            distance += _RETRY_SPAN
        return its_place != place, status == 206, distance, abs(period.end - time)

    return min(candidates, key=rank)


def _leads_back(catalogue: Catalogue, start: Capture, target: str) -> bool:
    """Whether a redirect returns to where it began, as it does on sites that set a cookie on the way."""
    period = Period.of(start.timestamp)
    for _ in range(MOST_HOPS):
        if url_key(target) == start.key:
            return True
        if not (candidates := _candidates(catalogue, start.timestamp, target)):
            return False
        with ExitStack() as files:
            archived = open_capture(catalogue, _best(candidates, period, target, exact=False), files)
        if archived is None or not archived.redirects_to:
            return False
        target = archived.redirects_to
    return False


def open_capture(catalogue: Catalogue, capture: Capture, files: ExitStack) -> Archived | None:
    """None for a revisit whose original is missing."""
    record = _record_of(capture, files)
    head = read_http_head(record)
    own = _response(capture, record, head)
    if not capture.revisit and own.status != 304:
        return own
    unmodified = _is_unmodified(own.status, record)
    as_received = bool(record.field(OMITTED_LENGTH.lower()))
    original = _original(catalogue, capture, record, unmodified)
    if original is None:
        return own if own.redirects_to else None
    record = _record_of(original, files)
    whole = _response(capture, record, read_http_head(record))
    if as_received:
        whole.status, whole.headers = own.status, own.headers
    elif head and not unmodified:
        # Other crawlers may decode a payload before they digest it, or keep only part of the header.
        borrowed = (
            {"content-encoding"} if own.header("content-type") else {"content-encoding", "content-type"}
        )
        whole.status = own.status
        whole.headers = [
            *(header for header in own.headers if header[0].lower() not in borrowed),
            *(header for header in whole.headers if header[0].lower() in borrowed),
        ]
    return whole


def original_of(catalogue: Catalogue, revisit: Capture) -> Capture | None:
    """The one whose payload `open_capture` gives."""
    with ExitStack() as files:
        record = _record_of(revisit, files)
        return _original(catalogue, revisit, record, _is_unmodified(revisit.status, record))


def _is_unmodified(status: int | None, record: Record) -> bool:
    return status == 304 or record.field("warc-profile").endswith("server-not-modified")


def _record_of(capture: Capture, files: ExitStack) -> Record:
    try:
        return files.enter_context(record_at(capture.archive, capture.offset))
    except FileNotFoundError:
        raise Malformed(f"The file {capture.archive.name}, which holds this capture, is missing.") from None


def _response(capture: Capture, record: Record, head: HttpHead | None) -> Archived:
    if head:
        return Archived(capture, head.status or 200, head.headers(), head, record.block)
    content_type = record.field("content-type")
    typed = content_type and not content_type.startswith("application/http")
    return Archived(capture, 200, [("Content-Type", content_type)] if typed else [], None, record.block)


def _original(catalogue: Catalogue, revisit: Capture, record: Record, unmodified: bool) -> Capture | None:
    url = record.url_in("warc-refers-to-target-uri") or revisit.url
    key, date = url_key(url), record.timestamp_in("warc-refers-to-date")
    if unmodified:
        return catalogue.latest_in_full(key, date or revisit.timestamp, url)
    if original := catalogue.original_with(revisit.digest, key):
        return original
    # The original's digest may be in another algorithm.
    named = catalogue.latest_in_full(key, date, url) if date else None
    return named if named and named.timestamp == date else None
