"""crawl.log's codes and the crawler's hops, in curators' words."""

from http.client import responses

_NOT_FETCHED = {
    "-1": "The host name was not found",
    "-2": "No connection could be made",
    "-3": "The server gave no answer, or not in HTTP",
    "-4": "Timed out",
    "-7": "The URL cannot be fetched as written",
    "-61": "robots.txt was unavailable",
    "-5001": "Excluded when its turn came",
    "-5002": "The address is not public",
    "-5003": "Over a quota",
    "-9998": "robots.txt forbids it",
}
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
        return _NOT_FETCHED.get(status, "Not fetched")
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
