"""A row of the table `urls`, as the record that says what became of its URL."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from http.client import responses
from typing import NamedTuple

from digital_asset_store.catalogue.layer import Fate, Layer, Values
from digital_asset_store.catalogue.places import place_of
from harvestry_common.fetch_codes import why_not_fetched
from harvestry_common.left_out_rules import words_for
from wsdl.exploring import UrlOutcome, UrlRecord

SUCCESSES = (UrlOutcome.CAPTURED, UrlOutcome.REDIRECTED)
ANSWERS = (*SUCCESSES, UrlOutcome.ERROR)

_BY_MERIT = (*ANSWERS, UrlOutcome.PRUNED, UrlOutcome.FAILED, UrlOutcome.LEFT_OUT)
_MOST_SPELLINGS = 20
_ROWS = """
    SELECT id, place, urls.url, outcome, urls.status, urls.mime, size, coalesce(timestamp, ''),
        coalesce(digest, ''), via, hops, seed, rule, reason
    FROM urls LEFT JOIN captures ON captures.rowid = capture WHERE
"""


class Entry(NamedTuple):
    layer: Layer
    number: int
    place: str
    record: UrlRecord

    @property
    def speaks(self) -> bool:
        return self.layer.fate_of(self.number) in (Fate.CURRENT, Fate.PRUNED)


def explain(layers: Sequence[Layer], url: str) -> UrlRecord:
    """Replay serves another spelling of a URL that was never answered, so that counts here too."""
    exact = next((entry.record for entry in entries_of(layers, url) if entry.speaks), None)
    if exact and exact.outcome in (*ANSWERS, UrlOutcome.PRUNED):
        return exact
    near = [entry.record for entry in spellings_of(layers, url) if entry.speaks]
    best = min(near, key=lambda record: _BY_MERIT.index(record.outcome), default=None)
    # A redirect to the very URL that is missing leads nowhere.
    if exact and not (best and best.outcome is UrlOutcome.CAPTURED):
        return exact
    if best:
        return replace(best, url=url)
    reason = "The harvest never met it: nothing that the crawler read named it."
    return UrlRecord(url=url, outcome=UrlOutcome.UNSEEN, reason=reason)


def entries_of(layers: Sequence[Layer], url: str) -> list[Entry]:
    values = place_of(url), url
    return [entry for layer in layers for entry in _entries(layer, "place = ? AND urls.url = ?", values)]


def spellings_of(layers: Sequence[Layer], url: str) -> list[Entry]:
    """Session ids can give one key any number of URLs, so those with captures come first."""
    condition, values = f"place = ? ORDER BY capture IS NULL, id LIMIT {_MOST_SPELLINGS}", [place_of(url)]
    return [entry for layer in layers for entry in _entries(layer, condition, values)]


def entries_numbered(layer: Layer, numbers: Iterable[int]) -> list[Entry]:
    return _entries(layer, f"id IN ({','.join(str(int(each)) for each in numbers)}) ORDER BY id", ())


def _entries(layer: Layer, condition: str, values: Values) -> list[Entry]:
    entries = []
    for row in layer.query(_ROWS + condition, values):
        number, place, url, outcome, status, mime, size, timestamp, digest, via, hops, seed, rule, why = row
        outcome = UrlOutcome.PRUNED if layer.fate_of(number) is Fate.PRUNED else UrlOutcome(outcome)
        record = UrlRecord(
            url=url,
            outcome=outcome,
            status=status,
            media_type=mime,
            size=size,
            timestamp=timestamp,
            digest=digest,
            via=via,
            hops=hops,
            seed=seed,
            rule=rule,
            reason=_reason(outcome, status, rule, why),
            added=layer.is_added,
        )
        entries.append(Entry(layer, number, place, record))
    return entries


def _reason(outcome: UrlOutcome, status: int, rule: str, logged: str) -> str:
    match outcome:
        case UrlOutcome.PRUNED:
            return "It was pruned in review."
        case UrlOutcome.LEFT_OUT:
            label = words_for(rule).label
            if logged.startswith("robots.txt"):
                return f"{logged.removesuffix('.')}."
            return f"{label}: {logged.removesuffix('.')}." if logged else f"{label}."
        case UrlOutcome.ERROR:
            phrase = f" ({responses[status]})" if status in responses else ""
            return f"The server answered HTTP {status}{phrase}."
        case UrlOutcome.FAILED if status > 0:
            return "It was fetched, but its record is not in the result's files."
        case UrlOutcome.FAILED:
            return f"{why_not_fetched(str(status))}."
    return ""
