"""What a browser must have to show a document. The crawler takes more: icons, hints, guesses, every size."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from harvestry_common.links import PartlyRead, markup
from harvestry_common.links.css import css_links
from harvestry_common.links.html import URL_ATTRIBUTES, Role, srcset_spans
from harvestry_common.urls import resolve, with_query_in

MOST_NEEDS = 5000

_SHORT_TAG = 2000
_UNSHOWN = ("manifest", "lowsrc")
_PLACEHOLDER = re.compile(r"\{\{|\$\{|<%|\{%")
_FONT_FACE = re.compile(r"(@font-face\s*+\{[^}]*+|image-set\([^;}]*+)", re.IGNORECASE)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_IMPORT = re.compile(r"@import[^;]*+", re.IGNORECASE)


class Need(NamedTuple):
    choices: tuple[str, ...]
    """A browser takes one of these, so any one will do."""
    conditional: bool = False
    """A style rule names it, and is perhaps never applied."""


def needs_of_page(text: str, url: str, encoding: str) -> list[Need]:
    needs: list[Need] = []
    base = None
    sources: tuple[str, ...] = ()
    in_picture = False
    with suppress(PartlyRead):
        for window in markup.windows([text]):
            for source in window.tags:
                name, found = (_in_short_tag if len(source) < _SHORT_TAG else _in_tag)(source)
                links = tuple(link for need in found for link in need.choices)
                if name == "base":
                    base = base or (links and resolve(url, links[0])) or None
                elif name == "source":
                    sources, in_picture = sources + links, "srcset" in source
                elif name == "img" and sources and in_picture:
                    needs.append(Need(links + sources))
                    sources = ()
                else:
                    needs += [Need(sources), *found] if sources else found
                    sources = ()
    return _resolved([*needs, Need(sources)], base or url, encoding, url)


def needs_of_style(text: str, url: str, encoding: str) -> list[Need]:
    return _resolved(list(_in_style(text)), url, encoding, url)


def _in_style(css: str) -> Iterator[Need]:
    if "@" in css:
        css = _COMMENT.sub("", css)
        yield from (Need((link,)) for rule in _IMPORT.findall(css) for link in css_links(rule))
        css = _IMPORT.sub("", css)
    for place, part in enumerate(_FONT_FACE.split(css)):
        if place % 2:
            # The formats come oldest first, and today's browsers pass over those.
            choices = sorted(css_links(part), key=lambda link: (".woff2" not in link, ".woff" not in link))
            yield Need(tuple(choices), conditional=True)
        else:
            yield from (Need((link,), conditional=True) for link in css_links(part))


def _in_tag(source: str) -> tuple[str, tuple[Need, ...]]:
    name, attributes, text = markup.read_tag(source)
    if name == "base":
        return name, (Need((attributes["href"],)),) if "href" in attributes else ()
    if name == "style":
        return name, tuple(_in_style(text))
    if name == "link":
        relations = attributes.get("rel", "").lower().split()
        wanted = "modulepreload" in relations or ("stylesheet" in relations and "alternate" not in relations)
        return name, (Need((attributes.get("href", ""),)),) if wanted else ()
    if name == "script" and "nomodule" in attributes:
        return name, ()
    found = [Need((link,)) for link in css_links(attributes.get("style", ""))]
    roles = URL_ATTRIBUTES.get(name, {})
    choices: list[str] = []
    for attribute, value in attributes.items():
        role = None if attribute in _UNSHOWN else roles.get(attribute)
        if role is Role.SRCSET:
            choices += [value[start:end] for start, end in srcset_spans(value)]
        elif role and attribute.endswith("poster"):
            found.append(Need((value,)))
        elif role in (Role.EMBED, Role.FRAME):
            choices.insert(0, value)
    return name, (Need(tuple(choices)), *found) if choices else tuple(found)


# The pages of a site share most of their tags.
_in_short_tag = lru_cache(4096)(_in_tag)


def _resolved(needs: list[Need], base: str, encoding: str, itself: str) -> list[Need]:
    found: dict[tuple[str, ...], Need] = {}
    for need in needs[:MOST_NEEDS]:
        links = (
            each for each in need.choices if each.strip()[:1] not in "#" and not _PLACEHOLDER.search(each)
        )
        urls = (resolve(base, with_query_in(encoding, link)) for link in links)
        if choices := tuple(dict.fromkeys(url for url in urls if url and url != itself)):
            found.setdefault(choices, Need(choices, need.conditional))
    return list(found.values())
