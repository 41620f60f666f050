"""crawl.log's codes for a URL that gave no response, in curators' words."""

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


def why_not_fetched(status: str) -> str:
    return _NOT_FETCHED.get(status, "Not fetched")
