"""The links of an HTML or SVG document, sorted by what a browser does with each."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import Literal
from urllib.parse import unquote

from harvestry_common.links import markup, scripts
from harvestry_common.links.css import css_links
from harvestry_common.links.html import (
    URL_ATTRIBUTES,
    Role,
    header_links,
    refresh_spans,
    role_of_link_element,
    srcset_spans,
)
from harvestry_common.urls import MAX_URL_LENGTH

Kind = Literal[
    "links", "embeds", "styled", "frames", "refreshes", "feeds", "icons", "guesses",
    "bases", "import_maps", "modules",
]  # fmt: skip
Found = tuple[Kind, str]

_DEEPEST = 3
_MOST_ARCHIVES = 200
_SHORT, _LONG = 500, 30_000
_KINDS: Mapping[Role, Kind] = {Role.LINK: "links", Role.EMBED: "embeds", Role.FRAME: "frames"}
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml", "application/feed+json")
_PAINTED = ("style", "fill", "stroke", "filter", "mask", "clip-path", "cursor")
_MEDIA_PARAMETERS = ("movie", "src", "filename", "url")
_MAY_BE_URLS = (("option", "value"), ("param", "value"), ("meta", "content"))
_PLACEHOLDER = re.compile(r"\{\{|\$\{|<%")
_PIECED_TOGETHER = re.compile(r"""["'`+{}\\<>\s]""")


@dataclass(slots=True)
class PageLinks:
    """As written in the page, and not yet resolved."""

    links: list[str] = field(default_factory=list)
    embeds: list[str] = field(default_factory=list)
    styled: list[str] = field(default_factory=list)
    """Embeds in `style` attributes, whose queries Chromium sends in UTF-8 whatever the page's charset."""
    frames: list[str] = field(default_factory=list)
    refreshes: list[str] = field(default_factory=list)
    feeds: list[str] = field(default_factory=list)
    icons: list[str] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)
    base: str | None = None
    module_folders: dict[str, str] = field(default_factory=dict)
    """The names in its import maps that stand for folders."""


def page_links(pieces: Iterable[str], *, guess: bool = False, depth: int = 0) -> Iterator[PageLinks]:
    """For each piece of the document in turn, so that a long one is never held whole."""
    base = None
    for hrefs, tags in markup.windows(pieces):
        page = PageLinks(hrefs)
        for tag in tags:
            read = _in_short if len(tag) <= _SHORT else _in_long if len(tag) <= _LONG else _found_in
            for kind, text in read(tag, guess, depth):
                if kind == "bases":
                    base = text if base is None else base
                elif kind == "import_maps":
                    entries = scripts.import_map_entries(text)
                    page.module_folders.update(each for each in entries if each[0].endswith("/"))
                    page.modules += [url for _, url in entries if not url.endswith("/")]
                elif kind == "modules":
                    page.modules += scripts.module_links(text, page.module_folders)
                else:
                    getattr(page, kind).append(text)
        page.base = base
        yield page


def shown_in(fragment: str) -> list[str]:
    """The pictures and other requisites of a piece of markup, such as a feed's entry."""
    return [url for page in page_links([fragment]) for url in page.embeds]


def header_page(values: Iterable[str]) -> PageLinks:
    """What `Link` headers name."""
    page = PageLinks()
    for attributes in (each for value in values for each in header_links(value)):
        for kind, link in (*_in_attributes(markup.Tag("link", attributes, "")), *_link_element(attributes)):
            getattr(page, kind).append(link)
    return page


def _link_element(attributes: Mapping[str, str]) -> Iterator[Found]:
    href, rel = attributes.get("href", ""), attributes.get("rel", "").lower()
    role = role_of_link_element(rel, href)
    if not href or not role:
        return
    if "sitemap" in rel or ("alternate" in rel and attributes.get("type", "").lower() in _FEED_TYPES):
        yield "feeds", href
    else:
        yield "icons" if "icon" in rel.split() else _KINDS[role], href


def _found_in(source: str, guess: bool, depth: int) -> tuple[Found, ...]:
    tag = markup.read_tag(source)
    found = dict.fromkeys(chain(_in_attributes(tag), _by_name(tag, guess, depth)))
    if guess:
        found.update((("guesses", link), None) for link in _guesses(tag, depth))
    # No browser gets anything from a template's "{{ picture }}".
    return tuple(each for each in found if each[0] != "embeds" or not _PLACEHOLDER.search(each[1]))


# The pages of a site share most of their tags, scripts and styles.
_in_short = lru_cache(maxsize=4096)(_found_in)
_in_long = lru_cache(maxsize=64)(_found_in)


def _in_attributes(tag: markup.Tag) -> Iterator[Found]:
    roles = URL_ATTRIBUTES.get(tag.name, {})
    for name, value in tag.attributes.items():
        role = roles.get(name) if value else None
        if role is Role.SRCSET:
            yield from (("embeds", value[start:end]) for start, end in srcset_spans(value))
        elif role and role in _KINDS and tag.name != "link":
            yield _KINDS[role], value
        elif name in _PAINTED and "(" in value:
            yield from (("styled", url) for url in css_links(value))


def _by_name(tag: markup.Tag, guess: bool, depth: int) -> Iterator[Found]:
    name, attributes, text = tag
    if name == "link":
        yield from _link_element(attributes)
    elif name == "style":
        yield from (("embeds", url) for url in css_links(text))
    elif name == "script" and attributes.get("type", "").lower() == "importmap":
        yield "import_maps", text
    elif name == "script" and ("import" in text or "export" in text):
        yield "modules", text
    elif name == "base" and "href" in attributes:
        yield "bases", attributes["href"]
    elif name == "meta" and attributes.get("http-equiv", "").strip().lower() == "refresh":
        content = attributes.get("content", "")
        yield from (("refreshes", content[start:end]) for start, end in refresh_spans(content))
    elif name == "iframe" and "srcdoc" in attributes:
        yield from _inside(attributes["srcdoc"], guess, depth)
    elif name == "param" and attributes.get("name", "").lower() in _MEDIA_PARAMETERS:
        yield "frames", attributes.get("value", "")
    elif name == "applet":
        folder = attributes.get("codebase", ".").rstrip("/")[: MAX_URL_LENGTH + 1]
        files = [attributes.get("code", ""), *attributes.get("archive", "").replace(",", " ").split()]
        yield from (
            ("embeds", each if each[0] == "/" or ":" in each else f"{folder}/{each}")
            for each in files[:_MOST_ARCHIVES]
            if each
        )


def _inside(document: str, guess: bool, depth: int) -> Iterator[Found]:
    """Its links are read against the page that holds it, but it cannot move that page or its base."""
    for page in page_links([document], guess=guess, depth=depth + 1) if depth < _DEEPEST else ():
        yield from (("embeds", url) for url in page.icons + page.modules)
        for kind in ("links", "embeds", "styled", "frames", "feeds", "guesses"):
            yield from ((kind, url) for url in getattr(page, kind))


def _guesses(tag: markup.Tag, depth: int) -> Iterator[str]:
    roles = URL_ATTRIBUTES.get(tag.name, {})
    for name, value in tag.attributes.items():
        if name.startswith("on") or (name == "href" and value[:11].lower() == "javascript:"):
            yield from scripts.likely_links(unquote(value) if name == "href" else value)
        elif name.startswith("data-") and name not in roles:
            yield from _in_data(name, value)
        # A slash is asked of `meta`, as a page's title may well be "report.pdf".
        elif (tag.name, name) in _MAY_BE_URLS and (tag.name != "meta" or "/" in value):
            yield from filter(scripts.looks_like_url, [value])
    if tag.name == "script" and tag.attributes.get("type", "").lower() != "importmap":
        yield from scripts.likely_links(tag.text)
    # Markup that a script may write, that only old browsers read, or that follows a tag left open.
    if tag.name != "style" and "<" in tag.text:
        written = (url for _, url in _inside(tag.text, False, depth))
        yield from (url for url in written if url and not _PIECED_TOGETHER.search(url))


def _in_data(name: str, value: str) -> Iterable[str]:
    """Scripts keep anything in `data-` attributes: a URL, a `srcset`, a style or JSON."""
    if value.startswith(("{", "[")):
        return scripts.likely_links(value)
    if "url(" in value:
        return css_links(value)
    links = [value[start:end] for start, end in srcset_spans(value)] if name.endswith("set") else [value]
    return filter(scripts.looks_like_url, links)
