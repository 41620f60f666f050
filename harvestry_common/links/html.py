"""URLs in HTML: which attributes hold them, and what a browser does with each."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from harvestry_common.links.css import css_links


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


_BACKGROUND = {"background": Role.EMBED}
_SVG_EMBED = {"href": Role.EMBED, "xlink:href": Role.EMBED}
_SOURCES = {"src": Role.EMBED, "srcset": Role.SRCSET, "data-src": Role.EMBED, "data-srcset": Role.SRCSET}

URL_ATTRIBUTES: Mapping[str, Mapping[str, Role]] = {
    "a": {"href": Role.LINK, "xlink:href": Role.LINK},
    "area": {"href": Role.LINK},
    "audio": {"src": Role.EMBED},
    "body": _BACKGROUND,
    "button": {"formaction": Role.FORM},
    "embed": {"src": Role.EMBED},
    "feimage": _SVG_EMBED,
    "form": {"action": Role.FORM},
    "frame": {"src": Role.FRAME},
    "iframe": {"src": Role.FRAME},
    "image": _SVG_EMBED,
    "img": _SOURCES,
    "input": {"src": Role.EMBED, "formaction": Role.FORM},
    "link": {"href": Role.EMBED, "imagesrcset": Role.SRCSET},
    "object": {"data": Role.EMBED},
    "script": {"src": Role.EMBED, **_SVG_EMBED},
    "source": _SOURCES,
    "table": _BACKGROUND,
    "tbody": _BACKGROUND,
    "td": _BACKGROUND,
    "tfoot": _BACKGROUND,
    "th": _BACKGROUND,
    "thead": _BACKGROUND,
    "tr": _BACKGROUND,
    "track": {"src": Role.EMBED},
    "use": _SVG_EMBED,
    "video": {"src": Role.EMBED, "poster": Role.EMBED},
}
"""By tag, then attribute. Apart from these: `base`, meta refresh, `style`, and `role_of_link_element`."""

_REQUISITE_RELATIONS = re.compile(r"stylesheet|icon|preload|manifest|image_src|startup-image", re.IGNORECASE)
_HINT_RELATIONS = re.compile(r"dns-prefetch|preconnect|pingback", re.IGNORECASE)

_SRCSET_URL = re.compile(r"[ \t\n\f\r,]*+([^ \t\n\f\r]++)")
_SRCSET_DESCRIPTORS = re.compile(r"(?:[^,(]++|\([^)]*+\)?)*+")
_REFRESH = re.compile(
    r"""\s*+[\d.]++(?=[\s;,])\s*+[;,]?+\s*+(?:url\s*+=\s*+)?+(?:"([^"]*)|'([^']*)|(.*\S))""",
    re.IGNORECASE | re.DOTALL,
)


def role_of_link_element(rel: str) -> Role | None:
    """What the `href` of `<link rel=...>` is, or None if it names no document."""
    if _REQUISITE_RELATIONS.search(rel):
        return Role.EMBED
    return None if _HINT_RELATIONS.search(rel) else Role.LINK


def srcset_spans(srcset: str) -> Iterator[tuple[int, int]]:
    """Where the URLs are. Each runs to white space, so only its trailing commas are separators."""
    position = 0
    while candidate := _SRCSET_URL.match(srcset, position):
        start, position = candidate.span(1)
        end = start + len(candidate[1].rstrip(","))
        yield start, end
        if end == position and (descriptors := _SRCSET_DESCRIPTORS.match(srcset, position)):
            position = descriptors.end()


def refresh_spans(content: str) -> Iterator[tuple[int, int]]:
    """Where the URL is, if there is one, in a meta refresh or a `Refresh` header, without its quotes."""
    if (match := _REFRESH.match(content)) and match.lastindex and match[match.lastindex]:
        yield match.span(match.lastindex)


@dataclass
class PageLinks:
    """As written in the page, and not yet resolved."""

    base: str | None = None
    links: list[str] = field(default_factory=list)
    embeds: list[str] = field(default_factory=list)
    styled: list[str] = field(default_factory=list)
    """Embeds in `style` attributes, whose queries Chromium sends in UTF-8 whatever the page's charset."""
    frames: list[str] = field(default_factory=list)
    refreshes: list[str] = field(default_factory=list)


# Every selector is tried on every element, so the commonest elements are turned away first.
_TAGS = ",".join([*URL_ATTRIBUTES, "base", "meta", "style"])
_OTHER_ELEMENTS = f":not(span,a,p,code,li,div,em):is({_TAGS}):is(:not(td,tr,th),[background])"

_MANY_UNCLOSED = 4000
_CONTEXT_TAGS = "title|textarea|xmp|noembed|noframes|plaintext|template|svg"
_PLAIN_TAG = re.compile(
    rf"<(?!(?:{_TAGS.replace(',', '|')}|{_CONTEXT_TAGS})[\s/>])[a-z][a-z0-9-]*+(?=[\s/>])", re.IGNORECASE
)

_SHADOW_ROOT = re.compile(r"<template(?=\s[^<>]{0,200}shadowrootmode)", re.IGNORECASE)


def _flattened(html: str) -> str:
    """Parsing slows with the square of the nesting, so tags that are never closed must not nest."""
    unclosed = html.count("<") - 2 * html.count("</")
    return _PLAIN_TAG.sub("<wbr", html) if unclosed > _MANY_UNCLOSED else html


def html_links(html: str) -> PageLinks:
    found = PageLinks()
    for document in _add_document(found, html):
        # An inline frame's links are read against the page, but it cannot move the page or its base.
        _add_document(replace(found, refreshes=[]), document)
    return found


def _add_document(found: PageLinks, html: str) -> list[str]:
    """Returns the documents that its frames hold in `srcdoc`."""
    inline = []
    if "shadowrootmode" in html:
        # Browsers show the content of such a template, which the parser would set aside.
        html = _SHADOW_ROOT.sub("<wbr", html)
    page = LexborHTMLParser(_flattened(html), options=LexborDocumentOptions.WO_EVENTS)
    for anchor in page.tags("a"):
        # By far the commonest case, so it skips the table.
        if href := anchor.attrs.get("href") or anchor.attributes.get("xlink:href"):
            found.links.append(href)
    for element in page.css("[style]"):
        found.styled.extend(css_links(element.attributes["style"] or ""))
    for element in page.css(_OTHER_ELEMENTS):
        tag, attributes = (element.tag or "").lower(), element.attributes
        if tag == "iframe" and (document := attributes.get("srcdoc")):
            inline.append(document)
        if tag in URL_ATTRIBUTES:
            _add_attributes(found, tag, attributes)
        elif tag == "style":
            found.embeds.extend(css_links(element.text()))
        elif tag == "base" and found.base is None and "href" in attributes:
            found.base = attributes["href"] or ""
        elif tag == "meta" and (attributes.get("http-equiv") or "").strip().lower() == "refresh":
            content = attributes.get("content") or ""
            found.refreshes.extend(content[start:end] for start, end in refresh_spans(content))
    return inline


def _add_attributes(found: PageLinks, tag: str, attributes: Mapping[str, str | None]) -> None:
    for name, listed_role in URL_ATTRIBUTES[tag].items():
        if not (value := attributes.get(name)):
            continue
        by_relation = tag == "link" and name == "href"
        match role_of_link_element(attributes.get("rel") or "") if by_relation else listed_role:
            case Role.LINK:
                found.links.append(value)
            case Role.EMBED if tag in ("object", "embed"):
                # These may hold a page as well as a picture.
                found.frames.append(value)
            case Role.EMBED:
                found.embeds.append(value)
            case Role.FRAME:
                found.frames.append(value)
            case Role.SRCSET:
                found.embeds.extend(value[start:end] for start, end in srcset_spans(value))
