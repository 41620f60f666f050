"""What sitemaps, their indexes and feeds (RSS, RDF, Atom, JSON) list."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import reduce
from itertools import islice
from typing import Any
from urllib.parse import urljoin

from zlib_ng import zlib_ng

from harvestry_common.links import PartlyRead, xml
from harvestry_common.links.pages import shown_in
from harvestry_common.links.scripts import objects_in

MAX_LISTING_BYTES = 50 * 1024 * 1024
"""As the sitemap protocol allows."""
MAX_ENTRIES = 200_000
LISTING_ROOTS = ("urlset", "sitemapindex", "rss", "rdf", "feed")

_MAX_JSON_BYTES = 4 * 1024 * 1024
_MAX_MEDIA = 1000
_GZIP = b"\x1f\x8b"
_WEB = ("http://", "https://")
_URL_LINE = re.compile(
    rb"(?:^|\r)(?:\xef\xbb\xbf)?[ \t]*+(sitemap:[ \t]*+)?(https?://[^\r\n]++)", re.MULTILINE | re.IGNORECASE
)
_RECORDS = {
    ("urlset", "url"),
    ("sitemapindex", "sitemap"),
    ("channel", "item"),
    ("rdf", "item"),
    ("feed", "entry"),
}
_DATES = ("lastmod", "publication_date", "updated", "modified", "published", "pubdate", "date")
_MEDIA_IN_TEXT = ("content_loc", "thumbnail_loc", "icon", "logo")
_MEDIA_IN_ATTRIBUTE = ("enclosure", "content", "thumbnail", "image", "transcript", "chapters")
_MARKUP = ("description", "encoded", "content", "summary")


@dataclass(frozen=True)
class Entry:
    url: str
    """As written, so it may be relative. Empty for the feed itself, whose logo is its `media`."""
    modified: datetime | None
    """With its time zone. The latest, if the entry has several dates."""
    is_listing: bool
    """Another sitemap, or the next page of a feed."""
    media: tuple[str, ...] = ()
    """Its enclosures, pictures and films."""


def unpacked(content: bytes, limit: int = MAX_LISTING_BYTES) -> bytes:
    """Inflated if its first bytes say gzip, whatever its name says. A cut-off file gives what it has."""
    if content.startswith(_GZIP):
        with suppress(zlib_ng.error):  # type: ignore[arg-type]
            return zlib_ng.decompressobj(31).decompress(content, limit)
    return content


def listing_entries(content: bytes) -> list[Entry]:
    """Nothing, if it is not a sitemap or feed. Text is read as robots.txt, or as a URL on each line."""
    entries: list[Entry] = []
    with suppress(PartlyRead):
        entries.extend(each_entry(content))
    return entries


def each_entry(content: bytes) -> Iterator[Entry]:
    """As `listing_entries`, but one at a time, and ending in `PartlyRead` if a limit is reached."""
    content = unpacked(content)
    start = content[:1024].lstrip(b"\xef\xbb\xbf \t\r\n")
    entries: Iterator[Entry]
    if start.startswith(b"{"):
        entries = _json_entries(content)
    elif xml.root_name(content) in LISTING_ROOTS:
        entries = _xml_entries(content)
    else:
        lines = () if start.startswith(b"<") else _URL_LINE.finditer(content)
        entries = (Entry(line[2].decode("utf-8", "replace").strip(), None, bool(line[1])) for line in lines)
    yield from islice(entries, MAX_ENTRIES)
    if next(entries, None):
        raise PartlyRead(f"it lists more than {MAX_ENTRIES:,} entries")
    if len(content) >= MAX_LISTING_BYTES:
        raise PartlyRead(f"only its first {MAX_LISTING_BYTES:,} bytes are searched")


def _moment(text: str) -> datetime | None:
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = parse(text[:100])
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    return None


@dataclass
class _Record:
    """What has been read of one entry so far."""

    pages: list[str] = field(default_factory=list)
    fallback: str = ""
    media: list[str] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)

    def trim(self) -> None:
        if len(self.pages) + len(self.media) > 4 * _MAX_MEDIA:
            self.pages, self.media = (
                list(dict.fromkeys(each))[:_MAX_MEDIA] for each in (self.pages, self.media)
            )

    def entries(self, *, is_listing: bool = False) -> Iterator[Entry]:
        modified = max(filter(None, map(_moment, self.dates)), default=None)
        media = tuple(dict.fromkeys(filter(None, self.media)))[:_MAX_MEDIA]
        # A podcast's episode often has no page but its sound file.
        pages = list(filter(None, self.pages)) or list(filter(None, [self.fallback, *media]))[:1]
        for number, url in enumerate(dict.fromkeys(pages)):
            yield Entry(url, modified, is_listing, () if number else media)


def _xml_entries(content: bytes) -> Iterator[Entry]:
    record = _Record()
    own_media: list[str] = []
    for element in xml.elements(content):
        name, parent = element.name, element.parent
        if (parent, name) in _RECORDS:
            record.fallback = record.fallback or element.attributes.get("about", "")
            yield from record.entries(is_listing=name == "sitemap")
            record = _Record()
        elif parent in ("channel", "feed") or (parent, name) == ("image", "url"):
            if name == "link" and element.attributes.get("rel") in ("next", "prev-archive"):
                yield Entry(_based(element, element.attributes.get("href", "")), None, True)
            elif name in ("url", "icon", "logo", "image") and len(own_media) < _MAX_MEDIA:
                own_media.append(_based(element, element.attributes.get("href") or element.text))
        else:
            _read_into(record, element)
            record.trim()
    if any(own_media):
        yield Entry("", None, False, tuple(filter(None, own_media)))


def _read_into(record: _Record, element: xml.Element) -> None:
    name, parent, attributes, text, _ = element
    if name == "loc":
        (record.pages if parent in ("url", "sitemap") else record.media).append(text)
    elif name in _DATES and parent != "source":
        record.dates.append(text)
    elif name == "link" and parent in ("url", "item", "entry"):
        relation, url = attributes.get("rel", "alternate"), _based(element, attributes.get("href") or text)
        if relation == "enclosure":
            record.media.append(url)
        elif relation == "alternate":
            record.pages.append(url)
    elif name in ("guid", "id") and text.startswith(_WEB) and attributes.get("ispermalink") != "false":
        record.fallback = text
    elif name in _MEDIA_IN_TEXT:
        record.media.append(_based(element, text))
    elif name in _MEDIA_IN_ATTRIBUTE or name == "img":
        urls = (attributes.get(each) for each in ("url", "href", "src", "resource"))
        record.media.append(_based(element, next(filter(None, urls), "")))
    if name in _MARKUP and "src=" in text:
        record.media.extend(_based(element, url) for url in shown_in(text)[:_MAX_MEDIA])


def _based(element: xml.Element, url: str) -> str:
    try:
        return url and reduce(urljoin, [*element.bases, url])
    except ValueError:
        return url


def _json_entries(content: bytes) -> Iterator[Entry]:
    if b"jsonfeed.org" not in content:
        return
    # Parsed JSON takes many times the memory of its text.
    if len(content) > _MAX_JSON_BYTES:
        raise PartlyRead(f"a JSON feed is read only if it has at most {_MAX_JSON_BYTES:,} bytes")
    try:
        feed = json.loads(content)
    except (ValueError, RecursionError):
        return
    for item in objects_in(feed.get("items")):
        attached = [url for each in objects_in(item.get("attachments")) for url in _texts(each, "url")]
        shown = [url for markup in _texts(item, "content_html") for url in shown_in(markup)]
        yield from _Record(
            pages=_texts(item, "url"),
            media=[*attached, *_texts(item, "image", "banner_image"), *shown],
            dates=_texts(item, "date_modified", "date_published"),
        ).entries()
    yield from (Entry(url, None, True) for url in _texts(feed, "next_url"))
    if logos := _texts(feed, "icon", "favicon"):
        yield Entry("", None, False, tuple(logos))


def _texts(parent: dict[str, Any], *names: str) -> list[str]:
    return [value for name in names if isinstance(value := parent.get(name), str) and value]
