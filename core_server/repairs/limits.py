"""How much one repair holds. It goes to the store in one message, so whatever is staged can be applied."""

from bisect import bisect_left
from collections.abc import Sequence
from xml.sax.saxutils import escape

from core_server.repairs.models import Change, ChangeKind
from harvestry_common.errors import TooLarge

MOST_CHANGES = 10_000
MOST_RULES = 100
"""Prunes of more than one URL, each of which the store tries on the whole result."""
MOST_IMPORT_BYTES = 20 * 10**6
MOST_BYTES = 4_000_000
MOST_FETCHED_BYTES = 1_800_000
"""Of URLs in a patch's job. The store hears only of those that were fetched."""

_TAGS = {ChangeKind.PRUNE: 250, ChangeKind.IMPORT: 50, ChangeKind.FETCH: 50}


def check_size(changes: Sequence[Change]) -> None:
    if excess := _excess(changes):
        raise TooLarge(f"{excess} Apply some of them, and stage the rest on the new result.")


def as_many_as_fit(changes: Sequence[Change]) -> Sequence[Change]:
    """The first of them."""
    return changes[: bisect_left(range(len(changes)), True, key=lambda n: bool(_excess(changes[: n + 1])))]


def _excess(changes: Sequence[Change]) -> str:
    rules = sum(each.kind is ChangeKind.PRUNE and "url" not in each.rule for each in changes)
    for count, most, what in (
        (len(changes), MOST_CHANGES, "changes"),
        (rules, MOST_RULES, "prunes by folder, host, type or status"),
    ):
        if count > most:
            return f"A repair holds up to {most:,} {what}, and this one would have {count:,}."
    fetches = sum(_bytes_of(each) for each in changes if each.kind is ChangeKind.FETCH)
    others = sum(_bytes_of(each) for each in changes if each.kind is not ChangeKind.FETCH)
    if others + min(fetches, MOST_FETCHED_BYTES) > MOST_BYTES:
        return f"A repair holds up to {MOST_BYTES // 10**6} MB of URLs, and this one would have more."
    return ""


def _bytes_of(change: Change) -> int:
    text = "".join(change.rule.values()) if change.kind is ChangeKind.PRUNE else change.url
    return _TAGS[change.kind] + len(escape(text).encode(errors="replace"))
