"""Changes in words, for the pages and a package's provenance."""

from core_server.repairs.models import Change, ChangeKind, IfPresent
from harvestry_common import wording

_CONDITIONS = {
    "url": "{}",
    "subtree": "everything under {}",
    "host": "the host {}",
    "media_type": "the type {}",
    "status": "the status {}",
    "text": "URLs containing “{}”",
    "seed": "what was reached from {}",
    "outcome": "the outcome “{}”",
}


def subject_of(change: Change) -> str:
    return change.url or ", with ".join(
        words.format(change.rule[name]) for name, words in _CONDITIONS.items() if name in change.rule
    )


def account_of(change: Change) -> str:
    """Of one that has been applied."""
    subject = subject_of(change)
    if change.kind is ChangeKind.PRUNE:
        return f"Pruned {subject}: {wording.counted(change.takes or 0, 'URL')}."
    if change.kind is ChangeKind.FETCH:
        return f"Fetch of {subject}: {change.outcome}"
    dated = (change.dated or change.staged_at).isoformat(timespec="seconds")
    place = "in place of" if change.if_present is IfPresent.REPLACE else "beside"
    imported = f"{change.staged_by} imported {change.filename} as {subject}"
    return f"{imported}, dated {dated}, {place} any capture of it."
