"""crawl.log's codes and the crawler's hops, in curators' words."""

from http.client import responses

from harvestry_common.fetch_codes import why_not_fetched

_NOTES = {
    "lenTrunc": "Cut short at a size limit (lenTrunc)",
    "timeTrunc": "Cut short at a time limit (timeTrunc)",
    "disconnectTrunc": "Cut short by the server (disconnectTrunc)",
    "linksTrunc": "Some of its links may not have been found (linksTrunc)",
    "duplicate:digest": "Held already, so not stored again (duplicate:digest)",
}
_HOPS = {"": "A seed", "L": "A link", "R": "A redirect", "M": "A sitemap or feed"}


def status_in_words(status: str) -> str:
    if status.startswith("-"):
        return why_not_fetched(status)
    return responses.get(int(status), "") if status.isdecimal() else ""


def notes_in_words(notes: str) -> str:
    """The codes stay, since they are what a search finds."""
    return ". ".join(map(_note, notes.split(",")))


def _note(note: str) -> str:
    if note.endswith("t") and note[:-1].isdecimal():
        return f"Tried {note[:-1]} times ({note})"
    return _NOTES.get(note, note)


def last_hop_in_words(hops: str) -> str:
    return "A guess" if hops[-2:-1] == "?" else _HOPS.get(hops[-1:], "Part of a page")
