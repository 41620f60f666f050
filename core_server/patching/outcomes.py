"""What became of each URL that a patch was given, in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from core_server.repairs.explaining import in_parts
from harvestry_common import wording
from wsdl.asset_store import AssetStore
from wsdl.exploring import UrlOutcome, UrlRecord

_SHOWN = 300


@dataclass(frozen=True)
class Outcome:
    succeeded: bool
    words: str


def outcomes_of(store: AssetStore, fetched: UUID, urls: Sequence[str], cut_short: str) -> dict[str, Outcome]:
    """From the patch's own files: in the derived result, a new failure is hidden by an old capture."""
    outcomes: dict[str, Outcome] = {}
    for part in in_parts(urls):
        records = dict(zip(part, store.explain_urls(fetched, part), strict=True))
        outcomes |= {url: _of(record, cut_short) for url, record in records.items()}
        if moved := [url for url, record in records.items() if record.outcome is UrlOutcome.REDIRECTED]:
            for url, trail in zip(moved, store.describe_seeds(fetched, moved), strict=True):
                end = _of(trail.destination, cut_short)
                outcomes[url] = Outcome(
                    end.succeeded, f"It redirects to {trail.destination.url[:_SHOWN]}. {end.words}"
                )
    return outcomes


def _of(record: UrlRecord, cut_short: str) -> Outcome:
    if record.outcome is UrlOutcome.CAPTURED:
        return Outcome(True, f"Fetched: {record.media_type or 'no type'}, {wording.size(record.size)}.")
    if record.outcome is UrlOutcome.REDIRECTED:
        return Outcome(False, "The redirects lead to no document.")
    if record.outcome is UrlOutcome.UNSEEN or record.rule == "stopped":
        return Outcome(False, f"Not tried. {cut_short}".strip())
    opening = "Not fetched" if record.outcome is UrlOutcome.LEFT_OUT else "Failed"
    return Outcome(False, f"{opening}. {record.reason}")
