"""The tags of HTML or SVG that may hold URLs, found as the HTML tokenizer finds them.

Links need no tree. Without one, a page of any size or nesting is read in one pass and a window's memory,
and the nine tags in ten that hold no URL are passed over without a step in Python.
"""

import html
import re
from collections.abc import Iterable, Iterator
from html.entities import html5
from itertools import islice
from typing import NamedTuple

from harvestry_common.links import PartlyRead

LONGEST_TAG = 16 * 1024 * 1024
"""With its content, if it is a script, style or comment."""

_MOST_ATTRIBUTES = 10_000
_FLAGS = re.ASCII | re.DOTALL | re.VERBOSE
_RAW_TEXT = ("script", "style", "textarea", "title", "xmp")
_RAW_NAME = rf"(?i:{'|'.join(_RAW_TEXT)})[\s/>]"
# How the names start of the attributes that `pages` reads.
_WATCHED = (
    "href|src|data|style|on|back|poster|cite|longd|lowsrc|content|code|archive|value|manifest|image|xlink"
)
_INERT = rf"""(?> \s++ (?>
      class="[^"]*+"
    | (?!{_WATCHED}) [a-z][a-z0-9:-]*+ = (?!.url\() (?:"[^"]*+"|'[^']*+')
    | style="[^"(&]*+ (?> (?<=:rgb)\( [^"(&]*+ )*+ "
))*+"""
_ATTRIBUTES = r"""(?> [\s/]*+ [^\s/>][^\s/>=]*+
    (?> \s*+=\s*+ (?>"[^"]*+"|'[^']*+'|(?!["'])[^\s>]*+) | (?!\s*+=) ) )*+"""
_TAG_END = rf"{_ATTRIBUTES} [\s/]*+>"
_COMMENT = r"(?> -?> | .*?--!?> )"
_RAW_ELEMENTS = "|".join(
    rf"(?i:{name})(?=[\s/>]) {_ATTRIBUTES} (?> \s*+/> | [\s/]*+> "
    rf"(?> [^<]*+ <(?!/(?i:{name})[\s/>]) )*+ [^<]*+ </(?i:{name})(?=[\s/>]) {_TAG_END} )"
    for name in _RAW_TEXT
)
# Passes over what holds no URL, then takes a plain link, or another tag, or all that is left if that is
# unfinished. No branch can fail far beyond where the next succeeds, which keeps the time linear.
_NEXT = re.compile(
    rf"""(?> [^<]*+ < (?>
          /[a-z0-9]*+>
        | span\ class="[^"]*+">
        | (?!a\ href|script|style|title|textarea|xmp) [a-z][a-z0-9]*+ (?> > | {_INERT} \s*+ /?> )
        | !--(?!\[if) {_COMMENT}
        | (?!!--) [!?][^>]*+>
        | /(?> [A-Za-z][^\s/>]*+ {_TAG_END} | (?![A-Za-z])[^>]*+> )
        | (?=[^A-Za-z/!?])
    ))*+ [^<]*+
    (?: <a {_INERT} \s++ href=(?!.[Jj]ava) (?:
            "([^"\#&]*+ (?:\#|&[^"]*+|)) [^"]*+" | '([^'\#&]*+ (?:\#|&[^']*+|)) [^']*+'
        ) {_INERT} \s*+ >
      | (< (?> {_RAW_ELEMENTS} | !-- {_COMMENT} | (?!{_RAW_NAME}) [A-Za-z][^\s/>]*+ {_TAG_END} ))
      | (.*)
    )""",
    _FLAGS,
)
_START_TAG = re.compile(rf"<([^\s/>]*+) ({_ATTRIBUTES}) [\s/]*+>?", _FLAGS)
_ATTRIBUTE = re.compile(
    r"""([^\s/>][^\s/>=]*+) (?: \s*+=\s*+ (?:"([^"]*+)"|'([^']*+)'|([^\s>]*+)) )?""", _FLAGS
)
_REFERENCE = re.compile(r"&(?:#0*([0-9]++);?|#[xX][0-9a-fA-F]++;?|([A-Za-z0-9]++)(?:;|(?!=)))")


class Window(NamedTuple):
    """What a stretch of a document holds, each thing once."""

    hrefs: list[str]
    """Of the plainly written `a` tags, which are most of a page's links. A fragment may be cut to its `#`."""
    tags: Iterable[str]
    """Any other tag that may hold a URL, for `read_tag`. So is a conditional comment."""


class Tag(NamedTuple):
    name: str
    attributes: dict[str, str]
    text: str
    """Of a script, style sheet or other element whose content is not markup."""


def windows(pieces: Iterable[str]) -> Iterator[Window]:
    """The document may be cut into pieces anywhere."""
    unfinished = ""
    for piece in pieces:
        if len(unfinished) > LONGEST_TAG:
            raise PartlyRead(f"one tag, script or comment has more than {LONGEST_TAG:,} characters")
        # Unlike `findall`, this makes no tuple for each link.
        found = _NEXT.split(unfinished + piece)
        hrefs, tags = filter(None, found[1::5] + found[2::5]), found[3::5]
        unfinished = "".join(filter(None, found[4::5][-2:]))
        yield Window(
            [unescape(href) if "&" in href else href for href in dict.fromkeys(hrefs)],
            filter(None, dict.fromkeys(tags)),
        )
    if re.match(f"<{_RAW_NAME}", unfinished):
        yield Window([], [unfinished])


def read_tag(source: str) -> Tag:
    if source.startswith("<!"):
        return Tag("!--", {}, source[4:])
    start = _START_TAG.match(source)
    assert start
    attributes: dict[str, str] = {}
    for name, double, single, bare in _attributes_in(start[2]):
        attributes.setdefault(name.lower(), unescape(double or single or bare))
    name, text = start[1].lower(), source[start.end() :]
    if text and (end := re.search(rf"</{name}[\s/>]", text, re.IGNORECASE | re.ASCII)):
        text = text[: end.start()]
    return Tag(name.removeprefix("svg:"), attributes, text)


def _attributes_in(text: str) -> Iterable[tuple[str, ...]]:
    if len(text) <= _MOST_ATTRIBUTES:
        return _ATTRIBUTE.findall(text)
    return (each.groups("") for each in islice(_ATTRIBUTE.finditer(text), _MOST_ATTRIBUTES))


def unescape(value: str) -> str:
    """As in an attribute, where `?a=1&copy=2` has no copyright sign."""
    return _REFERENCE.sub(_character, value) if "&" in value else value


def _character(reference: re.Match[str]) -> str:
    if reference[2]:
        return html5.get(reference[0][1:], reference[0])
    digits = reference[1]
    return html.unescape(f"&#{digits[:8]};" if digits else reference[0])
