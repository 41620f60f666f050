"""Making a document's links absolute. The pages of a folder share most links, and so the work."""

from collections.abc import Iterable

from harvestry_common.urls import folder_of, resolve, with_query_in

_SPACE = "".join(map(chr, range(0x21)))
_REMEMBERED_CHARACTERS = 4_000_000
_OVERHEAD = 150
_NEEDS_THE_PAGE = "?"


class _Folder(dict[str, str]):
    """By link, its URL from this folder. Empty if it has none."""

    def __init__(self, url: str, encoding: str) -> None:
        self._url = url
        self._encoding = encoding

    def __missing__(self, link: str) -> str:
        path = link.partition("#")[0].partition("?")[0].strip(_SPACE)
        if path and not path.endswith(":"):
            url = resolve(self._url, with_query_in(self._encoding, link)) or ""
        else:
            url = _NEEDS_THE_PAGE
        self[link] = url
        _folders.size += len(link) + len(url) + _OVERHEAD
        return url


class _Folders(dict[tuple[str, str], _Folder]):
    size = 0

    def __missing__(self, key: tuple[str, str]) -> _Folder:
        self.size += len(key[0]) + 3 * _OVERHEAD
        return self.setdefault(key, _Folder(*key))


_folders = _Folders()


def resolve_all(base: str, links: Iterable[str], encoding: str = "utf-8") -> list[str]:
    """What `resolve` gives for each link, once each."""
    if _folders.size > _REMEMBERED_CHARACTERS:
        _folders.clear()
        _folders.size = 0
    folder = _folders[folder_of(base), encoding]
    urls: dict[str, None] = {}
    for link in links:
        url = folder[link]
        if url is _NEEDS_THE_PAGE:
            url = base if link == "#" else resolve(base, with_query_in(encoding, link)) or ""
        urls[url] = None
    urls.pop("", None)
    return list(urls)
