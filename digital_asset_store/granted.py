"""From a reviewer's grant to the catalogue of the one result that it names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import UUID
from weakref import WeakSet

from digital_asset_store.catalogue import Catalogue
from digital_asset_store.misses import Miss, note_miss
from digital_asset_store.results import Result
from harvestry_common.grants import read_grant
from harvestry_common.keys import Accepted

OPEN_CATALOGUES = 16


_caches: WeakSet[Any] = WeakSet()


def forget_catalogues() -> None:
    """An open file keeps its bytes, even once it is replaced."""
    for cache in list(_caches):
        cache.cache_clear()


def catalogue_opener(store: Path) -> Callable[[UUID], Catalogue]:
    @lru_cache(OPEN_CATALOGUES)
    def opened(path: Path, edition: tuple[int, int]) -> Catalogue:
        return Catalogue(path)

    _caches.add(opened)

    def catalogue_of(result: UUID) -> Catalogue:
        path = Result(store, result).indexed_catalogue()
        # Indexing again replaces the file, and what is open would go on reading the old one.
        status = path.stat()
        return opened(path, (status.st_ino, status.st_mtime_ns))

    return catalogue_of


def catalogue_finder(store: Path, secret: Accepted) -> Callable[[str], Catalogue]:
    catalogue_of = catalogue_opener(store)
    return lambda grant: catalogue_of(read_grant(secret, grant))


@dataclass(frozen=True)
class Reviewers:
    """Whoever holds a grant."""

    store: Path
    secret: Accepted
    core_urls: Sequence[str]

    def note(self, grant: str, miss: Miss) -> None:
        note_miss(Result(self.store, read_grant(self.secret, grant)), miss)

    def fetch_page(self, grant: str) -> str:
        result = read_grant(self.secret, grant)
        return f"{self.core_urls[0].rstrip('/')}/results/{result}/fetch" if self.core_urls else ""
