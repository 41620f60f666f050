"""The URLs that a response leads to."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from w3lib.encoding import html_to_unicode

from harvest_agent.builtin.frontier import EMBED, FRAME, LINK, REDIRECT, Candidate
from harvest_agent.builtin.response import Response
from harvest_agent.builtin.scope import folder_of
from harvestry_common.links.css import css_links
from harvestry_common.links.html import html_links, refresh_spans
from harvestry_common.urls import resolve, with_query_in

MAX_PARSED_BYTES = 16 * 1024 * 1024

_HTML = ("text/html", "application/xhtml+xml")
_SPACE = "".join(map(chr, range(0x21)))
_LONGEST_REMEMBERED = 300


def outlinks(candidate: Candidate, response: Response) -> Iterator[tuple[str, Iterable[str]]]:
    """Each kind of hop, with the absolute URLs that it reaches."""
    url = candidate.url
    if location := response.location:
        yield REDIRECT, resolve_all(url, [location])
    elif response.ok and response.media_type == "text/css":
        encoding, text = _decoded(response)
        yield EMBED, resolve_all(url, css_links(text), encoding)
    elif response.ok and _is_html(response):
        encoding, text = _decoded(response)
        page = html_links(text)
        base = (page.base and resolve(url, page.base)) or url
        # A page in place of an image or a script is most often an error page that says 200. A browser
        # would not show it, and its relative requisites would each bring another such page.
        if not candidate.hops.rstrip(REDIRECT).endswith(EMBED):
            header = response.url_field("refresh") or ""
            targets = resolve_all(url, [header[start:end] for start, end in refresh_spans(header)])
            targets += resolve_all(base, page.refreshes, encoding)
            # Browsers follow only the first, and a page that merely reloads itself leads nowhere.
            yield REDIRECT, [target for target in targets[:1] if target != url]
            yield FRAME, resolve_all(base, page.frames, encoding)
            yield EMBED, resolve_all(base, page.embeds, encoding) + resolve_all(base, page.styled)
        yield LINK, resolve_all(base, page.links, encoding)


def _is_html(response: Response) -> bool:
    if response.media_type:
        return response.media_type in _HTML
    return response.content(512).lstrip().startswith(b"<")


def _decoded(response: Response) -> tuple[str, str]:
    """The character set, and the text."""
    content = response.content(MAX_PARSED_BYTES)
    return html_to_unicode(response.fields.get("content-type"), content, url=response.exchange.url)


def resolve_all(base: str, links: Iterable[str], encoding: str = "utf-8") -> list[str]:
    """What `resolve` gives for each link, once each. A folder's pages share most links, and so the work."""
    folder = folder_of(base)
    urls = []
    # The "#" stays, because a space before it belongs to the URL.
    for link in dict.fromkeys([link[: link.find("#") + 1] or link for link in links]):
        link = with_query_in(encoding, link)
        url = _resolve_in(folder, link) if len(link) <= _LONGEST_REMEMBERED else ""
        if url == "":
            url = resolve(base, link)
        if url:
            urls.append(url)
    return list(dict.fromkeys(urls))


@lru_cache(maxsize=30_000)
def _resolve_in(folder: str, link: str) -> str | None:
    """An empty string if the link has no path of its own, so that the folder alone cannot settle it."""
    path = link.partition("#")[0].partition("?")[0].strip(_SPACE)
    return resolve(folder, link) if path and not path.endswith(":") else ""
