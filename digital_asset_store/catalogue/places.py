"""A URL's place: its key, spelled so that a folder and all below it sort as one unbroken run."""

import re

from harvestry_common.url_keys import url_key

QUERY, STEP, END = "\x01", "\x02", "\x03"
"""All three sort before anything that a key can hold."""

_WEB_HOST = re.compile(r"(?:https?|ftp)://(?:[^/?#]*@)?(\[[^\]/]*\]|[^/?#:]+)", re.IGNORECASE)


def host_in(url: str) -> str:
    """Without the port. Empty for what is no web URL, such as `dns:`."""
    return web[1].lower() if (web := _WEB_HOST.match(url)) else ""


def place_of_key(key: str) -> str:
    path, mark, query = key.partition("?")
    return path.rstrip("/").replace("/", STEP) + (mark and QUERY + query)


def place_of(url: str) -> str:
    return place_of_key(url_key(url))


def steps_to(place: str) -> list[str]:
    """The site, then each folder, then the name."""
    return place.partition(QUERY)[0].split(STEP)
