"""Asking the store about any number of URLs."""

from collections.abc import Iterable, Iterator
from uuid import UUID

from wsdl.asset_store import AssetStore
from wsdl.exploring import URLS_EXPLAINED, UrlRecord

_CHARACTERS = 100_000


def in_parts(urls: Iterable[str]) -> Iterator[list[str]]:
    """Long URLs come back twice in each record, and the answer too must fit in a message."""
    part: list[str] = []
    size = 0
    for url in urls:
        part.append(url)
        if (size := size + len(url)) > _CHARACTERS or len(part) == URLS_EXPLAINED:
            yield part
            part, size = [], 0
    if part:
        yield part


def explain(store: AssetStore, result: UUID, urls: Iterable[str]) -> list[UrlRecord]:
    return [record for part in in_parts(urls) for record in store.explain_urls(result, part)]
