"""Pointing the URLs in a document at the archive.

A URL keeps its own bytes and gains a prefix. The browser therefore decodes and escapes it just as it did
on the live site, and nothing here needs to know the document's character set.
"""

import copy
import re
from collections.abc import Callable, Iterable

from harvestry_common.links import css
from harvestry_common.urls import MAX_URL_LENGTH

MOST_ADDED = 64 * 1024 * 1024
"""Characters, to one document. Each short link repeats its base, which could swell a page 1000-fold."""

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_PATH_END = re.compile(r"\?|(?<!&)#|\Z")
_UNSAFE_IN_MARKUP = re.compile(r"""["'()<>,\s]|&(?!#?\w+;)""", re.ASCII)
_CSS_ESCAPE = re.compile(r"\\(?:[0-9a-fA-F]{1,6}\s?|.)", re.ASCII)
_STRUCTURAL = re.compile(r"[A-Za-z0-9/:.]")
_BREAKS = re.compile(r"[\t\r\n]")
_BLANKS = "".join(map(chr, range(0x21)))
_PARENT = {"..", ".%2e", "%2e.", "%2e%2e"}
_SAME = {".", "%2e"}


class UrlRewriter:
    def __init__(self, prefix: str, base: str, *, in_place: bool, shim: str = "") -> None:
        """`in_place` says that the browser has the document at `prefix + base`, so relative URLs work.

        `shim` is the address of the shim, if the document gets one. Each URL then notes how it was written.
        """
        self._prefix = prefix
        self.shim = shim
        self.nesting = 0
        self._outermost, self._added = self, 0
        self._set_base(base, in_place)

    def nested(self) -> "UrlRewriter":
        """For a document inside this one, whose `base` must not become the page's."""
        inner = copy.copy(self)
        inner.nesting += 1
        return inner

    def has_room_for(self, added: int) -> bool:
        self._outermost._added += added
        return self._outermost._added <= MOST_ADDED

    def _set_base(self, base: str, in_place: bool) -> None:
        self._scheme, _, rest = _split(base)[0].partition("://")
        host, _, path = _UNSAFE_IN_MARKUP.sub(lambda found: f"%{ord(found[0]):02X}", rest).partition("/")
        self._origin, self._path = f"{self._scheme}://{host}", f"/{path}"
        self._folder = self._path[: self._path.rindex("/") + 1]
        self.depth = path.count("/") if in_place else None
        """How many folders a relative URL can climb and still be left as it is; None if none can be."""

    def rebase(self, href: str) -> str:
        """Take up a `<base href>`, and return it rewritten."""
        target = self._absolute(href.strip(_BLANKS), even_relative=True)
        # Any link may repeat it, so an endless one would make the page grow without bound.
        if target is None or len(target) > MAX_URL_LENGTH or not self.has_room_for(len(target)):
            return href
        self._set_base(target, in_place=True)
        return self._prefix + target

    def rewrite(self, url: str) -> str:
        if not self.has_room_for(0):
            return url
        target = self._absolute(plain := url.strip(_BLANKS), even_relative=False)
        if target is None or not self.has_room_for(max(len(self._prefix) + len(target) - len(url), 0)):
            return url
        if self.shim and plain[0] == "/":
            return f"{self._prefix}{'././' if plain[:2] == '//' else './'}{target}"
        return self._prefix + target

    def rewrite_for_header(self, url: str) -> str:
        target = self._absolute(backslashes_as_slashes(url), even_relative=True)
        return url if target is None else self._prefix + target

    def _absolute(self, url: str, even_relative: bool) -> str | None:
        """None for a URL that can stay as it is."""
        if url[:1] in ("", "#") or url[:5].lower() == "data:":
            return None
        path, rest = _split(url)
        path, scheme = _BREAKS.sub("", path), self._scheme
        if named := _SCHEME.match(path):
            scheme, path = named[0][:-1].lower(), path[named.end() :]
            if scheme not in ("http", "https"):
                return None
        if path.startswith("//") or scheme != self._scheme:
            host, _, path = path.lstrip("/").partition("/")
            return f"{scheme}://{host}{_without_dots(f'/{path}')[0]}{rest}"
        if path.startswith("/"):
            return self._origin + _without_dots(path)[0] + rest
        path, above_root = _without_dots(self._folder + path if path else self._path)
        if self.depth is None or above_root or named or even_relative:
            return self._origin + path + rest
        return None


def _split(url: str) -> tuple[str, str]:
    """Before the query or fragment, and from there on."""
    end = _PATH_END.search(url)
    assert end
    return url[: end.start()], url[end.start() :]


def _without_dots(path: str) -> tuple[str, bool]:
    """The path resolved, and whether it climbed above the root, which in replay would leave the site."""
    if "/." not in path and "/%2" not in path:
        return path, False
    kept: list[str] = []
    above_root = False
    segments = path.split("/")[1:]
    for segment in segments:
        if segment.lower() in _PARENT:
            above_root |= not kept
            del kept[-1:]
        elif segment.lower() not in _SAME:
            kept.append(segment)
    if segments[-1].lower() in _PARENT | _SAME:
        kept.append("")
    return "/" + "/".join(kept), above_root


def backslashes_as_slashes(url: str) -> str:
    """As browsers read them, but only up to the first byte that may begin a two-byte character."""
    if "\\" not in url:
        return url
    return re.sub(r"\A[^?#\x80-\xff]+", lambda start: start[0].replace("\\", "/"), url)


def rewrite_spans(text: str, spans: Iterable[tuple[int, int]], rewrite: Callable[[str], str]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in spans:
        pieces += text[done:start], rewrite(text[start:end])
        done = end
    return "".join([*pieces, text[done:]]) if pieces else text


def rewrite_css(sheet: str, urls: UrlRewriter) -> str:
    def rewrite(url: str) -> str:
        plain = _CSS_ESCAPE.sub(_if_structural, url) if "\\" in url else url
        rewritten = urls.rewrite(plain)
        return url if rewritten == plain else rewritten

    return rewrite_spans(sheet, css.url_spans(sheet), rewrite)


def _if_structural(escape: re.Match[str]) -> str:
    character = css.unescape(escape[0])
    return character if _STRUCTURAL.fullmatch(character) else escape[0]
