"""Which of many URL patterns covers a URL, in a time that does not depend on their number.

This is for patterns that forbid, so a URL is covered if any server might take it for one that is.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Generic, TypeVar
from urllib.parse import unquote

from harvestry_common.url_patterns import Pattern
from harvestry_common.urls import origin_of

T = TypeVar("T")

_DECODINGS = 3
_ORIGINS_REMEMBERED = 2048


def _plain(path: str) -> str:
    """As the most forgiving server reads it: without escapes, case, parameters, or empty and dot segments."""
    for _ in range(_DECODINGS):
        path = unquote(path)
    segments: list[str] = []
    for segment in path.casefold().replace("\\", "/").split("/"):
        name = segment.partition(";")[0]
        if name == "..":
            del segments[-1:]
        elif name not in ("", "."):
            segments.append(name)
    return "".join(f"/{name}" for name in segments)


def _folders(path: str, longest: int) -> Iterator[str]:
    """The empty path, then each longer run of whole segments."""
    path, end = f"{path}/", -1
    while (end := path.find("/", end + 1, longest + 1)) >= 0:
        yield path[:end]


class _Site(Generic[T]):
    """The patterns that differ only in their paths."""

    __slots__ = ("longest", "plain", "written")

    def __init__(self) -> None:
        self.written: dict[str, list[T]] = {}
        self.plain: dict[str, list[T]] = {}
        self.longest = 0


class PatternIndex(Generic[T]):
    def __init__(self, entries: Iterable[tuple[Pattern, T]]) -> None:
        self._by_host: dict[str, dict[Pattern, _Site[T]]] = {}
        for pattern, value in entries:
            sites = self._by_host.setdefault(pattern.host, {})
            site = sites.setdefault(Pattern(pattern.host, pattern.port, pattern.subdomains), _Site())
            plain = _plain(pattern.path)
            site.written.setdefault(pattern.path, []).append(value)
            site.plain.setdefault(plain, []).append(value)
            site.longest = max(site.longest, len(plain), len(pattern.path))
        self._sites_of = lru_cache(_ORIGINS_REMEMBERED)(self._find_sites)

    def __bool__(self) -> bool:
        return bool(self._by_host)

    def _find_sites(self, origin: str) -> list[_Site[T]]:
        labels = Pattern.for_host_of(origin).host.split(".")
        # That host has lost any "www.", which a pattern for its sub-domains may have kept.
        hosts = [".".join(["www", *labels][start:]) for start in range(len(labels) + 1)]
        return [
            site
            for host in hosts
            for pattern, site in self._by_host.get(host, {}).items()
            if pattern.covers(origin)
        ]

    def covering(self, url: str) -> list[T]:
        """Of a URL that `parse_seed` or `resolve` gave. Those for the nearest host come first."""
        origin = origin_of(url)
        if not (sites := self._sites_of(origin)):
            return []
        path = url[len(origin) :].partition("?")[0]
        plain = _plain(path)
        found = (
            value
            for site in sites
            for table, spelling in ((site.written, path), (site.plain, plain))
            for folder in _folders(spelling, site.longest)
            for value in table.get(folder, ())
        )
        return list(dict.fromkeys(found))
