"""URLs, read as browsers read them (the WHATWG URL standard)."""

import re
from string import punctuation
from urllib.parse import quote

import ada_url

from harvestry_common.errors import Invalid

MAX_URL_LENGTH = 2048

_WEB = ("http://", "https://")
# A word before a colon is a scheme, unless what follows is a port, as in "localhost:8000/docs".
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")
_QUERY = re.compile(r"[^?#]*\?([^#]*)")
_LEFT_TO_THE_PARSER = punctuation.replace("#", "") + " \t\r\n"


def parse_seed(text: str) -> str:
    """The URL that a curator means by what they typed or pasted."""
    text = text.strip()
    if not text:
        raise _refusal("A seed cannot be empty. Give a web address, such as https://example.org/.")
    shown = repr(re.sub(r"(?<![^/])[^/]*@", "…@", text, count=1)[:80])
    scheme = _SCHEME.match(text)
    if scheme and scheme[1].lower() not in ("http", "https"):
        raise _refusal(f"{shown} is not a web address. Give one that starts with http:// or https://.")
    try:
        url = ada_url.URL(text if scheme else _with_scheme(text))
    except ValueError:
        raise _refusal(
            f"{shown} is not a web address: its host name or port cannot be read. "
            "Copy the address from a browser's address bar."
        ) from None
    if url.username or url.password:
        raise _refusal(
            f"The seed for {url.host} holds a user name or password, which would be kept in logs and "
            "archives for good. Remove the part before the @."
        )
    seed = url.href.partition("#")[0]
    if len(seed) > MAX_URL_LENGTH:
        raise _refusal(
            f"The seed that starts {shown} has {len(seed):,} characters, and the most is "
            f"{MAX_URL_LENGTH:,}. Give a shorter address, such as that of a page which links to it."
        )
    return seed


def _with_scheme(text: str) -> str:
    rest = text.removeprefix("//")
    url = ada_url.URL(f"http://{rest}")
    # A bare address or this machine seldom has a certificate.
    local = url.host_type != ada_url.HostType.DEFAULT or f".{url.hostname}".endswith(".localhost")
    return f"http://{rest}" if local else f"https://{rest}"


def _refusal(message: str) -> Invalid:
    return Invalid(message, field="seeds")


def resolve(base: str, link: str) -> str | None:
    """The absolute http(s) URL that `link` names, less its fragment and any credentials."""
    try:
        url = ada_url.join_url(base, link)
    except ValueError:
        return None
    if not url.startswith(_WEB):
        return None
    url = url.partition("#")[0]
    if "@" in origin_of(url):
        return _CREDENTIALS.sub("", url, count=1)
    return url


def with_query_in(encoding: str, link: str) -> str:
    """Browsers send a link's path in UTF-8, but its query in the character set of the page that holds it."""
    if link.isascii() or encoding.startswith("utf") or not (query := _QUERY.match(link)):
        return link
    encoded = re.sub(rb"&#(\d+);", rb"%26%23\1%3B", query[1].encode(encoding, "xmlcharrefreplace"))
    return link[: query.start(1)] + quote(encoded, _LEFT_TO_THE_PARSER) + link[query.end() :]


def folder_of(url: str) -> str:
    """The URL up to the last slash of its path."""
    return url.partition("?")[0].rpartition("/")[0] + "/"


def origin_of(url: str) -> str:
    """Scheme, host and port, of a URL that `parse_seed` or `resolve` gave."""
    return url[: url.index("/", len("https://"))]


def host_of(url: str) -> str:
    """The host without its port, of such a URL or of its origin. An IPv6 address keeps its brackets."""
    authority = url.split("/", 3)[2]
    return authority if authority.endswith("]") else authority.rsplit(":", 1)[0]
