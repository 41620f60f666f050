"""Whether two captures of a page differ in a way that a reader would care about."""

import re
from collections import Counter
from enum import StrEnum
from typing import NamedTuple

from w3lib.encoding import html_to_unicode

from digital_asset_store.catalogue import PAGE_TYPES
from digital_asset_store.replay.encodings import decoded, gather
from digital_asset_store.replay.selection import Archived
from harvestry_common.page_words import read_page
from harvestry_common.warc.http import media_type, payload_of

MOST_READ = 1024 * 1024
SHARE = 0.1
"""Of both captures' words, or of a file's size."""
FEW_WORDS, MANY_WORDS = 10, 200

# No tree is built, so that the time is linear whatever the nesting.
_UNREAD = re.compile(
    r"<(script|style|template|svg|noscript|footer)(?=[\s>])[^<>]*+(?<!/)>.*?(?:</\1\s*+>|\Z)"
    r"|<time(?=[\s>])[^<>]*+>[^<]*+|<!--.*?(?:-->|\Z)",
    re.IGNORECASE | re.DOTALL,
)
_PICTURE = re.compile(r"""<img\s[^<>]{0,2000}?\bsrc\s*+=\s*+["']?([^"'\s<>?]{1,500}+)""", re.IGNORECASE)
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_CLOCK = re.compile(
    rf"""\b(?: \d{{4}}-\d\d-\d\d (?:t[\d:.]++z?)? | \d{{1,4}}[./-]\d\d?[./-]\d{{1,4}}
        | \d\d?:\d\d (?::\d\d)? (?:\ ?[ap]m\b)?
        | \d\d?(?:st|nd|rd|th)?\ {_MONTH} (?:,?\ \d{{4}})?
        | {_MONTH}\ \d\d?(?:st|nd|rd|th)?\b (?:,?\ \d{{4}})?
        | (?:mon|tues|wednes|thurs|fri|satur|sun)day )""",
    re.VERBOSE,
)
# Scripts that are written without spaces count sign by sign.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]++")


class Change(StrEnum):
    FIRST = "first"
    NONE = "none"
    SLIGHT = "slight"
    SIGNIFICANT = "significant"
    UNKNOWN = "unknown"
    """One of the two cannot be read."""


class Gist(NamedTuple):
    kind: tuple[int, str, str]
    """The class of its status, its media type, and where it redirects to."""
    size: int
    words: Counter[str] | None


def gist_of(archived: Archived) -> Gist:
    content_type, size = archived.header("content-type"), archived.block.remaining
    mime = media_type(content_type).lower()
    if target := archived.redirects_to:
        return Gist((3, "", target), 0, None)
    kind = archived.status // 100, PAGE_TYPES[0] if mime in PAGE_TYPES else mime, ""
    pieces = decoded(payload_of(archived.payload_head, archived.block), archived.header("content-encoding"))
    if pieces is None or mime not in (*PAGE_TYPES, "text/plain"):
        return Gist(kind, size, None)
    text = html_to_unicode(content_type, gather(pieces, MOST_READ)[:MOST_READ])[1]
    pictures = []
    if mime in PAGE_TYPES:
        text = _UNREAD.sub(" ", text)
        pictures = _PICTURE.findall(text)
        page = read_page(text)
        text = f"{page.title} {page.body}"
    text = _CLOCK.sub(" ", " ".join(text.casefold().split()))
    return Gist(kind, size, Counter([*_WORD.findall(text), *pictures]))


def change_between(before: Gist, after: Gist) -> Change:
    """Of two captures whose digests differ."""
    if before.kind != after.kind:
        matters = True
    elif before.words is None or after.words is None:
        matters = abs(before.size - after.size) > SHARE * max(before.size, after.size)
    else:
        changed = (before.words - after.words).total() + (after.words - before.words).total()
        share = changed / max(before.words.total() + after.words.total(), 1)
        matters = changed >= MANY_WORDS or share >= (SHARE if changed >= FEW_WORDS else 0.5)
    return Change.SIGNIFICANT if matters else Change.SLIGHT
