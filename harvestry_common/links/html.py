"""URLs in HTML: which attributes hold them, and what a browser does with each."""

import re
from collections.abc import Iterator, Mapping
from enum import Enum, auto

from harvestry_common.links.scripts import looks_like_requisite


class Role(Enum):
    LINK = auto()
    """Leads to another page."""
    EMBED = auto()
    """A requisite: a browser fetches it to show this page."""
    FRAME = auto()
    """A requisite that is itself a page."""
    SRCSET = auto()
    """A list of requisites, for `srcset_spans`."""
    FORM = auto()
    """Where a form is sent. A crawler leaves it alone."""


_ANCHOR = {"href": Role.LINK, "xlink:href": Role.LINK}
_BACKGROUND = {"background": Role.EMBED}
_CITATION = {"cite": Role.LINK}
_SVG_EMBED = {"href": Role.EMBED, "xlink:href": Role.EMBED}
_LAZY = ("data-src", "data-lazy-src", "data-original")
_SOURCE = dict.fromkeys(("src", *_LAZY), Role.EMBED)
_SOURCES = _SOURCE | dict.fromkeys(
    ("srcset", "data-srcset", "data-lazy-srcset", "data-original-set"), Role.SRCSET
)
_MEDIA = _SOURCE | {"poster": Role.EMBED, "data-poster": Role.EMBED}
_FRAME = dict.fromkeys(("src", *_LAZY), Role.FRAME) | {"longdesc": Role.LINK}

URL_ATTRIBUTES: Mapping[str, Mapping[str, Role]] = {
    **dict.fromkeys(("a", "area"), _ANCHOR),
    **dict.fromkeys(("blockquote", "del", "ins", "q"), _CITATION),
    **dict.fromkeys(("body", "table", "tbody", "td", "tfoot", "th", "thead", "tr"), _BACKGROUND),
    **dict.fromkeys(("audio", "video"), _MEDIA),
    **dict.fromkeys(("bgsound", "fig", "track"), _SOURCE),
    **dict.fromkeys(("frame", "iframe", "ilayer", "layer", "overlay"), _FRAME),
    **dict.fromkeys(
        ("feimage", "lineargradient", "pattern", "radialgradient", "textpath", "use"), _SVG_EMBED
    ),
    "button": {"formaction": Role.FORM},
    # These two may hold a page as well as a picture.
    "embed": {"src": Role.FRAME, "href": Role.LINK},
    "object": {"data": Role.FRAME},
    "form": {"action": Role.FORM},
    "html": {"manifest": Role.EMBED},
    "image": _SOURCES | _SVG_EMBED,
    "img": _SOURCES | {"lowsrc": Role.EMBED, "href": Role.EMBED, "longdesc": Role.LINK},
    "input": {"src": Role.EMBED, "formaction": Role.FORM},
    "link": {"href": Role.EMBED, "imagesrcset": Role.SRCSET},
    "script": _SOURCE | _SVG_EMBED,
    "source": _SOURCES,
}
"""By tag, then attribute. Apart from these: `base`, meta refresh, `style`, and `role_of_link_element`."""

_REQUISITE_RELATIONS = re.compile(r"stylesheet|icon|preload|manifest|image_src|startup-image", re.IGNORECASE)
_HINT_RELATIONS = re.compile(r"dns-prefetch|preconnect|pingback", re.IGNORECASE)

_HEADER_LINK = re.compile(r"""<([^<>]*+)>((?:[^,"<]++|"[^"]*+"?)*+)""")
_HEADER_PARAMETER = re.compile(r""";\s*+([\w*-]++)\s*+=\s*+(?:"([^"]*+)|([^;\s]*+))""")
_MOST_IN_A_SRCSET = 10_000
_SRCSET_URL = re.compile(r"[ \t\n\f\r,]*+([^ \t\n\f\r]++)")
_SRCSET_DESCRIPTORS = re.compile(r"(?:[^,(]++|\([^)]*+\)?)*+")
_REFRESH = re.compile(
    r"""\s*+[\d.]++(?=[\s;,])\s*+[;,]?+\s*+(?:url\s*+=\s*+)?+(?:"([^"]*)|'([^']*)|(.*\S))""",
    re.ASCII | re.IGNORECASE | re.DOTALL,
)


def role_of_link_element(rel: str, href: str) -> Role | None:
    """What the `href` of `<link rel=...>` is, or None if it names no document."""
    if _REQUISITE_RELATIONS.search(rel) or ("prefetch" in rel.lower() and looks_like_requisite(href)):
        return Role.EMBED
    return None if _HINT_RELATIONS.search(rel) else Role.LINK


def srcset_spans(srcset: str) -> Iterator[tuple[int, int]]:
    """Where the URLs are. Each runs to white space, so only its trailing commas are separators."""
    position = 0
    for _ in range(_MOST_IN_A_SRCSET):
        if not (candidate := _SRCSET_URL.match(srcset, position)):
            return
        start, position = candidate.span(1)
        end = start + len(candidate[1].rstrip(","))
        yield start, end
        if end == position and (descriptors := _SRCSET_DESCRIPTORS.match(srcset, position)):
            position = descriptors.end()


def refresh_spans(content: str) -> Iterator[tuple[int, int]]:
    """Where the URL is, if there is one, in a meta refresh or a `Refresh` header, without its quotes."""
    if (match := _REFRESH.match(content)) and match.lastindex and match[match.lastindex]:
        yield match.span(match.lastindex)


def header_links(value: str) -> Iterator[dict[str, str]]:
    """Each link of a `Link` header, as the attributes of the `link` element that says the same."""
    for href, parameters in _HEADER_LINK.findall(value):
        named = {name.lower(): quoted or bare for name, quoted, bare in _HEADER_PARAMETER.findall(parameters)}
        yield named | {"href": href}
