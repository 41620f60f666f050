"""How many URLs prunes take. It calls the store, so keep it out of transactions."""

import time
from collections.abc import Mapping
from uuid import UUID

from core_server.repairs.explaining import explain
from wsdl.asset_store import AssetStore
from wsdl.exploring import URLS_EXPLAINED, Selection, UrlOutcome, UrlRecord

_NOT_THERE = (UrlOutcome.UNSEEN, UrlOutcome.PRUNED, UrlOutcome.LEFT_OUT)


def is_there(record: UrlRecord) -> bool:
    return record.outcome not in _NOT_THERE


def count_prunes(
    store: AssetStore, result: UUID, prunes: Mapping[int, Selection], seconds: float
) -> dict[int, int]:
    """As many as can be counted in about that time, and at least one."""
    deadline = time.monotonic() + seconds
    single = {key: each.url for key, each in prunes.items() if each == Selection(url=each.url)}
    keys = list(single)[:URLS_EXPLAINED]
    records = explain(store, result, [single[key] for key in keys])
    counts = {key: int(is_there(record)) for key, record in zip(keys, records, strict=True)}
    for key in (key for key in prunes if key not in single):
        if counts and time.monotonic() > deadline:
            break
        counts[key] = store.count_urls(result, prunes[key]).urls
    return counts
